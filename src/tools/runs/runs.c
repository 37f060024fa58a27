/* Finds results files, and keeps each run once. */
#include "tools/runs/runs.h"

#include "base/hash.h"
#include "base/path.h"
#include "base/text.h"
#include "io/destination.h"
#include "results/parse.h"
#include "tools/runs/identity.h"
#include "verify/part_search.h"

#define NO_RESULTS "this folder holds no results file"

static void mark_floating_params(mck_suites suites, struct mck_results *run,
				 struct mck_case_result *result)
{
	const struct mck_suite *suite = mck_suite_of_case(suites, result->id);

	for (size_t i = 0; suite && i < result->metric_count; i++) {
		struct mck_params *params = &result->metrics[i].params;

		for (struct mck_param *param = params->items; param < params->items + params->count;
		     param++) {
			const struct mck_param_description *described =
				mck_suite_param(suite, param->name);

			if (!described || !described->machine_chosen_in_case ||
			    strcmp(described->machine_chosen_in_case, result->id) != 0)
				continue;

			const cJSON *fixed =
				mck_json_get(run->settings, described->fixed_by_setting);

			param->is_machine_chosen = cJSON_IsArray(fixed) && !fixed->child;
		}
	}
}

static int refuse_repeats(const struct mck_results *run, size_t case_number, struct mck_error *err)
{
	const struct mck_case_result *result = &run->cases[case_number];
	struct mck_arena arena = { 0 };
	struct mck_index seen = { 0 };
	int code = 0;

	for (size_t i = 0; code == 0 && i < result->metric_count; i++) {
		const char *key = mck_metric_key_in(&arena, result->id, &result->metrics[i]);

		if (!key)
			code = mck_fail_memory(err);
		else if (mck_index_find(&seen, key) == MCK_ABSENT)
			code = mck_index_add(&seen, key, i, err);
		else
			code = mck_fail(err, -EINVAL,
					"%s: cases[%zu].metrics[%zu]: %s appears twice", run->path,
					case_number, i,
					mck_metric_label(result->id, &result->metrics[i]).text);
	}
	mck_index_free(&seen);
	mck_arena_free(&arena);
	return code;
}

/* Takes over *@document if the run is new. */
static int keep(struct mck_runs *runs, cJSON **document, const char *name, struct mck_error *err)
{
	char *text = cJSON_PrintUnformatted(*document);
	const char *digest =
		text ? mck_arena_format(&runs->arena, "%016" PRIx64, mck_xxh3(text, strlen(text)))
		     : NULL;
	const char *path = mck_arena_format(&runs->arena, "%s", name);
	struct mck_results run;

	cJSON_free(text);
	if (!digest || !path)
		return mck_fail_memory(err);
	if (mck_index_find(&runs->by_digest, digest) != MCK_ABSENT)
		return 0;
	MCK_TRY(mck_results_parse(&run, *document, path, &runs->arena, err));
	if (run.part.count > 0)
		return mck_fail(
			err, -EINVAL,
			"%s: is only %s of a run; name what moecheck merge makes of all the "
			"parts",
			path, mck_run_part_name(run.part).text);
	for (size_t i = 0; i < run.case_count; i++) {
		mark_floating_params(runs->suites, &run, &run.cases[i]);
		MCK_TRY(refuse_repeats(&run, i, err));
	}
	if (!MCK_PUSH(runs->sources, runs->source_count) || !MCK_PUSH(runs->items, runs->count))
		return mck_fail_memory(err);
	runs->items[runs->count - 1] = run;
	runs->sources[runs->count - 1] = (struct mck_run_source){ *document, digest };
	*document = NULL;
	return mck_index_add(&runs->by_digest, digest, runs->count - 1, err);
}

int mck_runs_add_text(struct mck_runs *runs, const char *text, size_t length, const char *name,
		      struct mck_error *err)
{
	cJSON *document;

	MCK_TRY(mck_json_parse(text, length, name, &document, err));

	const int code = keep(runs, &document, name, err);

	cJSON_Delete(document);
	return code;
}

