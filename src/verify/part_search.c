#include "verify/part_search.h"

#include "base/path.h"
#include "harness/settings.h"
#include "results/parse.h"
#include "verify/part_file.h"
#include "verify/part_settings.h"

#define RESULTS_FILE "results.json"
enum { MOST_DEPTH = 4 };

static const struct mck_saved_part *first_found(const struct mck_share *share)
{
	const struct mck_saved_part *saved = share->saved;

	while (!saved->folder)
		saved++;
	return saved;
}

static int check_place(struct mck_share *share, const struct mck_saved_part *found,
		       struct mck_error *err)
{
	const struct mck_run_part part = found->results.part;

	if (!share->saved) {
		share->saved = mck_arena_alloc(&share->arena, part.count, sizeof(*share->saved));
		share->part.count = part.count;
		return share->saved ? 0 : mck_fail_memory(err);
	}
	if (part.count != share->part.count)
		return mck_fail(
			err, -EINVAL, "%s is %s, but %s is %s; remove the parts of the earlier run",
			found->folder, mck_run_part_name(part).text, first_found(share)->folder,
			mck_run_part_name(first_found(share)->results.part).text);
	if (share->saved[part.number - 1].folder)
		return mck_fail(err, -EINVAL, "%s is given twice: in %s and in %s",
				mck_run_part_name(part).text, share->saved[part.number - 1].folder,
				found->folder);
	return 0;
}

static int read_part_file(struct mck_share *share, struct mck_saved_part *saved,
			  struct mck_error *err)
{
	const struct mck_path path = mck_path_join(saved->folder, MCK_PART_FILE);

	if (mck_path_exists(path.text))
		return mck_part_file_read(path.text, saved, &share->arena, err);
	/* A part that crashed or was interrupted has none, and fails the verdict. */
	if (!mck_results_cases_passed(&saved->results))
		return 0;
	return mck_fail(err, -ENOENT, "%s: is missing; copy it along with the part's results",
			path.text);
}

/* Takes over the document of @found if it is that of a part, and then returns 1. */
static int keep(struct mck_share *share, struct mck_saved_part *found, const char *path,
		struct mck_error *err)
{
	if (!mck_json_get(found->document, "part"))
		return 0;
	MCK_TRY(mck_results_parse(&found->results, found->document, path, &share->arena, err));
	MCK_TRY(check_place(share, found, err));

	struct mck_saved_part *saved = &share->saved[found->results.part.number - 1];

	*saved = *found;
	found->document = NULL;
	MCK_TRY(read_part_file(share, saved, err));
	return 1;
}

/* Returns 1 if @file holds the results of a part. */
static int add_results(struct mck_share *share, const char *file, struct mck_error *err)
{
	const char *path = mck_arena_format(&share->arena, "%s", file);
	struct mck_saved_part found = { .folder = mck_arena_format(&share->arena, "%s",
								   mck_path_folder(file).text) };

	if (!path || !found.folder)
		return mck_fail_memory(err);
	MCK_TRY(mck_path_check_regular(path, err));
	MCK_TRY(mck_json_load(path, &found.document, err));

	const int code = keep(share, &found, path, err);

	cJSON_Delete(found.document);
	return code;
}

/* Returns how many parts it found. Whole runs, such as an earlier merge, are passed over. */
static int add_folder(struct mck_share *share, const char *folder, int depth, struct mck_error *err)
{
	const struct mck_path file = mck_path_join(folder, RESULTS_FILE);
	int found = mck_path_exists(file.text) ? add_results(share, file.text, err) : 0;
	struct mck_listing listing;

	if (found != 0 || depth == MOST_DEPTH || strcmp(mck_path_base(folder), "lost+found") == 0)
		return found;
	MCK_TRY(mck_listing_read(&listing, folder, err));
	for (size_t i = 0; found >= 0 && i < listing.count; i++) {
		const struct mck_path path = mck_path_join(folder, listing.entries[i]->d_name);
		const int more = mck_path_is_folder(path.text)
					 ? add_folder(share, path.text, depth + 1, err)
					 : 0;

		found = more < 0 ? more : found + more;
	}
	mck_listing_free(&listing);
	return found;
}

/* A killed part leaves an empty folder or none, so neither is refused. */
static int add_path(struct mck_share *share, const char *path, struct mck_error *err)
{
	const bool is_folder = mck_path_is_folder(path);

	if (!mck_path_exists(path))
		return 0;
	/* A glob over the out folder also takes in the files of an earlier merge. */
	if (!is_folder && mck_path_same_file(mck_path_folder(path).text, mck_settings.out))
		return 0;
	if (!is_folder && !mck_text_ends(path, ".json"))
		return mck_fail(err, -EINVAL,
				"%s: is neither a folder of parts nor a part's " RESULTS_FILE
				"; name the folder",
				path);

	const int found =
		is_folder ? add_folder(share, path, 0, err) : add_results(share, path, err);

	if (found == 0 && (!is_folder || mck_path_exists(mck_path_join(path, RESULTS_FILE).text)))
		return mck_fail(err, -EINVAL, "%s: holds no results of verify --part", path);
	return found;
}

static struct mck_text name_job(const char *job)
{
	return job[0] ? mck_text_of("job %s", job) : mck_text_of("no job");
}

static int match_parts(const struct mck_share *share, const char *job, struct mck_error *err)
{
	const struct mck_saved_part *first = NULL;

	for (const struct mck_saved_part *saved = share->saved;
	     saved < share->saved + share->part.count; saved++) {
		if (!saved->heading)
			continue;
		first = first ? first : saved;

		const char *own = mck_json_text(saved->heading, "job");
		const char *wanted = job ? job : mck_json_text(first->heading, "job");

		if (strcmp(own, wanted) != 0)
			return mck_fail(err, -EINVAL,
					"%s is a part of %s, but %s %s; remove what an earlier job "
					"left, or repeat that part with the right --job",
					saved->folder, name_job(own).text,
					job ? "--job names"
					    : mck_text_of("%s is one of", first->folder).text,
					name_job(wanted).text);
		MCK_TRY(mck_part_settings_match(first, saved, err));
	}
	if (!first)
		return mck_fail(err, -EINVAL, "no part finished: %s",
				mck_share_gap(share, MCK_STAGE_INPUTS).text);
	return 0;
}

int mck_parts_find(struct mck_share *share, const struct mck_words *paths, const char *job,
		   struct mck_error *err)
{
	for (size_t i = 0; i < paths->count; i++)
		MCK_TRY(add_path(share, paths->items[i], err));
	if (!share->saved)
		return mck_fail(err, -ENOENT,
				"%s: holds no results of verify --part; every part is missing",
				paths->items[0]);
	return match_parts(share, job, err);
}

bool mck_folder_holds_part(const char *folder)
{
	const struct mck_path file = mck_path_join(folder, RESULTS_FILE);
	struct mck_error ignored;
	cJSON *document;

	if (mck_path_check_regular(file.text, &ignored) < 0 ||
	    mck_json_load(file.text, &document, &ignored) < 0)
		return false;

	const bool is_part = mck_json_get(document, "part") != NULL;

	cJSON_Delete(document);
	return is_part;
}
