/* Timed reads and their proof, under an engine that lies, and the shipped cases over that engine.
 */
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/text.h"
#include "bench/disk/scratch.h"
#include "bench/disk/sweep.h"
#include "bench/replay/decode_steps.h"
#include "pipeline/choice.h"
#include "pipeline/parallel.h"
#include "suites/suites.h"
#include "support/random.h"
#include "unit/fake_machine.h"
#include "unit/forked_run.h"

#define BLOCK (64 * MCK_KIB)
enum { BLOCKS = 16, SEED = 5, ROUNDS = 3, STALL_US = 20000 };

enum fault {
	NONE,
	WRONG_MIDDLE,
	WRONG_FIRST,
	WRONG_LAST,
	MISPLACED,
	NO_BYTES,
	NO_TAIL,
	SHORT,
	FAILED,
	ENDED,
	BUFFERED,
	STALLED,
};

/* Strikes each read from number @first to number @last, counted from 0. */
static struct {
	enum fault fault;
	size_t first;
	size_t last;
	atomic_size_t reads;
	atomic_size_t strikes;
	/* If set, a drive's folder in /sys whose counters show each read as two requests. */
	const char *drive;
} plan;

static int64_t read_as(enum fault fault, const struct mck_request *request)
{
	const uint32_t length = fault == SHORT || fault == NO_TAIL ? MCK_BLOCK : request->length;
	const off_t offset = (off_t)(request->offset ^ (fault == MISPLACED ? BLOCK : 0));
	const int flags = fcntl(request->fd, F_GETFL);

	if (fault == FAILED || fault == ENDED)
		return fault == FAILED ? -EIO : 0;
	if (fault == NO_BYTES)
		return request->length;
	if (fault == BUFFERED)
		fcntl(request->fd, F_SETFL, flags & ~O_DIRECT);
	if (fault == STALLED)
		usleep(STALL_US);

	const ssize_t got = pread(request->fd, request->buffer, length, offset);

	if (fault == WRONG_MIDDLE || fault == WRONG_FIRST || fault == WRONG_LAST)
		request->buffer[fault == WRONG_FIRST  ? 0
				: fault == WRONG_LAST ? length - 1
						      : length / 2] ^= 1;
	return fault == NO_TAIL ? request->length : got;
}

struct backlog {
	struct mck_request *newest;
};

static int faulty_open(void **state, size_t capacity, struct mck_error *err)
{
	(void)capacity;
	*state = calloc(1, sizeof(struct backlog));
	return *state ? 0 : mck_fail_memory(err);
}

static int faulty_queue(void *state, struct mck_request *request)
{
	struct backlog *backlog = state;

	request->next = backlog->newest;
	backlog->newest = request;
	return 0;
}

/* Newest first, so that completions are out of order too. */
static int faulty_reap(void *state, struct mck_request **done)
{
	struct backlog *backlog = state;
	const size_t number = plan.reads++;
	const bool strikes = number >= plan.first && number <= plan.last;
	char counters[64];

	*done = backlog->newest;
	backlog->newest = (*done)->next;
	(*done)->result = read_as(strikes ? plan.fault : NONE, *done);
	plan.strikes += strikes;
	if (plan.drive) {
		mck_text_format(counters, sizeof(counters), "%zu 0 %" PRIu64 "\n", 2 * plan.reads,
				plan.reads * BLOCK / 512);
		t_fake_file(plan.drive, "stat", counters);
	}
	return 0;
}

static const struct mck_engine FAULTY = { .name = "faulty",
					  .asynchronous = true,
					  .open = faulty_open,
					  .queue = faulty_queue,
					  .reap = faulty_reap,
					  .close = free };

static void strike(enum fault fault, size_t first, size_t last)
{
	plan.fault = fault;
	plan.first = first;
	plan.last = last;
	plan.reads = 0;
	plan.strikes = 0;
}

static struct mck_file file;
static struct mck_workload workload;
static struct mck_series series;

static void write_file(uint64_t size)
{
	T_OK(mck_scratch_write(t_path(".").text, size, SEED, NULL, &file, &t_err));
}

static struct mck_cell plain_cell(const struct mck_engine *engine, size_t depth)
{
	return (struct mck_cell){ .workload = &workload, .io = { engine, true }, .depth = depth };
}

