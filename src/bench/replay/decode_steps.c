#include "bench/replay/decode_steps.h"

#include "bench/disk/case_steps.h"
#include "bench/gpu/variants.h"
#include "bench/memory/options.h"

struct mck_decode mck_prepare_decode(void)
{
	/* The rate of RAM hardly depends on an expert's size, and a tiny one cannot be timed. */
	const struct mck_expert_shape shape = { .piece_count = 1,
						.piece_bytes = { MCK_CPU_SEGMENT_BYTES } };
	const struct mck_io io = mck_require_io();
	struct mck_bank_rounds rounds = mck_prepare_first_variant();
	struct mck_rates rates;
	struct mck_error err;

	mck_must(mck_gather_on_node(&rounds, &shape, mck_bank_options.numa_node, &rates, &err),
		 &err);
	return (struct mck_decode){ .io = io,
				    .bank_plan = rounds.variants[0].plan,
				    .memory_rates = rates.by_variant[0],
				    .progress = mck_progress() };
}

uint64_t mck_streaming_memory(const struct mck_expert_sizes *sizes)
{
	uint64_t unit = 1;

	while (2 * unit <= sizes->total_bytes / 4)
		unit *= 2;
	return mck_round_up(sizes->dense_bytes + sizes->total_bytes / 8, unit);
}
