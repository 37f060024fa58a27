/* What is particular to the further copies of a store. */
#ifndef MCK_VERIFY_MIRRORS_H
#define MCK_VERIFY_MIRRORS_H

#include "verify/pass.h"

/* With no checkpoint, only their hashes can show that a mirror is a copy of the store. */
void mck_mirror_compare_hashes(struct mck_pass *mirror, const struct mck_store *store);

#endif
