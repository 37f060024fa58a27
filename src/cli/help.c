/* --help, made from the tables of commands and settings. */
#include "base/text.h"
#include "cli/about.h"
#include "cli/cli.h"

enum { WIDTH = 80, INDENT = 6 };

/* The options of one command, of which each is printed under the first heading that fits it. */
struct listing {
	struct mck_setting_set taken;
	struct mck_setting_set printed;
	FILE *out;
};

static void print_indented(const char *text, FILE *out)
{
	fprintf(out, "%*s", INDENT, "");
	mck_print_wrapped(text, (struct mck_margins){ INDENT, INDENT, WIDTH }, out);
}

/* The first group is simply "Options", and an empty one gets no heading. */
static void print_group(struct listing *listing, const char *heading,
			const struct mck_setting_set *group)
{
	const size_t printed_before = listing->printed.count;

	for (size_t i = 0; i < group->count; i++) {
		const struct mck_setting *setting = group->items[i];
		const struct mck_text placeholder = mck_setting_placeholder(setting);

		if (!mck_setting_set_has(&listing->taken, setting) ||
		    mck_setting_set_has(&listing->printed, setting))
			continue;
		if (listing->printed.count == printed_before)
			fprintf(listing->out, "\n%s:\n", printed_before ? heading : "Options");
		mck_setting_set_add(&listing->printed, setting);
		fprintf(listing->out, "  --%s%s%s\n", setting->name, placeholder.text[0] ? " " : "",
			placeholder.text);
		print_indented(mck_setting_help(setting).text, listing->out);
	}
}

/* Returns "storage, gpu and replay". */
static struct mck_text name_suites_with(const struct mck_setting *setting, mck_suites suites,
					size_t *count)
{
	struct mck_text names = { "" };
	const char *last = NULL;

	for (*count = 0; *suites; suites++) {
		struct mck_setting_set own = { 0 };

		mck_suite_add_settings(*suites, &own);
		if (!mck_setting_set_has(&own, setting))
			continue;
		if (last)
			mck_text_add(&names, "%s%s", *count > 1 ? ", " : "", last);
		last = (*suites)->name;
		++*count;
	}
	mck_text_add(&names, "%s%s", *count > 1 ? " and " : "", last ? last : "");
	return names;
}

/* Options that the same suites take stand together: those of one suite, or else the @shared. */
static void print_by_suite(struct listing *listing, mck_suites suites, bool shared)
{
	const struct mck_setting_set *taken = &listing->taken;

	for (size_t first = 0; first < taken->count; first++) {
		struct mck_setting_set group = { 0 };
		size_t count;
		const struct mck_text names = name_suites_with(taken->items[first], suites, &count);

		if (shared ? count < 2 : count != 1)
			continue;
		for (size_t i = first; i < taken->count; i++)
			if (strcmp(name_suites_with(taken->items[i], suites, &count).text,
				   names.text) == 0)
				mck_setting_set_add(&group, taken->items[i]);
		print_group(listing, mck_text_of("Options of %s", names.text).text, &group);
	}
}

static void print_main_options(struct listing *listing, const struct mck_cli_command *command)
{
	struct mck_setting_set group = { 0 };

	for (const char *const *name = command->main_settings; name && *name; name++)
		if (mck_setting_set_find(&listing->taken, *name))
			mck_setting_set_add(&group, mck_setting_set_find(&listing->taken, *name));
	print_group(listing, "Options", &group);
}

static void print_options(const struct mck_cli_command *command, mck_suites suites, FILE *out)
{
	struct listing listing = { .taken = mck_cli_settings(command, suites), .out = out };
	struct mck_setting_set of_every_run = { 0 };
	struct mck_setting_set own = { 0 };

	mck_setting_set_add_table(&of_every_run, mck_run_settings);
	mck_setting_set_add(&of_every_run, &mck_help_setting);
	print_main_options(&listing, command);
	if (command->only_suite) {
		for (size_t i = 0; i < listing.taken.count; i++)
			if (!mck_setting_set_has(&of_every_run, listing.taken.items[i]))
				mck_setting_set_add(&own, listing.taken.items[i]);
		print_group(&listing, mck_text_of("More options of %s", command->name).text, &own);
	}
	if (command->runs_cases) {
		print_group(&listing, "Options of every run", &of_every_run);
		print_by_suite(&listing, suites, false);
		print_by_suite(&listing, suites, true);
	}
	print_group(&listing, "More options", &listing.taken);
}

static struct mck_text usage_of(const struct mck_cli_command *command)
{
	return mck_text_of("moecheck %s%s%s", command->name, command->arguments[0] ? " " : "",
			   command->arguments);
}

void mck_cli_help(const struct mck_cli_command *command, mck_suites suites, FILE *out)
{
	if (command) {
		fprintf(out, "Usage: %s\n", usage_of(command).text);
		print_indented(command->summary, out);
		print_options(command, suites, out);
		return;
	}
	fputs("moecheck " MCK_ABOUT_PURPOSE ".\n\nUsage:\n", out);
	for (const struct mck_cli_command *const *each = mck_cli_commands; *each; each++) {
		fprintf(out, "  %s\n", usage_of(*each).text);
		print_indented((*each)->summary, out);
	}
	fputs("  moecheck COMMAND --help, moecheck help COMMAND, moecheck --version\n\n"
	      "A run's options can also be MOECHECK_* variables, or a profile's settings.\n"
	      "Exit status: " MCK_ABOUT_STATUS "\n",
	      out);
}
