/* A cell is one workload, read one way, timed and proved. */
#ifndef MCK_BENCH_DISK_CELL_H
#define MCK_BENCH_DISK_CELL_H

#include "bench/disk/reading.h"
#include "pipeline/pipeline.h"

enum mck_cache_use {
	MCK_READ_DIRECT,
	/* These two go through the page cache, which a cold pass empties first. */
	MCK_READ_COLD,
	MCK_READ_WARM,
};

struct mck_cell {
	const struct mck_workload *workload;
	struct mck_io io;
	enum mck_cache_use cache;
	/* Reads in flight on each drive: a queue's depth, or for a blocking engine its threads. */
	size_t depth;
	/*
	 * The reads in one pass, or 0 for the whole workload. A pass has at least enough to fill
	 * the queue twice, and starts the workload again if it runs out.
	 */
	size_t read_count;

	/* Results, with one sample for each round. */
	struct mck_samples throughput;
	struct mck_samples iops;
	struct mck_samples p50_us;
	struct mck_samples p99_us;
	struct mck_quantiles latency_us;
	struct mck_samples cpu_ms_per_gb;
	/* The drives' counters give this, in rounds when nobody else used the drives. */
	struct mck_samples request_bytes;
	/* The disk proof of the weakest round. */
	struct mck_proof proof;
	struct mck_drive_proofs drives;
};

static inline uint64_t mck_cell_buffer_bytes(const struct mck_cell *cell)
{
	return mck_workload_drives(cell->workload) * cell->depth * cell->workload->batch_bytes;
}

/* Gives MCK_UNPROVEN if no honest figure could be had from @workload's files. */
int mck_cell_check_files(const struct mck_workload *workload, enum mck_cache_use cache,
			 bool allow_busy, struct mck_error *err);

/*
 * Checks every byte in an untimed pass, then times @rounds rounds of a pass for each cell. Wrong
 * bytes and failed or short reads are errors; a round without proof gives MCK_UNPROVEN.
 */
int mck_cells_measure(struct mck_cell *cells, size_t count, size_t rounds,
		      struct mck_progress *progress, struct mck_error *err);

#endif