static int measure(struct mck_cell *cell)
{
	return mck_cells_measure(cell, 1, ROUNDS, NULL, &t_err);
}

/* Skips where an honest engine gets no figure, as on tmpfs. */
static void prepare_blocks(uint64_t count)
{
	struct mck_cell trial = plain_cell(&mck_engine_pread, 1);

	write_file(BLOCKS * BLOCK);
	T_OK(mck_workload_random_blocks(&workload, &file, SEED, BLOCK, count, &t_err));
	T_OK(mck_workload_learn_expected(&workload, NULL, &t_err));
	if (mck_cell_check_files(&workload, MCK_READ_DIRECT, true, &t_err) == MCK_UNPROVEN ||
	    measure(&trial) == MCK_UNPROVEN)
		t_skip(t_err.message);
}

static int by_value(const void *left, const void *right)
{
	return mck_compare_u64(*(const uint64_t *)left, *(const uint64_t *)right);
}

START_TEST(the_scratch_file_is_nameless_whole_and_never_repeats)
{
	static uint64_t words[MCK_MIB / 8 + 1];

	write_file(sizeof(words));
	ck_assert_uint_eq(file.size, sizeof(words));
	ck_assert_msg(rmdir(t_path("").text) == 0, "the folder is not empty");
	T_OK(mck_file_read((struct mck_range){ &file, 0, file.size }, words, &t_err));
	qsort(words, MCK_COUNT(words), sizeof(*words), by_value);
	ck_assert_uint_ne(words[0], 0);
	for (size_t i = 1; i < MCK_COUNT(words); i++)
		if (words[i] == words[i - 1])
			ck_abort_msg("a word repeats");
}
END_TEST

START_TEST(random_blocks_are_distinct_and_inside_the_file)
{
	uint64_t state = 1;

	for (size_t round = 0; round < 200; round++) {
		const uint64_t block = MCK_BLOCK * (1 + mck_random_below(&state, 65536));
		const uint64_t count = 1 + mck_random_below(&state, 64);
		uint64_t seen = 0;

		file.size = block + mck_random_below(&state, 63 * block);
		T_OK(mck_workload_random_blocks(&workload, &file, round, block, count, &t_err));
		for (size_t i = 0; i < workload.range_count; i++) {
			const struct mck_range range = workload.ranges[i].range;

			ck_assert(mck_range_in_file(range) && range.offset % block == 0);
			seen |= UINT64_C(1) << (range.offset / block);
		}
		ck_assert_uint_eq((uint64_t)__builtin_popcountll(seen),
				  mck_min(count, file.size / block));
		mck_workload_free(&workload);
	}
}
END_TEST

START_TEST(a_large_unaligned_expert_moves_in_chunks)
{
	uint64_t state = 1;

	for (size_t round = 0; round < 100; round++) {
		struct mck_part parts[40];
		struct mck_expert expert = { .parts = parts,
					     .part_count = 1 + mck_random_below(&state, 40) };
		const struct mck_map map = { .experts = &expert, .expert_count = 1 };
		const struct mck_scope everything = { 0 };
		const struct mck_expert_sample sample = { .model = &map, .scope = &everything };
		const uint64_t longest = round % 2 ? 40 * MCK_MIB : 9000;
		uint64_t covered = 0;

		for (size_t i = 0; i < expert.part_count; i++) {
			parts[i].tensor = "part";
			parts[i].range =
				(struct mck_range){ &file, mck_random_below(&state, 64 * MCK_GIB),
						    1 + mck_random_below(&state, longest) };
			expert.length += parts[i].range.length;
		}
		T_OK(mck_workload_experts(&workload, &sample, &t_err));
		for (size_t i = 0; i < workload.range_count; i++)
			covered += workload.ranges[i].range.length;
		ck_assert_uint_eq(covered, expert.length);
		ck_assert_uint_eq(workload.unit_count, 1);
		ck_assert_uint_le(workload.batch_bytes, 16 * MCK_MIB);
		mck_workload_free(&workload);
	}
}
END_TEST

