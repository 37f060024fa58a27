/* The read pipeline under real and faulty engines, and files being written. */
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "pipeline/writer.h"
#include "support/random.h"
#include "unit/faulty_engine.h"
#include "unit/support.h"

/* The file is a hole, then data that straddles 4 GiB and ends inside a block. */
#define DATA_START (4 * MCK_GIB - 512 * MCK_KIB)
#define DATA_BYTES (MCK_MIB + 100)
enum { RANGES = 300, LANES = 3, NOBODY = 65534 };

static const struct mck_pipeline_shape SHAPE = {
	.lanes = LANES, .depth = 4, .batch_bytes = 256 * MCK_KIB, .batch_spans = 8
};

struct reading {
	struct mck_path path;
	struct mck_file file;
	uint8_t data[DATA_BYTES];
	struct mck_range ranges[RANGES];
	atomic_size_t next;
	atomic_size_t right;
	atomic_size_t wrong;
	atomic_size_t out_of_turn;
	size_t last_tag[LANES];
	struct mck_flow_report report;
};

static struct reading reading;

static void prepare(void)
{
	uint64_t seed = 1;

	reading.path = t_write_text("data", "");
	mck_random_fill(seed, 0, reading.data, DATA_BYTES);

	const int fd = open(reading.path.text, O_WRONLY | O_CLOEXEC);

	ck_assert_int_eq(pwrite(fd, reading.data, DATA_BYTES, DATA_START), DATA_BYTES);
	close(fd);
	T_OK(mck_file_open(&reading.file, reading.path.text, &t_err));
	/* Empty, overlapping and unaligned ones, and some that end with the file. */
	for (size_t i = 0; i < RANGES; i++) {
		const uint64_t length = mck_random_below(&seed, UINT64_C(1) << i % 17);
		const uint64_t slack = DATA_BYTES - length;

		reading.ranges[i] = (struct mck_range){
			&reading.file,
			DATA_START + (i % 10 ? mck_random_below(&seed, slack) : slack), length
		};
	}
}

static void fill(void *context, size_t lane, struct mck_batch *batch)
{
	(void)context;
	(void)lane;
	for (size_t i; mck_batch_room(batch, 1) >= 64 * MCK_KIB && (i = reading.next++) < RANGES;)
		mck_batch_add(batch, reading.ranges[i], i);
}

static int drain(void *context, size_t lane, const struct mck_batch *batch, struct mck_error *err)
{
	(void)context;
	(void)err;
	for (const struct mck_span *span = batch->spans; span < batch->spans + batch->span_count;
	     span++) {
		const struct mck_range range = reading.ranges[span->tag];

		if (memcmp(span->bytes, reading.data + (range.offset - DATA_START), range.length) ==
		    0)
			reading.right++;
		else
			reading.wrong++;
		reading.out_of_turn += span->tag < reading.last_tag[lane];
		reading.last_tag[lane] = span->tag;
	}
	return 0;
}

static int read_all(struct mck_pipeline *pipeline, bool direct, bool ordered)
{
	const struct mck_flow flow = { NULL, direct, ordered, fill, drain };

	reading.next = reading.right = reading.out_of_turn = 0;
	memset(reading.last_tag, 0, sizeof(reading.last_tag));

	const int code = mck_pipeline_run(pipeline, &flow, &reading.report, &t_err);

	ck_assert_uint_eq(reading.wrong, 0);
	ck_assert(code < 0 || reading.right == RANGES);
	return code;
}

static struct mck_pipeline *open_pipeline(struct mck_io io, struct mck_pipeline_shape shape)
{
	struct mck_pipeline *pipeline;

	T_OK(mck_pipeline_open(&pipeline, io, shape, &t_err));
	return pipeline;
}

static struct mck_io real_io(const struct mck_engine *engine)
{
	if (mck_engine_probe(engine, &t_err) < 0)
		t_skip(t_err.message);
	return (struct mck_io){ engine, true };
}

START_TEST(any_range_past_4_gib_is_read_right)
{
	struct mck_pipeline *pipeline =
		open_pipeline(real_io(_i ? &mck_engine_uring : &mck_engine_pread), SHAPE);

	prepare();
	for (unsigned mode = 0; mode < 4; mode++)
		T_OK(read_all(pipeline, mode & 1, mode & 2));
	mck_pipeline_close(pipeline);
}
END_TEST

