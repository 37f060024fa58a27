/* Progress in a log, by a clock that the cases move forward. */
#include "harness/console.h"
#include "harness/case.h"
#include "unit/forked_run.h"

static uint64_t skipped_ns;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker names it. */
uint64_t __wrap_mck_now_ns(void);

uint64_t __wrap_mck_now_ns(void)
{
	return 1 + skipped_ns;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void work(struct mck_progress *progress, const char *task, uint64_t seconds)
{
	mck_progress_start(progress, task, seconds);
	for (uint64_t second = 0; second < seconds; second++) {
		skipped_ns += 1000000000;
		mck_progress_add(progress, 1);
	}
}

static int prepare(struct mck_inputs *inputs, struct mck_error *err)
{
	(void)inputs;
	(void)err;
	work(&(struct mck_progress){ .moved = mck_console_progress }, "preparing", 9);
	return 0;
}

START_TEST(is_quick)
{
	work(mck_progress(), "hurrying", 9);
}
END_TEST

START_TEST(is_slow)
{
	work(mck_progress(), "plodding", 15);
}
END_TEST

static const struct mck_case CASES[] = {
	{ .id = "toy.quick", .test = &is_quick },
	{ .id = "toy.slow", .test = &is_slow },
	{ 0 },
};

static const struct mck_suite *const SUITES[] = {
	&(const struct mck_suite){ .name = "toy", .cases = CASES, .open = prepare },
	NULL,
};

START_TEST(a_log_gets_a_line_only_from_a_case_that_takes_ten_seconds)
{
	t_run(SUITES, "run toy", 0);

	const char *output = t_run_text("output");
	const char *line = strstr(output, "plodding");

	ck_assert_msg(!strstr(output, "hurrying"), "%s", output);
	ck_assert_msg(line && !strstr(line + 1, "plodding"), "%s", output);
}
END_TEST

const struct t_test t_tests[] = {
	{ &a_log_gets_a_line_only_from_a_case_that_takes_ten_seconds, 1 },
	{ 0 },
};
