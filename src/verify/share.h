/*
 * One verify, shared among several runs. Each part reads its share and saves what it saw. merge
 * loads all of that in place of reading, and then judges as a single run does.
 */
#ifndef MCK_VERIFY_SHARE_H
#define MCK_VERIFY_SHARE_H

#include "results/results.h"
#include "verify/tape.h"

/* A part saves one tape for each of these, if it finishes that stage. */
enum mck_stage {
	MCK_STAGE_INPUTS,
	MCK_STAGE_LIMITS,
	MCK_STAGE_VALUES,
	/* The pass over the source of a conversion, and that over the model and its stores. */
	MCK_STAGE_SOURCE,
	MCK_STAGE_MODEL,
	MCK_STAGES,
};

/* What one part left in its out folder. */
struct mck_saved_part {
	/* The folder is NULL for a part that left no results. */
	const char *folder;
	cJSON *document;
	struct mck_results results;
	/* The rest comes from its part file. The heading is NULL if it wrote none. */
	cJSON *heading;
	struct mck_tape tapes[MCK_STAGES];
};

/* Starts zeroed, which is a whole run. */
struct mck_share {
	/* In a merge the number is 0. */
	struct mck_run_part part;

	/* A part counts the bytes that every part has been given, and those of digests apart. */
	uint64_t loads[MCK_MAX_RUN_PARTS];
	uint64_t digest_loads[MCK_MAX_RUN_PARTS];
	struct mck_buffer tapes[MCK_STAGES];
	/* Its part file starts with this, which the share owns. */
	cJSON *heading;

	/* A merge has one for each part, in order. */
	struct mck_saved_part *saved;
	/* This names an input of which a part read another copy than merge has. It may be NULL. */
	const char *copied_input;
	struct mck_arena arena;
};

/* The command sets this up, and each case inherits it. */
extern struct mck_share mck_share_of_run;

/* Each of these two accepts NULL. */
static inline bool mck_share_is_part(const struct mck_share *share)
{
	return share && share->part.number > 0;
}

static inline bool mck_share_is_merge(const struct mck_share *share)
{
	return share && share->saved;
}

/* Writes a tape, or reads one. For one that does not fit, it fails or sets is_broken. */
typedef int mck_tape_fn(void *context, struct mck_tape *tape, struct mck_error *err);

/* A part saves its tape of @stage. */
int mck_share_save(struct mck_share *share, enum mck_stage stage, mck_tape_fn *write, void *context,
		   struct mck_error *err);
/* A merge reads the tape of @stage of each part that has one. */
int mck_share_load(const struct mck_share *share, enum mck_stage stage, mck_tape_fn *read,
		   void *context, struct mck_error *err);

/* Says which parts did not finish @stage. It is empty if all did, and outside a merge. */
struct mck_text mck_share_gap(const struct mck_share *share, enum mck_stage stage);
/* Says which part failed the case @id, or any case if that is NULL. It is empty if none did. */
struct mck_text mck_share_failure(const struct mck_share *share, const char *id);

void mck_share_free(struct mck_share *share);

#endif
