/* Reading from several drives: how reads are shared out, and what each drive must prove. */
#include <math.h>
#include <unistd.h>

#include "bench/disk/cell.h"
#include "bench/disk/copies.h"
#include "machine/sysfs.h"
#include "suites/suites.h"
#include "support/random.h"
#include "unit/fake_machine.h"
#include "unit/forked_run.h"

enum { EXPERTS = 60, PARTS = 3 };

/* This is a map whose experts lie end to end in one file, from @start on. */
struct layout {
	struct mck_file file;
	struct mck_part parts[EXPERTS][PARTS];
	struct mck_expert experts[EXPERTS];
	struct mck_map map;
};

static struct layout layouts[MCK_MAX_COPIES];
static struct mck_workload original;
static struct mck_copies copies;
static struct mck_workload shared;

static void lay_out(struct layout *layout, uint64_t start, uint64_t part_bytes)
{
	static const char *const names[PARTS] = { "down", "gate", "up" };

	layout->file.inode = (ino_t)(layout - layouts);
	for (uint32_t i = 0; i < EXPERTS; i++) {
		for (size_t part = 0; part < PARTS; part++, start += part_bytes)
			layout->parts[i][part] =
				(struct mck_part){ .tensor = names[part],
						   .range = { &layout->file, start, part_bytes } };
		layout->experts[i] = (struct mck_expert){ .stack = "",
							  .number = i,
							  .length = PARTS * part_bytes,
							  .parts = layout->parts[i],
							  .part_count = PARTS };
	}
	layout->map = (struct mck_map){ .path = "copy",
					.experts = layout->experts,
					.expert_count = EXPERTS };
}

/* Each copy starts at another offset within a block. */
static void make_copies(size_t count, uint64_t part_bytes)
{
	const struct mck_scope everything = { 0 };
	const struct mck_expert_sample sample = { .model = &layouts[0].map,
						  .scope = &everything,
						  .count = EXPERTS };

	mck_workload_free(&shared);
	mck_workload_free(&original);
	mck_copies_free(&copies);
	for (size_t i = 0; i < count; i++)
		lay_out(&layouts[i], 100 * i, part_bytes);
	T_OK(mck_workload_experts(&original, &sample, &t_err));
	for (size_t i = 0; i < count; i++)
		T_OK(mck_copies_add(&copies, &original, &layouts[i].map, &t_err));
}

static uint64_t bytes_given(size_t copy, size_t first, size_t end)
{
	uint64_t bytes = 0;

	for (size_t i = first; i < end; i++)
		bytes += shared.reads[i].copy == copy ? mck_workload_read_bytes(&shared, i) : 0;
	return bytes;
}

static void check_that_reads_lie_in_their_copies(void)
{
	for (const struct mck_read *read = shared.reads; read < shared.reads + shared.read_count;
	     read++) {
		uint64_t cost = 0;

		for (size_t i = read->first_range; i < read->first_range + read->range_count; i++) {
			const struct mck_range range = shared.ranges[i].range;

			if (range.file != &layouts[read->copy].file ||
			    range.offset != original.ranges[i].range.offset + 100 * read->copy ||
			    range.length != original.ranges[i].range.length)
				ck_abort_msg("range %zu is in the wrong place", i);
			cost += mck_batch_cost(range);
		}
		if (cost > shared.batch_bytes || (!read->ends_unit && read[1].copy != read->copy))
			ck_abort_msg("a read overflows its buffer, or an expert is split");
	}
}

