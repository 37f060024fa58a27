/* One workload on several drives: the same reads from each copy, or shared out among them all. */
#ifndef MCK_BENCH_DISK_COPIES_H
#define MCK_BENCH_DISK_COPIES_H

#include "bench/disk/workload.h"

/* Starts zeroed, and must be freed even if adding to it failed. */
struct mck_copies {
	size_t count;
	struct mck_workload items[MCK_MAX_COPIES];
};

/*
 * Adds the reads of @original's experts, from where @map has them. They must bring back the bytes
 * that @original has learned.
 */
int mck_copies_add(struct mck_copies *copies, const struct mck_workload *original,
		   const struct mck_map *map, struct mck_error *err);
void mck_copies_free(struct mck_copies *copies);

/* Results and messages number the drives from 1, which holds the store. */
static inline uint64_t mck_drive_number(size_t copy)
{
	return copy + 1;
}

/* Returns @code. If that is an error, its message then says which drive it came from. */
int mck_on_drive(size_t copy, int code, struct mck_error *err);

struct mck_sharing {
	const struct mck_copies *copies;
	/* This is the speed of each copy, read alone. */
	double mb_per_s[MCK_MAX_COPIES];
	/*
	 * A reader that waits for each layer gives one past the last read of each. Every layer is
	 * then shared out on its own, read by read. With no layers, whole experts are shared out.
	 */
	const size_t *layer_ends;
	size_t layer_count;
};

/*
 * Gives each read to the copy that would finish it soonest, so that all drives end together.
 * @shared borrows the copies. Free it even after a failure.
 */
int mck_workload_share(struct mck_workload *shared, const struct mck_sharing *sharing,
		       struct mck_error *err);

#endif
