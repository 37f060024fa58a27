/* A profile's limits on counts and errors are for the whole model, so they travel to merge. */
#ifndef MCK_VERIFY_PART_LIMITS_H
#define MCK_VERIFY_PART_LIMITS_H

#include "results/profile.h"
#include "verify/share.h"

/*
 * A part takes those limits out of @profile and saves them, which leaves it the limits on its own
 * speed. A merge adds to @profile all that the parts saved.
 */
int mck_share_limits(struct mck_share *share, struct mck_profile *profile, struct mck_error *err);

#endif
