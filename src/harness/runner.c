#include "harness/runner.h"

#include "harness/privacy.h"
#include "harness/watchdog.h"
#include "io/output.h"

static struct mck_run_state *state;
/* The variable TEMP as the user set it, or NULL. */
static const char *users_temp;

/* Check passes its messages through a file in TEMP, and a hardened container's /tmp is read-only.
 */
static void lend_temp_folder(const char *out_folder)
{
	struct mck_error unusable;

	users_temp = getenv("TEMP");

	const char *usual = users_temp ? users_temp : P_tmpdir;

	setenv("TEMP",
	       mck_output_check_folder(usual, MCK_BLOCK, &unusable) < 0 ? out_folder : usual, true);
}

static void restore_temp_folder(void)
{
	if (users_temp)
		setenv("TEMP", users_temp, true);
	else
		unsetenv("TEMP");
}

static void enter_case(void)
{
	restore_temp_folder();
	mck_watchdog_enter_case();
}

/* To Check, a case that calls exit(0) halfway has passed. Only its teardown shows the end. */
static void mark_end(void)
{
	state->ending = MCK_ENDED_AT_ITS_END;
}

/* Returns whether Check saw a pass, and leaves its message in @message. */
static bool run_under_check(const struct mck_case *entry, struct mck_text *message)
{
	Suite *suite = suite_create("moecheck");
	TCase *test_case = tcase_create(entry->id);

	tcase_add_checked_fixture(test_case, enter_case, mark_end);
	tcase_add_test(test_case, *entry->test);
	tcase_set_timeout(test_case, 0);
	suite_add_tcase(suite, test_case);

	SRunner *runner = srunner_create(suite);

	srunner_set_fork_status(runner, CK_FORK);
	fflush(NULL);
	lend_temp_folder(mck_settings.out);
	srunner_run_all(runner, CK_SILENT);
	restore_temp_folder();

	TestResult **outcomes = srunner_results(runner);
	const bool ran = srunner_ntests_run(runner) == 1;
	const bool passed = ran && tr_rtype(outcomes[0]) == CK_PASS;

	*message = mck_text_of("%s", ran && tr_msg(outcomes[0]) ? tr_msg(outcomes[0])
								: "Check did not run it");
	free(outcomes);
	srunner_free(runner);
	return passed;
}

/* Each of these sets the result's status, and returns its reason. */
static struct mck_text settle_skip(const struct mck_selected_case *selected,
				   struct mck_case_result *result)
{
	const bool excused = selected->requirement == MCK_OPTIONAL ||
			     (selected->requirement == MCK_REQUIRED_BY_SUITE &&
			      state->ending == MCK_ENDED_NOT_APPLICABLE);

	result->metric_count = 0;
	result->proof = (struct mck_proof){ 0 };
	result->status = excused ? MCK_STATUS_SKIP : MCK_STATUS_FAIL;
	if (excused)
		return state->reason;
	if (selected->required_by)
		return mck_text_of("required by --%s, but skipped: %s", selected->required_by,
				   state->reason.text);
	return mck_text_of("required, but skipped: %s", state->reason.text);
}

static struct mck_text settle_limits(struct mck_case_result *result)
{
	struct mck_error missed = { "" };

	result->status = mck_profile_gate(&mck_settings.profile, result, &missed) < 0
				 ? MCK_STATUS_FAIL
				 : MCK_STATUS_PASS;
	return mck_text_of("%s", missed.message);
}

static struct mck_text run_case(const struct mck_selected_case *selected,
				struct mck_case_result *result)
{
	const uint64_t started = mck_now_ns();
	struct mck_text checks_message;

	state->result = result;
	state->ending = MCK_ENDED_OTHERWISE;

	const bool passed = run_under_check(selected->entry, &checks_message);
	const bool hung = mck_watchdog_saw_hang();

	mck_watchdog_next_case();
	if (selected->suite->after_case)
		selected->suite->after_case(state->shared_block);
	result->seconds = (double)(mck_now_ns() - started) / 1e9;
	result->status = MCK_STATUS_FAIL;
	if (state->ending == MCK_ENDED_SKIPPING || state->ending == MCK_ENDED_NOT_APPLICABLE)
		return settle_skip(selected, result);
	if (state->ending == MCK_ENDED_FAILING)
		return state->reason;
	if (passed && state->ending == MCK_ENDED_AT_ITS_END)
		return settle_limits(result);
	if (mck_watchdog_saw_interrupt())
		return mck_text_of("interrupted");
	if (hung)
		return mck_text_of("hung: no progress for %" PRIu64 " s (--stall-seconds)",
				   mck_settings.stall_seconds);
	return passed ? mck_text_of("the case exited before its end") : checks_message;
}

static int enter_suite(const struct mck_suite *suite, struct mck_error *err)
{
	state->suite = suite;
	state->job_state = MCK_JOB_NOT_STARTED;
	state->shared_block = mck_arena_alloc(state->arena, 1, suite->shared_size);
	return state->shared_block ? 0 : mck_fail_memory(err);
}

static int run_cases(const struct mck_inputs *inputs, struct mck_case_watcher watcher,
		     struct mck_results *results, struct mck_error *err)
{
	/* Taken first, so that a case which fills the arena can still be told why it failed. */
	struct mck_text *reasons =
		mck_arena_alloc(state->arena, results->case_count, sizeof(*reasons));
	struct mck_results so_far = *results;

	if (!reasons)
		return mck_fail_memory(err);
	for (size_t i = 0; i < results->case_count; i++) {
		const struct mck_selected_case *selected = &inputs->selection.items[i];
		struct mck_case_result *result = &results->cases[i];

		if (selected->suite != state->suite)
			MCK_TRY(enter_suite(selected->suite, err));
		*result = (struct mck_case_result){ .id = selected->entry->id,
						    .status = MCK_STATUS_SKIP,
						    .reason = reasons[i].text };
		reasons[i] = mck_watchdog_saw_interrupt() ? mck_text_of("the run was interrupted")
							  : run_case(selected, result);
		so_far.case_count = i + 1;
		watcher.ended(watcher.context, &so_far);
	}
	for (size_t i = 0; i < results->case_count; i++)
		mck_hide_folders(inputs, &results->cases[i]);
	results->interrupted = mck_watchdog_saw_interrupt();
	return 0;
}

int mck_runner_run(const struct mck_inputs *inputs, struct mck_case_watcher watcher,
		   struct mck_arena *arena, struct mck_results *results, struct mck_error *err)
{
	/* These would make Check drop cases without a word, or log them as it sees them. */
	static const char *const check_variables[] = {
		"CK_RUN_CASE",         "CK_RUN_SUITE",     "CK_INCLUDE_TAGS",
		"CK_EXCLUDE_TAGS",     "CK_LOG_FILE_NAME", "CK_XML_LOG_FILE_NAME",
		"CK_TAP_LOG_FILE_NAME"
	};

	for (size_t i = 0; i < MCK_COUNT(check_variables); i++)
		unsetenv(check_variables[i]);
	results->case_count = inputs->selection.count;
	results->cases = mck_arena_alloc(arena, results->case_count, sizeof(*results->cases));
	state = mck_arena_alloc(arena, 1, sizeof(*state));
	if (!results->cases || !state)
		return mck_fail_memory(err);
	state->inputs = inputs;
	state->arena = arena;
	mck_run_state_enter(state);
	MCK_TRY(mck_watchdog_start(state, mck_settings.stall_seconds, err));

	const int code = run_cases(inputs, watcher, results, err);

	mck_watchdog_stop();
	return code;
}
