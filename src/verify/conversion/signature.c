#include "verify/conversion/signature.h"

#include <math.h>

#include "support/vector.h"

/* Each row gives this many weights, from a place among its first columns that moves along. */
enum { ROW_WEIGHTS = 8 };
/* The RMS of a signature's slots, which leaves room for four times as much. */
#define TYPICAL_SLOT 30.0F

void mck_signature_add(struct mck_signature_sums *sums, struct mck_tile slab, const float *values,
		       size_t stride)
{
	const uint32_t places = (uint32_t)mck_min(slab.columns, MCK_TILE_COLUMNS) / ROW_WEIGHTS;

	if (slab.column > 0 || places == 0)
		return;
	for (uint32_t i = 0; i < slab.rows; i++) {
		const uint32_t row = (uint32_t)slab.row + i;
		const float *from = values + i * stride + (size_t)(row % places) * ROW_WEIGHTS;
		float *to = sums->slots + row * ROW_WEIGHTS % MCK_SIGNATURE_SLOTS;

		for (size_t j = 0; j < ROW_WEIGHTS; j++)
			to[j] += from[j];
	}
}

struct mck_signature mck_signature_of(const struct mck_signature_sums *sums)
{
	struct mck_signature signature = { 0 };
	double squares = 0;

	for (size_t i = 0; i < MCK_SIGNATURE_SLOTS; i++)
		squares += (double)sums->slots[i] * sums->slots[i];
	if (!isnormal(squares))
		return signature;

	const double factor = TYPICAL_SLOT / sqrt(squares / MCK_SIGNATURE_SLOTS);

	for (size_t i = 0; i < MCK_SIGNATURE_SLOTS; i++) {
		const double slot = sums->slots[i] * factor;

		signature.slots[i] = (int8_t)(slot > 127 ? 127 : slot < -127 ? -127 : lrint(slot));
	}
	return signature;
}

MCK_VECTORISED(correlate, (const int8_t *a, const int8_t *b, float *likeness), (a, b, likeness))
{
	int32_t ab = 0;
	int32_t aa = 0;
	int32_t bb = 0;

	for (size_t i = 0; i < MCK_SIGNATURE_SLOTS; i++) {
		ab += a[i] * b[i];
		aa += a[i] * a[i];
		bb += b[i] * b[i];
	}
	*likeness = ab == 0 ? 0 : (float)ab / sqrtf((float)aa * (float)bb);
}

float mck_likeness(const struct mck_signature *a, const struct mck_signature *b)
{
	float likeness;

	correlate(a->slots, b->slots, &likeness);
	return likeness;
}

int32_t mck_signature_position(const struct mck_signature *signature)
{
	int32_t position = 0;

	for (size_t i = 0; i < MCK_SIGNATURE_SLOTS; i++)
		position += signature->slots[i];
	return position;
}
