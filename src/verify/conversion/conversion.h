/* Compares a converted checkpoint with its source by value: verify.values. */
#ifndef MCK_VERIFY_CONVERSION_CONVERSION_H
#define MCK_VERIFY_CONVERSION_CONVERSION_H

#include "base/progress.h"
#include "io/destination.h"
#include "pipeline/pipeline.h"
#include "results/error_map.h"
#include "values/view.h"
#include "verify/share.h"
#include "weights/store.h"

enum mck_side { MCK_SOURCE_SIDE, MCK_CONVERTED_SIDE, MCK_SIDES };

/* Lets another check see the bytes that are read here, so that it need not read them again. */
struct mck_tap {
	void *context;
	/*
	 * One lane sees all that is read of a part, mostly in order. Bytes may come twice, or not
	 * at all. @expert is NULL for a tensor of no routed expert.
	 */
	void (*see)(void *context, size_t lane, const struct mck_expert *expert, const char *tensor,
		    struct mck_range range, const uint8_t *bytes);
	/* The lane will see no more of the parts that it has seen. */
	void (*flush)(void *context, size_t lane);
	/* In a run of several parts, the one of this number reads those bytes. */
	void (*assign)(void *context, const struct mck_expert *expert, const char *tensor,
		       uint64_t owner);
};

struct mck_conversion {
	/* With a reader, the converted side has no view. */
	const struct mck_view *views[MCK_SIDES];
	/* A command that answers with floats, and the bits that they are judged by; or NULL. */
	char *const *reader;
	uint32_t reader_bits;
	uint64_t stall_seconds;
	const struct mck_scope *scope;
	/* It may be NULL. A run with a reader is neither a part nor a merge. */
	struct mck_share *share;
	/* Those without a function are not used. */
	struct mck_tap taps[MCK_SIDES];
	/* Where values.csv goes, or NULL. */
	const struct mck_destination *table;
	struct mck_io io;
	struct mck_progress *progress;
};

#define MCK_VALUES_HEADER "stack,layer,expert,role,type,relative_error,gain,verdict"

enum mck_values_status {
	MCK_VALUES_WRONG,
	MCK_VALUES_RIGHT,
	/* Nothing is known to be wrong, and a declared rotation hides whether it is right. */
	MCK_VALUES_ROTATED,
};

enum { MCK_MAX_VALUE_TYPES = 48, MCK_MAX_VALUE_NOTES = 24 };

struct mck_type_errors {
	char type[32];
	double median;
	double worst;
};

/* Plain data, so that forked cases can share it. Starts zeroed. */
struct mck_values_verdict {
	enum mck_values_status status;
	/* What is wrong, how widely, and why. */
	struct mck_text summary;
	size_t note_count;
	struct mck_text notes[MCK_MAX_VALUE_NOTES];

	/* The rest holds only for a comparison that finished. Experts are the routed ones. */
	bool finished;
	uint64_t experts;
	uint64_t mismatched_experts;
	size_t type_count;
	struct mck_type_errors types[MCK_MAX_VALUE_TYPES];
	struct mck_error_map error_map;
};

/* Refuses, from the headers alone, another model, another geometry or an unknown scheme. */
int mck_conversion_check(const struct mck_conversion *conversion, struct mck_error *err);

/* Whatever goes wrong is in the verdict. */
void mck_conversion_run(const struct mck_conversion *conversion,
			struct mck_values_verdict *verdict);

/* Whether the headers of @store show the experts of @model under other names or in other types. */
int mck_holds_conversion(const struct mck_map *model, const struct mck_store *store,
			 bool *converted, struct mck_error *err);

#endif
