#include "cli/verify.h"

#include "verify/part_choice.h"
#include "verify/part_file.h"
#include "verify/part_settings.h"
#include "weights/formats.h"

static struct {
	const char *part;
	const char *job;
} options;

/* The results say which part they are in a field of their own. */
static const struct mck_setting settings[] = {
	{ "part", "I/N|auto", MCK_SETTING_TEXT, &options.part,
	  .help = "Check only the I-th of N even shares; moecheck merge then gives the verdict. "
		  "auto "
		  "takes I and N from Slurm or GitLab, and writes to part-I-of-N in the out "
		  "folder.",
	  .flag_only = true },
	{ "job", "NAME", MCK_SETTING_TEXT, &options.job,
	  .help = "What all the parts of this run are called, so that merge can refuse those of an "
		  "earlier one. Default with --part auto: the id of the job or the pipeline.",
	  .flag_only = true },
	{ 0 },
};

static bool is_description(const char *path)
{
	const struct mck_file_format *format;
	struct mck_error ignored;
	cJSON *root;
	bool found = false;

	if (mck_json_load(path, &root, &ignored) < 0)
		return false;
	for (size_t i = 0; (format = mck_format_at(i)); i++)
		found |= format->read_description && mck_json_get(root, format->json_key);
	cJSON_Delete(root);
	return found;
}

/* What cannot be read is taken for a model, and opening that gives the error. */
static bool is_store(const char *path)
{
	struct mck_head head;
	struct mck_error ignored;
	const struct mck_file_format *format =
		mck_head_read_path(&head, path, &ignored) == 0 ? mck_format_of(&head) : NULL;

	return format && (format->read_store || (format->json_key && is_description(path)));
}

static enum mck_exit verify_store_alone(const struct mck_program *program)
{
	static const struct mck_words names = { 2, { "verify.hash", "verify.alignment" } };

	mck_settings.store = mck_settings.model;
	mck_settings.model = NULL;
	return mck_run(program, &names);
}

static bool is_given(const char *setting)
{
	return mck_setting_set_find(&mck_settings.given, setting) != NULL;
}

static struct mck_words choose_cases(void)
{
	const bool by_bytes = mck_settings.store || mck_settings.mirrors.count > 0 ||
			      (mck_settings.reader && !is_given("float-reader"));

	if (by_bytes)
		return (struct mck_words){ 1, { "verify" } };
	if (is_given("converted") || is_given("float-reader"))
		return (struct mck_words){ 2, { "verify.source", "verify.values" } };
	return (struct mck_words){ 1, { "verify.source" } };
}

enum mck_exit mck_cli_run_verify(const struct mck_program *program)
{
	static const struct mck_error no_model = {
		"usage: moecheck verify MODEL [STORE] [-- COMMAND ARG...]"
	};
	const struct mck_words names = choose_cases();

	if (!mck_settings.model || (mck_settings.reader && !mck_settings.reader[0]))
		return mck_run_refuse(program, &no_model);
	if (!mck_settings.store && !mck_settings.reader && !is_given("converted") &&
	    is_store(mck_settings.model))
		return verify_store_alone(program);
	return mck_run(program, &names);
}

static int choose_part(struct mck_share *share, struct mck_error *err)
{
	struct mck_part_choice choice;

	MCK_TRY(mck_part_choose(options.part, &choice, err));
	share->part = choice.part;
	if (choice.is_automatic || !is_given("out")) {
		const char *own =
			mck_arena_format(&mck_settings.arena, "%s/part-%" PRIu64 "-of-%" PRIu64,
					 mck_settings.out, choice.part.number, choice.part.count);

		if (!own)
			return mck_fail_memory(err);
		mck_settings.out = own;
	}
	if (is_given("manifest"))
		return mck_fail(
			err, -EINVAL,
			"--manifest: a part cannot vouch for the store; give it to moecheck merge");
	if (is_given("float-reader"))
		return mck_fail(
			err, -EINVAL,
			"--float-reader: cannot run in parts, since each expert's answer is "
			"held against its siblings'; split the work with --layers");
	MCK_TRY(mck_part_file_begin(share, options.job ? options.job : choice.job, err));
	return mck_part_settings_save(share->heading, err);
}

static enum mck_exit verify(const struct mck_program *program)
{
	struct mck_program in_part = *program;
	struct mck_error err;
	const int code = options.part ? choose_part(&mck_share_of_run, &err) : 0;

	in_part.part = mck_share_of_run.part;

	const enum mck_exit status =
		code < 0 ? mck_run_refuse(program, &err) : mck_cli_run_verify(&in_part);

	mck_share_free(&mck_share_of_run);
	return status;
}

const struct mck_cli_command mck_cli_verify = {
	.name = "verify",
	.arguments = "MODEL [STORE] [OPTION]... [-- COMMAND ARG...]",
	.summary = "Prove that every expert in STORE, or as COMMAND reads it, equals the "
		   "checkpoint. With neither, check the checkpoint itself. With --converted, "
		   "compare a conversion with it by value. A store or a manifest "
		   "alone is checked against its own hashes.",
	.settings = settings,
	.runs_cases = true,
	.only_suite = "verify",
	.main_settings = MCK_WORDS("converted", "digests", "layers", "manifest", "mirror", "part",
				   "out", "verbose"),
	.operand_settings = MCK_WORDS("MODEL", "STORE"),
	.after_dashes = MCK_DASHES_READER,
	.most_operands = 2,
	.run = verify,
};
