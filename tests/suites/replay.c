/* How many tokens a second this machine can feed, and what limits it. */
#include "suites/suites.h"

#include "base/size.h"
#include "bench/disk/case_steps.h"
#include "bench/disk/mirror_steps.h"
#include "bench/disk/scratch.h"
#include "bench/gpu/devices.h"
#include "bench/gpu/variants.h"
#include "bench/memory/options.h"
#include "bench/replay/chosen_routing.h"
#include "bench/replay/decode_notes.h"
#include "bench/replay/decode_steps.h"
#include "bench/replay/mirrored_decode.h"
#include "bench/replay/mmap_notes.h"
#include "pipeline/choice.h"
#include "pipeline/limits.h"
#include "results/table.h"
#include "support/memory_limit.h"

static struct {
	struct mck_numbers cache_sizes;
	struct mck_words policies;
	uint64_t tokens;
	double compute_ms;
	double target_tps;
	const char *advice;
	uint64_t mmap_seconds;
} options;

/* Returns --cache-sizes, or else sizes from 1% of the experts to all. */
static struct mck_numbers sizes_to_simulate(const struct mck_routing *routing)
{
	static const uint64_t percents[] = { 1, 2, 5, 10, 25, 50, 75, 100 };
	struct mck_numbers sizes = { 0 };
	uint64_t previous = 0;

	if (options.cache_sizes.count > 0)
		return options.cache_sizes;
	for (size_t i = 0; i < MCK_COUNT(percents); i++) {
		const uint64_t bytes =
			mck_divide_up(routing->expert_sizes->total_bytes * percents[i], 100);

		if (bytes > previous)
			sizes.values[sizes.count++] = bytes;
		previous = bytes;
	}
	return sizes;
}

static void record_phase(const char *policy, uint64_t cache_bytes, const char *phase,
			 const struct mck_cache_counts *counts, uint64_t tokens)
{
	struct mck_params params = { 0 };

	if (tokens == 0)
		return;
	mck_params_text(&params, "policy", policy);
	mck_params_number(&params, "cache_bytes", cache_bytes);
	mck_params_text(&params, "phase", phase);
	mck_record_value("hit_rate", &params, mck_hit_percent(counts))->basis = mck_routing_basis();
	mck_record_value("bytes_per_token", &params, (double)counts->missed_bytes / (double)tokens)
		->basis = mck_routing_basis();
}

static struct mck_simulation simulate(const struct mck_routing *routing, const char *policy,
				      uint64_t cache_bytes)
{
	struct mck_simulation run = { .routing = routing,
				      .policy = mck_policy_named(policy),
				      .cache_bytes = cache_bytes };
	struct mck_error err;

	mck_must(mck_simulate(&run, &err), &err);
	mck_progress_add(mck_progress(), 0);
	record_phase(policy, cache_bytes, "decode", &run.decode, routing->decode_tokens);
	record_phase(policy, cache_bytes, "all", &run.all, routing->tokens);
	return run;
}

static uint64_t missed_bytes_per_token(const struct mck_simulation *run)
{
	return run->decode.missed_bytes / mck_max(run->routing->decode_tokens, 1);
}

/* Whether LRU never hit because the cache cannot hold one token's experts. */
static bool lru_thrashes(const struct mck_simulation *run)
{
	return run->policy == MCK_POLICY_LRU && run->decode.hits == 0 &&
	       run->cache_bytes < missed_bytes_per_token(run);
}

static void note_thrashing(const struct mck_simulation *run)
{
	mck_test_note("LRU falls to zero at %s and below: the cache is smaller than one token's "
		      "experts (%s), so each is evicted before its layer comes round again",
		      mck_size_text(run->cache_bytes).text,
		      mck_size_text(missed_bytes_per_token(run)).text);
}

