#include "bench/replay/chosen_routing.h"
#include "cli/command.h"

#include <strings.h>

static enum mck_exit run(const struct mck_program *program)
{
	static const struct mck_error misplaced = {
		"a command after -- is a server, for the serve suite; a reader goes with verify: "
		"moecheck verify MODEL [LAYOUT] -- COMMAND ARG..."
	};
	struct mck_program listing = *program;
	bool serves = mck_settings.operands.count == 0;

	for (size_t i = 0; i < mck_settings.operands.count; i++)
		serves |= strncasecmp(mck_settings.operands.items[i], "serve", 5) == 0;
	/* A profile describes a whole runner, of whose cases one job may run only some. */
	if (mck_settings.command && !mck_settings.command_folder &&
	    (!mck_settings.command[0] || !serves))
		return mck_run_refuse(program, &misplaced);
	/* A config with no weights beside it is what --like takes. */
	if (mck_like_options.quant && !mck_like_options.like && mck_settings.model &&
	    mck_text_ends(mck_settings.model, ".json")) {
		mck_like_options.like = mck_settings.model;
		mck_settings.model = NULL;
	}
	listing.lists_named_cases = true;
	return mck_run(&listing, &mck_settings.operands);
}

const struct mck_cli_command mck_cli_run = {
	.name = "run",
	.arguments = "[SUITE|CASE]... [OPTION]... [-- SERVER ARG...]",
	.summary = "Run the shipped cases, or those named, and write the results.",
	.runs_cases = true,
	.after_dashes = MCK_DASHES_COMMAND,
	.most_operands = MCK_MAX_WORDS,
	.run = run,
};