START_TEST(the_default_sample_is_384_experts_or_a_gibibyte)
{
	static struct mck_expert experts[1000];
	static const uint64_t rows[][2] = { { 2654208, 384 }, { 64 * MCK_MIB, 16 } };
	struct mck_part part = { .tensor = "part", .range = { &file, 0, rows[_i][0] } };
	const struct mck_map map = { .experts = experts, .expert_count = MCK_COUNT(experts) };
	const struct mck_scope everything = { 0 };
	const struct mck_expert_sample sample = { .model = &map, .scope = &everything };

	for (size_t i = 0; i < MCK_COUNT(experts); i++)
		experts[i] = (struct mck_expert){ .length = part.range.length,
						  .parts = &part,
						  .part_count = 1 };
	T_OK(mck_workload_experts(&workload, &sample, &t_err));
	ck_assert_uint_eq(workload.unit_count, rows[_i][1]);
}
END_TEST

START_TEST(an_honest_engine_gets_figures_that_agree)
{
	const struct mck_engine *const engines[] = { &mck_engine_uring, &mck_engine_pread,
						     &FAULTY };
	struct mck_cell cell = plain_cell(engines[_i], 4);

	if (mck_engine_probe(engines[_i], &t_err) < 0)
		t_skip(t_err.message);
	prepare_blocks(BLOCKS);
	T_OK(measure(&cell));
	ck_assert_uint_eq(cell.throughput.count, ROUNDS);
	ck_assert_uint_eq(cell.proof.requested_bytes, BLOCKS * BLOCK);
	ck_assert_uint_ge(cell.proof.device_bytes, BLOCKS * BLOCK);
	ck_assert_uint_eq(cell.proof.resident_after, 0);
	ck_assert_str_eq(cell.proof.engine, engines[_i]->name);
	for (size_t i = 0; i < ROUNDS; i++) {
		ck_assert_double_eq_tol(1e6 * cell.throughput.values[i] / cell.iops.values[i],
					BLOCK, 0.01);
		ck_assert_double_le(cell.p50_us.values[i], cell.p99_us.values[i]);
	}
}
END_TEST

START_TEST(a_stalled_read_shows_in_its_rounds_p99)
{
	struct mck_cell cell = plain_cell(&FAULTY, 1);

	prepare_blocks(BLOCKS);
	strike(STALLED, BLOCKS + 3, BLOCKS + 3);
	T_OK(measure(&cell));
	ck_assert_double_ge(cell.p99_us.values[0], STALL_US);
	ck_assert_double_lt(cell.p50_us.values[0], cell.p99_us.values[0]);
}
END_TEST

static const struct {
	enum fault fault;
	/* The reads that it must be caught in: timed reads check only their edges. */
	size_t first;
	size_t end;
	const char *complaint;
} FAULTS[] = {
	{ WRONG_MIDDLE, 0, 4, "wrong bytes" }, { WRONG_FIRST, 0, 16, "wrong bytes" },
	{ WRONG_LAST, 0, 16, "wrong bytes" },  { MISPLACED, 0, 16, "wrong bytes" },
	{ NO_BYTES, 0, 16, "wrong bytes" },    { NO_TAIL, 0, 16, "wrong bytes" },
	{ SHORT, 4, 16, "came back short" },   { FAILED, 0, 16, "Input/output error" },
	{ ENDED, 0, 16, "ends early" },
};

/* One block, read four times a pass, so that each buffer has held the right bytes before. */
START_TEST(one_bad_read_anywhere_voids_the_figure)
{
	prepare_blocks(1);
	for (size_t read = FAULTS[_i].first; read < FAULTS[_i].end; read++) {
		struct mck_cell cell = plain_cell(&FAULTY, 2);

		strike(FAULTS[_i].fault, read, read);

		const int code = measure(&cell);

		T_FAILS(code, FAULTS[_i].complaint);
		ck_assert_int_ne(code, MCK_UNPROVEN);
		ck_assert_uint_eq(plan.strikes, 1);
	}
}
END_TEST

START_TEST(a_silent_buffered_fallback_is_unproven)
{
	struct mck_cell cell = plain_cell(&FAULTY, 1);

	prepare_blocks(BLOCKS);
	strike(BUFFERED, 0, SIZE_MAX);
	ck_assert_int_eq(measure(&cell), MCK_UNPROVEN);
	ck_assert_ptr_nonnull(strstr(t_err.message, "ignores O_DIRECT"));
	ck_assert_uint_eq(cell.throughput.count, 0);
}
END_TEST