START_TEST(cache)
{
	const struct mck_routing *routing = mck_require_routing();
	const struct mck_numbers sizes = sizes_to_simulate(routing);
	struct mck_simulation largest_thrashing = { 0 };

	mck_progress_start(mck_progress(), "simulating caches", 0);
	for (size_t policy = 0; policy < options.policies.count; policy++) {
		for (size_t size = 0; size < sizes.count; size++) {
			const struct mck_simulation run = simulate(
				routing, options.policies.items[policy], sizes.values[size]);

			if (lru_thrashes(&run) && run.cache_bytes > largest_thrashing.cache_bytes)
				largest_thrashing = run;
		}
	}
	mck_test_note("%s, %s of experts; %s", mck_describe_model().text,
		      mck_size_text(routing->expert_sizes->total_bytes).text,
		      mck_describe_routing().text);
	mck_note_routing();
	if (largest_thrashing.cache_bytes > 0)
		note_thrashing(&largest_thrashing);
}
END_TEST

/* Returns --memory-limit or else the available memory, less the dense weights. */
static uint64_t room_for_cache(void)
{
	const struct mck_expert_sizes *sizes = mck_require_routing()->expert_sizes;
	struct mck_limits limits;
	struct mck_error err;
	uint64_t room = 0;
	uint64_t unit = 1;

	if (mck_memory_limit) {
		mck_must(mck_cache_room(sizes, mck_memory_limit, &room, &err), &err);
		return room;
	}
	mck_limits_read(&limits);
	if (mck_cache_room(sizes, limits.available_bytes, &room, &err) < 0)
		mck_note_on(MCK_TOPIC_WARNING,
			    "%s; the figures take them to be in RAM all the same", err.message);
	/* Free memory wanders, so it is rounded down by up to 6%, and one machine's runs mostly
	 * agree. */
	while (room / unit >= 32)
		unit *= 2;
	return mck_round_down(room, unit);
}

/*
 * Returns --cache-sizes, or else the one size that there is room and use for. A model that fits
 * this machine would show nothing of streaming, so unless the user set a limit, @decode gets less
 * memory.
 */
static struct mck_numbers sizes_to_replay(struct mck_decode *decode)
{
	const struct mck_expert_sizes *sizes = mck_require_routing()->expert_sizes;

	if (options.cache_sizes.count > 0)
		return options.cache_sizes;
	uint64_t cache_bytes = mck_min(room_for_cache(), sizes->total_bytes);

	if (!mck_memory_limit && cache_bytes == sizes->total_bytes) {
		decode->chosen_memory_bytes = mck_streaming_memory(sizes);
		cache_bytes = decode->chosen_memory_bytes - sizes->dense_bytes;
		mck_test_note(
			"the whole model fits in this machine's memory, so it was replayed in %s, "
			"where it must stream; choose another size with --memory-limit",
			mck_size_text(decode->chosen_memory_bytes).text);
	}
	return (struct mck_numbers){ .count = 1, .values = { cache_bytes } };
}

/* Fills in all that does not depend on the cache, the rate of RAM included. */
static struct mck_decode prepare_decode(void)
{
	const struct mck_routing *routing = mck_require_routing();

	if (routing->decode_tokens == 0)
		mck_test_skip("the trace has only prefill rows, and no decode token to replay");
	if (mck_expert_sizes_have_weights(routing->expert_sizes)) {
		mck_require_experts();
	} else {
		mck_require_scratch_file();
		mck_test_note(
			"the model is not here, so reads of its experts' size were wrapped onto "
			"that file");
	}
	struct mck_gpu *gpu = mck_open_gpus()->count ? &mck_open_gpus()->items[0] : NULL;
	struct mck_decode decode = mck_prepare_decode();

	decode.gpu = gpu;
	decode.compute_ms = options.compute_ms;
	return decode;
}

/* Returns the bytes that one pass may read. A trace's tokens differ, so it needs more of them. */
static uint64_t read_budget(const struct mck_routing *routing)
{
	return (routing->uniform ? 2 * MCK_GIB : 24 * MCK_GIB) * (mck_effort_is_full() ? 8 : 1);
}

