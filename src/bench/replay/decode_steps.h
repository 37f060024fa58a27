/* The steps that cases which replay direct reads share. Each skips or fails the case if it must. */
#ifndef MCK_BENCH_REPLAY_DECODE_STEPS_H
#define MCK_BENCH_REPLAY_DECODE_STEPS_H

#include "bench/replay/decode.h"

/* Returns what does not depend on the cache: the engine, the bank, and the measured rate of RAM. */
struct mck_decode mck_prepare_decode(void);

/*
 * Returns a round size of memory that holds the dense weights and from 1/8 to 3/8 of the experts,
 * so that the model must stream. It depends on the model alone.
 */
uint64_t mck_streaming_memory(const struct mck_expert_sizes *sizes);

#endif
