/* Replays a plan of reads: each layer waits for its experts before the next one starts. */
#ifndef MCK_BENCH_REPLAY_DECODE_H
#define MCK_BENCH_REPLAY_DECODE_H

#include "bench/disk/reading.h"
#include "bench/gpu/runtime.h"
#include "bench/replay/read_plan.h"
#include "io/proof.h"

/* Where a token's time goes. */
enum mck_token_cost {
	MCK_COST_DISK,
	MCK_COST_GPU,
	MCK_COST_MEMORY,
	MCK_COST_COMPUTE,
	MCK_COST_KINDS
};

enum mck_token_cost mck_largest_cost(const struct mck_samples percent_of_time[MCK_COST_KINDS]);

struct mck_decode {
	/* Its workload's expected bytes must have been learned. */
	const struct mck_read_plan *read_plan;
	struct mck_io io;
	/* If there is a GPU, misses go on to it, through a bank made by @bank_plan. */
	struct mck_gpu *gpu;
	struct mck_bank_plan bank_plan;
	/* The MB/s of RAM. There will be one round for each of its samples. */
	struct mck_samples memory_rates;
	double compute_ms;
	/* This is the memory that the cache was sized for, if moecheck chose that; else it is 0. */
	uint64_t chosen_memory_bytes;
	struct mck_progress *progress;

	/* Results, with one sample for each round. */
	struct mck_samples tokens_per_s;
	struct mck_samples p50_us;
	struct mck_samples p99_us;
	struct mck_quantiles latency_us;
	struct mck_samples percent_of_time[MCK_COST_KINDS];
	/* The rest cover only the time spent reading, and are empty if nothing was missed. */
	struct mck_samples throughput;
	struct mck_samples mean_depth;
	struct mck_proof proof;
	struct mck_drive_proofs drives;
};

/* Checks every byte in an untimed pass, then times the rounds. No disk proof gives MCK_UNPROVEN. */
int mck_decode_measure(struct mck_decode *decode, struct mck_error *err);
/* Does the same with @workload, which has the plan's reads on another drive, or on several. */
int mck_decode_measure_from(struct mck_decode *decode, const struct mck_workload *workload,
			    struct mck_error *err);

/*
 * Finds the smallest cache whose simulated misses, at the rates that @measured reached, allow
 * @target_tps. @reached is the rate with that cache or, if it is less, with every expert cached.
 */
int mck_decode_smallest_cache(const struct mck_decode *measured, double target_tps,
			      uint64_t *cache_bytes, double *reached, struct mck_error *err);

#endif