/* Plans the reads that a cache of that size would miss. The caller frees the plan. */
static struct mck_read_plan plan_reads(uint64_t cache_bytes)
{
	const struct mck_inputs *inputs = mck_inputs();
	const struct mck_routing *routing = mck_require_routing();
	const bool has_weights = mck_expert_sizes_have_weights(routing->expert_sizes);
	const char *what = inputs->store ? "misses from the store" : "misses from the checkpoint";
	struct mck_read_plan plan = {
		.simulation = { .routing = routing,
				.policy = mck_policy_named(options.policies.items[0]),
				.cache_bytes = cache_bytes },
		.source = { .model = inputs->model,
			    .store = inputs->store,
			    .seed = mck_settings.seed },
		.scratch = has_weights ? NULL : &inputs->scratch_file,
		.wanted_tokens = options.tokens,
		.budget_bytes = read_budget(routing),
	};
	struct mck_error err;

	mck_must(mck_read_plan_make(&plan, &err), &err);
	if (plan.missed_bytes > 0)
		mck_prepare_workload(&plan.workload, has_weights ? what : NULL, MCK_READ_DIRECT);
	return plan;
}

static struct mck_mirrored_decode replay(const struct mck_decode *prepared,
					 const struct mck_read_plan *plan)
{
	struct mck_decode decode = *prepared;
	struct mck_mirrored_decode measured;
	struct mck_copies copies = { 0 };
	struct mck_error err;

	decode.read_plan = plan;
	if (mck_inputs()->mirror_count > 0 && plan->missed_bytes > 0)
		mck_prepare_copies(&copies, &plan->workload);
	mck_must(mck_mirrored_decode_measure(&measured, &decode, &copies, &err), &err);
	mck_copies_free(&copies);
	return measured;
}

/* Records a figure as measured if the routing is a trace, and else as estimated. */
static struct mck_metric *record_with_routing_basis(const char *name,
						    const struct mck_params *params,
						    struct mck_samples samples)
{
	struct mck_metric *metric = mck_record(name, params, samples);

	metric->basis = mck_routing_basis();
	return metric;
}

/* Records a figure that depends on a whole token's time. */
static struct mck_metric *record_timed(const struct mck_decode *decode, const char *name,
				       const struct mck_params *params, struct mck_samples samples)
{
	struct mck_metric *metric = mck_record(name, params, samples);

	metric->basis = mck_decode_basis(decode);
	return metric;
}

static void record_misses(const struct mck_decode *decode, const struct mck_params *params)
{
	const struct mck_read_plan *plan = decode->read_plan;
	const double hit_percent = mck_hit_percent(&plan->simulation.decode);
	const double tokens = (double)plan->token_count;

	/* Here these two only explain the ceiling; replay.cache is where they are judged. */
	record_with_routing_basis("hit_rate", params, mck_one_sample(hit_percent))->quantity.kind =
		MCK_KIND_CONTEXT;
	record_with_routing_basis("bytes_per_token", params,
				  mck_one_sample((double)plan->token_missed_bytes / tokens))
		->quantity.kind = MCK_KIND_CONTEXT;
	record_with_routing_basis("tokens", params, mck_one_sample(tokens));
	if (plan->missed_bytes == 0)
		return;
	struct mck_metric *throughput =
		record_with_routing_basis("throughput", params, decode->throughput);

	/* With the default cache, one run may have misses and the next none. */
	if (options.cache_sizes.count == 0)
		throughput->quantity.kind = MCK_KIND_CONTEXT;
	mck_record_proof(throughput, &decode->proof);
	record_with_routing_basis("mean_depth", params, decode->mean_depth);
	mck_record_read_shares(params, &decode->proof, &decode->drives);
}

