#include "cli/verify.h"
#include "verify/part_search.h"
#include "verify/part_settings.h"

static const char *job;

static const struct mck_setting settings[] = {
	{ "job", "NAME", MCK_SETTING_TEXT, &job, .help = "Refuse the parts of any other job.",
	  .flag_only = true },
	{ 0 },
};

static enum mck_exit merge(const struct mck_program *program)
{
	struct mck_share *share = &mck_share_of_run;
	struct mck_error err;

	/* Any other refusal removes the earlier results, which could pass for this verdict. */
	if (mck_folder_holds_part(mck_settings.out)) {
		mck_say("--out: %s holds the results of a part; choose another folder",
			mck_settings.out);
		return MCK_EXIT_CANNOT_RUN;
	}

	int code = mck_parts_find(share, &mck_settings.operands, job, &err);

	if (code == 0)
		code = mck_part_settings_adopt(share, &err);

	const enum mck_exit status =
		code < 0 ? mck_run_refuse(program, &err) : mck_cli_run_verify(program);

	mck_share_free(share);
	return status;
}

const struct mck_cli_command mck_cli_merge = {
	.name = "merge",
	.arguments = "RESULTS... [--out FOLDER] [OPTION]...",
	.summary =
		"Give the one verdict of the parts of verify --part. Each argument is a part's out "
		"folder, or a folder of them. It reads the headers of the inputs, where the "
		"parts had them or where --model and the like say.",
	.settings = settings,
	.borrowed_settings =
		MCK_WORDS("out", "model", "store", "converted", "mirror", "digests", "ggml",
			  "manifest", "engine", "stall-seconds", "verbose", "tap", "force"),
	.least_operands = 1,
	.most_operands = MCK_MAX_WORDS,
	.run = merge,
};
