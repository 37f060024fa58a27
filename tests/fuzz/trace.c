/* A routing trace, as CSV or JSON Lines, and the look-ups that a replay makes of it. */
#include "bench/replay/routing.h"
#include "fuzz/files.h"

static void require_whole_batches(const struct mck_routing *routing)
{
	size_t next = 0;

	for (size_t i = 0; i < routing->batch_count; i++) {
		FUZZ_REQUIRE(routing->batches[i].first == next && routing->batches[i].count > 0);
		next += routing->batches[i].count;
	}
	FUZZ_REQUIRE(next == routing->lookup_count);
	for (size_t i = 0; i < routing->lookup_count; i++)
		FUZZ_REQUIRE(routing->lookups[i] < routing->expert_sizes->expert_count);
}

static bool route(struct mck_trace *trace)
{
	struct mck_expert_sizes sizes = { 0 };
	struct mck_routing routing = { 0 };

	/* A model would give the size that the trace lacks. */
	trace->expert_bytes = mck_max(trace->expert_bytes, 1);

	const bool routed = fuzz_accepted(mck_expert_sizes_of_trace(&sizes, trace, &fuzz_err)) &&
			    fuzz_accepted(mck_routing_of_trace(&routing, &sizes, trace, &fuzz_err));

	if (routed)
		require_whole_batches(&routing);
	mck_routing_free(&routing);
	mck_expert_sizes_free(&sizes);
	return routed;
}

static bool run(struct fuzz_bytes input)
{
	const struct mck_path path = fuzz_write("trace", input);
	struct mck_trace trace = { 0 };
	const bool accepted =
		fuzz_accepted(mck_trace_read(&trace, path.text, &fuzz_err)) && route(&trace);

	mck_trace_free(&trace);
	return accepted;
}

static void make_seeds(fuzz_seed_fn *take)
{
	fuzz_each_fixture("fuzz/trace/*", fuzz_seed_file, take);
}

const struct fuzz_target fuzz_trace = {
	.name = "trace",
	.make_seeds = make_seeds,
	.run = run,
};
