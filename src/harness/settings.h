/* The settings of every run, and how any command's are read. */
#ifndef MCK_HARNESS_SETTINGS_H
#define MCK_HARNESS_SETTINGS_H

#include "harness/setting.h"
#include "results/profile.h"
#include "weights/scope.h"

struct mck_settings {
	const char *model;
	const char *store;
	struct mck_words mirrors;
	const char *dir;
	const char *out;
	const char *profile_path;
	struct mck_words require;
	const char *effort;
	uint64_t seed;
	uint64_t stall_seconds;
	bool allow_busy;
	bool verbose;
	bool tap;
	bool force;
	struct mck_scope layers;
	bool in_place;
	bool help;

	/* The rest are not settings, but mck_settings_read() fills them in too. */
	struct mck_words operands;
	/* What follows "--", ended by NULL: a reader of the store's bytes, or a suite's command. */
	char *const *reader;
	char *const *command;
	/* Where a profile's command starts, or NULL. */
	const char *command_folder;
	/* A profile's variables for the command, an object of strings; or NULL. */
	const cJSON *command_env;
	struct mck_profile profile;
	/*
	 * @known holds every setting that has a value, @given those that the user gave, and
	 * @from_profile those of @given that came from the profile.
	 */
	struct mck_setting_set known;
	struct mck_setting_set given;
	struct mck_setting_set from_profile;
	struct mck_arena arena;
};

/* A global, like each suite's own values, since Check passes no argument to a case. */
extern struct mck_settings mck_settings;

extern const struct mck_setting mck_run_settings[];
extern const struct mck_setting mck_help_setting;

enum mck_after_dashes { MCK_DASHES_OPERANDS, MCK_DASHES_READER, MCK_DASHES_COMMAND };

struct mck_command_line {
	/* The settings that this command takes. */
	struct mck_setting_set accepted;
	/* A profile may name any of these, whether this command takes them or not. */
	struct mck_setting_set allowed_in_profile;
	/* The settings that the first operands stand for, ended by NULL; or NULL. */
	const char *const *operand_settings;
	enum mck_after_dashes after_dashes;
	/* The profile may have settings that only another program knows. Each draws a warning. */
	bool has_foreign_profile;
};

/*
 * Reads @argv, whose first word is the command's name, then the environment and the profile: the
 * first to give a setting wins. After an error it still reads all that it can, so that --out is
 * known. Free the settings in any event.
 */
int mck_settings_read(const struct mck_command_line *line, int argc, char **argv,
		      struct mck_error *err);
void mck_settings_free(void);

/* Gives the settings' values as the results hold them. Each returns NULL if memory runs out. */
cJSON *mck_settings_describe(const struct mck_setting_set *set);
/* Gives the values of a run that sets nothing but its effort. It changes no setting. */
cJSON *mck_settings_describe_defaults(const struct mck_setting_set *set, bool full_effort);

static inline bool mck_effort_is_full(void)
{
	return mck_settings.effort && strcmp(mck_settings.effort, "full") == 0;
}

#endif
