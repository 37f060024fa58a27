/* What the disk gives for expert-sized reads, with proof that the disk gave it. */
#include <math.h>

#include "base/size.h"
#include "bench/disk/case_steps.h"
#include "bench/disk/iolog.h"
#include "bench/disk/scratch.h"
#include "bench/disk/sweep.h"
#include "harness/out_folder.h"
#include "io/output.h"
#include "pipeline/choice.h"
#include "suites/suites.h"
#include "support/sampling.h"

#define SEQUENTIAL_BLOCK (32 * MCK_MIB)
/* A typical top-k: what an engine has in flight for one layer. */
enum { LAYOUT_DEPTH = 8 };

/* These limits keep the memory for a sweep's lists of blocks far below that for its buffers. */
#define MOST_FILE_BLOCKS UINT64_C(8000000)
#define MOST_CELL_BLOCKS UINT64_C(500000)

static struct {
	struct mck_numbers depths;
	struct mck_numbers blocks;
	struct mck_numbers threads;
	uint64_t cell_size;
	const char *iolog;
} options;

/* A cell is one workload at one engine and depth. It reads either experts or blocks of one size. */
static bool reads_blocks(const struct mck_cell *cell)
{
	return !cell->workload->map;
}

/* With a blocking engine, the sweep's results call a cell's depth "threads". */
static bool depth_is_threads(const struct mck_cell *cell)
{
	return reads_blocks(cell) && !cell->io.engine->asynchronous;
}

static void record_cell(const struct mck_cell *cell, const struct mck_params *extra)
{
	struct mck_params params = extra ? *extra : (struct mck_params){ 0 };

	if (reads_blocks(cell))
		mck_params_number(&params, "block_bytes", cell->workload->batch_bytes);
	mck_params_text(&params, "engine", cell->io.engine->name);
	mck_params_number(&params, depth_is_threads(cell) ? "threads" : "depth", cell->depth);
	mck_params_source(&params, &cell->proof);
	mck_record_proof(mck_record("throughput", &params, cell->throughput), &cell->proof);
	mck_record("iops", &params, cell->iops);
	mck_record_percentiles(mck_record("latency_p50", &params, cell->p50_us), &cell->latency_us);
	mck_record("latency_p99", &params, cell->p99_us);
	mck_record("cpu_per_gb", &params, cell->cpu_ms_per_gb);
	if (cell->request_bytes.count > 0)
		mck_record("request_size", &params, cell->request_bytes);
}

static void note_drift(const struct mck_series *series)
{
	struct mck_text heat = { "" };

	if (series->celsius_after > 0)
		heat = mck_text_of("; the drive went from %.0f to %.0f C", series->celsius_before,
				   series->celsius_after);
	if (mck_series_drifted(series))
		mck_test_note("drift: the first cell, repeated at the end, moved by %+.0f%% "
			      "(throttling, or a busy neighbour?)%s",
			      mck_series_drift(series), heat.text);
	else
		mck_test_note("%s: the first cell, repeated at the end, moved by %+.0f%%%s",
			      fabs(mck_series_drift(series)) > MCK_DRIFT_PERCENT
				      ? "too noisy to tell a drift"
				      : "steady",
			      mck_series_drift(series), heat.text);
}

static void note_advice(const struct mck_series *series)
{
	const struct mck_cell *cell = mck_series_cheapest(series);
	const double rate = mck_samples_median(&cell->throughput);
	const uint64_t block = cell->workload->batch_bytes;
	const bool whole_mib = block % MCK_MIB == 0;
	struct mck_text blocks = { "" };

	if (reads_blocks(cell))
		blocks =
			mck_text_of(" --blocks %" PRIu64 "%s",
				    block / (whole_mib ? MCK_MIB : MCK_KIB), whole_mib ? "M" : "K");
	mck_note_on(MCK_TOPIC_ADVICE,
		    "--engine %s --%s %zu%s gave %.0f MB/s, %.0f%% of the best, with %s in flight",
		    cell->io.engine->name, depth_is_threads(cell) ? "threads" : "depths",
		    cell->depth, blocks.text, rate,
		    100 * rate / mck_samples_median(&mck_series_best(series)->throughput),
		    mck_size_text(mck_cell_buffer_bytes(cell)).text);
}

