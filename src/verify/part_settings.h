/* The settings that decide a verdict travel to merge in the heading of each part file. */
#ifndef MCK_VERIFY_PART_SETTINGS_H
#define MCK_VERIFY_PART_SETTINGS_H

#include "verify/share.h"

/* Adds the run's settings, and where its inputs are, to a part's @heading. */
int mck_part_settings_save(cJSON *heading, struct mck_error *err);
/* Refuses two parts whose settings differ. Their inputs may lie in different places. */
int mck_part_settings_match(const struct mck_saved_part *first, const struct mck_saved_part *other,
			    struct mck_error *err);
/*
 * Gives this run the settings of the parts. An input that the user has not named is taken from the
 * first part whose path leads to a file here.
 */
int mck_part_settings_adopt(const struct mck_share *share, struct mck_error *err);

#endif
