/* The sums and the rule of a comparison by value, against plain arithmetic. */
#include <math.h>

#include "support/vector.h"
#include "unit/support.h"
#include "verify/conversion/rule.h"

enum { ROWS = 37, COLUMNS = 2 * MCK_BLOCK_WEIGHTS, WEIGHTS = ROWS * COLUMNS };

static float source[WEIGHTS];
static float converted[WEIGHTS];

/* Fills both sides, with an error of about @error and a gain of @gain. */
static void draw(float gain, float error)
{
	unsigned short state[3] = { 1, 2, 3 };

	for (size_t i = 0; i < WEIGHTS; i++) {
		source[i] = 0.1F * (float)(erand48(state) - 0.5);
		converted[i] = gain * source[i] + error * 0.1F * (float)(erand48(state) - 0.5);
	}
}

static struct mck_outcome judge(uint32_t bits)
{
	struct mck_row_sums rows[ROWS];
	struct mck_matrix_sums sums = { .rows = rows };
	struct mck_block_sums blocks;

	mck_sums_start(&sums, (struct mck_shape){ ROWS, COLUMNS }, mck_limits_for(bits, false));
	mck_sum_blocks(source, converted, WEIGHTS / MCK_BLOCK_WEIGHTS, &blocks);
	mck_sums_add(&sums, (struct mck_tile){ 0, ROWS, 0, COLUMNS }, &blocks);
	return mck_rule_judge(&sums);
}

static void assert_sums(void)
{
	struct mck_block_sums sums;
	double offsets = 0;
	double run = 0;

	mck_sum_blocks(source, converted, WEIGHTS / MCK_BLOCK_WEIGHTS, &sums);
	for (size_t block = 0; block < WEIGHTS / MCK_BLOCK_WEIGHTS; block++) {
		double xx = 0;
		double xe = 0;
		double ee = 0;

		for (size_t i = block * MCK_BLOCK_WEIGHTS; i < (block + 1) * MCK_BLOCK_WEIGHTS;
		     i++) {
			const double error = (double)converted[i] - source[i];

			xx += (double)source[i] * source[i];
			xe += source[i] * error;
			ee += error * error;
			run = i % 32 == 0 ? error : run + error;
			offsets += i % 32 == 31 ? run * run / 32 : 0;
		}
		ck_assert_double_eq_tol(sums.xx[block], xx, 1e-5 * xx);
		ck_assert_double_eq_tol(sums.xe[block], xe, 1e-5 * xx);
		ck_assert_double_eq_tol(sums.ee[block], ee, 1e-5 * ee);
	}
	ck_assert_double_eq_tol(sums.offsets, offsets, 1e-5 * offsets);
}

START_TEST(every_instruction_set_gives_the_same_sums)
{
	const enum mck_vectors best = mck_vectors;

	draw(0.9F, 0.3F);
	for (int vectors = 0; vectors <= (int)best; vectors++) {
		mck_vectors = (enum mck_vectors)vectors;
		assert_sums();
	}
}
END_TEST

START_TEST(the_limits_are_those_of_the_manual)
{
	static const struct {
		uint32_t bits;
		float gain;
		float error;
		enum mck_rule_test fails;
	} trials[] = {
		{ 8, 1, 0.028F, MCK_TEST_NONE }, { 8, 1, 0.035F, MCK_TEST_ERROR },
		{ 8, 0.993F, 0, MCK_TEST_NONE }, { 8, 0.99F, 0, MCK_TEST_GAIN },
		{ 4, 1.06F, 0, MCK_TEST_NONE },  { 4, 1.08F, 0, MCK_TEST_GAIN },
		{ 4, 0.89F, 0, MCK_TEST_NONE },  { 4, 0.86F, 0, MCK_TEST_GAIN },
		{ 1, 0.55F, 1, MCK_TEST_NONE },  { 1, 0, 1, MCK_TEST_GAIN },
	};

	for (size_t i = 0; i < MCK_COUNT(trials); i++) {
		draw(trials[i].gain, trials[i].error);
		ck_assert_msg(judge(trials[i].bits).failed_test == trials[i].fails, "trial %zu", i);
	}
}
END_TEST

START_TEST(one_zeroed_block_is_found_at_every_width)
{
	for (uint32_t bits = 1; bits <= 11; bits++) {
		draw(1, ldexpf(1, -(int)bits));
		memset(converted + (size_t)20 * COLUMNS, 0, MCK_BLOCK_WEIGHTS * sizeof(float));
		ck_assert_int_eq(judge(bits).cause, MCK_CAUSE_ROW);
		ck_assert_uint_eq(judge(bits).row, 20);
	}
}
END_TEST

const struct t_test t_tests[] = {
	{ &every_instruction_set_gives_the_same_sums, 1 },
	{ &the_limits_are_those_of_the_manual, 1 },
	{ &one_zeroed_block_is_found_at_every_width, 1 },
	{ 0 },
};
