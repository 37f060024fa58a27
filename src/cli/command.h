/* How each of moecheck's commands describes itself. Each is one file. */
#ifndef MCK_CLI_COMMAND_H
#define MCK_CLI_COMMAND_H

#include "harness/run.h"

struct mck_cli_command {
	const char *name;
	const char *arguments;
	const char *summary;
	size_t least_operands;
	size_t most_operands;
	/* Its own table; and the names of those settings of a run that it takes too. Either may be
	 * NULL. */
	const struct mck_setting *settings;
	const char *const *borrowed_settings;
	/* One that runs cases takes the settings of every run, and those of this suite or of all.
	 */
	bool runs_cases;
	const char *only_suite;
	/* Help lists the settings of these names first, in this order. It may be NULL. */
	const char *const *main_settings;
	const char *const *operand_settings;
	enum mck_after_dashes after_dashes;
	enum mck_exit (*run)(const struct mck_program *program);
};

extern const struct mck_cli_command mck_cli_run;
extern const struct mck_cli_command mck_cli_verify;
extern const struct mck_cli_command mck_cli_pack;
extern const struct mck_cli_command mck_cli_inspect;
extern const struct mck_cli_command mck_cli_synth;
extern const struct mck_cli_command mck_cli_plan;
extern const struct mck_cli_command mck_cli_list;
extern const struct mck_cli_command mck_cli_doctor;
extern const struct mck_cli_command mck_cli_calibrate;
extern const struct mck_cli_command mck_cli_compare;
extern const struct mck_cli_command mck_cli_report;
extern const struct mck_cli_command mck_cli_evidence;

/* Ends with NULL. */
extern const struct mck_cli_command *const mck_cli_commands[];

/* The settings that @command takes. */
struct mck_setting_set mck_cli_settings(const struct mck_cli_command *command, mck_suites suites);

#endif
