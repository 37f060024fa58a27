#include "bench/replay/mmap_notes.h"

#include "base/size.h"
#include "bench/replay/chosen_routing.h"
#include "bench/replay/decode_notes.h"
#include "harness/case.h"
#include "results/table.h"

struct mck_text mck_describe_mapped(const struct mck_forecast_job *job)
{
	return mck_text_of("for %s, mapped in %s with %s advice; %s", mck_describe_model().text,
			   mck_size_text(job->memory_bytes).text, mck_advice_names[job->advice],
			   mck_describe_routing().text);
}

static void note_bottleneck(const struct mck_forecast_job *job, const struct mck_forecast *forecast)
{
	const double share = mck_samples_median(&forecast->percent_of_time[forecast->limited_by]);
	const uint64_t fetched = (uint64_t)mck_samples_median(&forecast->bytes_per_token);

	if (forecast->limited_by == MCK_COST_DISK)
		mck_note_on(MCK_TOPIC_BOTTLENECK,
			    "page faults take %.0f%% of the time, fetching %s a token; more "
			    "memory%s would help",
			    share, mck_size_text(fetched).text,
			    job->advice == MCK_ADVICE_PREFETCH
				    ? ""
				    : ", or an engine that fetches only the chosen experts,");
	else if (forecast->limited_by == MCK_COST_MEMORY)
		mck_note_on(MCK_TOPIC_BOTTLENECK, "RAM takes %.0f%% of the time, with %zu thread%s",
			    share, forecast->threads, mck_plural(forecast->threads));
	else
		mck_note_compute(job->compute_ms, share);
}

static void note_scaling(const struct mck_forecast_job *job, const struct mck_forecast *forecast)
{
	mck_test_note(
		"%s, so %zu layer%s (%.2g%% of its bytes) lay in the scratch file under a "
		"limit scaled to match; its rounds gave %s to %s tokens/s",
		mck_expert_sizes_have_weights(job->routing->expert_sizes)
			? "the whole model needs more memory, or more time than --mmap-seconds"
			: "the model is not here",
		forecast->replayed_layers, mck_plural(forecast->replayed_layers),
		100 * forecast->replayed_share,
		mck_value_text(mck_samples_min(&forecast->tokens_per_s), "").text,
		mck_value_text(mck_samples_max(&forecast->tokens_per_s), "").text);
}

void mck_note_mapped(const struct mck_forecast_job *job, const struct mck_forecast *forecast)
{
	const bool is_estimate = forecast->is_scaled || job->compute_ms > 0 ||
				 mck_routing_basis() == MCK_BASIS_ESTIMATED;

	mck_note_on(MCK_TOPIC_CEILING, "%s tokens/s%s %s",
		    mck_value_text(mck_samples_median(&forecast->tokens_per_s), "").text,
		    is_estimate ? " (estimated)" : "", mck_describe_mapped(job).text);
	note_bottleneck(job, forecast);
	if (forecast->is_scaled)
		note_scaling(job, forecast);
	if (forecast->is_rough)
		mck_note_on(MCK_TOPIC_WARNING, "%s", MCK_ROUGH_ESTIMATE_WARNING);
	mck_test_note("the files started out of the page cache, and a cgroup kept them to %s of it",
		      mck_size_text(forecast->peak_cached_bytes).text);
	mck_test_note("the weights had the whole limit; a real engine's context and buffers take "
		      "part of it");
}