START_TEST(short_interrupted_and_reordered_completions_are_made_good)
{
	struct mck_pipeline *pipeline = open_pipeline(t_faulty_io(_i), SHAPE);

	prepare();
	for (unsigned mode = 0; mode < 4; mode++) {
		const bool ordered = mode & 2;

		t_faults = (struct t_faults){ 0 };
		T_OK(read_all(pipeline, mode & 1, ordered));
		ck_assert(t_faults.shortened && t_faults.interrupted && t_faults.reordered);
		ck_assert(reading.report.short_reads > 0 &&
			  reading.report.short_reads <= t_faults.shortened);
		ck_assert(ordered == (reading.out_of_turn == 0));
	}
	mck_pipeline_close(pipeline);
}
END_TEST

START_TEST(a_failed_read_is_placed_and_leaves_none_in_flight)
{
	struct mck_pipeline *pipeline = open_pipeline(t_faulty_io(_i), SHAPE);

	prepare();
	for (uint64_t at = 1; at < 40; at++) {
		t_faults = (struct t_faults){ .fail_at = at, .failure = at % 2 ? -EIO : 0 };
		T_FAILS(read_all(pipeline, true, true), at % 2 ? strerror(EIO) : "ends early");
		ck_assert(strstr(t_err.message, reading.path.text) &&
			  strstr(t_err.message, "offset"));
		ck_assert_uint_lt(reading.report.failed_tag, RANGES);
		ck_assert_uint_eq(t_faults.in_flight, 0);
	}
	t_faults.fail_at = 0;
	T_OK(read_all(pipeline, true, true));
	mck_pipeline_close(pipeline);
}
END_TEST

START_TEST(a_bad_sector_is_named_and_is_no_reason_to_skip)
{
	struct mck_pipeline *pipeline = open_pipeline(t_faulty_io(_i), SHAPE);

	prepare();
	t_faults = (struct t_faults){ .fail_at = 1, .failure = -ENODATA };
	ck_assert_int_ne(read_all(pipeline, true, true), MCK_UNPROVEN);
	ck_assert_ptr_nonnull(strstr(t_err.message, "the drive cannot read a sector"));
	mck_pipeline_close(pipeline);
}
END_TEST

START_TEST(a_file_cut_while_open_is_an_error)
{
	struct mck_pipeline *pipeline =
		open_pipeline(real_io(_i ? &mck_engine_uring : &mck_engine_pread), SHAPE);
	uint8_t last[200];

	prepare();

	const struct mck_range end = { &reading.file, reading.file.size - sizeof(last),
				       sizeof(last) };

	T_OK(mck_file_read(end, last, &t_err));
	ck_assert_mem_eq(last, reading.data + DATA_BYTES - sizeof(last), sizeof(last));
	ck_assert_int_eq(truncate(reading.path.text, (off_t)reading.file.size - 1), 0);
	T_FAILS(read_all(pipeline, true, true), "truncated");
	T_FAILS(read_all(pipeline, false, true), "truncated");
	T_FAILS(mck_file_read(end, last, &t_err), "truncated");
	mck_pipeline_close(pipeline);
}
END_TEST

START_TEST(an_ordinary_user_reads_with_8_mib_of_locked_memory)
{
	const struct mck_io io = real_io(&mck_engine_uring);
	const bool root = geteuid() == 0;
	struct mck_pipeline_shape large = SHAPE;
	struct rlimit limit;

	large.batch_bytes = 4 * MCK_MIB;
	prepare();
	ck_assert_int_eq(getrlimit(RLIMIT_MEMLOCK, &limit), 0);
	limit.rlim_cur = mck_min(limit.rlim_max, 8 * MCK_MIB);
	ck_assert_int_eq(setrlimit(RLIMIT_MEMLOCK, &limit), 0);
	if (root && seteuid(NOBODY) < 0)
		t_skip("root cannot become an ordinary user here");

	struct mck_pipeline *pipeline = open_pipeline(io, large);

	ck_assert(!mck_pipeline_buffers(pipeline).registered);
	T_OK(read_all(pipeline, true, true));
	mck_pipeline_close(pipeline);
	/* Check and a leak detector need their rights back. */
	ck_assert(!root || (seteuid(0) == 0 && prctl(PR_SET_DUMPABLE, 1) == 0));
}
END_TEST

