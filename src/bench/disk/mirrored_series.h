/* One series of depths on each drive alone, and then one on all drives together. */
#ifndef MCK_BENCH_DISK_MIRRORED_SERIES_H
#define MCK_BENCH_DISK_MIRRORED_SERIES_H

#include "bench/disk/copies.h"
#include "bench/disk/series.h"

/* The caller fills in the copies, and zeroes the rest. */
struct mck_mirrored_series {
	struct mck_copies copies;
	struct mck_series alone[MCK_MAX_COPIES];
	/* Here a cell's depth is that of each drive. */
	struct mck_series together;
	/* Each depth has its own shares, from the drives' speeds at that depth. */
	struct mck_workload shared[MCK_MAX_LIST];
};

int mck_mirrored_series_measure(struct mck_mirrored_series *series, struct mck_io io,
				const struct mck_numbers *depths, size_t rounds,
				struct mck_progress *progress, struct mck_error *err);
void mck_mirrored_series_free(struct mck_mirrored_series *series);

#endif
