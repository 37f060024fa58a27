#include "bench/replay/decode_notes.h"

#include "base/size.h"
#include "base/text.h"
#include "bench/replay/chosen_routing.h"
#include "harness/case.h"
#include "results/table.h"

enum { TOO_FEW_FOR_P99 = 100 };

struct mck_text mck_describe_decode(const struct mck_decode *decode)
{
	const struct mck_simulation *simulation = &decode->read_plan->simulation;
	const uint64_t all_bytes = simulation->routing->expert_sizes->total_bytes;
	struct mck_text room = { "with no cache" };

	if (decode->chosen_memory_bytes > 0)
		room = mck_text_of("in %s of memory",
				   mck_size_text(decode->chosen_memory_bytes).text);
	else if (simulation->cache_bytes > 0)
		room = mck_text_of("with %s of %s cache (%.0f%% of the experts)",
				   mck_size_text(simulation->cache_bytes).text,
				   mck_policy_names[simulation->policy],
				   100 * (double)mck_min(simulation->cache_bytes, all_bytes) /
					   (double)all_bytes);
	return mck_text_of("for %s, %s; %s", mck_describe_model().text, room.text,
			   mck_describe_routing().text);
}

/* A trace may route some tokens to more experts than others. */
static uint64_t mean_token_bytes(const struct mck_read_plan *plan)
{
	uint64_t bytes = 0;

	for (size_t i = 0; i < plan->token_count; i++)
		bytes += plan->tokens[i].bytes;
	return bytes / mck_max(plan->token_count, 1);
}

void mck_note_compute(double compute_ms, double percent_of_time)
{
	mck_note_on(MCK_TOPIC_BOTTLENECK,
		    "compute, given as %g ms a token, takes %.0f%% of the time", compute_ms,
		    percent_of_time);
}

enum mck_basis mck_decode_basis(const struct mck_decode *decode)
{
	return decode->compute_ms > 0 || decode->read_plan->layer_stride > 1 ? MCK_BASIS_ESTIMATED
									     : mck_routing_basis();
}

static void note_bottleneck(const struct mck_decode *decode)
{
	const struct mck_read_plan *plan = decode->read_plan;
	const double read_rate = mck_samples_median(&decode->throughput);
	const struct mck_text missed = mck_size_text(plan->token_missed_bytes / plan->token_count);
	const bool remote = decode->proof.source == MCK_SOURCE_NETWORK;
	const enum mck_token_cost slowest = mck_largest_cost(decode->percent_of_time);
	const double share = mck_samples_median(&decode->percent_of_time[slowest]);

	if (slowest == MCK_COST_DISK)
		mck_note_on(MCK_TOPIC_BOTTLENECK,
			    "the %s takes %.0f%% of the time, supplying %s a token "
			    "at %.0f MB/s; a larger cache or a faster %s would help",
			    remote ? "network" : "disk", share, missed.text, read_rate,
			    remote ? "network" : "drive");
	else if (slowest == MCK_COST_GPU)
		mck_note_on(MCK_TOPIC_BOTTLENECK,
			    "copies to the GPU take %.0f%% of the time, moving %s a token at %.0f "
			    "MB/s; a larger cache or a faster link would help",
			    share, missed.text, read_rate);
	else if (slowest == MCK_COST_MEMORY)
		mck_note_on(MCK_TOPIC_BOTTLENECK,
			    "RAM takes %.0f%% of the time: a token's %s of experts and %s of dense "
			    "weights "
			    "cross it at %.0f MB/s; the %s takes %.0f%%",
			    share, mck_size_text(mean_token_bytes(plan)).text,
			    mck_size_text(plan->simulation.routing->expert_sizes->dense_bytes).text,
			    mck_samples_median(&decode->memory_rates), remote ? "network" : "disk",
			    mck_samples_median(&decode->percent_of_time[MCK_COST_DISK]));
	else
		mck_note_compute(decode->compute_ms, share);
}

void mck_note_decode(const struct mck_decode *decode)
{
	const struct mck_read_plan *plan = decode->read_plan;
	const struct mck_simulation *simulation = &plan->simulation;

	if (plan->token_count == 1) {
		mck_test_note("one token is too few for a ceiling; replay more, with --tokens or a "
			      "longer trace");
		return;
	}
	mck_note_on(MCK_TOPIC_CEILING, "%s tokens/s%s %s",
		    mck_value_text(mck_samples_median(&decode->tokens_per_s), "").text,
		    mck_decode_basis(decode) == MCK_BASIS_ESTIMATED ? " (estimated)" : "",
		    mck_describe_decode(decode).text);
	note_bottleneck(decode);
	if (plan->layer_stride > 1)
		mck_test_note(
			"each token read one layer in %" PRIu64
			", and its time was scaled to all its misses; --tokens reads whole tokens",
			plan->layer_stride);
	if (!simulation->routing->uniform && plan->token_count < simulation->routing->decode_tokens)
		mck_test_note("that is from %zu of the trace's %" PRIu64
			      " decode tokens, evenly spaced; see --tokens",
			      plan->token_count, simulation->routing->decode_tokens);
	if (plan->token_count <= TOO_FEW_FOR_P99)
		mck_test_note("with only %zu token%s replayed, latency_p99 is that of the slowest",
			      plan->token_count, mck_plural(plan->token_count));
}
