/* One pass over a workload. Each drive has its own lanes, and must give its own proof. */
#ifndef MCK_BENCH_DISK_READING_H
#define MCK_BENCH_DISK_READING_H

#include "bench/disk/workload.h"

/* This says what each drive did in a workload that is shared out. It is empty for any other. */
struct mck_drive_proofs {
	size_t count;
	struct mck_proof items[MCK_MAX_COPIES];
};

struct mck_reading {
	const struct mck_workload *workload;
	/* The lanes of each copy look for their next read from its position here, up to @end. */
	atomic_size_t next[MCK_MAX_COPIES];
	size_t end;
	_Atomic uint64_t requested_bytes[MCK_MAX_COPIES];
	struct mck_drive_proofs drives;
};

/* Starts the pass, and each drive's count. */
void mck_reading_begin(struct mck_reading *reading, const struct mck_workload *workload);
/* Chooses the positions that the next run of the pipeline reads. */
void mck_reading_select(struct mck_reading *reading, size_t first, size_t end);

/* These two serve a flow. The second counts a batch that was read towards its drive. */
void mck_reading_fill(struct mck_reading *reading, size_t lane, struct mck_batch *batch);
void mck_reading_count(struct mck_reading *reading, const struct mck_batch *batch);

/*
 * Ends each drive's count. @whole is the proof of the same pass over all drives. It gives
 * MCK_UNPROVEN unless every drive supplied its own share.
 */
int mck_reading_prove_drives(struct mck_reading *reading, const struct mck_proof *whole,
			     struct mck_error *err);

#endif
