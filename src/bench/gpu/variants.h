/*
 * Which kinds of bank a case compares. That depends on the run's GPU, whose driver pins them. Each
 * call skips or fails the case if it must.
 */
#ifndef MCK_BENCH_GPU_VARIANTS_H
#define MCK_BENCH_GPU_VARIANTS_H

#include "bench/memory/rounds.h"

/* Gives a variant for each of --allocators that can be used here. */
struct mck_bank_rounds mck_prepare_all_variants(void);
/* Gives only the first of those. */
struct mck_bank_rounds mck_prepare_first_variant(void);
/* Gives only the first whose banks go to the GPU's driver. */
struct mck_bank_rounds mck_prepare_pinned_variant(void);

/*
 * Whether the plan's node has room for @bank_bytes, and a small bank lands there. If not, it notes
 * that the plan has no figure.
 */
bool mck_can_place(struct mck_bank_plan plan, uint64_t bank_bytes);

#endif
