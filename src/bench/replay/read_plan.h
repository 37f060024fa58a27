/* The reads of some decode tokens, layer by layer: what a simulated cache missed. */
#ifndef MCK_BENCH_REPLAY_READ_PLAN_H
#define MCK_BENCH_REPLAY_READ_PLAN_H

#include "bench/disk/workload.h"
#include "bench/replay/cache.h"

/* Reads that one layer keeps in flight on each drive. */
enum { MCK_REPLAY_DEPTH = 16 };

struct mck_planned_token {
	/* This is one past its last layer in read_ends. */
	size_t layer_end;
	/* The size of all its experts, hits too. */
	uint64_t bytes;
	/* Its misses are this many times those that are read. */
	double read_scale;
};

struct mck_read_plan {
	struct mck_simulation simulation;
	/* Real experts are read from @source. For the others, as many bytes of @scratch are. */
	struct mck_expert_sample source;
	const struct mck_file *scratch;
	/* It takes this many tokens, evenly spaced, or with 0 as many as read @budget_bytes. */
	uint64_t wanted_tokens;
	uint64_t budget_bytes;

	/* Results. Free them in any event. */
	struct mck_workload workload;
	/* For each layer with a miss, one past its last read. */
	size_t *read_ends;
	size_t layer_count;
	struct mck_planned_token *tokens;
	size_t token_count;
	/* Where the budget is too small for a few tokens, one layer with misses in so many is read.
	 */
	uint64_t layer_stride;
	/* These are the misses that are read, and all the misses of those tokens. */
	uint64_t missed_bytes;
	uint64_t token_missed_bytes;
};

int mck_read_plan_make(struct mck_read_plan *plan, struct mck_error *err);
void mck_read_plan_free(struct mck_read_plan *plan);

#endif
