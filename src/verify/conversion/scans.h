/* Checks the health of a checkpoint's parts from the comparison's reads, for the pass to take over.
 */
#ifndef MCK_VERIFY_CONVERSION_SCANS_H
#define MCK_VERIFY_CONVERSION_SCANS_H

#include "verify/conversion/conversion.h"
#include "verify/health.h"

/* What the pass's own scan would have seen of a part. */
struct mck_scanned_part {
	uint64_t hash;
	/* It is NULL for a sound part. Whoever takes it over sets it to NULL. */
	struct mck_health *health;
	bool tells_experts_apart;
	bool is_whole;
	/* The part of the run that compares it, or 0. */
	uint32_t owner;
};

struct mck_scans;

/* Borrows @view. Returns NULL if memory runs out. */
struct mck_scans *mck_scans_new(const struct mck_view *view);
void mck_scans_free(struct mck_scans *scans);

struct mck_tap mck_scans_tap(struct mck_scans *scans);

/* The part of @expert, or with NULL the whole @tensor; or NULL if it was not seen whole. */
struct mck_scanned_part *mck_scans_find(struct mck_scans *scans, const struct mck_expert *expert,
					const char *tensor);
/* Returns the owner of those bytes, whether or not they were seen here. */
uint64_t mck_scans_owner(struct mck_scans *scans, const struct mck_expert *expert,
			 const char *tensor);

#endif