static int add_file(struct mck_runs *runs, const char *path, struct mck_error *err)
{
	char *text;
	size_t length;

	if (runs->file_count == MCK_MAX_RESULTS_FILES)
		return mck_fail(err, -E2BIG, "%s: more results files than the limit of %d", path,
				MCK_MAX_RESULTS_FILES);

	const char *copy = mck_arena_format(&runs->arena, "%s", path);
	const char **file = copy ? MCK_PUSH(runs->files, runs->file_count) : NULL;

	if (!file)
		return mck_fail_memory(err);
	*file = copy;
	MCK_TRY(mck_read_text(path, MCK_MAX_RESULTS_BYTES, &text, &length, err));

	const int code = mck_runs_add_text(runs, text, length, path, err);

	free(text);
	return code;
}

/* How far a search has come from the path that was named. */
struct descent {
	int depth;
	bool is_inside_run;
};

static int add_folder(struct mck_runs *runs, const char *folder, struct descent descent,
		      struct mck_error *err);

/* The top of a filesystem has a lost+found, which only root may read. */
static bool is_passed_over(const struct mck_runs *runs, const char *folder)
{
	return strcmp(mck_path_base(folder), "lost+found") == 0 ||
	       (runs->passed_over && mck_path_same_file(folder, runs->passed_over));
}

static int add_entry(struct mck_runs *runs, const char *path, struct descent descent,
		     struct mck_error *err)
{
	/* A merge may have its parts inside its own out folder. */
	if (descent.is_inside_run && mck_folder_holds_part(path))
		return 0;
	if (mck_path_is_folder(path))
		return is_passed_over(runs, path) ? 0 : add_folder(runs, path, descent, err);
	/* An out folder may hold anything else, so only a run's own file counts there. */
	if (!mck_text_ends(path, descent.is_inside_run ? "/results.json" : ".json"))
		return 0;
	MCK_TRY(mck_path_check_regular(path, err));
	return add_file(runs, path, err);
}

static int refuse_no_results(const struct mck_runs *runs, const char *path, const char *cause,
			     struct mck_error *err)
{
	const int code =
		mck_fail(runs->no_results ? runs->no_results : err, -ENOENT, "%s: %s", path, cause);

	return runs->no_results ? 0 : code;
}

static int keep_folder_name(struct mck_runs *runs, const char *folder, struct mck_error *err)
{
	const char *name =
		mck_arena_format(&runs->arena, "%s", mck_path_base(mck_path_absolute(folder).text));

	if (!name)
		return mck_fail_memory(err);
	if (mck_index_find(&runs->folder_names, name) != MCK_ABSENT)
		return 0;
	return mck_index_add(&runs->folder_names, name, 0, err);
}

static const struct mck_suite_file *find_suite_file(mck_suites suites, const char *name)
{
	for (; *suites; suites++)
		for (const struct mck_suite_file *file = (*suites)->files; file && file->name;
		     file++)
			if (strcmp(file->name, name) == 0)
				return file;
	return NULL;
}

static bool moecheck_wrote(const char *path, const struct mck_suite_file *file)
{
	const struct mck_destination destination = { .path = path, .marks = file->marks };
	struct mck_target target;
	struct mck_error foreign;

	return mck_destination_check(&destination, &target, &foreign) == 0;
}

/*
 * Whether @folder has files, and all are of those that a suite writes as it runs. A folder of runs
 * may hold the user's own serve.log, so there the name is not enough.
 */
static bool has_only_suite_files(mck_suites suites, const char *folder,
				 const struct mck_listing *listing, bool holds_runs)
{
	bool found = false;

	for (size_t i = 0; i < listing->count; i++) {
		const char *name = listing->entries[i]->d_name;
		const struct mck_suite_file *file = find_suite_file(suites, name);
		const struct mck_path path = mck_path_join(folder, name);

		if (mck_path_is_folder(path.text))
			continue;
		if (!file || (holds_runs && !moecheck_wrote(path.text, file)))
			return false;
		found = true;
	}
	return found;
}

