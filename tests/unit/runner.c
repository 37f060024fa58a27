/* The runner, handed cases that end in every way that a case can. */
#include <math.h>
#include <signal.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/text.h"
#include "harness/case.h"
#include "unit/forked_run.h"

enum { POLL_US = 10000, MOST_POLLS = 6000 };

static void record_at(uint64_t depth, double median)
{
	struct mck_params params = { 0 };

	mck_params_number(&params, "depth", depth);
	mck_record("throughput", &params,
		   (struct mck_samples){ 3, { median + 50, median - 1, median } });
}

START_TEST(passes)
{
	record_at(1, 100);
	record_at(8, 800);
}
END_TEST

START_TEST(fails)
{
	mck_test_fail("bad <&\"|> name\nok 9 # TODO \xff");
}
END_TEST

START_TEST(asserts)
{
	ck_assert_msg(getpid() == 0, "an assertion of its own");
}
END_TEST

START_TEST(crashes)
{
	record_at(1, 100);
	abort();
}
END_TEST

START_TEST(exits)
{
	exit(0);
}
END_TEST

START_TEST(records_nan)
{
	mck_record("throughput", NULL, mck_one_sample(NAN));
}
END_TEST

START_TEST(skips)
{
	record_at(1, 100);
	mck_test_skip("no drive; fit one");
}
END_TEST

START_TEST(cannot_apply)
{
	mck_test_not_applicable("no hashes");
}
END_TEST

START_TEST(hangs)
{
	for (;;)
		pause();
}
END_TEST

/* For longer than the watchdog lets a silent case live. */
START_TEST(crawls)
{
	for (size_t step = 0; step < 300; step++) {
		mck_progress_add(mck_progress(), 1);
		usleep(POLL_US);
	}
}
END_TEST

/* Names itself in "waiting", and ends when there is a "go". */
START_TEST(waits)
{
	char pid[16];

	mck_text_format(pid, sizeof(pid), "%d", (int)getpid());
	ck_assert_int_eq(symlink(pid, "waiting"), 0);
	while (!mck_path_exists("go"))
		usleep(POLL_US);
}
END_TEST

START_TEST(repeats_a_message)
{
	const char *message = t_run_text("message");

	mck_test_note("%s", message);
	mck_test_fail("%s", message);
}
END_TEST

START_TEST(records_the_undescribed)
{
	mck_record_value("iops", NULL, 1);
}
END_TEST

static const char *notes_path;
static bool job_dies;

static void leave_pid(void *findings)
{
	if (job_dies)
		abort();
	*(pid_t *)findings = getpid();
}

START_TEST(shares_a_job)
{
	const pid_t *worker = mck_once(leave_pid);

	if (*worker != getpid())
		mck_test_skip("process %d did the job", (int)*worker);
	if (notes_path)
		mck_test_fail("cannot read %s, as it is absent", notes_path);
}
END_TEST

