/*
 * The file in which a part leaves what it saw. A line of JSON says which run it is a part of. Each
 * stage's tape follows, after its length, and then the XXH3-64 of all that. Only the version that
 * wrote it reads it.
 */
#ifndef MCK_VERIFY_PART_FILE_H
#define MCK_VERIFY_PART_FILE_H

#include "io/destination.h"
#include "verify/share.h"

#define MCK_PART_FILE "part.scan"
#define MCK_MARK_PART "{\"moecheck_part\"*"

/* Makes the heading, which then takes the settings. @job may be NULL. */
int mck_part_file_begin(struct mck_share *share, const char *job, struct mck_error *err);
int mck_part_file_write(const struct mck_share *share, const struct mck_destination *destination,
			struct mck_error *err);

/* Fills in the heading and the tapes of @saved, whose results are there. @arena holds the tapes. */
int mck_part_file_read(const char *path, struct mck_saved_part *saved, struct mck_arena *arena,
		       struct mck_error *err);

#endif
