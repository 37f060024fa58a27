#include "bench/disk/mirrored_series.h"

static const struct mck_cell *cell_at_depth(const struct mck_series *series, size_t depth)
{
	for (size_t i = 0; i < series->count; i++)
		if (series->cells[i].depth == depth)
			return &series->cells[i];
	return NULL;
}

/* Gives the speed of each drive alone. It is false if a drive left @depth out. */
static bool find_speeds(const struct mck_mirrored_series *series, size_t depth,
			double mb_per_s[MCK_MAX_COPIES])
{
	for (size_t copy = 0; copy < series->copies.count; copy++) {
		const struct mck_cell *cell = cell_at_depth(&series->alone[copy], depth);

		if (!cell)
			return false;
		mb_per_s[copy] = mck_samples_median(&cell->throughput);
	}
	return true;
}

static int add_shared_cell(struct mck_mirrored_series *series, struct mck_workload *shared,
			   struct mck_io io, size_t depth, struct mck_error *err)
{
	const struct mck_cell cell = { .workload = shared, .io = io };
	const struct mck_numbers one_depth = { .count = 1, .values = { depth } };
	struct mck_sharing sharing = { .copies = &series->copies };

	if (!find_speeds(series, depth, sharing.mb_per_s)) {
		series->together.left_out++;
		return 0;
	}
	MCK_TRY(mck_workload_share(shared, &sharing, err));
	return mck_series_add(&series->together, cell, &one_depth, UINT64_MAX, err);
}

int mck_mirrored_series_measure(struct mck_mirrored_series *series, struct mck_io io,
				const struct mck_numbers *depths, size_t rounds,
				struct mck_progress *progress, struct mck_error *err)
{
	for (size_t copy = 0; copy < series->copies.count; copy++) {
		const struct mck_cell cell = { .workload = &series->copies.items[copy], .io = io };

		MCK_TRY(mck_series_add(&series->alone[copy], cell, depths, UINT64_MAX, err));
		MCK_TRY(mck_on_drive(
			copy, mck_series_measure(&series->alone[copy], rounds, progress, err),
			err));
	}
	for (size_t i = 0; i < depths->count; i++)
		MCK_TRY(add_shared_cell(series, &series->shared[i], io, depths->values[i], err));
	return mck_series_measure(&series->together, rounds, progress, err);
}

void mck_mirrored_series_free(struct mck_mirrored_series *series)
{
	for (size_t i = 0; i < MCK_MAX_LIST; i++)
		mck_workload_free(&series->shared[i]);
	for (size_t copy = 0; copy < MCK_MAX_COPIES; copy++)
		mck_series_free(&series->alone[copy]);
	mck_series_free(&series->together);
	mck_copies_free(&series->copies);
}