START_TEST(where_io_uring_is_denied_pread_serves)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, __NR_io_uring_setup, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = { MCK_COUNT(rules), rules };

	if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) < 0 ||
	    prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) < 0)
		t_skip("this kernel has no seccomp filters");
	T_FAILS(mck_engine_probe(&mck_engine_uring, &t_err), "--engine pread");

	struct mck_pipeline *pipeline = open_pipeline(real_io(&mck_engine_pread), SHAPE);

	prepare();
	T_OK(read_all(pipeline, true, true));
	mck_pipeline_close(pipeline);
}
END_TEST

START_TEST(neighbours_merge_into_one_aligned_read)
{
	static uint8_t buffer[8 * MCK_BLOCK];
	const struct mck_file file = { .direct_fd = 0 };
	struct mck_arena arena = { 0 };
	struct mck_batch batch;

	ck_assert(mck_batch_init(&batch, &arena, buffer, sizeof(buffer), 3));
	mck_batch_add(&batch, (struct mck_range){ &file, 50000, 10 }, 0);
	mck_batch_add(&batch, (struct mck_range){ &file, 9000, 1000 }, 1);
	mck_batch_add(&batch, (struct mck_range){ &file, 5000, 3900 }, 2);
	ck_assert_uint_eq(mck_batch_room(&batch, 1), 0);
	mck_batch_plan(&batch, true);
	ck_assert_uint_eq(batch.extent_count, 2);
	ck_assert(batch.extents[0].range.offset == 4096 && batch.extents[0].range.length == 8192);
	ck_assert_ptr_eq(batch.spans[1].bytes, buffer + 9000 - 4096);
	mck_arena_free(&arena);
}
END_TEST

static void assert_holds(const char *path, const void *bytes, size_t length)
{
	char *found;
	size_t found_length;

	found = t_read(path, &found_length);
	ck_assert(found_length == length && memcmp(found, bytes, length) == 0);
	free(found);
}

START_TEST(pieces_of_any_length_are_written_whole_or_not_at_all)
{
	static uint8_t bytes[5 * MCK_MIB + 7];
	const struct mck_path path = t_path("out");
	struct mck_output output;
	struct mck_writer writer;
	uint64_t seed = 2;

	mck_random_fill(seed, 0, bytes, sizeof(bytes));
	T_OK(mck_output_create(&output, &(struct mck_destination){ .path = path.text }, &t_err));
	T_OK(mck_output_reserve(&output, sizeof(bytes), &t_err));
	T_OK(mck_writer_open(&writer, &output, 1, &t_err));
	for (uint64_t at = 0, length; at < sizeof(bytes); at += length) {
		length = mck_min(mck_random_below(&seed, MCK_MIB), sizeof(bytes) - at);
		T_OK(mck_writer_add(&writer, bytes + at, length, &t_err));
	}
	T_OK(mck_writer_flush(&writer, &t_err));
	T_OK(mck_output_finish(&output, sizeof(bytes), &t_err));
	ck_assert(!mck_path_exists(path.text));
	T_OK(mck_output_publish(&output, &t_err));
	assert_holds(path.text, bytes, sizeof(bytes));
	mck_writer_close(&writer);
	mck_output_close(&output);
}
END_TEST

START_TEST(a_file_that_appears_meanwhile_is_not_replaced)
{
	struct mck_output output;

	T_OK(mck_output_create(&output, &(struct mck_destination){ .path = t_path("out").text },
			       &t_err));
	t_write_text("out", "theirs");
	T_FAILS(mck_output_publish(&output, &t_err), "already exists");
	mck_output_close(&output);
	assert_holds(t_path("out").text, "theirs", 6);
}
END_TEST

const struct t_test t_tests[] = {
	{ &any_range_past_4_gib_is_read_right, T_ENGINES },
	{ &short_interrupted_and_reordered_completions_are_made_good, T_ENGINES },
	{ &a_failed_read_is_placed_and_leaves_none_in_flight, T_ENGINES },
	{ &a_bad_sector_is_named_and_is_no_reason_to_skip, T_ENGINES },
	{ &a_file_cut_while_open_is_an_error, T_ENGINES },
	{ &an_ordinary_user_reads_with_8_mib_of_locked_memory, 1 },
	{ &where_io_uring_is_denied_pread_serves, 1 },
	{ &neighbours_merge_into_one_aligned_read, 1 },
	{ &pieces_of_any_length_are_written_whole_or_not_at_all, 1 },
	{ &a_file_that_appears_meanwhile_is_not_replaced, 1 },
	{ 0 },
};
