#include "synth/bit_pattern.h"

#include <math.h>

#include "support/vector.h"

/* Returns the bits of the float that is nearest to @value, which is positive. */
static uint64_t encode(struct mck_float_layout layout, double value)
{
	const int least_exponent = 1 - layout.exponent_bias;
	const int exponent = ilogb(value) > least_exponent ? ilogb(value) : least_exponent;

	/* A normal number's leading 1 lands in the exponent, and a subnormal one has none. */
	return ((uint64_t)(exponent - least_exponent) << layout.fraction_bits) +
	       (uint64_t)llround(ldexp(value, layout.fraction_bits - exponent));
}

struct mck_field mck_float_field(struct mck_float_layout layout, size_t bytes,
				 struct mck_distribution distribution)
{
	const double ratio = exp2(distribution.octaves);
	const double largest = distribution.rms * sqrt(2 * log(ratio) / (1 - 1 / (ratio * ratio)));
	const uint64_t sign_bit = UINT64_C(1) << (8 * bytes - 1);
	/* Positive floats have the order of their bits, so a range of one is a range of the other.
	 */
	const uint64_t least_bits = mck_max(encode(layout, largest / ratio), 1);
	const uint64_t largest_bits = encode(layout, largest);
	/* However small the numbers are, they vary, so that a packer's mix-up shows. */
	uint64_t choices = 2;

	while (least_bits + 2 * choices <= largest_bits)
		choices *= 2;
	return (struct mck_field){
		.bytes = bytes,
		.kept = (choices - 1) | (distribution.sign == MCK_SIGN_RANDOM ? sign_bit : 0),
		.added = least_bits | (distribution.sign == MCK_SIGN_NEGATIVE ? sign_bit : 0),
	};
}

void mck_bit_pattern_start(struct mck_bit_pattern *pattern, size_t block_bytes)
{
	/* A long pattern suits vectors, and a multiple of 8 words is whole vectors. */
	const size_t unit =
		8 * block_bytes <= MCK_MAX_PATTERN_WORDS ? 8 * block_bytes : block_bytes;

	pattern->block_bytes = block_bytes;
	pattern->has_fields = false;
	pattern->word_count = mck_round_down(MCK_MAX_PATTERN_WORDS, unit);
	memset(pattern->kept, 0xff, sizeof(pattern->kept));
	memset(pattern->added, 0, sizeof(pattern->added));
}

void mck_bit_pattern_set(struct mck_bit_pattern *pattern, size_t offset, struct mck_field field)
{
	const size_t length = pattern->word_count * sizeof(uint64_t);

	pattern->has_fields = true;
	for (size_t at = offset; at < length; at += pattern->block_bytes) {
		mck_store_le((uint8_t *)pattern->kept + at, field.bytes, field.kept);
		mck_store_le((uint8_t *)pattern->added + at, field.bytes, field.added);
	}
}

MCK_VECTORISED(mask_and_add,
	       (const uint64_t *restrict kept, const uint64_t *restrict added,
		uint64_t *restrict words, size_t count),
	       (kept, added, words, count))
{
	for (size_t i = 0; i < count; i++)
		words[i] = (words[i] & kept[i]) + added[i];
}

void mck_bit_pattern_apply(const struct mck_bit_pattern *pattern, uint64_t first_word,
			   uint64_t *words, size_t count)
{
	if (!pattern->has_fields)
		return;

	size_t phase = first_word % pattern->word_count;

	for (size_t done = 0; done < count; phase = 0) {
		const size_t step = mck_min(count - done, pattern->word_count - phase);

		mask_and_add(pattern->kept + phase, pattern->added + phase, words + done, step);
		done += step;
	}
}