static const struct mck_case BAD[] = {
	{ .id = "bad.undescribed", .summary = "", .test = &records_the_undescribed },
	{ .id = "bad.fails", .summary = "", .test = &fails },
	{ .id = "bad.asserts", .summary = "", .test = &asserts },
	{ .id = "bad.crashes", .summary = "", .test = &crashes },
	{ .id = "bad.exits", .summary = "", .test = &exits },
	{ .id = "bad.nan", .summary = "", .test = &records_nan },
	{ .id = "bad.message", .summary = "", .test = &repeats_a_message },
	{ 0 },
};
static const struct mck_case SLOW[] = {
	{ .id = "slow.hangs", .summary = "", .test = &hangs },
	{ .id = "slow.crawls", .summary = "", .test = &crawls },
	{ .id = "slow.waits", .summary = "", .test = &waits },
	{ 0 },
};
static const struct mck_case TOY[] = {
	{ .id = "toy.passes", .summary = "", .test = &passes },
	{ .id = "toy.skips", .summary = "", .test = &skips },
	{ .id = "toy.inapplicable", .summary = "", .test = &cannot_apply },
	{ 0 },
};
static const struct mck_case SHARING[] = {
	{ .id = "sharing.first", .summary = "", .test = &shares_a_job },
	{ .id = "sharing.second", .summary = "", .test = &shares_a_job },
	{ 0 },
};
static const struct mck_metric_description METRICS[] = {
	{ { "throughput", "MB/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Throughput" },
	{ { 0 }, NULL },
};
static const struct mck_setting SETTINGS[] = {
	{ "notes", "FILE", MCK_SETTING_INPUT, &notes_path, .help = "" },
	{ "die", NULL, MCK_SETTING_SWITCH, &job_dies, .help = "" },
	{ 0 },
};
static const struct mck_suite *const SUITES[] = {
	&(const struct mck_suite){ "bad", BAD, .metrics = METRICS },
	&(const struct mck_suite){ "slow", .cases = SLOW },
	&(const struct mck_suite){ "toy", TOY, .metrics = METRICS },
	&(const struct mck_suite){ "sharing", SHARING,
				   (const struct mck_setting *const[]){ SETTINGS, NULL },
				   .shared_size = sizeof(pid_t) },
	NULL,
};

static int metric_count(const cJSON *entry)
{
	return cJSON_GetArraySize(mck_json_get(entry, "metrics"));
}

static bool run_passed(void)
{
	return cJSON_IsTrue(mck_json_get(t_run_results(), "passed"));
}

static void expect_text(const char *name, const char *words)
{
	const char *text = t_run_text(name);

	ck_assert_msg(strstr(text, words), "%s lacks \"%s\": %.900s", name, words, text);
}

START_TEST(every_bad_end_fails_its_case_and_keeps_the_rest)
{
	t_run(SUITES, "run bad.fails bad.asserts bad.crashes bad.exits bad.nan toy.passes", 1);
	t_run_expect("bad.fails", "fail", "bad <&\"|> name?ok 9 # TODO ?");
	t_run_expect("bad.asserts", "fail", "an assertion of its own");
	t_run_expect("bad.crashes", "fail", "signal 6");
	t_run_expect("bad.exits", "fail", "exited before its end");
	t_run_expect("bad.nan", "fail", "not a finite number");
	ck_assert_int_eq(metric_count(t_run_expect("toy.passes", "pass", NULL)), 2);
	ck_assert(!run_passed());
	expect_text("output", "1 passed, 5 failed, 0 skipped");
	expect_text("moecheck-results/junit.xml", "tests=\"6\" failures=\"5\"");
}
END_TEST

START_TEST(a_suite_records_only_what_it_describes)
{
	t_run(SUITES, "run bad.undescribed", 1);
	t_run_expect("bad.undescribed", "fail", "does not describe");
}
END_TEST

START_TEST(a_shared_job_runs_once_and_its_death_fails_every_case)
{
	t_run(SUITES, "run sharing", 0);
	t_run_expect("sharing.first", "pass", NULL);
	t_run_expect("sharing.second", "skip", "did the job");
	t_run(SUITES, "run sharing --die", 1);
	t_run_expect("sharing.first", "fail", "signal 6");
	t_run_expect("sharing.second", "fail", "died in an earlier one");
}
END_TEST

START_TEST(describing_a_setting_gives_it_help_a_guard_and_privacy)
{
	t_run(SUITES, "run --help", 0);
	expect_text("output", "--notes FILE");
	t_write_text("moecheck-results/summary.md", "");
	t_run(SUITES, "run sharing --notes moecheck-results/summary.md --force", 2);
	expect_text("output", "is an input");
	t_run(SUITES, "run sharing --notes carol/notes.txt", 1);
	t_run_expect("sharing.first", "fail", "cannot read notes.txt,");
	ck_assert_ptr_null(strstr(t_run_text("moecheck-results/results.json"), "carol"));
}
END_TEST

START_TEST(a_hang_is_time_without_progress)
{
	t_run(SUITES, "run slow.hangs slow.crawls --stall-seconds 1", 1);
	t_run_expect("slow.hangs", "fail", "no progress for 1 s");
	t_run_expect("slow.crawls", "pass", NULL);
}
END_TEST

START_TEST(a_skip_keeps_its_reason_and_no_number)
{
	t_run(SUITES, "run toy", 0);
	ck_assert_int_eq(metric_count(t_run_expect("toy.skips", "skip", "no drive; fit one")), 0);
	ck_assert(run_passed());
}
END_TEST

START_TEST(a_run_of_skips_has_not_passed)
{
	t_run(SUITES, "run toy.skips toy.inapplicable", 2);
	expect_text("output", "every case skipped");
	ck_assert(!run_passed());
}
END_TEST

START_TEST(requiring_a_suite_excuses_only_what_cannot_apply)
{
	t_run(SUITES, "run toy --require toy", 1);
	t_run_expect("toy.skips", "fail", "required, but skipped: no drive");
	t_run_expect("toy.inapplicable", "skip", "no hashes");
}
END_TEST

START_TEST(naming_a_case_excuses_nothing)
{
	t_write_text("profile", "{\"moecheck_profile\": 1, \"require\": [\"toy\"]}");
	t_run(SUITES, "run toy --require toy.inapplicable", 1);
	t_run_expect("toy.skips", "skip", "no drive");
	t_run(SUITES, "run toy --require toy.inapplicable --profile profile", 1);
	t_run_expect("toy.inapplicable", "fail", "required, but skipped: no hashes");
}
END_TEST

static const struct {
	const char *limit;
	const char *complaint;
} LIMITS[] = {
	{ "\"throughput\", \"min\": 100, \"max\": 800", NULL },
	{ "\"throughput\", \"min\": 800, \"params\": {\"depth\": 8}", NULL },
	{ "\"throughput\", \"min\": 101", "100 MB/s, below the profile's minimum of 101" },
	{ "\"throughput\", \"max\": 799.5", "above the profile's maximum of 799.5, at depth=8" },
	{ "\"throughput\", \"min\": 0, \"params\": {\"depth\": 2}", "no such metric" },
	{ "\"iops\", \"min\": 0", "no such metric" },
};

START_TEST(a_limit_gates_the_median_and_leaves_the_number)
{
	char profile[512];

	mck_text_format(profile, sizeof(profile),
			"{\"moecheck_profile\": 1, \"limits\": ["
			"{\"case\": \"toy.skips\", \"metric\": \"throughput\", \"max\": 0},"
			"{\"case\": \"toy.passes\", \"metric\": %s}]}",
			LIMITS[_i].limit);
	t_write_text("profile", profile);
	t_run(SUITES, "run toy --profile profile", LIMITS[_i].complaint != NULL);
	ck_assert_int_eq(
		metric_count(t_run_expect("toy.passes", LIMITS[_i].complaint ? "fail" : "pass",
					  LIMITS[_i].complaint)),
		2);
	t_run_expect("toy.skips", "skip", "no drive");
}
END_TEST

START_TEST(tap_has_one_line_a_case_whatever_a_reason_says)
{
	char lines[512] = "";

	t_run(SUITES, "run bad.fails toy.passes toy.skips --tap", 1);
	for (const char *line = t_run_text("output"); *line; line = strchr(line, '\n') + 1)
		if (*line != '#')
			mck_text_append(lines, sizeof(lines), "%.*s|", (int)strcspn(line, "\n"),
					line);
	ck_assert_str_eq(lines, "not ok 1 - bad.fails|ok 2 - toy.passes|"
				"ok 3 - toy.skips # SKIP no drive; fit one|1..3|");
}
END_TEST

START_TEST(checks_variables_cannot_drop_or_unfork_a_case)
{
	setenv("CK_RUN_CASE", "other", 1);
	setenv("CK_INCLUDE_TAGS", "other", 1);
	setenv("CK_FORK", "no", 1);
	t_run(SUITES, "run bad.crashes toy.passes", 1);
	t_run_expect("bad.crashes", "fail", "signal 6");
	t_run_expect("toy.passes", "pass", NULL);
}
END_TEST

static pid_t await_waiting_case(void)
{
	char pid[16] = "";

	for (size_t i = 0; readlink(t_path("waiting").text, pid, sizeof(pid) - 1) < 0; i++) {
		ck_assert_msg(i < MOST_POLLS, "the case never started");
		usleep(POLL_US);
	}
	return (pid_t)strtol(pid, NULL, 10);
}

static const int INTERRUPTS[] = { SIGINT, SIGTERM, SIGHUP };

START_TEST(an_interrupt_leaves_whole_results_that_did_not_pass)
{
	signal(INTERRUPTS[_i], SIG_DFL);

	const pid_t run = t_run_start(SUITES, "run slow.waits toy.passes");
	const pid_t waiting = await_waiting_case();

	kill(run, INTERRUPTS[_i]);
	ck_assert_int_eq(t_run_wait(run), 128 + INTERRUPTS[_i]);
	t_run_expect("slow.waits", "fail", "interrupted");
	t_run_expect("toy.passes", "skip", "interrupted");
	ck_assert(!run_passed());
	ck_assert_int_eq(kill(waiting, 0), -1);
}
END_TEST

/* As under nohup, or in the background of a script. */
START_TEST(an_ignored_interrupt_stays_ignored)
{
	signal(INTERRUPTS[_i], SIG_IGN);

	const pid_t run = t_run_start(SUITES, "run slow.waits toy.passes");

	kill(await_waiting_case(), INTERRUPTS[_i]);
	kill(run, INTERRUPTS[_i]);
	/* Several ticks of the watchdog. */
	usleep(30 * POLL_US);
	t_write_text("go", "");
	ck_assert_int_eq(t_run_wait(run), 0);
	t_run_expect("slow.waits", "pass", NULL);
}
END_TEST

START_TEST(a_killed_run_leaves_no_case_running_and_no_earlier_verdict)
{
	t_run(SUITES, "run toy.passes", 0);
	if (prctl(PR_SET_CHILD_SUBREAPER, 1) < 0)
		t_skip("this kernel lacks PR_SET_CHILD_SUBREAPER");

	const pid_t run = t_run_start(SUITES, "run slow.waits");
	const pid_t waiting = await_waiting_case();

	kill(run, SIGKILL);
	ck_assert_int_eq(t_run_wait(run), 128 + SIGKILL);
	ck_assert_int_eq(t_run_wait(waiting), 128 + SIGKILL);
	ck_assert_msg(rmdir(t_path("moecheck-results").text) == 0, "earlier results are left");
}
END_TEST

/* "@" stands for the test's folder, in which "ann lee" is the home folder. */
static const char *const MESSAGES[][2] = {
	{ "@/ann lee/p.json: bad", "p.json: bad" },
	{ "read \"@/ann lee/sub/a.bin\" (@/ann lee/b.bin)", "read \"a.bin\" (b.bin)" },
	{ "in @/bob ray/gone/c.bin, twice", "in c.bin, twice" },
	{ "file=/absent/carol/d.bin and /absent/carol/e.bin", "file=d.bin and e.bin" },
	{ "@/ann lee: full; leave @/ann lee", "~: full; leave ~" },
	{ "5 MB/s, 1 / 2, none in /proc/self/io", "5 MB/s, 1 / 2, none in /proc/self/io" },
};

START_TEST(results_have_base_names_only)
{
	char message[MCK_MESSAGE_BYTES] = "";

	for (const char *at = MESSAGES[_i][0]; *at; at++)
		if (*at == '@')
			mck_text_append(message, sizeof(message), "%s",
					mck_path_folder(t_path("x").text).text);
		else
			mck_text_append(message, sizeof(message), "%c", *at);
	t_write_text("message", message);
	t_write_text("ann lee/p.json", "{\"moecheck_profile\": 1}");
	t_write_text("bob ray/other", "");
	setenv("HOME", t_path("ann lee").text, 1);
	t_run(SUITES, "run bad.message", 1);
	expect_text("output", message);

	const cJSON *entry = t_run_case("bad.message");

	ck_assert_str_eq(mck_json_text(entry, "reason"), MESSAGES[_i][1]);
	ck_assert_str_eq(mck_json_get(entry, "notes")->child->valuestring, MESSAGES[_i][1]);
}
END_TEST

START_TEST(a_path_that_was_cut_short_is_dropped)
{
	char message[2 * MCK_MESSAGE_BYTES];

	mck_text_format(message, sizeof(message), "%*s/absent/carol/model.gguf",
			MCK_MESSAGE_BYTES - 1 - (int)strlen("/absent/carol"), "cut: ");
	t_write_text("message", message);
	t_run(SUITES, "run bad.message", 1);
	t_run_expect("bad.message", "fail", "cut: ");
	ck_assert_ptr_null(strstr(t_run_text("moecheck-results/results.json"), "carol"));
}
END_TEST

const struct t_test t_tests[] = {
	{ &every_bad_end_fails_its_case_and_keeps_the_rest, 1 },
	{ &a_suite_records_only_what_it_describes, 1 },
	{ &a_shared_job_runs_once_and_its_death_fails_every_case, 1 },
	{ &describing_a_setting_gives_it_help_a_guard_and_privacy, 1 },
	{ &a_hang_is_time_without_progress, 1 },
	{ &a_skip_keeps_its_reason_and_no_number, 1 },
	{ &a_run_of_skips_has_not_passed, 1 },
	{ &requiring_a_suite_excuses_only_what_cannot_apply, 1 },
	{ &naming_a_case_excuses_nothing, 1 },
	{ &a_limit_gates_the_median_and_leaves_the_number, MCK_COUNT(LIMITS) },
	{ &tap_has_one_line_a_case_whatever_a_reason_says, 1 },
	{ &checks_variables_cannot_drop_or_unfork_a_case, 1 },
	{ &an_interrupt_leaves_whole_results_that_did_not_pass, MCK_COUNT(INTERRUPTS) },
	{ &an_ignored_interrupt_stays_ignored, MCK_COUNT(INTERRUPTS) },
	{ &a_killed_run_leaves_no_case_running_and_no_earlier_verdict, 1 },
	{ &results_have_base_names_only, MCK_COUNT(MESSAGES) },
	{ &a_path_that_was_cut_short_is_dropped, 1 },
	{ 0 },
};
