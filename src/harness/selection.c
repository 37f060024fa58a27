#include "harness/selection.h"

#include <strings.h>

#include "harness/settings.h"

static bool is_name_of(const char *name, const struct mck_suite *suite,
		       const struct mck_case *entry)
{
	return strcasecmp(name, entry->id) == 0 || strcasecmp(name, suite->name) == 0;
}

static int check_name(mck_suites suites, const char *name, bool case_only, const char *source,
		      struct mck_error *err)
{
	struct mck_nearest nearest = { .wanted = name };

	for (; *suites; suites++) {
		for (const struct mck_case *entry = (*suites)->cases; entry->id; entry++) {
			if (case_only ? strcmp(name, entry->id) == 0
				      : is_name_of(name, *suites, entry))
				return 0;
			mck_nearest_offer(&nearest, entry->id);
			if (!case_only)
				mck_nearest_offer(&nearest, (*suites)->name);
		}
	}
	return mck_fail(err, -ENOENT, "%s%sthere is no %s \"%s\"; the nearest is %s", source,
			source[0] ? ": " : "", case_only ? "case" : "suite or case", name,
			nearest.best);
}

bool mck_selection_has(const struct mck_selection *selection, const char *name)
{
	for (size_t i = 0; i < selection->count; i++)
		if (is_name_of(name, selection->items[i].suite, selection->items[i].entry))
			return true;
	return false;
}

void mck_selection_require(struct mck_selection *selection, const char *name,
			   const char *by_setting)
{
	for (struct mck_selected_case *item = selection->items;
	     item < selection->items + selection->count; item++) {
		if (strcasecmp(name, item->entry->id) == 0) {
			item->requirement = MCK_REQUIRED_BY_NAME;
			item->required_by = by_setting;
		} else if (strcasecmp(name, item->suite->name) == 0 &&
			   item->requirement == MCK_OPTIONAL) {
			item->requirement = MCK_REQUIRED_BY_SUITE;
		}
	}
}

static int add_requirements(struct mck_selection *selection, mck_suites suites,
			    struct mck_error *err)
{
	const struct mck_profile *profile = &mck_settings.profile;
	const cJSON *name;

	for (size_t i = 0; i < mck_settings.require.count; i++) {
		const char *required = mck_settings.require.items[i];

		MCK_TRY(check_name(suites, required, false, "--require", err));
		if (!mck_selection_has(selection, required))
			return mck_fail(
				err, -EINVAL,
				"--require: %s is required, but is not among the cases to run",
				required);
		mck_selection_require(selection, required, NULL);
	}
	/* A profile describes a whole runner, of whose cases one job may run only some. */
	cJSON_ArrayForEach(name, profile->require) {
		MCK_TRY(check_name(suites, name->valuestring, false, profile->path, err));
		mck_selection_require(selection, name->valuestring, NULL);
	}
	for (size_t i = 0; i < profile->limit_count; i++)
		MCK_TRY(check_name(suites, profile->limits[i].case_id, true, profile->path, err));
	return 0;
}

/*
 * Whether @setting may be given although the case that uses it does not run. It may if it comes
 * from a profile, which describes a whole runner. It may also if its whole suite is left out,
 * unless it asks for an output file.
 */
static bool may_go_unused(const struct mck_selection *selection, const struct mck_setting *setting)
{
	const struct mck_text suite =
		mck_text_of("%.*s", (int)strcspn(setting->needs_case, "."), setting->needs_case);

	return mck_setting_set_has(&mck_settings.from_profile, setting) ||
	       (!mck_selection_has(selection, suite.text) && setting->kind != MCK_SETTING_OUTPUT);
}

static int require_for_settings(struct mck_selection *selection, struct mck_error *err)
{
	for (size_t i = 0; i < mck_settings.given.count; i++) {
		const struct mck_setting *setting = mck_settings.given.items[i];
		const bool is_turned_off =
			mck_setting_is_path(setting) && !mck_setting_path(setting, 0);

		if (!setting->needs_case || is_turned_off)
			continue;
		if (!mck_selection_has(selection, setting->needs_case) &&
		    !may_go_unused(selection, setting))
			return mck_fail(err, -EINVAL,
					"--%s: needs %s, which is not among the cases to run",
					setting->name, setting->needs_case);
		mck_selection_require(selection, setting->needs_case, setting->name);
	}
	return 0;
}

static bool is_among(const struct mck_words *names, const char *name)
{
	for (size_t i = 0; i < names->count; i++)
		if (strcasecmp(names->items[i], name) == 0)
			return true;
	return false;
}

int mck_select(struct mck_selection *selection, mck_suites suites, const struct mck_words *wanted,
	       struct mck_error *err)
{
	*selection = (struct mck_selection){ 0 };
	for (size_t i = 0; i < wanted->count; i++)
		MCK_TRY(check_name(suites, wanted->items[i], false, "", err));
	for (mck_suites suite = suites; *suite; suite++) {
		for (const struct mck_case *entry = (*suite)->cases; entry->id; entry++) {
			const bool suite_is_wanted = wanted->count == 0
							     ? !(*suite)->only_when_named
							     : is_among(wanted, (*suite)->name);
			const bool chosen = suite_is_wanted || is_among(wanted, entry->id);

			if (chosen && selection->count == MCK_MAX_CASES)
				return mck_fail(err, -E2BIG, "more cases than the limit of %d",
						MCK_MAX_CASES);
			if (chosen)
				selection->items[selection->count++] =
					(struct mck_selected_case){ .suite = *suite,
								    .entry = entry,
								    .is_named_alone =
									    !suite_is_wanted };
		}
	}
	MCK_TRY(add_requirements(selection, suites, err));
	return require_for_settings(selection, err);
}
