/* Whether a model suits this machine, and how fast it could run in several sizes of memory. */
#include "suites/suites.h"

#include <sys/mman.h>

#include "base/size.h"
#include "bench/disk/case_steps.h"
#include "bench/disk/scratch.h"
#include "bench/memory/options.h"
#include "bench/plan/figure.h"
#include "bench/plan/memory_sizes.h"
#include "bench/replay/chosen_routing.h"
#include "bench/replay/decode_steps.h"
#include "io/output.h"
#include "pipeline/choice.h"

/* A disk with less room than twice this gets no scratch file. */
#define LEAST_SCRATCH_BYTES (32 * MCK_MIB)
/* These are the shares of --plan-seconds. The rest is for the scratch file and the rate of RAM. */
#define MAPPED_SHARE 0.6
#define DIRECT_SHARE 0.25

/* A reader is an engine and its way of reading. */
struct reader {
	const char *name;
	mck_plan_engine_fn *engine;
	enum mck_advice advice;
	/* The advice only imitates the change that the name tells, so the figure is an estimate. */
	bool is_imitation;
};

static const struct reader DIRECT = { .name = "direct", .engine = mck_plan_direct };
static const struct reader MAPPED = { .name = "mmap",
				      .engine = mck_plan_mapped,
				      .advice = MCK_ADVICE_SEQUENTIAL };
/* Sequential advice doubles the read-ahead, so normal advice shows what half of it would give. */
static const struct reader MAPPED_CHANGES[] = {
	{ "mmap_half_read_ahead", mck_plan_mapped, MCK_ADVICE_NORMAL, .is_imitation = true },
	{ "mmap_prefetch", mck_plan_mapped, MCK_ADVICE_PREFETCH, .is_imitation = false },
};

static struct {
	struct mck_numbers memory;
	uint64_t seconds;
} options;

/* The parent finds these before it writes the scratch file. */
static struct mck_planned_model model;
static struct mck_memory_sizes sizes;
static uint64_t available_memory;
static uint64_t free_bytes;
/* The cases share one rate of RAM. Under mck_once(), a skip in one would fail the other. */
static struct mck_decode *prepared;

static size_t count_sizes_that_need_the_disk(void)
{
	size_t count = 0;

	while (count < sizes.all.count && sizes.all.values[count] < model.resident_bytes)
		count++;
	return count;
}

static bool tries_changes(void)
{
	return model.has_experts && sizes.advised < model.resident_bytes;
}

static double seconds_for_each(const struct reader *reader)
{
	const size_t rows = mck_max(count_sizes_that_need_the_disk(), 1);
	const size_t changes = tries_changes() ? MCK_COUNT(MAPPED_CHANGES) : 0;

	if (reader == &DIRECT)
		return DIRECT_SHARE * (double)options.seconds / (double)rows;
	return MAPPED_SHARE * (double)options.seconds / (double)(rows + changes);
}

static struct mck_plan_question ask(const struct mck_inputs *inputs, const struct reader *reader,
				    uint64_t memory_bytes)
{
	return (struct mck_plan_question){
		.model = &model,
		.job = { .routing = mck_chosen_routing(),
			 .model = inputs->model,
			 .store = reader == &DIRECT ? inputs->store : NULL,
			 .scratch = &inputs->scratch_file,
			 .seed = mck_settings.seed,
			 .memory_bytes = memory_bytes,
			 .advice = reader->advice,
			 .seconds = seconds_for_each(reader),
			 .memory_option = "--memory",
			 .seconds_option = "--plan-seconds",
			 .allow_busy = mck_settings.allow_busy },
	};
}

/* A full or read-only disk still gets the part of the answer that needs no scratch file. */
static void ask_for_scratch_file(struct mck_inputs *inputs)
{
	struct mck_error unusable;

	if (free_bytes / 2 < LEAST_SCRATCH_BYTES ||
	    mck_output_check_folder(inputs->scratch_folder.text, 0, &unusable) < 0)
		return;
	mck_scratch_file_size =
		mck_min(mck_scratch_file_size, mck_round_down(free_bytes / 2, MCK_MIB));
	inputs->needs |= MCK_NEEDS_SCRATCH_FILE;
}

