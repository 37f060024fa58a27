/* Turns the jobs that are due into one plan for the walk, which reads the checkpoint only once. */
#ifndef MCK_VERIFY_READS_H
#define MCK_VERIFY_READS_H

#include "verify/pass.h"

/* The checkpoint's bytes are kept for the mirrors this many at a time. */
#define MCK_LENT_BYTES (2 * MCK_MIB)

/* This says what one step of the walk's plan is for. */
struct mck_read {
	size_t pass;
	size_t step;
	/* It starts at this byte of that step. */
	uint64_t at;
	/* The reads that follow it compare their mirrors with its bytes of the checkpoint. */
	bool lends_source;
	bool borrows_source;
};

/* Starts zeroed. Free it in any event. */
struct mck_reads {
	struct mck_plan plan;
	/* There is one for each step of the plan. */
	struct mck_read *items;
	size_t count;
	struct mck_arena arena;
};

/* What a comparison by value has scanned already goes into the results, and is not read. */
int mck_reads_plan(struct mck_reads *reads, struct mck_passes *passes, struct mck_error *err);
void mck_reads_free(struct mck_reads *reads);

/* Gives the offset in @step at which the portion of its job ends. */
uint64_t mck_portion_end(const struct mck_pass *pass, size_t step);

#endif
