#include "bench/replay/chosen_routing.h"
#include "cli/command.h"
#include "hub/cache.h"
#include "tools/answer/plan_answer.h"
#include "weights/checkpoint.h"

/* On the hub --quant chooses among files. Anywhere else it asks for another model than the one
 * here. */
static bool find_path(const char *name, struct mck_path *path)
{
	struct mck_hub_choice choice;
	struct mck_hub_name on_hub;
	struct mck_error ignored;

	if (!mck_hub_is_name(name)) {
		*path = mck_path_absolute(name);
		return !mck_like_options.quant;
	}
	return mck_hub_name_parse(name, &on_hub, &ignored) == 0 &&
	       mck_hub_cache_find(&on_hub, mck_like_options.quant, &choice, path, &ignored) == 0 &&
	       choice.form != MCK_HUB_CONFIG;
}

static bool is_checkpoint(const char *path)
{
	struct mck_map *model = NULL;
	struct mck_error ignored;
	const bool opens = mck_checkpoint_open(path, &model, &ignored) == 0;

	mck_map_free(model);
	return opens;
}

static void print_answer(const struct mck_results *results)
{
	mck_plan_print(results, stdout);
	printf("\nThe curves are in %s\n",
	       mck_text_of("%s", mck_path_join(mck_settings.out, "report.html").text).text);
}

/* A model that is here is read itself. Any other is what --like takes, which names its faults. */
static enum mck_exit plan(const struct mck_program *program)
{
	static const struct mck_words names = { 1, { "plan" } };
	struct mck_program planner = *program;
	static struct mck_path path;

	if (!mck_settings.model && find_path(mck_like_options.like, &path) &&
	    is_checkpoint(path.text)) {
		mck_settings.model = path.text;
		mck_like_options = (struct mck_like_options){ 0 };
	}
	planner.print_answer = mck_settings.tap ? NULL : print_answer;
	return mck_run(&planner, &names);
}

const struct mck_cli_command mck_cli_plan = {
	.name = "plan",
	.arguments = "MODEL|hf://ORG/NAME|PRESET [--memory SIZE,...] [--trace FILE] [OPTION]...",
	.summary = "Say whether a model fits this machine, how many tokens a second its disk and "
		   "memory allow, and what would help most. The model need not be here.",
	.runs_cases = true,
	.only_suite = "plan",
	.main_settings = MCK_WORDS("memory", "quant", "trace", "dir", "plan-seconds", "out"),
	.operand_settings = MCK_WORDS("LIKE"),
	.least_operands = 1,
	.most_operands = 1,
	.run = plan,
};