START_TEST(drives_end_within_one_expert_of_each_other)
{
	uint64_t state = 1;

	for (size_t round = 0; round < 100; round++) {
		const size_t count = 2 + mck_random_below(&state, MCK_MAX_MIRRORS);
		const uint64_t part_bytes = 1 + mck_random_below(&state, 12 * MCK_MIB);
		struct mck_sharing sharing = { .copies = &copies };
		double latest_end = 0;
		double earliest_end_with_one_more = INFINITY;

		make_copies(count, part_bytes);
		for (size_t i = 0; i < count; i++)
			sharing.mb_per_s[i] = (double)(1 + mck_random_below(&state, 7000));
		T_OK(mck_workload_share(&shared, &sharing, &t_err));
		check_that_reads_lie_in_their_copies();
		for (size_t i = 0; i < count; i++) {
			const uint64_t bytes = bytes_given(i, 0, shared.read_count);

			latest_end = fmax(latest_end, (double)bytes / sharing.mb_per_s[i]);
			earliest_end_with_one_more =
				fmin(earliest_end_with_one_more,
				     (double)(bytes + PARTS * part_bytes) / sharing.mb_per_s[i]);
		}
		ck_assert_double_le(latest_end, earliest_end_with_one_more);
	}
}
END_TEST

START_TEST(each_layer_is_shared_out_on_its_own)
{
	static const size_t ends[] = { 1, 2, 3, 6, 12, EXPERTS };
	static const uint64_t reads_of_slow_drive[] = { 0, 0, 0, 1, 2, 16 };
	const struct mck_sharing sharing = { .copies = &copies,
					     .mb_per_s = { 5, 10 },
					     .layer_ends = ends,
					     .layer_count = MCK_COUNT(ends) };

	make_copies(2, MCK_KIB);
	T_OK(mck_workload_share(&shared, &sharing, &t_err));
	for (size_t i = 0; i < MCK_COUNT(ends); i++)
		ck_assert_uint_eq(bytes_given(0, i ? ends[i - 1] : 0, ends[i]),
				  reads_of_slow_drive[i] * PARTS * MCK_KIB);
}
END_TEST

START_TEST(a_lane_reads_one_drive_and_every_read_is_taken_once)
{
	enum { LANES = 6, POSITIONS = 2 * EXPERTS + 7 };
	const struct mck_sharing sharing = { .copies = &copies, .mb_per_s = { 1, 2, 4 } };
	struct mck_reading reading = { .workload = &shared };
	size_t taken[POSITIONS] = { 0 };

	make_copies(3, MCK_KIB);
	T_OK(mck_workload_share(&shared, &sharing, &t_err));
	mck_reading_select(&reading, 0, POSITIONS);
	for (size_t turn = 0; turn < (size_t)LANES * POSITIONS; turn++) {
		struct mck_span spans[PARTS];
		struct mck_batch batch = { .spans = spans };

		mck_reading_fill(&reading, turn % LANES, &batch);
		if (batch.span_count == 0)
			continue;
		ck_assert_ptr_eq(spans[0].range.file, &layouts[turn % LANES % 3].file);
		taken[spans[0].tag]++;
	}
	for (size_t i = 0; i < POSITIONS; i++)
		ck_assert_uint_eq(taken[i], 1);
}
END_TEST

START_TEST(a_mirror_must_have_each_tensor_at_its_size)
{
	struct mck_part *parts = layouts[1].parts[7];

	make_copies(2, MCK_KIB);
	parts[0].tensor = "up";
	parts[2].tensor = "down";
	T_OK(mck_copies_add(&copies, &original, &layouts[1].map, &t_err));
	parts[1].range.length--;
	T_FAILS(mck_copies_add(&copies, &original, &layouts[1].map, &t_err), "another size");
	parts[1].tensor = "other";
	T_FAILS(mck_copies_add(&copies, &original, &layouts[1].map, &t_err),
		"gate of layer 0 expert 7 is missing");
}
END_TEST

static void add_fake_drive(struct mck_disk *disk, const char *folder)
{
	struct mck_drive *drive = &disk->drives[disk->drive_count++];

	mck_text_format(drive->name, sizeof(drive->name), "%s", mck_path_base(folder));
	mck_text_format(drive->folder, sizeof(drive->folder), "%s",
			mck_sysfs_path("%s", folder).text);
}