/* Results keep only the base name of their --dir. */
static bool is_scratch_folder(const struct mck_runs *runs, const char *name)
{
	for (size_t i = 0; i < runs->count; i++) {
		const char *scratch = mck_json_text(runs->items[i].settings, "dir");

		if (scratch && strcmp(scratch, name) == 0)
			return true;
	}
	return false;
}

/* A run that dies before it has written anything leaves an empty folder. */
static int refuse_empty_folder(const struct mck_runs *runs, const char *path, struct mck_error *err)
{
	struct mck_listing listing;

	if (!mck_path_is_folder(path) || is_passed_over(runs, path) ||
	    is_scratch_folder(runs, mck_path_base(path)))
		return 0;
	MCK_TRY(mck_listing_read(&listing, path, err));

	const bool is_empty = listing.count == 0;

	mck_listing_free(&listing);
	if (!is_empty)
		return 0;
	return refuse_no_results(runs, path,
				 NO_RESULTS ", and is taken for a run that died; repeat that run, "
					    "or remove the empty folder",
				 err);
}

/* A run that died must not drop out unseen, so each folder is judged by what it gave. */
static int add_listed(struct mck_runs *runs, const char *folder, const struct mck_listing *listing,
		      struct descent descent, struct mck_error *err)
{
	const bool is_out_folder = mck_path_exists(mck_path_join(folder, "junit.xml").text) &&
				   mck_path_exists(mck_path_join(folder, "results.json").text);
	const struct descent inside = { descent.depth + 1, descent.is_inside_run || is_out_folder };
	const size_t files_before = runs->file_count;

	for (size_t i = 0; i < listing->count; i++)
		MCK_TRY(add_entry(runs, mck_path_join(folder, listing->entries[i]->d_name).text,
				  inside, err));
	/* This comes after the results are read, since they name the scratch folder. */
	for (size_t i = 0; is_out_folder && i < listing->count; i++)
		MCK_TRY(refuse_empty_folder(
			runs, mck_path_join(folder, listing->entries[i]->d_name).text, err));

	const bool holds_runs = runs->file_count > files_before;

	if (has_only_suite_files(runs->suites, folder, listing, holds_runs))
		return refuse_no_results(runs, folder,
					 NO_RESULTS ", only what a run left when it died; repeat "
						    "that run, or remove what it left",
					 err);
	if (holds_runs)
		return keep_folder_name(runs, folder, err);
	return descent.is_inside_run ? 0 : refuse_no_results(runs, folder, NO_RESULTS, err);
}

static int add_folder(struct mck_runs *runs, const char *folder, struct descent descent,
		      struct mck_error *err)
{
	const int limit = descent.is_inside_run ? MCK_MAX_SEARCH_DEPTH : MCK_MAX_RESULTS_DEPTH;
	struct mck_listing listing;

	if (descent.depth > limit)
		return mck_fail(err, -ELOOP, "%s: folders nested deeper than the limit of %d",
				folder, limit);
	MCK_TRY(mck_listing_read(&listing, folder, err));

	const int code = add_listed(runs, folder, &listing, descent, err);

	mck_listing_free(&listing);
	return code;
}

int mck_runs_add_path(struct mck_runs *runs, const char *path, struct mck_error *err)
{
	struct stat status;

	if (stat(path, &status) < 0 && errno == ENOENT)
		return refuse_no_results(runs, path, strerror(ENOENT), err);
	return mck_path_is_folder(path)
		       ? add_folder(runs, path, (struct descent){ .depth = 1 }, err)
		       : add_file(runs, path, err);
}

bool mck_runs_came_from(const void *runs, const char *path)
{
	const struct mck_runs *read = runs;

	for (size_t i = 0; i < read->file_count; i++)
		if (mck_path_same_file(read->files[i], path))
			return true;
	return false;
}

void mck_runs_free(struct mck_runs *runs)
{
	for (size_t i = 0; i < runs->count; i++)
		cJSON_Delete(runs->sources[i].document);
	free(runs->sources);
	free(runs->items);
	free(runs->files);
	mck_index_free(&runs->folder_names);
	mck_index_free(&runs->by_digest);
	mck_arena_free(&runs->arena);
	*runs = (struct mck_runs){ 0 };
}
