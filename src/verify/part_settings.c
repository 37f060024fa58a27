#include "verify/part_settings.h"

#include "base/hash.h"
#include "harness/settings.h"
#include "pipeline/choice.h"

#define READER "the reader's command"

/* These say how a machine reads, or what it demands of itself, and may differ between parts. */
static bool is_local(const struct mck_setting *setting)
{
	const struct mck_choices own = { .words = MCK_WORDS("profile", "effort", "seed",
							    "stall-seconds", "allow-busy") };
	struct mck_setting_set io = { 0 };

	mck_setting_set_add_table(&io, mck_io_settings);
	return setting->flag_only || setting->is_private || setting->kind == MCK_SETTING_OUTPUT ||
	       mck_setting_set_has(&io, setting) || mck_choice_find(own, setting->name);
}

/* Takes over @value. */
static bool add(cJSON *object, const char *key, cJSON *value)
{
	if (cJSON_AddItemToObject(object, key, value))
		return true;
	cJSON_Delete(value);
	return false;
}

/* Among the settings, an input is only the number of its paths. */
static bool save_setting(const struct mck_setting *setting, cJSON *settings, cJSON *paths)
{
	struct mck_words found = { 0 };

	while (mck_setting_is_path(setting) && found.count < MCK_MAX_WORDS &&
	       (found.items[found.count] = mck_setting_path(setting, found.count)))
		found.count++;
	if (found.count > 0)
		return add(paths, setting->name,
			   cJSON_CreateStringArray(found.items, (int)found.count)) &&
		       cJSON_AddNumberToObject(settings, setting->name, (double)found.count);

	cJSON *value = mck_setting_describe(setting);

	if (!cJSON_IsFalse(value))
		return add(settings, setting->name, value);
	cJSON_Delete(value);
	return true;
}

/* A reader's arguments may hold a secret, so only their hash is kept. */
static bool save_reader(cJSON *heading, cJSON *settings)
{
	uint64_t hashes[2] = { 0 };

	for (char *const *word = mck_settings.reader; *word; word++) {
		hashes[1] = mck_xxh3(*word, strlen(*word));
		hashes[0] = mck_xxh3(hashes, sizeof(hashes));
	}
	return cJSON_AddStringToObject(settings, READER,
				       mck_text_of("%016" PRIx64, hashes[0]).text) &&
	       cJSON_AddStringToObject(heading, "reader",
				       mck_settings.reader[0] ? mck_settings.reader[0] : "");
}

int mck_part_settings_save(cJSON *heading, struct mck_error *err)
{
	cJSON *settings = cJSON_AddObjectToObject(heading, "settings");
	cJSON *paths = cJSON_AddObjectToObject(heading, "paths");
	bool saved = settings && paths && (!mck_settings.reader || save_reader(heading, settings));

	for (size_t i = 0; saved && i < mck_settings.given.count; i++)
		saved = is_local(mck_settings.given.items[i]) ||
			save_setting(mck_settings.given.items[i], settings, paths);
	return saved ? 0 : mck_fail_memory(err);
}

/* Returns the name of a setting that @a has and that @b lacks or has otherwise; or NULL. */
static const char *first_difference(const cJSON *a, const cJSON *b)
{
	const cJSON *member;

	cJSON_ArrayForEach(member, a)
		if (!member->string || cJSON_IsObject(member) ||
		    !cJSON_Compare(member, mck_json_get(b, member->string), true))
			return member->string ? member->string : "settings";
	return NULL;
}

int mck_part_settings_match(const struct mck_saved_part *first, const struct mck_saved_part *other,
			    struct mck_error *err)
{
	const cJSON *a = mck_json_get(first->heading, "settings");
	const cJSON *b = mck_json_get(other->heading, "settings");
	const char *name = first_difference(a, b) ? first_difference(a, b) : first_difference(b, a);

	if (!name)
		return 0;
	return mck_fail(err, -EINVAL,
			"%s and %s ran with other settings: they differ in %s%s; give every part "
			"the same",
			first->folder, other->folder, strcmp(name, READER) == 0 ? "" : "--", name);
}

static int give_text(const struct mck_setting *setting, const cJSON *value, struct mck_error *err)
{
	const char *text = cJSON_IsTrue(value) ? "true" : cJSON_GetStringValue(value);
	const int code =
		mck_setting_parse(setting, text ? text : "", ".", &mck_settings.arena, err);

	return code < 0 ? mck_fail(err, code, "the parts' --%s: %s", setting->name, err->message)
			: 0;
}

static int give(const struct mck_setting *setting, const cJSON *value, struct mck_error *err)
{
	const cJSON *item;

	mck_setting_set_add(&mck_settings.given, setting);
	if (!cJSON_IsArray(value))
		return give_text(setting, value, err);
	cJSON_ArrayForEach(item, value)
		MCK_TRY(give_text(setting, item, err));
	return 0;
}

/* Returns one of @paths that leads nowhere, or NULL. */
static const char *first_absent(const cJSON *paths)
{
	const cJSON *path;

	cJSON_ArrayForEach(path, paths)
		if (cJSON_IsString(path) && !mck_path_exists(path->valuestring))
			return path->valuestring;
	return NULL;
}

static int adopt_paths(const struct mck_share *share, const struct mck_setting *setting,
		       struct mck_error *err)
{
	const char *absent = NULL;

	for (size_t i = 0; i < share->part.count; i++) {
		const cJSON *paths =
			mck_json_get(mck_json_get(share->saved[i].heading, "paths"), setting->name);

		if (paths && !first_absent(paths))
			return give(setting, paths, err);
		absent = absent ? absent : first_absent(paths);
	}
	return mck_fail(err, -ENOENT,
			"%s: is not here, and merge needs the headers of what the parts read; run "
			"it where the inputs are, or name a copy with --%s",
			absent ? absent : setting->name, setting->name);
}

static int adopt_reader(const char *program, struct mck_error *err)
{
	char **words = mck_arena_alloc(&mck_settings.arena, 2, sizeof(*words));

	if (!words || !(words[0] = mck_arena_format(&mck_settings.arena, "%s", program)))
		return mck_fail_memory(err);
	mck_settings.reader = words;
	return 0;
}

int mck_part_settings_adopt(const struct mck_share *share, struct mck_error *err)
{
	const cJSON *heading = NULL;

	for (size_t i = 0; !heading && i < share->part.count; i++)
		heading = share->saved[i].heading;
	for (size_t i = 0; i < mck_settings.known.count; i++) {
		const struct mck_setting *setting = mck_settings.known.items[i];
		const cJSON *value = mck_json_get(mck_json_get(heading, "settings"), setting->name);

		if (!value || is_local(setting) ||
		    mck_setting_set_has(&mck_settings.given, setting))
			continue;
		MCK_TRY(cJSON_IsNumber(value) ? adopt_paths(share, setting, err)
					      : give(setting, value, err));
	}
	return mck_json_text(heading, "reader")
		       ? adopt_reader(mck_json_text(heading, "reader"), err)
		       : 0;
}