START_TEST(namespaces_of_one_controller_are_one_drive)
{
	static struct mck_disk first;
	static struct mck_disk array;
	const struct mck_path drive = t_fake_nvme(0, "Unknown\n");
	const struct mck_path controller = mck_path_folder(drive.text);
	const struct mck_path sibling = mck_path_join(controller.text, "nvme0n2");

	t_fake_link(sibling.text, "device", controller.text);
	add_fake_drive(&first, drive.text);
	add_fake_drive(&array, t_fake_nvme(1, "Unknown\n").text);
	add_fake_drive(&array, sibling.text);
	ck_assert_str_eq(mck_shared_drive(&first, &array), "nvme0n1");
	array.drive_count = 1;
	ck_assert_ptr_null(mck_shared_drive(&first, &array));
}
END_TEST

/*
 * The shipped cases run over a double, which shows the file "mirror" as lying on a second drive.
 * That drive's counters are the real one's, or stand still, as if a cache above it served the
 * reads.
 */
static bool second_drive_counts = true;

void real_find_disk(const struct mck_files *files,
		    struct mck_disk *disk) __asm__("__real_mck_proof_find_disk");
void find_two_drives(const struct mck_files *files,
		     struct mck_disk *disk) __asm__("__wrap_mck_proof_find_disk");

void find_two_drives(const struct mck_files *files, struct mck_disk *disk)
{
	real_find_disk(files, disk);
	if (files->count != 1 || !mck_text_ends(files->items[0]->path, "/mirror") ||
	    disk->drive_count != 1)
		return;

	struct mck_drive *drive = &disk->drives[0];

	if (symlink(mck_path_join(drive->folder, "stat").text, t_path("stat").text) < 0 &&
	    errno != EEXIST)
		abort();
	mck_text_format(drive->name, sizeof(drive->name), "second");
	mck_text_format(drive->folder, sizeof(drive->folder), "%s",
			t_path(second_drive_counts ? "." : "still").text);
}

static const struct {
	const char *id;
	const char *options;
} CASES[] = {
	{ "storage.depth", "--depths 2" },
	{ "storage.depth", "--depths 2 --engine pread" },
	{ "replay.decode", "--cache-sizes 0 --tokens 4 --allocators pin-after-fill-huge" },
};

static const cJSON *run_case(int row, int status, const char *verdict, const char *words)
{
	t_run(mck_shipped_suites,
	      mck_text_of("run %s --model model --store store --mirror mirror %s", CASES[row].id,
			  CASES[row].options)
		      .text,
	      status);
	return t_run_expect(CASES[row].id, verdict, words);
}

static void make_store_and_mirror(void)
{
	struct mck_disk disk = { 0 };

	mck_disk_add_path(&disk, t_path(".").text);
	if (mck_proof_check_disk(&disk, &t_err) < 0 || disk.drive_count != 1)
		t_skip("the test's folder is not on one drive that counts its reads");
	t_write_text("still/stat", "0 0 0\n");
	t_run(mck_shipped_suites, "synth --like tiny model", 0);
	t_run(mck_shipped_suites, "pack model store", 0);
	t_run(mck_shipped_suites, "pack model mirror", 0);
}

/* @drive is the param as JSON. */
static const cJSON *find_metric(const cJSON *entry, const char *name, const char *drive)
{
	cJSON *wanted = cJSON_Parse(drive);
	const cJSON *metric;

	cJSON_ArrayForEach(metric, mck_json_get(entry, "metrics"))
		if (strcmp(mck_json_text(metric, "name"), name) == 0 &&
		    cJSON_Compare(mck_json_get(mck_json_get(metric, "params"), "drive"), wanted,
				  true))
			break;
	cJSON_Delete(wanted);
	ck_assert_msg(metric, "there is no %s for drive %s", name, drive);
	return metric;
}

static double requested_bytes(const cJSON *metric)
{
	const cJSON *proof = mck_json_get(metric, "proof");
	const double bytes = cJSON_GetNumberValue(mck_json_get(proof, "requested_bytes"));

	ck_assert_double_ge(cJSON_GetNumberValue(mck_json_get(proof, "drive_bytes")), bytes);
	return bytes;
}

