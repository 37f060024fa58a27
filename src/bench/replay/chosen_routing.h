/* The routing that the replay cases share: whose experts it has, and in what order. */
#ifndef MCK_BENCH_REPLAY_CHOSEN_ROUTING_H
#define MCK_BENCH_REPLAY_CHOSEN_ROUTING_H

#include "bench/replay/routing.h"
#include "harness/inputs.h"
#include "results/results.h"

/* --like and --quant, which describe a model that is not here. */
extern struct mck_like_options {
	const char *like;
	const char *quant;
} mck_like_options;
extern const struct mck_setting mck_like_settings[];
/* --trace, which is NULL if it was not given. */
extern const char *mck_trace_option;
extern const struct mck_setting mck_trace_settings[];

/*
 * Routes by the trace at @path or, if that is NULL, uniformly for at least @least_tokens. Forget it
 * in any event.
 */
int mck_routing_choose(const struct mck_inputs *inputs, const char *path, uint64_t least_tokens,
		       struct mck_error *err);
void mck_routing_forget(void);

/* Returns NULL unless the sizes are those of --like, or of its default. */
const struct mck_like *mck_chosen_like(void);
/* Returns NULL if the model gives nothing to route by. */
const struct mck_routing *mck_chosen_routing(void);
/* The same, but it ends the case with the reason in place of NULL. */
const struct mck_routing *mck_require_routing(void);
/* A figure is an estimate unless the routing and the experts are both real. */
enum mck_basis mck_routing_basis(void);
/* "qwen3-30b-a3b in q4_k, 48 layers, top-8", and "uniform routing". */
struct mck_text mck_describe_model(void);
struct mck_text mck_describe_routing(void);
/* Notes where the routing is not the model's own. */
void mck_note_routing(void);

#endif
