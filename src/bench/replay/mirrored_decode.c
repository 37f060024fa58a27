#include "bench/replay/mirrored_decode.h"

int mck_mirrored_decode_measure(struct mck_mirrored_decode *result,
				const struct mck_decode *prepared, const struct mck_copies *copies,
				struct mck_error *err)
{
	struct mck_sharing sharing = { .copies = copies,
				       .layer_ends = prepared->read_plan->read_ends,
				       .layer_count = prepared->read_plan->layer_count };
	struct mck_workload shared = { 0 };

	result->drive_count = copies->count;
	result->together = *prepared;
	if (copies->count == 0)
		return mck_decode_measure(&result->together, err);
	for (size_t copy = 0; copy < copies->count; copy++) {
		struct mck_decode *alone = &result->alone[copy];

		*alone = *prepared;
		MCK_TRY(mck_on_drive(
			copy, mck_decode_measure_from(alone, &copies->items[copy], err), err));
		sharing.mb_per_s[copy] = mck_samples_median(&alone->throughput);
	}

	int code = mck_workload_share(&shared, &sharing, err);

	if (code == 0)
		code = mck_decode_measure_from(&result->together, &shared, err);
	mck_workload_free(&shared);
	return code;
}