static void record_series(const struct mck_series *series)
{
	for (size_t i = 0; i < series->count; i++)
		record_cell(&series->cells[i], NULL);
	if (series->left_out > 0)
		mck_test_note("left out %zu cell%s with over %s in flight", series->left_out,
			      mck_plural(series->left_out),
			      mck_size_text(series->buffer_limit).text);
	note_drift(series);
	note_advice(series);
}

static struct mck_workload prepare_sample(enum mck_sample_source source, enum mck_cache_use cache)
{
	const struct mck_inputs *inputs = mck_inputs();
	struct mck_workload sample = mck_choose_sample(source);
	const struct mck_text what =
		mck_text_of("%zu expert%s of the %s%s", sample.unit_count,
			    mck_plural(sample.unit_count), inputs->synthetic ? "synthetic " : "",
			    inputs->store && source == MCK_PREFER_STORE ? "store" : "checkpoint");

	mck_prepare_workload(&sample, what.text, cache);
	return sample;
}

static void read_one_at_a_time(enum mck_cache_use cache)
{
	const struct mck_io io = mck_require_io();
	struct mck_workload sample = prepare_sample(MCK_PREFER_STORE, cache);
	struct mck_cell cell = { .workload = &sample, .io = io, .cache = cache, .depth = 1 };
	struct mck_error err;

	mck_must(mck_cells_measure(&cell, 1, mck_rounds(), mck_progress(), &err), &err);
	if (cache == MCK_READ_COLD && cell.proof.resident_before == MCK_UNKNOWN)
		mck_test_note("the files' residency is not observable here, so "
			      "the disk's own count is the only proof of eviction");
	record_cell(&cell, NULL);
	mck_workload_free(&sample);
}

START_TEST(cold)
{
	read_one_at_a_time(MCK_READ_COLD);
}
END_TEST

START_TEST(warm)
{
	read_one_at_a_time(MCK_READ_WARM);
}
END_TEST

START_TEST(direct)
{
	read_one_at_a_time(MCK_READ_DIRECT);
}
END_TEST

START_TEST(depth)
{
	const struct mck_io io = mck_require_io();
	struct mck_workload sample = prepare_sample(MCK_PREFER_STORE, MCK_READ_DIRECT);
	const struct mck_cell cell = { .workload = &sample, .io = io };
	struct mck_series series = { 0 };
	struct mck_error err;

	if (options.iolog) {
		const struct mck_destination log =
			mck_inputs_destination(mck_inputs(), options.iolog, mck_iolog_marks);

		mck_must(mck_iolog_write(&sample, &log, &err), &err);
	}
	mck_must(mck_series_add(&series, cell, &options.depths, UINT64_MAX, &err), &err);
	mck_must(mck_series_measure(&series, mck_rounds(), mck_progress(), &err), &err);
	record_series(&series);
	mck_series_free(&series);
	mck_workload_free(&sample);
}
END_TEST

START_TEST(sequential)
{
	struct mck_workload blocks = { 0 };
	/* At depth 2, the drive has the next block to read while one is handed back. */
	struct mck_cell cell = { .workload = &blocks, .io = mck_require_io(), .depth = 2 };
	struct mck_error err;

	mck_must(mck_workload_sequential(&blocks, mck_require_experts(), SEQUENTIAL_BLOCK, MCK_GIB,
					 &err),
		 &err);
	if (blocks.read_count == 0)
		mck_test_not_applicable("no file is as long as one block of 32 MiB");
	mck_prepare_workload(&blocks,
			     mck_inputs()->store ? "the start of the store"
						 : "the start of the checkpoint",
			     MCK_READ_DIRECT);
	mck_must(mck_cells_measure(&cell, 1, mck_rounds(), mck_progress(), &err), &err);
	record_cell(&cell, NULL);
	mck_workload_free(&blocks);
}
END_TEST

START_TEST(sweep)
{
	const struct mck_io io = mck_require_io();
	struct mck_sweep plan = {
		.file = mck_require_scratch_file(),
		.seed = mck_settings.seed,
		.blocks = &options.blocks,
		.depths = &options.depths,
		.threads = &options.threads,
		.io = io,
		.with_other_engines = !mck_chosen_io.engine_was_named,
		.cell_bytes = options.cell_size,
	};
	struct mck_error err;

	mck_must(mck_sweep_plan(&plan, mck_progress(), &err), &err);
	mck_must(mck_series_measure(&plan.series, mck_rounds(), mck_progress(), &err), &err);
	record_series(&plan.series);
	mck_sweep_free(&plan);
}
END_TEST