START_TEST(each_drive_and_all_have_a_figure_and_a_proof)
{
	make_store_and_mirror();

	const cJSON *entry = run_case(_i, 0, "pass", NULL);
	const double bytes = requested_bytes(find_metric(entry, "throughput", "\"all\""));

	ck_assert_double_eq(requested_bytes(find_metric(entry, "throughput", "1")), bytes);
	ck_assert_double_eq(requested_bytes(find_metric(entry, "throughput", "2")), bytes);
	ck_assert_double_eq(requested_bytes(find_metric(entry, "read_share", "1")) +
				    requested_bytes(find_metric(entry, "read_share", "2")),
			    bytes);
	ck_assert_ptr_nonnull(
		strstr(t_run_text("moecheck-results/results.json"), "drive 2 has mirror 1, on "));
}
END_TEST

START_TEST(a_mirror_that_a_cache_serves_voids_every_figure)
{
	make_store_and_mirror();
	second_drive_counts = false;
	ck_assert_ptr_null(
		mck_json_get(run_case(_i, 1, "fail", "drive 2: the drives' own counters"),
			     "metrics")
			->child);
}
END_TEST

/* The shares are fixed here, since measured speeds might give the second drive nothing. */
START_TEST(a_drive_cannot_hide_behind_the_others_reads)
{
	const struct mck_sharing sharing = { .copies = &copies, .mb_per_s = { 1, 1 } };
	const struct mck_scope everything = { 0 };
	struct mck_cell cell = { .workload = &shared, .io.engine = &mck_engine_pread, .depth = 1 };
	struct mck_store *store;
	struct mck_store *mirror;

	make_store_and_mirror();
	T_OK(mck_store_open(
		&(struct mck_store_request){ .path = t_path("store").text, .scope = &everything },
		&store, &t_err));
	T_OK(mck_store_open(
		&(struct mck_store_request){ .path = t_path("mirror").text, .scope = &everything },
		&mirror, &t_err));
	T_OK(mck_workload_experts(
		&original, &(struct mck_expert_sample){ .store = store, .scope = &everything },
		&t_err));
	T_OK(mck_workload_learn_expected(&original, NULL, &t_err));
	T_OK(mck_copies_add(&copies, &original, store->map, &t_err));
	T_OK(mck_copies_add(&copies, &original, mirror->map, &t_err));
	T_OK(mck_workload_share(&shared, &sharing, &t_err));
	T_OK(mck_cells_measure(&cell, 1, 1, NULL, &t_err));
	ck_assert_uint_eq(2 * cell.drives.items[1].requested_bytes, cell.proof.requested_bytes);
	second_drive_counts = false;
	ck_assert_int_eq(mck_cells_measure(&cell, 1, 1, NULL, &t_err), MCK_UNPROVEN);
	ck_assert_ptr_nonnull(strstr(t_err.message, "drive 2: the drives' own counters"));
	mck_store_free(store);
	mck_store_free(mirror);
}
END_TEST

START_TEST(a_wrong_byte_in_a_mirror_fails)
{
	size_t length;

	make_store_and_mirror();

	char *bytes = t_read(t_path("mirror").text, &length);

	/* The second half of the file is all experts, and whichever is read has a wrong byte. */
	for (size_t at = length / 2; at < length; at += MCK_BLOCK)
		bytes[at] ^= 1;
	t_write("mirror", bytes, length);
	free(bytes);
	ck_assert_ptr_nonnull(strstr(
		mck_json_text(run_case(_i, 1, "fail", "wrong bytes"), "reason"), "drive 2: "));
}
END_TEST

const struct t_test t_tests[] = {
	{ &drives_end_within_one_expert_of_each_other, 1 },
	{ &each_layer_is_shared_out_on_its_own, 1 },
	{ &a_lane_reads_one_drive_and_every_read_is_taken_once, 1 },
	{ &a_mirror_must_have_each_tensor_at_its_size, 1 },
	{ &namespaces_of_one_controller_are_one_drive, 1 },
	{ &each_drive_and_all_have_a_figure_and_a_proof, MCK_COUNT(CASES) },
	{ &a_mirror_that_a_cache_serves_voids_every_figure, MCK_COUNT(CASES) },
	{ &a_drive_cannot_hide_behind_the_others_reads, 1 },
	{ &a_wrong_byte_in_a_mirror_fails, MCK_COUNT(CASES) },
	{ 0 },
};