START_TEST(a_warm_read_that_reaches_the_disk_is_unproven)
{
	struct mck_cell cell = plain_cell(&mck_engine_pread, 1);

	prepare_blocks(BLOCKS);
	cell.cache = MCK_READ_WARM;
	file.fd = file.direct_fd;
	ck_assert_int_eq(measure(&cell), MCK_UNPROVEN);
	ck_assert_ptr_nonnull(strstr(t_err.message, "did not stay in the page cache"));
}
END_TEST

START_TEST(pages_that_cannot_be_evicted_are_not_cold)
{
	struct mck_cell cell = plain_cell(&mck_engine_pread, 1);

	prepare_blocks(BLOCKS);
	cell.cache = MCK_READ_COLD;
	const volatile uint8_t *mapped = mmap(NULL, BLOCK, PROT_READ, MAP_SHARED, file.fd, 0);

	ck_assert(mapped != MAP_FAILED);
	/* The kernel does not evict a page that a process has mapped and touched. */
	for (size_t at = 0; at < BLOCK; at += MCK_BLOCK)
		(void)mapped[at];
	ck_assert_int_eq(measure(&cell), MCK_UNPROVEN);
	ck_assert_ptr_nonnull(strstr(t_err.message, "stayed in the page cache"));
}
END_TEST

START_TEST(a_filesystem_without_direct_reads_still_gives_cold_ones)
{
	prepare_blocks(BLOCKS);
	file.direct_fd = -1;
	ck_assert_int_eq(mck_cell_check_files(&workload, MCK_READ_DIRECT, true, &t_err),
			 MCK_UNPROVEN);
	ck_assert_ptr_nonnull(strstr(t_err.message, "refuses direct reads"));
	T_OK(mck_cell_check_files(&workload, MCK_READ_COLD, true, &t_err));
}
END_TEST

START_TEST(the_proof_turns_at_99_percent_1_percent_and_the_link)
{
	/* A link of 250 MB/s. */
	static struct mck_disk disk = {
		.drive_count = 1, .drives = { { .has_link = true, .link.current = { 2.5, 1 } } }
	};
	struct mck_proof proof = { .source = MCK_SOURCE_DRIVES,
				   .requested_bytes = 1000000,
				   .drives.bytes = 990000,
				   .device_bytes = 990000,
				   .elapsed_ns = 4001000 };

	if (mck_proof_check_disk(&disk, &t_err) < 0)
		t_skip(t_err.message);
	T_OK(mck_proof_check_from_disk(&proof, &disk, &t_err));
	proof.elapsed_ns = 3999000;
	T_FAILS(mck_proof_check_from_disk(&proof, &disk, &t_err), "faster than the 250 MB/s");
	disk.drives[0].has_link = false;
	T_OK(mck_proof_check_from_disk(&proof, &disk, &t_err));
	proof.drives.bytes--;
	T_FAILS(mck_proof_check_from_disk(&proof, &disk, &t_err), "own counters");
	/* A busy neighbour takes nothing from the proof, and cannot stand in for our own reads. */
	proof.drives.bytes *= 50;
	T_OK(mck_proof_check_from_disk(&proof, &disk, &t_err));
	proof.device_bytes--;
	T_FAILS(mck_proof_check_from_disk(&proof, &disk, &t_err), "the disk supplied");
	proof.device_bytes = 9999;
	T_OK(mck_proof_check_from_cache(&proof, &t_err));
	proof.device_bytes++;
	T_FAILS(mck_proof_check_from_cache(&proof, &t_err), "did not stay");
	proof.device_bytes = MCK_UNKNOWN;
	T_FAILS(mck_proof_check_from_disk(&proof, &disk, &t_err), "an unknown part");
}
END_TEST

START_TEST(a_rate_above_the_link_is_withheld)
{
	struct mck_cell cell = plain_cell(&FAULTY, 1);

	prepare_blocks(BLOCKS);

	/* Under a byte a second. */
	const struct mck_path drive = t_fake_nvme(0, "0.000000001 GT/s\n");

	t_fake_mount(drive.text);
	plan.drive = drive.text;
	ck_assert_int_eq(measure(&cell), MCK_UNPROVEN);
	plan.drive = NULL;
	ck_assert_ptr_nonnull(strstr(t_err.message, "PCIe links"));
	ck_assert_uint_eq(cell.throughput.count, 0);
}
END_TEST

