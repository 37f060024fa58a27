/* The main() of another project's cases. */
#include <strings.h>

#include "harness/answer.h"
#include "harness/moecheck.h"
#include "harness/run.h"
#include "machine/host.h"

static bool is_case_id(const char *id)
{
	static const char letters[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-";
	const size_t suite = strspn(id, letters);
	const size_t name = id[suite] == '.' ? strspn(id + suite + 1, letters) : 0;

	return suite > 0 && name > 0 && id[suite + 1 + name] == '\0';
}

/* Consecutive tests with one suite name form a suite. @cases also holds each suite's terminator. */
struct own_suites {
	struct mck_case cases[2 * MCK_MAX_CASES];
	struct mck_text names[MCK_MAX_CASES];
	struct mck_suite suites[MCK_MAX_CASES];
	const struct mck_suite *list[MCK_MAX_CASES + 1];
};

static void describe_suites(struct own_suites *own, const struct mck_test *tests, size_t count)
{
	struct mck_case *next = own->cases;
	size_t suite_count = 0;

	for (const struct mck_test *test = tests; test < tests + count; test++) {
		const struct mck_text name = mck_suite_name_of(test->id);

		if (suite_count == 0 || strcmp(own->names[suite_count - 1].text, name.text) != 0) {
			next += suite_count > 0;
			own->names[suite_count] = name;
			own->suites[suite_count] =
				(struct mck_suite){ .name = own->names[suite_count].text,
						    .cases = next };
			own->list[suite_count] = &own->suites[suite_count];
			suite_count++;
		}
		*next++ = (struct mck_case){ .id = test->id,
					     .summary = test->summary,
					     .test = test->test };
	}
}

static int check_tests(const struct mck_test *tests, size_t count, struct mck_error *err)
{
	if (count == 0 || count > MCK_MAX_CASES)
		return mck_fail(err, -EINVAL, "a program has 1 to %d cases, and this one has %zu",
				MCK_MAX_CASES, count);
	for (size_t i = 0; i < count; i++) {
		if (!tests[i].id || !is_case_id(tests[i].id) || !tests[i].test)
			return mck_fail(err, -EINVAL,
					"tests[%zu] needs a test, and an id such as loader.bytes",
					i);
		for (size_t earlier = 0; earlier < i; earlier++)
			if (strcasecmp(tests[earlier].id, tests[i].id) == 0)
				return mck_fail(err, -EEXIST, "two cases have the id %s",
						tests[i].id);
	}
	return 0;
}

static void print_help(const char *program, const struct mck_test *tests, size_t count)
{
	printf("Usage: %s [SUITE|CASE]... [--model PATH] [--store PATH] [--profile FILE]\n"
	       "       [--require NAME,...] [--out FOLDER] [--stall-seconds N] [--verbose] "
	       "[--tap]\n"
	       "The options are those of moecheck run.\n\nCases:\n",
	       program);
	for (size_t i = 0; i < count; i++)
		printf("  %-19s %s\n", tests[i].id, tests[i].summary ? tests[i].summary : "");
}

int mck_test_main(int argc, char **argv, const struct mck_test *tests, size_t count)
{
	struct own_suites own = { 0 };
	const struct mck_program program = { .suites = own.list, .lists_named_cases = true };
	struct mck_command_line line = { .after_dashes = MCK_DASHES_COMMAND,
					 .has_foreign_profile = true };
	enum mck_exit status = MCK_EXIT_PASSED;
	struct mck_error err;

	mck_host_raise_file_limit();
	mck_setting_set_add_table(&line.allowed_in_profile, mck_run_settings);
	line.accepted = line.allowed_in_profile;
	mck_setting_set_add(&line.accepted, &mck_help_setting);

	int code = mck_settings_read(&line, argc, argv, &err);

	if (code == 0)
		code = check_tests(tests, count, &err);
	if (code == 0)
		describe_suites(&own, tests, count);
	if (code < 0)
		status = mck_settings.help ? mck_give_up(&err) : mck_run_refuse(&program, &err);
	else if (mck_settings.help)
		print_help(argv[0], tests, count);
	else
		status = mck_run(&program, &mck_settings.operands);
	mck_settings_free();
	return (int)status;
}
