/* Divides work among the parts of a run: evenly in bytes, and in the order that it lies on disk. */
#ifndef MCK_VERIFY_DIVISION_H
#define MCK_VERIFY_DIVISION_H

#include "io/file.h"
#include "results/results.h"

/* An expert, a tensor or a file. */
struct mck_work {
	/* The caller's number for it. */
	size_t item;
	/* Work is ordered by its input, and then by @start, which may have no file. */
	size_t input;
	struct mck_range start;
	uint64_t bytes;
	/* Work that is large beside a share may be cut into this many rows. 0 keeps it whole. */
	uint64_t rows;

	/* The division fills in the rest. This is the part that has the first row. */
	uint64_t owner;
	/* The part that asked has these rows. Work that was kept whole has one row. */
	uint64_t first_row;
	uint64_t row_count;
};

/*
 * Sorts @work, and gives each part one stretch of it. @loads has the bytes that each part was given
 * before. Those that have least get most, and all are brought up to date. Every machine comes to
 * the same division.
 */
void mck_divide(struct mck_work *work, size_t count, struct mck_run_part part, uint64_t *loads);

#endif