START_TEST(a_series_has_the_drives_request_size_and_temperature)
{
	const struct mck_numbers depths = { 2, { 2, 4 } };

	prepare_blocks(BLOCKS);

	const struct mck_path drive = t_fake_nvme(0, "Unknown\n");

	t_fake_mount(drive.text);
	t_fake_file(drive.text, "device/hwmon0/temp1_input", "55000\n");
	plan.drive = drive.text;
	T_OK(mck_series_add(&series, plain_cell(&FAULTY, 0), &depths, UINT64_MAX, &t_err));
	T_OK(mck_series_measure(&series, ROUNDS, NULL, &t_err));
	plan.drive = NULL;
	ck_assert_uint_eq((uint64_t)mck_samples_median(&series.cells[1].request_bytes), BLOCK / 2);
	ck_assert_double_eq(series.celsius_after, 55);
	ck_assert_uint_eq(series.repeat.depth, 2);
	ck_assert_uint_eq(series.repeat.throughput.count, ROUNDS);
}
END_TEST

START_TEST(buffers_stay_within_a_quarter_of_the_memory)
{
	const struct mck_numbers depths = { 3, { 16, 17, 64 } };
	struct mck_cell cell = plain_cell(&mck_engine_pread, 17);

	workload.batch_bytes = MCK_MIB;
	t_fake_file("/proc", "meminfo", "MemAvailable: 65536 kB\n");
	T_OK(mck_series_add(&series, cell, &depths, MCK_SWEEP_MOST_IN_FLIGHT, &t_err));
	ck_assert_uint_eq(series.count, 1);
	ck_assert_uint_eq(series.left_out, 2);
	ck_assert_int_eq(measure(&cell), MCK_UNPROVEN);
	ck_assert_ptr_nonnull(strstr(t_err.message, "a quarter of the available"));
}
END_TEST

START_TEST(advice_is_the_least_in_flight_within_95_percent)
{
	static struct mck_cell cells[8];
	uint64_t state = 1;

	workload.batch_bytes = BLOCK;
	series = (struct mck_series){ .cells = cells, .count = MCK_COUNT(cells) };
	for (size_t round = 0; round < 300; round++) {
		uint64_t rates[MCK_COUNT(cells)] = { 0 };
		uint64_t best = 0;

		for (size_t i = 0; i < series.count; i++) {
			rates[i] = 901 + 2 * mck_random_below(&state, 50);
			best = mck_max(best, rates[i]);
			cells[i] = plain_cell(&FAULTY, 1 + mck_random_below(&state, 4));
			cells[i].throughput = mck_one_sample((double)rates[i]);
			cells[i].cpu_ms_per_gb = mck_one_sample((double)(series.count - i));
		}

		const size_t chosen = (size_t)(mck_series_cheapest(&series) - cells);

		ck_assert_uint_ge(100 * rates[chosen], 95 * best);
		for (size_t i = 0; i < series.count; i++)
			if (100 * rates[i] >= 95 * best)
				ck_assert(cells[i].depth > cells[chosen].depth ||
					  (cells[i].depth == cells[chosen].depth && i <= chosen));
	}
}
END_TEST

START_TEST(drift_is_over_a_tenth_and_beyond_the_spread)
{
	static struct mck_cell first = { .throughput = { 3, { 99, 100, 101 } } };

	series = (struct mck_series){ .cells = &first, .count = 1 };
	series.repeat.throughput = (struct mck_samples){ 3, { 79, 80, 81 } };
	ck_assert_double_eq_tol(mck_series_drift(&series), -20, 1e-9);
	ck_assert(mck_series_drifted(&series));
	series.repeat.throughput = (struct mck_samples){ 3, { 79, 80, 100 } };
	ck_assert(!mck_series_drifted(&series));
	series.repeat.throughput = (struct mck_samples){ 3, { 91, 92, 93 } };
	ck_assert(!mck_series_drifted(&series));
	series.repeat.throughput = (struct mck_samples){ 3, { 111, 112, 113 } };
	ck_assert(mck_series_drifted(&series));
}
END_TEST

