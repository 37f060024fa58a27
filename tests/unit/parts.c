/* The division of work among parts, and the file that a part leaves. */
#include "support/random.h"
#include "unit/support.h"
#include "verify/division.h"
#include "verify/part_file.h"

enum { MOST_WORK = 60, MOST_PARTS = 80, MOST_ROW_BYTES = 1000 };

static size_t draw_work(uint64_t seed, struct mck_work work[MOST_WORK])
{
	const size_t count = mck_random_below(&seed, MOST_WORK);

	for (size_t i = 0; i < count; i++) {
		const uint64_t rows = mck_random_below(&seed, 4) ? 0 : mck_random_below(&seed, 500);

		work[i] = (struct mck_work){
			.item = i,
			.start.offset = mck_random_below(&seed, 100),
			.bytes = mck_max(1, rows) * mck_random_below(&seed, MOST_ROW_BYTES),
			.rows = rows,
		};
	}
	return count;
}

START_TEST(each_row_falls_to_one_part_in_order_and_evenly)
{
	uint64_t seed = (uint64_t)_i;
	const uint64_t parts = 1 + mck_random_below(&seed, MOST_PARTS);
	/* The parts before have taken all work up to this row of this place in the order. */
	size_t place = 0;
	uint64_t row = 0;
	size_t count = 0;

	for (uint64_t number = 1; number <= parts; number++) {
		struct mck_work work[MOST_WORK];
		uint64_t loads[MOST_PARTS] = { 0 };
		uint64_t total = 0;
		uint64_t largest = 0;
		uint64_t own = 0;

		count = draw_work(seed, work);
		mck_divide(work, count, (struct mck_run_part){ number, parts }, loads);
		for (size_t i = 0; i < count; i++) {
			const uint64_t row_bytes = mck_max(1, work[i].bytes / work[i].rows);

			ck_assert(i == 0 || work[i - 1].start.offset <= work[i].start.offset);
			total += row_bytes * work[i].rows;
			largest = mck_max(largest, row_bytes);
			if (work[i].row_count == 0)
				continue;
			ck_assert(i == place && work[i].first_row == row);
			ck_assert(row > 0 || work[i].owner == number);
			own += row_bytes * work[i].row_count;
			row = (row + work[i].row_count) % work[i].rows;
			place += row == 0;
		}
		ck_assert_uint_eq(own, loads[number - 1]);
		ck_assert_uint_le(own, mck_divide_up(total, parts) + largest);
	}
	ck_assert(place == count && row == 0);
}
END_TEST

START_TEST(later_work_goes_to_the_parts_that_have_least)
{
	struct mck_work work = { .bytes = 700, .rows = 700 };
	uint64_t loads[] = { 1000, 100, 400, 300 };

	mck_divide(&work, 1, (struct mck_run_part){ 3, 4 }, loads);
	ck_assert(loads[0] == 1000 && loads[1] == 500 && loads[2] == 500 && loads[3] == 500);
	ck_assert(work.owner == 2 && work.first_row == 400 && work.row_count == 100);
}
END_TEST

static int write_number(void *context, struct mck_tape *tape, struct mck_error *err)
{
	(void)err;
	mck_tape_number(tape, context);
	return 0;
}

START_TEST(a_part_file_is_read_only_by_its_own_version)
{
	static struct mck_share share = { .part = { 2, 3 } };
	const struct mck_path path = t_path(MCK_PART_FILE);
	const struct mck_destination destination = { .path = path.text, .force = true };
	struct mck_saved_part saved = { .results.part = share.part };
	uint64_t number = 42;

	T_OK(mck_part_file_begin(&share, NULL, &t_err));
	T_OK(mck_share_save(&share, MCK_STAGE_INPUTS, write_number, &number, &t_err));
	T_OK(mck_part_file_write(&share, &destination, &t_err));
	T_OK(mck_part_file_read(path.text, &saved, &share.arena, &t_err));
	ck_assert(mck_tape_agrees(&saved.tapes[MCK_STAGE_INPUTS], number));
	ck_assert(!mck_tape_agrees(&saved.tapes[MCK_STAGE_INPUTS], 0));
	cJSON_Delete(saved.heading);

	cJSON_SetValuestring(mck_json_get(share.heading, "version"), "0.0");
	T_OK(mck_part_file_write(&share, &destination, &t_err));
	T_FAILS(mck_part_file_read(path.text, &saved, &share.arena, &t_err),
		"moecheck 0.0 wrote it");
	cJSON_Delete(saved.heading);
	mck_share_free(&share);
}
END_TEST

const struct t_test t_tests[] = {
	{ &each_row_falls_to_one_part_in_order_and_evenly, 100 },
	{ &later_work_goes_to_the_parts_that_have_least, 1 },
	{ &a_part_file_is_read_only_by_its_own_version, 1 },
	{ 0 },
};
