/* Finds the parts that merge is given, and refuses those that are not of one run. */
#ifndef MCK_VERIFY_PART_SEARCH_H
#define MCK_VERIFY_PART_SEARCH_H

#include "base/lists.h"
#include "verify/share.h"

/*
 * Makes @share a merge. Each of @paths is a part's out folder, its results.json, or a folder with
 * such folders below it. If @job is not NULL, every part must be of that job. A part that is
 * missing is no error here, since it fails the verdict.
 */
int mck_parts_find(struct mck_share *share, const struct mck_words *paths, const char *job,
		   struct mck_error *err);

/* Whether a part has left its results in @folder. */
bool mck_folder_holds_part(const char *folder);

#endif
