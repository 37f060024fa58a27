#include "harness/settings.h"

struct mck_settings mck_settings;

const struct mck_setting mck_run_settings[] = {
	{ "model", "PATH", MCK_SETTING_INPUT, &mck_settings.model,
	  .help = "The checkpoint: a safetensors file or folder, a GGUF file, or hf://ORG/NAME for "
		  "a model in the local Hugging Face cache. With no model and no store, a run "
		  "makes a synthetic pair." },
	{ "store", "PATH", MCK_SETTING_INPUT, &mck_settings.store,
	  .help = "The store: a file in one of pack's formats, a JSON description of any other, "
		  "or another checkpoint." },
	{ "mirror", "PATH", MCK_SETTING_INPUTS, &mck_settings.mirrors,
	  .help = "A further copy of the store, on another drive. Give it once for each copy." },
	{ "dir", "FOLDER", MCK_SETTING_OUTPUT, &mck_settings.dir,
	  .help = "Where scratch files go, and so which disk the sweep measures. Default: beside "
		  "the store or the model if that is writable, else the current folder." },
	{ "out", "FOLDER", MCK_SETTING_OUTPUT, &mck_settings.out, .help = "Where the results go.",
	  .default_text = "moecheck-results", .bearing = MCK_BEARS_ON_NOTHING },
	{ "profile", "FILE", MCK_SETTING_INPUT, &mck_settings.profile_path,
	  .help = "A runner's profile: what it must run, its settings, and its limits.",
	  .bearing = MCK_BEARS_ON_NOTHING },
	{ "require", "NAME,...", MCK_SETTING_WORDS, &mck_settings.require,
	  .help = "Suites or cases that may not skip.", .bearing = MCK_BEARS_ON_NOTHING },
	{ "effort", NULL, MCK_SETTING_CHOICE, &mck_settings.effort,
	  .help = "How many rounds each figure gets, and how large the sweep is.",
	  .choices.words = MCK_WORDS("quick", "full"), .default_text = "quick" },
	{ "seed", "N", MCK_SETTING_NUMBER, &mck_settings.seed,
	  .help = "Chooses the sample and the synthetic bytes.", .default_text = "1",
	  .max = UINT32_MAX },
	{ "stall-seconds", "N", MCK_SETTING_NUMBER, &mck_settings.stall_seconds,
	  .help = "How long a case may go without progress before it counts as hung.",
	  .default_text = "60", .min = 1, .max = 86400, .bearing = MCK_BEARS_ON_NOTHING },
	{ "allow-busy", NULL, MCK_SETTING_SWITCH, &mck_settings.allow_busy,
	  .help = "Time and evict files that another process is using." },
	{ "verbose", NULL, MCK_SETTING_SWITCH, &mck_settings.verbose,
	  .help = "Print every case, with its notes and tables.", .is_private = true,
	  .bearing = MCK_BEARS_ON_NOTHING },
	{ "tap", NULL, MCK_SETTING_SWITCH, &mck_settings.tap,
	  .help = "Print TAP, as make check reads it.", .flag_only = true },
	{ "force", NULL, MCK_SETTING_SWITCH, &mck_settings.force,
	  .help = "Replace files that moecheck did not write. An input is never replaced.",
	  .flag_only = true },
	{ "layers", "N-M,...", MCK_SETTING_LAYERS, &mck_settings.layers,
	  .help = "Check only these layers, for a store that is partial on purpose." },
	{ "in-place", NULL, MCK_SETTING_SWITCH, &mck_settings.in_place,
	  .help = "Accept a store whose parts lie in the model's own files, for an engine that "
		  "reads the checkpoint.",
	  .bearing = MCK_BEARS_ON_VERDICT },
	{ 0 },
};

const struct mck_setting mck_help_setting = {
	"help",           NULL, MCK_SETTING_SWITCH, &mck_settings.help, .help = "Show this text.",
	.flag_only = true
};

static bool is_recorded(const struct mck_setting *setting)
{
	return !setting->flag_only && !setting->is_private;
}

/* Takes over @value. After a failure the object is gone too. */
static cJSON *add_member(cJSON *object, const char *key, cJSON *value)
{
	if (cJSON_AddItemToObjectCS(object, key, value))
		return object;
	cJSON_Delete(value);
	cJSON_Delete(object);
	return NULL;
}

cJSON *mck_settings_describe(const struct mck_setting_set *set)
{
	char *const *command = mck_settings.command ? mck_settings.command : mck_settings.reader;
	cJSON *json = cJSON_CreateObject();

	for (size_t i = 0; i < set->count; i++)
		if (is_recorded(set->items[i]))
			json = add_member(json, set->items[i]->name,
					  mck_setting_describe(set->items[i]));
	return add_member(json, "command", mck_path_describe(command ? command[0] : NULL));
}

static cJSON *describe_default(struct mck_setting setting, bool full_effort)
{
	const char *text = mck_setting_default(&setting, full_effort);
	struct mck_arena arena = { 0 };
	struct mck_error no_memory;
	cJSON *json = NULL;
	union {
		struct mck_words words;
		struct mck_scope scope;
	} any_value;

	setting.value = &any_value;
	mck_setting_clear(&setting);
	if (!text || mck_setting_parse(&setting, text, ".", &arena, &no_memory) == 0)
		json = mck_setting_describe(&setting);
	mck_arena_free(&arena);
	return json;
}

cJSON *mck_settings_describe_defaults(const struct mck_setting_set *set, bool full_effort)
{
	cJSON *json = cJSON_CreateObject();

	for (size_t i = 0; i < set->count; i++)
		if (is_recorded(set->items[i]))
			json = add_member(json, set->items[i]->name,
					  describe_default(*set->items[i], full_effort));
	return add_member(json, "command", cJSON_CreateNull());
}

void mck_settings_free(void)
{
	mck_profile_free(&mck_settings.profile);
	mck_arena_free(&mck_settings.arena);
	mck_settings = (struct mck_settings){ 0 };
}