START_TEST(bytes_are_recalled_only_for_the_same_references)
{
	static struct mck_learned learned;
	struct mck_cell cell = plain_cell(&mck_engine_pread, 1);

	prepare_blocks(BLOCKS);
	mck_workload_remember(&workload, &learned);
	mck_workload_free(&workload);
	T_OK(mck_workload_random_blocks(&workload, &file, SEED, BLOCK, BLOCKS, &t_err));
	T_FAILS(measure(&cell), "wrong bytes");
	ck_assert(mck_workload_recall(&workload, &learned));
	T_OK(measure(&cell));
	workload.ranges[BLOCKS - 1].reference.offset ^= BLOCK;
	ck_assert(!mck_workload_recall(&workload, &learned));
	workload.range_count--;
	ck_assert(!mck_workload_recall(&workload, &learned));
}
END_TEST

START_TEST(the_right_bytes_are_those_at_any_offset_with_or_without_direct_reads)
{
	static uint8_t bytes[BLOCKS * BLOCK - 5];
	struct mck_part parts[BLOCKS];
	struct mck_expert experts[BLOCKS];
	const struct mck_map map = { .experts = experts, .expert_count = BLOCKS };
	const struct mck_scope everything = { 0 };
	uint64_t state = 1;

	write_file(sizeof(bytes));
	mck_random_fill(SEED, 0, bytes, sizeof(bytes));
	file.direct_fd = _i ? -1 : file.direct_fd;
	for (size_t i = 0; i < BLOCKS; i++) {
		const uint64_t offset = mck_random_below(&state, sizeof(bytes));
		const uint64_t rest = sizeof(bytes) - offset;

		parts[i].range =
			(struct mck_range){ &file, offset,
					    i % 2 ? rest : 1 + mck_random_below(&state, rest) };
		experts[i] = (struct mck_expert){ .parts = &parts[i], .part_count = 1 };
	}
	T_OK(mck_workload_experts(
		&workload, &(struct mck_expert_sample){ .model = &map, .scope = &everything },
		&t_err));
	T_OK(mck_workload_learn_expected(&workload, NULL, &t_err));
	ck_assert_uint_eq(workload.range_count, BLOCKS);
	for (const struct mck_expectation *each = workload.ranges; each < workload.ranges + BLOCKS;
	     each++)
		ck_assert_uint_eq(each->right.hash,
				  mck_xxh3(bytes + each->range.offset, each->range.length));
	mck_workload_free(&workload);
}
END_TEST

enum { JOBS = 200 };
static atomic_size_t runs_of_job[JOBS];

/* Every job from number *@context on fails. */
static int count_job(void *context, size_t thread, size_t index, struct mck_error *err)
{
	(void)thread;
	runs_of_job[index]++;
	return index < *(const size_t *)context ? 0 : mck_fail(err, -EIO, "job %zu.", index);
}

START_TEST(parallel_jobs_run_once_and_the_earliest_failure_is_reported)
{
	static const size_t thread_counts[] = { 0, 1, MCK_MAX_THREADS };
	size_t first_to_fail = JOBS;
	struct mck_parallel work = { .job_count = JOBS,
				     .thread_count = thread_counts[_i],
				     .context = &first_to_fail,
				     .job = count_job };

	T_OK(mck_cpus_nearby(&work.cpus, &t_err));
	T_OK(mck_parallel_run(&work, &t_err));
	for (size_t i = 0; i < JOBS; i++)
		ck_assert_uint_eq(runs_of_job[i], 1);
	first_to_fail = 17;
	T_FAILS(mck_parallel_run(&work, &t_err), "job 17.");
	ck_assert_uint_eq(runs_of_job[JOBS - 1], 1);
}
END_TEST

START_TEST(the_streaming_memory_holds_an_eighth_to_three_eighths_of_the_experts)
{
	uint64_t state = 1;

	for (size_t round = 0; round < 1000; round++) {
		const struct mck_expert_sizes sizes = {
			.total_bytes =
				8 * (1 + mck_random_below(&state, UINT64_C(1) << round % 40)),
			.dense_bytes = mck_random_below(&state, 64 * MCK_GIB)
		};
		const uint64_t cache = mck_streaming_memory(&sizes) - sizes.dense_bytes;

		ck_assert(8 * cache >= sizes.total_bytes && 8 * cache <= 3 * sizes.total_bytes);
	}
}
END_TEST

