#include "cli/command.h"

#include "cli/verify.h"

const struct mck_cli_command *const mck_cli_commands[] = {
	&mck_cli_run,      &mck_cli_verify,
	&mck_cli_merge,    &mck_cli_pack,
	&mck_cli_inspect,  &mck_cli_synth,
	&mck_cli_plan,     &mck_cli_list,
	&mck_cli_doctor,   &mck_cli_calibrate,
	&mck_cli_compare,  &mck_cli_report,
	&mck_cli_evidence, NULL,
};

struct mck_setting_set mck_cli_settings(const struct mck_cli_command *command, mck_suites suites)
{
	const struct mck_setting_set allowed_in_profile = mck_suites_settings(suites);
	struct mck_setting_set set = { 0 };

	if (command->runs_cases)
		mck_setting_set_add_table(&set, mck_run_settings);
	for (; command->runs_cases && *suites; suites++)
		if (!command->only_suite || strcmp(command->only_suite, (*suites)->name) == 0)
			mck_suite_add_settings(*suites, &set);
	for (const char *const *name = command->borrowed_settings; name && *name; name++)
		mck_setting_set_add(&set, mck_setting_set_find(&allowed_in_profile, *name));
	mck_setting_set_add_table(&set, command->settings);
	mck_setting_set_add(&set, &mck_help_setting);
	return set;
}