static int open_suite(struct mck_inputs *inputs, struct mck_error *err)
{
	if (options.memory.count > MCK_MAX_ASKED_SIZES)
		return mck_fail(err, -E2BIG, "--memory: more sizes than the limit of %d",
				MCK_MAX_ASKED_SIZES);
	prepared = mck_shared_alloc(sizeof(*prepared));
	if (!prepared)
		return mck_fail_memory(err);
	/* The replay suite opens first, and has then chosen the same routing. */
	if (!mck_selection_has(&inputs->selection, "replay"))
		MCK_TRY(mck_routing_choose(inputs, mck_trace_option, 0, err));
	MCK_TRY(mck_planned_model_describe(inputs, &model, err));
	MCK_TRY(mck_free_bytes(inputs->scratch_folder.text, &free_bytes, err));
	available_memory = mck_available_memory();
	sizes = mck_memory_sizes_choose(&options.memory, available_memory, model.resident_bytes);
	inputs->needs |= inputs->model ? MCK_NEEDS_WEIGHTS : 0;
	if (!mck_selection_has(&inputs->selection, "plan.direct") &&
	    !mck_selection_has(&inputs->selection, "plan.mmap"))
		return 0;
	for (size_t i = 0; i < sizes.all.count; i++) {
		const struct mck_plan_question question = ask(inputs, &MAPPED, sizes.all.values[i]);

		if (mck_plan_needs_scratch(&question))
			ask_for_scratch_file(inputs);
	}
	return 0;
}

static void close_suite(void)
{
	if (prepared)
		munmap(prepared, sizeof(*prepared));
	prepared = NULL;
	mck_routing_forget();
}

static struct mck_metric *record_size(const char *name, uint64_t bytes)
{
	struct mck_metric *metric = mck_record_value(name, NULL, (double)bytes);

	metric->basis = model.is_exact ? MCK_BASIS_MEASURED : MCK_BASIS_ESTIMATED;
	return metric;
}

static struct mck_text describe_routing(void)
{
	if (mck_chosen_routing() && !mck_chosen_routing()->uniform)
		return mck_describe_routing();
	return mck_text_of(
		"chosen at random. Real routing misses less, and may beat these figures; "
		"give it with --trace");
}

START_TEST(fit)
{
	const uint64_t download_bytes = model.is_here ? 0 : model.total_bytes;

	mck_record_holds_for(record_size("model_bytes", model.total_bytes), model.description.text);
	record_size("resident_bytes", model.resident_bytes);
	record_size("dense_bytes", model.dense_bytes);
	if (model.has_experts)
		mck_record_holds_for(record_size("routed_bytes", model.routed_bytes),
				     describe_routing().text);
	record_size("download_bytes", download_bytes);
	mck_record_value("free_bytes", NULL, (double)free_bytes);
	mck_record_value("available_memory", NULL, (double)available_memory);
	mck_record_value("advised_memory", NULL, (double)sizes.advised);
	mck_test_note("%s", model.description.text);
	if (download_bytes > free_bytes)
		mck_test_fail("the model takes %s, and the disk has %s free; make room, or name "
			      "another disk with --dir",
			      mck_size_text(download_bytes).text, mck_size_text(free_bytes).text);
}
END_TEST

static void record_figure(const struct reader *reader, uint64_t memory_bytes,
			  const struct mck_plan_figure *figure)
{
	const struct mck_forecast *forecast = &figure->forecast;
	struct mck_params params = { 0 };

	mck_params_text(&params, "reader", reader->name);
	mck_params_number(&params, "memory_bytes", memory_bytes);
	mck_params_source(&params, &forecast->proof);
	struct mck_metric *rate = mck_record("tokens_per_s", &params, forecast->tokens_per_s);

	rate->basis = figure->basis;
	mck_record_holds_for(rate, figure->method);
	if (forecast->proof.requested_bytes > 0)
		mck_record_proof(rate, &forecast->proof);
	mck_record("bytes_per_token", &params, forecast->bytes_per_token)->basis = figure->basis;
	mck_record("disk_share", &params, forecast->percent_of_time[MCK_COST_DISK])->basis =
		figure->basis;
}

static const struct mck_decode *measure_ram_once(void)
{
	if (prepared->memory_rates.count == 0)
		*prepared = mck_prepare_decode();
	return prepared;
}

/* Returns false where the figure cannot be proved, and leaves the cause in @err. */
static bool try_reader(const struct reader *reader, uint64_t memory_bytes, struct mck_error *err)
{
	struct mck_plan_question question = ask(mck_inputs(), reader, memory_bytes);
	struct mck_plan_figure figure;

	question.prepared = measure_ram_once();
	question.job.progress = mck_progress();
	const int code = reader->engine(&question, &figure, err);

	if (code == MCK_UNPROVEN)
		return false;
	mck_must(code, err);
	if (reader->is_imitation) {
		figure.basis = MCK_BASIS_ESTIMATED;
		figure.method =
			"estimated by a replay with normal advice, which reads half as far ahead";
	}
	record_figure(reader, memory_bytes, &figure);
	return true;
}