static const struct mck_case *shipped;

START_TEST(shipped_case_on_the_faulty_engine)
{
	mck_chosen_io.io.engine = &FAULTY;
	(*shipped->test)->fn(0);
}
END_TEST

static const char *const CASES[] = { "storage.cold",  "storage.warm",   "storage.direct",
				     "storage.depth", "storage.layout", "storage.sequential",
				     "storage.sweep" };

static void run_shipped(enum fault fault, int status, const char *verdict, const char *words)
{
	struct mck_case cases[2] = { *shipped };
	struct mck_suite suite = mck_storage_suite;
	const struct mck_suite *const suites[] = { &suite, NULL };

	suite.cases = cases;
	cases[0].test = &shipped_case_on_the_faulty_engine;
	strike(fault, 0, SIZE_MAX);
	t_run(suites,
	      "run storage --model model --store store --sample 2 --depths 2 --threads 1 "
	      "--blocks 64K --file-size 1M --cell-size 256K",
	      status);

	const cJSON *entry = t_run_expect(shipped->id, verdict, words);

	ck_assert((cJSON_GetArraySize(mck_json_get(entry, "metrics")) > 0) == (status == 0));
}

START_TEST(each_shipped_case_fails_on_a_lying_engine)
{
	prepare_blocks(BLOCKS);
	for (shipped = mck_storage_suite.cases; strcmp(shipped->id, CASES[_i]) != 0;)
		shipped++;
	/* The smallest store that holds a sequential block. */
	t_run(mck_shipped_suites,
	      strcmp(CASES[_i], "storage.sequential") == 0
		      ? "synth --like qwen3-30b-a3b --layer-count 1 --expert-count 13 model"
		      : "synth --like tiny model",
	      0);
	t_run(mck_shipped_suites, "pack model store", 0);
	run_shipped(NONE, 0, "pass", NULL);
	run_shipped(WRONG_MIDDLE, 1, "fail", "wrong bytes");
	run_shipped(FAILED, 1, "fail", "Input/output error");
	if (strcmp(CASES[_i], "storage.cold") != 0 && strcmp(CASES[_i], "storage.warm") != 0)
		run_shipped(BUFFERED, 2, "skip", "ignores O_DIRECT");
}
END_TEST

const struct t_test t_tests[] = {
	{ &the_scratch_file_is_nameless_whole_and_never_repeats, 1 },
	{ &random_blocks_are_distinct_and_inside_the_file, 1 },
	{ &a_large_unaligned_expert_moves_in_chunks, 1 },
	{ &the_default_sample_is_384_experts_or_a_gibibyte, 2 },
	{ &an_honest_engine_gets_figures_that_agree, 3 },
	{ &a_stalled_read_shows_in_its_rounds_p99, 1 },
	{ &one_bad_read_anywhere_voids_the_figure, MCK_COUNT(FAULTS) },
	{ &a_silent_buffered_fallback_is_unproven, 1 },
	{ &a_warm_read_that_reaches_the_disk_is_unproven, 1 },
	{ &pages_that_cannot_be_evicted_are_not_cold, 1 },
	{ &a_filesystem_without_direct_reads_still_gives_cold_ones, 1 },
	{ &the_proof_turns_at_99_percent_1_percent_and_the_link, 1 },
	{ &a_rate_above_the_link_is_withheld, 1 },
	{ &a_series_has_the_drives_request_size_and_temperature, 1 },
	{ &buffers_stay_within_a_quarter_of_the_memory, 1 },
	{ &advice_is_the_least_in_flight_within_95_percent, 1 },
	{ &drift_is_over_a_tenth_and_beyond_the_spread, 1 },
	{ &bytes_are_recalled_only_for_the_same_references, 1 },
	{ &the_right_bytes_are_those_at_any_offset_with_or_without_direct_reads, 2 },
	{ &parallel_jobs_run_once_and_the_earliest_failure_is_reported, 3 },
	{ &the_streaming_memory_holds_an_eighth_to_three_eighths_of_the_experts, 1 },
	{ &each_shipped_case_fails_on_a_lying_engine, MCK_COUNT(CASES) },
	{ 0 },
};