static void record_shares(const struct mck_decode *decode, const struct mck_params *params)
{
	const struct mck_samples *percent = decode->percent_of_time;

	record_timed(decode, "disk_share", params, percent[MCK_COST_DISK]);
	if (decode->gpu)
		record_timed(decode, "gpu_share", params, percent[MCK_COST_GPU]);
	record_timed(decode, "memory_share", params, percent[MCK_COST_MEMORY]);
	if (decode->compute_ms > 0)
		record_timed(decode, "compute_share", params, percent[MCK_COST_COMPUTE]);
}

static void record_decode(const struct mck_decode *decode, struct mck_params params)
{
	mck_params_text(&params, "policy", options.policies.items[0]);
	mck_params_number(&params, "cache_bytes", decode->read_plan->simulation.cache_bytes);
	if (decode->chosen_memory_bytes > 0)
		mck_params_number(&params, "memory_bytes", decode->chosen_memory_bytes);
	mck_params_text(&params, "engine", decode->io.engine->name);
	mck_params_text(&params, "bank_allocator", decode->bank_plan.allocator->name);
	mck_params_source(&params, &decode->proof);
	if (decode->gpu)
		mck_params_number(&params, "gpu", (uint64_t)decode->gpu->index);
	mck_record_holds_for(record_timed(decode, "tokens_per_s", &params, decode->tokens_per_s),
			     mck_describe_decode(decode).text);
	mck_record_percentiles(record_timed(decode, "latency_p50", &params, decode->p50_us),
			       &decode->latency_us);
	record_timed(decode, "latency_p99", &params, decode->p99_us);
	record_misses(decode, &params);
	mck_record("memory_throughput", &params, decode->memory_rates);
	record_shares(decode, &params);
}

/* The figure for all drives comes first, since it is the one that a report leads with. */
static void record_drives(const struct mck_mirrored_decode *measured)
{
	const bool has_mirrors = mck_inputs()->mirror_count > 0;
	double alone[MCK_MAX_COPIES] = { 0 };

	record_decode(&measured->together,
		      has_mirrors ? mck_params_of_all_drives() : (struct mck_params){ 0 });
	mck_note_decode(&measured->together);
	for (size_t copy = 0; copy < measured->drive_count; copy++) {
		record_decode(&measured->alone[copy], mck_params_of_drive(copy));
		alone[copy] = mck_samples_median(&measured->alone[copy].tokens_per_s);
	}
	if (measured->drive_count > 0)
		mck_note_gain(mck_samples_median(&measured->together.tokens_per_s), alone,
			      "tokens/s");
	else if (has_mirrors)
		mck_test_note(
			"a cache of %s misses nothing, so no mirror was read for it",
			mck_size_text(measured->together.read_plan->simulation.cache_bytes).text);
}

struct cache_estimate {
	uint64_t bytes;
	double tokens_per_s;
};

/* Replays with the estimated cache, and estimates again from the rates that this reached. */
static void refine_estimate(const struct mck_decode *prepared, struct cache_estimate *estimate)
{
	struct mck_read_plan plan = plan_reads(estimate->bytes);
	const struct mck_decode measured = replay(prepared, &plan).together;
	struct mck_error err;

	if (plan.missed_bytes > 0)
		mck_must(mck_decode_smallest_cache(&measured, options.target_tps, &estimate->bytes,
						   &estimate->tokens_per_s, &err),
			 &err);
	mck_read_plan_free(&plan);
}

static void find_smallest_cache(const struct mck_decode *prepared)
{
	struct cache_estimate smallest = { 0 };

	refine_estimate(prepared, &smallest);
	/* The read rate depends on how few misses a layer has, so it is measured at the answer too.
	 */
	if (smallest.bytes > 0)
		refine_estimate(prepared, &smallest);
	if (smallest.tokens_per_s < options.target_tps) {
		mck_note_on(MCK_TOPIC_ADVICE,
			    "no size of cache reaches %g tokens/s: with room for every "
			    "expert, the ceiling is %s",
			    options.target_tps, mck_value_text(smallest.tokens_per_s, "").text);
		return;
	}
	mck_record_value("smallest_cache", NULL, (double)smallest.bytes)->basis =
		MCK_BASIS_ESTIMATED;
	mck_note_on(MCK_TOPIC_ADVICE,
		    "the smallest cache that reaches %g tokens/s is %s, by simulation at "
		    "the measured rates; %s has room for %s",
		    options.target_tps,
		    smallest.bytes ? mck_size_text(smallest.bytes).text : "none at all",
		    mck_memory_limit ? "--memory-limit" : "this machine",
		    mck_size_text(room_for_cache()).text);
}