static void record_layout(const char *layout, const struct mck_cell *cell)
{
	struct mck_params params = { 0 };

	mck_params_text(&params, "layout", layout);
	record_cell(cell, &params);
}

/* Records the store's throughput over the checkpoint's, from rounds that were timed in pairs. */
static void record_ratio(const struct mck_cell *store, const struct mck_cell *checkpoint)
{
	const struct mck_samples ratios =
		mck_samples_ratio(&store->throughput, &checkpoint->throughput);
	const bool within_noise = mck_samples_min(&ratios) <= 1 && mck_samples_max(&ratios) >= 1;

	mck_record("ratio", NULL, ratios);
	mck_test_note(
		"the store reads %.2f x as fast as the checkpoint in place (%.2f to %.2f over %zu "
		"pairs)%s",
		mck_samples_median(&ratios), mck_samples_min(&ratios), mck_samples_max(&ratios),
		ratios.count, within_noise ? ": within the noise" : "");
}

static void require_store_and_checkpoint(void)
{
	if (!mck_inputs()->store)
		mck_test_skip(
			"there is no store; make one with moecheck pack MODEL STORE, and name it "
			"with --store");
	if (!mck_inputs()->model)
		mck_test_skip("there is no checkpoint; name it with --model");
}

START_TEST(layout)
{
	enum { CHECKPOINT, STORE, LAYOUTS };
	const struct mck_io io = mck_require_io();
	struct mck_error err;

	require_store_and_checkpoint();
	struct mck_workload checkpoint = prepare_sample(MCK_FROM_CHECKPOINT, MCK_READ_DIRECT);
	struct mck_workload store = prepare_sample(MCK_PREFER_STORE, MCK_READ_DIRECT);
	struct mck_cell cells[LAYOUTS] = {
		[CHECKPOINT] = { .workload = &checkpoint, .io = io, .depth = LAYOUT_DEPTH },
		[STORE] = { .workload = &store, .io = io, .depth = LAYOUT_DEPTH },
	};

	/* A ratio has the noise of both its sides, so it gets twice the rounds: an odd number, for
	 * a median. */
	mck_must(mck_cells_measure(cells, LAYOUTS, 2 * mck_rounds() + 1, mck_progress(), &err),
		 &err);
	record_layout("checkpoint", &cells[CHECKPOINT]);
	record_layout("store", &cells[STORE]);
	record_ratio(&cells[STORE], &cells[CHECKPOINT]);
	mck_workload_free(&checkpoint);
	mck_workload_free(&store);
}
END_TEST

static int check_blocks(struct mck_error *err)
{
	for (size_t i = 0; i < options.blocks.count; i++) {
		const uint64_t block = options.blocks.values[i];

		if (block > mck_scratch_file_size)
			return mck_fail(err, -EINVAL,
					"--blocks: a block of %s is larger than the file, of %s; "
					"lower it, or raise --file-size",
					mck_size_text(block).text,
					mck_size_text(mck_scratch_file_size).text);
		if (mck_scratch_file_size / block > MOST_FILE_BLOCKS ||
		    options.cell_size / block > MOST_CELL_BLOCKS)
			return mck_fail(err, -EINVAL,
					"--blocks: %s is too small: the limits are %s blocks in "
					"the file and %s in a cell",
					mck_size_text(block).text,
					mck_count_text(MOST_FILE_BLOCKS).text,
					mck_count_text(MOST_CELL_BLOCKS).text);
	}
	return 0;
}

static int check_iolog(const struct mck_inputs *inputs, struct mck_error *err)
{
	const struct mck_destination destination =
		mck_inputs_destination(inputs, options.iolog, mck_iolog_marks);
	struct mck_target target;
	const struct mck_map *map = mck_inputs_timed_map(inputs);

	if (!map)
		return mck_fail(err, -EINVAL,
				"--iolog: needs storage.depth to run, on a --store or --model that "
				"fio can open afterwards");
	for (size_t i = 0; i < map->file_count; i++)
		MCK_TRY(mck_iolog_check_name(map->files[i]->path, err));
	MCK_TRY(mck_destination_check(&destination, &target, err));
	if (mck_out_folder_claims(options.iolog) || mck_out_folder_claims(target.path.text))
		return mck_fail(err, -EINVAL,
				"--iolog: %s is one of the files that the run writes in --out; "
				"choose another name",
				options.iolog);
	return target.is_stream
		       ? 0
		       : mck_output_check_folder(mck_path_folder(target.path.text).text, 0, err);
}

