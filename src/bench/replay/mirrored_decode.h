/* One plan of reads, replayed from each drive alone and then from all drives together. */
#ifndef MCK_BENCH_REPLAY_MIRRORED_DECODE_H
#define MCK_BENCH_REPLAY_MIRRORED_DECODE_H

#include "bench/disk/copies.h"
#include "bench/replay/decode.h"

struct mck_mirrored_decode {
	/* This is 0 if there is no mirror, or nothing to read from one. */
	size_t drive_count;
	struct mck_decode alone[MCK_MAX_COPIES];
	struct mck_decode together;
};

/* @prepared has its read plan. @copies hold that plan's reads, and may be empty. */
int mck_mirrored_decode_measure(struct mck_mirrored_decode *result,
				const struct mck_decode *prepared, const struct mck_copies *copies,
				struct mck_error *err);

#endif