START_TEST(decode)
{
	struct mck_decode prepared = prepare_decode();
	const struct mck_numbers sizes = sizes_to_replay(&prepared);

	for (size_t i = 0; i < sizes.count; i++) {
		struct mck_read_plan plan = plan_reads(sizes.values[i]);
		const struct mck_mirrored_decode measured = replay(&prepared, &plan);

		record_drives(&measured);
		mck_read_plan_free(&plan);
	}
	if (options.target_tps > 0)
		find_smallest_cache(&prepared);
	mck_note_routing();
	mck_test_note("that is for an engine that reads only its misses; replay.mmap measures one "
		      "that maps the file, as llama.cpp does");
}
END_TEST

static struct mck_forecast_job describe_mapping(const struct mck_inputs *inputs,
						const struct mck_routing *routing)
{
	return (struct mck_forecast_job){
		.routing = routing,
		.model = inputs->model,
		.scratch = &inputs->scratch_file,
		.memory_bytes = mck_memory_limit,
		.advice = mck_advice_named(options.advice),
		.seconds = (double)options.mmap_seconds,
		.wanted_tokens = options.tokens,
		.memory_option = "--memory-limit",
		.seconds_option = "--mmap-seconds",
		.compute_ms = options.compute_ms,
		.allow_busy = mck_settings.allow_busy,
	};
}

static struct mck_metric *record_forecast(const struct mck_forecast *forecast, const char *name,
					  struct mck_samples samples)
{
	struct mck_params params = { 0 };

	mck_params_text(&params, "advice", options.advice);
	mck_params_number(&params, "memory_bytes", mck_memory_limit);
	mck_params_source(&params, &forecast->proof);
	struct mck_metric *metric = record_with_routing_basis(name, &params, samples);

	if (forecast->is_scaled || options.compute_ms > 0)
		metric->basis = MCK_BASIS_ESTIMATED;
	return metric;
}

static void record_mapped(const struct mck_forecast_job *job, const struct mck_forecast *forecast)
{
	struct mck_metric *rate = record_forecast(forecast, "tokens_per_s", forecast->tokens_per_s);

	mck_record_holds_for(rate, mck_describe_mapped(job).text);
	mck_record_proof(rate, &forecast->proof);
	/* What the kernel evicts and reads ahead differs from run to run. */
	record_forecast(forecast, "bytes_per_token", forecast->bytes_per_token)->quantity.kind =
		MCK_KIND_TIMED;
	record_forecast(forecast, "fault_share", forecast->percent_of_time[MCK_COST_DISK]);
	record_forecast(forecast, "tokens", mck_one_sample((double)forecast->tokens));
}

START_TEST(mapped)
{
	struct mck_forecast_job job = describe_mapping(mck_inputs(), mck_require_routing());
	struct mck_forecast forecast;
	struct mck_error err;

	if (!mck_memory_limit)
		mck_test_not_applicable("it needs a memory size; give --memory-limit");
	if (mck_expert_sizes_have_weights(job.routing->expert_sizes))
		mck_require_experts();
	job.progress = mck_progress();
	mck_must(mck_forecast_mapped(&job, &forecast, &err), &err);
	record_mapped(&job, &forecast);
	mck_note_mapped(&job, &forecast);
	mck_note_routing();
}
END_TEST