static int open_suite(struct mck_inputs *inputs, struct mck_error *err)
{
	if (mck_selection_has(&inputs->selection, "storage.sweep"))
		MCK_TRY(check_blocks(err));
	return options.iolog ? check_iolog(inputs, err) : 0;
}

static const struct mck_case cases[] = {
	{ "storage.cold",
	  "Sampled experts, one at a time, through a page cache that was shown to be empty.", &cold,
	  MCK_NEEDS_WEIGHTS },
	{ "storage.warm",
	  "The same experts from the page cache: the speed of RAM, not of the disk.", &warm,
	  MCK_NEEDS_WEIGHTS },
	{ "storage.direct", "The same experts by direct reads, which bypass the page cache.",
	  &direct, MCK_NEEDS_WEIGHTS },
	{ "storage.depth", "The same experts, direct, with each of --depths in flight.", &depth,
	  MCK_NEEDS_WEIGHTS | MCK_NEEDS_MIRRORS },
	{ "storage.sequential", "Direct reads of 32 MiB, in order: the drive's streaming rate.",
	  &sequential, MCK_NEEDS_WEIGHTS },
	{ "storage.sweep",
	  "Random direct reads of a scratch file, by block size, engine and depth.", &sweep,
	  MCK_NEEDS_SCRATCH_FILE },
	{ "storage.layout",
	  "The same experts from the checkpoint and from the store: whether repacking pays.",
	  &layout, MCK_NEEDS_WEIGHTS },
	{ 0 },
};

static const struct mck_setting settings[] = {
	{ "depths", "N,...", MCK_SETTING_NUMBERS, &options.depths,
	  .help = "Reads in flight, for storage.depth and for io_uring in the sweep.",
	  .default_text = "1,2,4,8,16,32,64", .min = 1, .max = 1024 },
	{ "blocks", "SIZE,...", MCK_SETTING_SIZES, &options.blocks,
	  .help = "The sweep's block sizes.", .default_text = "64K,256K,1M,4M,16M",
	  .min = MCK_BLOCK, .max = 256 * MCK_MIB, .multiple = MCK_BLOCK },
	{ "threads", "N,...", MCK_SETTING_NUMBERS, &options.threads,
	  .help = "The sweep's pread threads.", .default_text = "1,2,4,8", .min = 1, .max = 1024 },
	{ "cell-size", "SIZE", MCK_SETTING_SIZE, &options.cell_size,
	  .help = "The least that one pass of a sweep cell reads.", .default_text = "64M",
	  .full_effort_default = "512M", .min = MCK_BLOCK, .max = 1024 * MCK_GIB },
	{ "iolog", "FILE", MCK_SETTING_OUTPUT, &options.iolog,
	  .help = "Write storage.depth's reads there, for fio's --read_iolog.",
	  .bearing = MCK_BEARS_ON_NOTHING, .needs_case = "storage.depth" },
	{ 0 },
};

static const struct mck_metric_description metrics[] = {
	{ { "throughput", "MB/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Throughput" },
	{ { "iops", "1/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Reads a second" },
	{ { "latency_p50", "us", MCK_BETTER_LOWER, MCK_KIND_TIMED }, "Median latency" },
	{ { "latency_p99", "us", MCK_BETTER_LOWER, MCK_KIND_TIMED },
	  "Latency at the 99th percentile" },
	{ { "cpu_per_gb", "ms", MCK_BETTER_LOWER, MCK_KIND_TIMED }, "CPU time for each GB" },
	{ { "request_size", "bytes", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "Size of the drive's requests" },
	{ { "ratio", "x", MCK_BETTER_HIGHER, MCK_KIND_CONTEXT },
	  "The store's speed over the checkpoint's" },
	{ { 0 }, NULL },
};

static const struct mck_param_description params[] = {
	{ .name = "engine", .choices.name_at = mck_engine_name_at },
	{ .name = "depth" },
	{ .name = "threads" },
	{ .name = "block_bytes" },
	{ .name = "layout", .choices.words = MCK_WORDS("checkpoint", "store") },
	{ .name = "source", .choices.words = MCK_WORDS("network") },
	{ 0 },
};

const struct mck_suite mck_storage_suite = {
	.name = "storage",
	.cases = cases,
	.answer = &mck_storage_answer,
	.metrics = metrics,
	.params = params,
	.settings = MCK_SETTING_TABLES(mck_io_settings, mck_sample_settings, settings,
				       mck_scratch_settings),
	.open = open_suite,
};