/* One size that cannot be measured is left out. If none that needs the disk can be, the case skips.
 */
static void measure_each_size(const struct reader *reader)
{
	struct mck_error causes[MCK_MAX_LIST];
	bool is_missing[MCK_MAX_LIST] = { false };
	size_t missing = 0;

	for (size_t i = 0; i < sizes.all.count; i++) {
		is_missing[i] = !try_reader(reader, sizes.all.values[i], &causes[i]);
		missing += is_missing[i];
	}
	if (missing > 0 && missing == count_sizes_that_need_the_disk())
		mck_test_skip("%s", causes[missing - 1].message);
	for (size_t i = 0; i < sizes.all.count; i++)
		if (is_missing[i])
			mck_note_on(MCK_TOPIC_ADVICE, "there is no figure for %s, since %s",
				    mck_size_text(sizes.all.values[i]).text, causes[i].message);
}

static void require_tokens(void)
{
	if (model.has_experts)
		mck_require_routing();
	if (model.has_experts && mck_inputs()->model)
		mck_require_experts();
}

START_TEST(direct)
{
	require_tokens();
	measure_each_size(&DIRECT);
}
END_TEST

START_TEST(mapped)
{
	struct mck_error cause;

	require_tokens();
	measure_each_size(&MAPPED);
	for (size_t i = 0; tries_changes() && i < MCK_COUNT(MAPPED_CHANGES); i++)
		if (!try_reader(&MAPPED_CHANGES[i], sizes.advised, &cause))
			mck_test_note("%s was not tried, since %s", MAPPED_CHANGES[i].name,
				      cause.message);
}
END_TEST

static const struct mck_case cases[] = {
	{ "plan.fit", "The model's sizes, and whether the disk has room for it.", .test = &fit },
	{ "plan.direct",
	  "Tokens a second by memory size, for an engine that reads experts directly.",
	  .test = &direct },
	{ "plan.mmap", "Tokens a second by memory size, for an engine that maps the file.",
	  .test = &mapped },
	{ 0 },
};

static const struct mck_setting settings[] = {
	{ "memory", "SIZE,...", MCK_SETTING_SIZES, &options.memory,
	  .help = "Memory for the weights, to plan for besides this machine's. Default: a few "
		  "sizes around that.",
	  .min = MCK_MIB, .max = MCK_MOST_BYTES },
	{ "plan-seconds", "N", MCK_SETTING_NUMBER, &options.seconds,
	  .help = "About how long a plan takes. With longer, more of the model is read.",
	  .default_text = "55", .full_effort_default = "600", .min = 1, .max = 86400 },
	{ 0 },
};

static const struct mck_metric_description metrics[] = {
	{ { "model_bytes", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT }, "Size of the model" },
	{ { "resident_bytes", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Memory that holds all that tokens read" },
	{ { "dense_bytes", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Weights that every token uses" },
	{ { "routed_bytes", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Experts that a token uses" },
	{ { "download_bytes", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Room that the model still needs" },
	{ { "free_bytes", "bytes", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT }, "Room on the disk" },
	{ { "available_memory", "bytes", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "This machine's available memory" },
	{ { "advised_memory", "bytes", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "The memory for which changes were tried" },
	{ { "tokens_per_s", "tokens/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Tokens a second" },
	{ { "bytes_per_token", "bytes", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "Bytes read for each token" },
	{ { "disk_share", "%", MCK_BETTER_LOWER, MCK_KIND_CONTEXT },
	  "The disk's share of the time" },
	{ { 0 }, NULL },
};

static const struct mck_param_description params[] = {
	{ .name = "reader",
	  .choices.words = MCK_WORDS("direct", "mmap", "mmap_half_read_ahead", "mmap_prefetch") },
	{ .name = "memory_bytes" },
	{ .name = "source", .choices.words = MCK_WORDS("network") },
	{ 0 },
};

const struct mck_suite mck_plan_suite = {
	.name = "plan",
	.cases = cases,
	.answer = &mck_plan_answer,
	.metrics = metrics,
	.params = params,
	.settings = MCK_SETTING_TABLES(mck_io_settings, settings, mck_trace_settings,
				       mck_like_settings, mck_scratch_settings, mck_bank_settings),
	.only_when_named = true,
	.open = open_suite,
	.close = close_suite,
};