/* Asks for what replay.decode will read: the model's weights, or a scratch file in their place. */
static int ask_for_files(struct mck_inputs *inputs, const struct mck_expert_sizes *sizes,
			 struct mck_error *err)
{
	if (mck_expert_sizes_have_weights(sizes)) {
		inputs->needs |= MCK_NEEDS_WEIGHTS;
		return 0;
	}
	inputs->needs |= MCK_NEEDS_SCRATCH_FILE;
	if (mck_round_up(sizes->largest_bytes, MCK_BLOCK) > mck_scratch_file_size)
		return mck_fail(err, -EINVAL,
				"--file-size: an expert of %s is larger than the file, of %s",
				mck_size_text(sizes->largest_bytes).text,
				mck_size_text(mck_scratch_file_size).text);
	return 0;
}

/* Refuses --cache-sizes that replay.decode could not have within --memory-limit. */
static int check_caches_fit(const struct mck_expert_sizes *sizes, struct mck_error *err)
{
	for (size_t i = 0; mck_memory_limit && i < options.cache_sizes.count; i++)
		if (mck_min(options.cache_sizes.values[i], sizes->total_bytes) +
			    sizes->dense_bytes >
		    mck_memory_limit)
			return mck_fail(err, -EINVAL,
					"--cache-sizes: %s and the dense weights, of %s, do not "
					"fit in --memory-limit",
					mck_size_text(options.cache_sizes.values[i]).text,
					mck_size_text(sizes->dense_bytes).text);
	return 0;
}

static int open_suite(struct mck_inputs *inputs, struct mck_error *err)
{
	MCK_TRY(mck_routing_choose(inputs, mck_trace_option, options.tokens, err));
	const struct mck_forecast_job job = describe_mapping(inputs, mck_chosen_routing());

	if (job.routing && mck_memory_limit && mck_selection_has(&inputs->selection, "replay.mmap"))
		inputs->needs |= mck_forecast_mapped_scales(&job) ? MCK_NEEDS_SCRATCH_FILE
								  : MCK_NEEDS_WEIGHTS;
	if (!mck_selection_has(&inputs->selection, "replay.decode"))
		return 0;
	mck_require_for_mirrors(inputs, "replay.decode");
	MCK_TRY(mck_gpus_choose(inputs, err));
	if (!job.routing)
		return 0;
	/* A profile's limit may be meant for its server alone. */
	if (!mck_setting_set_has(&mck_settings.from_profile, mck_memory_limit_settings))
		MCK_TRY(check_caches_fit(job.routing->expert_sizes, err));
	return ask_for_files(inputs, job.routing->expert_sizes, err);
}

static void close_suite(void)
{
	mck_gpus_forget();
	mck_routing_forget();
}

static const struct mck_case cases[] = {
	{ "replay.cache", "Simulated hit rate and bytes a token, by cache size and policy.",
	  .test = &cache },
	{ "replay.decode",
	  "Reads each token's misses a layer at a time: the ceiling in tokens a second.",
	  .test = &decode, .needs = MCK_NEEDS_MIRRORS },
	{ "replay.mmap",
	  "Reads each token through a mapping, within --memory-limit, as llama.cpp does.",
	  .test = &mapped },
	{ 0 },
};

