/* Gathers a pass's faults by cause, so that a failure says how widely before it says where. */
#ifndef MCK_VERIFY_FAULTS_H
#define MCK_VERIFY_FAULTS_H

#include "base/json_writer.h"
#include "io/output.h"
#include "weights/findings.h"
#include "weights/map.h"

#define MCK_FAULTS_FILE "faults.json"
#define MCK_MARK_FAULTS "{\"moecheck_faults\"*"

/* One check has fewer causes than this. */
enum { MCK_MAX_CAUSES = 24 };

/* What is wrong, and where. Only the check and the cause are required. */
struct mck_fault {
	enum mck_check check;
	/* A few words that outlive the pass. Faults with the same words are counted together. */
	const char *cause;
	/* An expert gives the stack and the layer too. */
	const struct mck_expert *expert;
	const char *stack;
	uint32_t layer;
	/* "gate", "router": a word that outlives the pass. */
	const char *role;
	const char *tensor;
	const struct mck_file *file;
	uint64_t offset;
	/* What the cause leaves unsaid. The list is shared, so this may hold no path. */
	const char *detail;
};

/* How one check's failure is told. It is plain data, so that forked cases can share it. */
struct mck_fault_summary {
	/* How widely, and then the first place. It is empty if the check found no fault. */
	struct mck_text headline;
	/* The first place of each other cause, and where to find the rest. */
	struct mck_text more[MCK_MAX_CAUSES + MCK_MAX_PLACES];
	size_t more_count;
};

struct mck_faults {
	/* Faults that are recorded straight in here are told one by one, and come first. */
	struct mck_findings *findings;
	/* Where every place is listed, or NULL. */
	const struct mck_destination *destination;
	/* A mirror, counted from 1, lists its faults with the store's. Close those first. */
	size_t mirror;
	struct mck_faults *of_store;

	/* The rest is private, and starts zeroed. */
	struct mck_cause *causes;
	size_t cause_count;
	struct mck_output output;
	struct mck_json_writer list;
	bool list_failed;
	struct mck_error list_error;
};

/* "verify.identity" */
const char *mck_case_of_check(enum mck_check check);

/* The sentence is shown if this is the first fault of its cause. */
void mck_faults_add(struct mck_faults *faults, struct mck_fault fault, const char *format, ...)
	MCK_PRINTF(3, 4);
/* Only lists a fault, which the caller records in the findings. */
void mck_faults_list(struct mck_faults *faults, struct mck_fault fault);
bool mck_faults_any(const struct mck_faults *faults, enum mck_check check);

/*
 * Publishes the list, tells each check's failure, and adds the faults to the findings. A check's
 * entry in @counts, if it is not NULL, replaces "N faults" at the start of its summary.
 */
void mck_faults_close(struct mck_faults *faults, const char *const counts[MCK_CHECK_COUNT],
		      struct mck_fault_summary summaries[MCK_CHECK_COUNT]);

#endif