static const struct mck_setting settings[] = {
	{ "cache-sizes", "SIZE,...", MCK_SETTING_SIZES, &options.cache_sizes,
	  .help = "Expert caches to replay with; 0 is none. Default: from 1% of the experts to all "
		  "for replay.cache. For replay.decode, --memory-limit or the available memory, "
		  "less the dense weights; "
		  "a model that fits with no limit gets about a quarter of its size.",
	  .max = MCK_MOST_BYTES },
	{ "policies", NULL, MCK_SETTING_CHOICES, &options.policies,
	  .help = "Eviction policies. replay.decode uses the first.",
	  .default_text = "lru,lfu,belady", .choices.words = mck_policy_names },
	{ "tokens", "N", MCK_SETTING_NUMBER, &options.tokens,
	  .help = "How many tokens replay.decode reads, evenly spaced, and replay.mmap times. "
		  "Default: as many as "
		  "--effort has time for.",
	  .min = 1, .max = 1000000 },
	{ "compute-ms", "MS", MCK_SETTING_DECIMAL, &options.compute_ms,
	  .help = "Compute time to add to each replayed token.", .max = 3600000 },
	{ "target-tps", "RATE", MCK_SETTING_DECIMAL, &options.target_tps,
	  .help = "Find the smallest cache that reaches this many tokens a second.",
	  .max = 1000000000 },
	{ "advice", NULL, MCK_SETTING_CHOICE, &options.advice,
	  .help = "What replay.mmap tells the kernel. llama.cpp says sequential; prefetch is "
		  "random, with MADV_WILLNEED on a layer's chosen experts.",
	  .default_text = "sequential", .choices.words = mck_advice_names },
	{ "mmap-seconds", "N", MCK_SETTING_NUMBER, &options.mmap_seconds,
	  .help = "About how long replay.mmap takes. A model that needs longer gets a scaled "
		  "estimate.",
	  .default_text = "20", .full_effort_default = "180", .min = 1, .max = 86400 },
	{ 0 },
};

static const struct mck_metric_description metrics[] = {
	{ { "hit_rate", "%", MCK_BETTER_HIGHER, MCK_KIND_EXACT }, "Hit rate" },
	{ { "bytes_per_token", "bytes", MCK_BETTER_LOWER, MCK_KIND_EXACT },
	  "Bytes read for each token" },
	{ { "tokens_per_s", "tokens/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Tokens a second" },
	{ { "latency_p50", "us", MCK_BETTER_LOWER, MCK_KIND_TIMED }, "Median latency" },
	{ { "latency_p99", "us", MCK_BETTER_LOWER, MCK_KIND_TIMED },
	  "Latency at the 99th percentile" },
	{ { "tokens", "count", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT }, "Tokens replayed" },
	{ { "throughput", "MB/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Throughput" },
	{ { "mean_depth", "count", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT }, "Reads in flight" },
	{ { "memory_throughput", "MB/s", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Throughput of RAM" },
	{ { "disk_share", "%", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "The disk's share of the time" },
	{ { "gpu_share", "%", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "The GPU link's share of the time" },
	{ { "memory_share", "%", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "RAM's share of the time" },
	{ { "compute_share", "%", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Compute's share of the time" },
	{ { "fault_share", "%", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Page faults' share of the time" },
	{ { "smallest_cache", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Smallest cache that reaches the target" },
	{ { "read_share", "%", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "The drive's share when all are read together" },
	{ { 0 }, NULL },
};

static const struct mck_param_description params[] = {
	{ .name = "policy", .choices.words = mck_policy_names },
	{ .name = "cache_bytes",
	  .machine_chosen_in_case = "replay.decode",
	  .fixed_by_setting = "cache-sizes" },
	{ .name = "advice", .choices.words = mck_advice_names },
	{ .name = "memory_bytes" },
	{ .name = "phase", .choices.words = MCK_WORDS("decode", "all") },
	{ .name = "engine", .choices.name_at = mck_engine_name_at },
	{ .name = "bank_allocator", .choices.name_at = mck_allocator_name_at },
	{ .name = "gpu", .choices.words = MCK_WORDS("all") },
	{ .name = "drive", .choices.words = MCK_WORDS("all") },
	{ .name = "source", .choices.words = MCK_WORDS("network") },
	{ 0 },
};

const struct mck_suite mck_replay_suite = {
	.name = "replay",
	.cases = cases,
	.answer = &mck_replay_answer,
	.metrics = metrics,
	.params = params,
	.settings = MCK_SETTING_TABLES(mck_io_settings, mck_trace_settings, settings,
				       mck_like_settings, mck_memory_limit_settings,
				       mck_scratch_settings, mck_bank_settings, mck_gpu_settings),
	.open = open_suite,
	.close = close_suite,
};
