#include "values/tally.h"

#include "support/vector.h"

enum {
	VECTOR_BYTES = 64,
	/* Few enough vectors that a byte can count two zeros in each. */
	BATCH_BYTES = 127 * VECTOR_BYTES,
	BATCH_BLOCKS = 1024,
};

struct counts {
	/* At even and at odd positions. */
	uint64_t zeros[2];
	bool any_special;
};

/* Whether a word is one code repeated, for any width of code: 8 covers 1, 2 and 4; 6 covers 3. */
MCK_INLINE uint32_t is_flat(uint32_t word)
{
	return ((word ^ word >> 8) << 8 == 0) | ((word ^ word >> 6) << 6 == 0) |
	       ((word ^ word >> 5) << 5 == 0);
}

/* NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have brackets. */
#define COUNT_LANES(type, lanes, is_special, zeros_in)                                             \
	_Pragma("GCC unroll 1") for (size_t lane = 0; lane < (lanes); lane++)                      \
	{                                                                                          \
		type value;                                                                        \
                                                                                                   \
		memcpy(&value, bytes + lane * sizeof(type), sizeof(type));                         \
		specials[lane] |= (type)(is_special);                                              \
		zeros[lane] = (type)(zeros[lane] + (zeros_in));                                    \
	}

/* Defines a function that counts up to BATCH_BYTES, with a counter as narrow as each number. */
#define COUNTER(name, type, is_special, zeros_in)                                                  \
	MCK_VECTORISED(name,                                                                       \
		       (const struct mck_number_format *format, const uint8_t *bytes,              \
			size_t count, struct counts *counts),                                      \
		       (format, bytes, count, counts))                                             \
	{                                                                                          \
		enum { LANES = VECTOR_BYTES / sizeof(type) };                                      \
		const struct {                                                                     \
			type mask, special, magnitude;                                             \
		} bits __attribute__((unused)) = { (type)format->special_mask,                     \
						   (type)format->special,                          \
						   (type)format->magnitude };                      \
		type specials[LANES] = { 0 };                                                      \
		type zeros[LANES] = { 0 };                                                         \
		type any = 0;                                                                      \
		uint32_t even = 0;                                                                 \
		uint32_t odd = 0;                                                                  \
                                                                                                   \
		for (; count >= LANES; count -= LANES, bytes += VECTOR_BYTES)                      \
			COUNT_LANES(type, LANES, is_special, zeros_in)                             \
		COUNT_LANES(type, count, is_special, zeros_in)                                     \
		for (size_t lane = 0; lane < LANES; lane++)                                        \
			any |= specials[lane];                                                     \
		for (size_t lane = 0; lane < LANES; lane += 2) {                                   \
			even += (uint32_t)zeros[lane];                                             \
			odd += (uint32_t)zeros[lane + 1];                                          \
		}                                                                                  \
		*counts = (struct counts){ { even, odd }, any != 0 };                              \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

#define FLOAT_COUNTER(name, type)                                                                  \
	COUNTER(name, type, (value & bits.mask) == bits.special, (value & bits.magnitude) == 0)

FLOAT_COUNTER(count_8, uint8_t)
FLOAT_COUNTER(count_16, uint16_t)
FLOAT_COUNTER(count_32, uint32_t)
FLOAT_COUNTER(count_64, uint64_t)
COUNTER(count_fp4, uint8_t, 0, ((value & 0x07) == 0) + ((value & 0x70) == 0))
COUNTER(count_codes, uint32_t, 0, is_flat(value))

/* The slow look, at a batch that has something to find. Its numbers lie @step apart from @at. */
static void name_specials(struct mck_tally *tally, const uint8_t *bytes, size_t count, uint64_t at,
			  uint64_t step)
{
	const struct mck_number_format *format = &mck_number_formats[tally->coding.number];

	for (size_t i = 0; i < count; i++) {
		const uint64_t value = mck_load_le(bytes + i * format->bytes, format->bytes);

		if ((value & format->special_mask) != format->special)
			continue;
		if (format->has_infinity && (value & format->magnitude) == format->special)
			tally->infinities++;
		else
			tally->nans++;
		tally->first_not_finite = mck_min(tally->first_not_finite, at + i * step);
	}
}

static struct counts count_numbers(struct mck_tally *tally, const uint8_t *bytes, size_t count,
				   uint64_t at, uint64_t step)
{
	const enum mck_number number = tally->coding.number;
	const struct mck_number_format *format = &mck_number_formats[number];
	struct counts counts;

	(number == MCK_NUMBER_FP4     ? count_fp4
	 : number == MCK_NUMBER_CODES ? count_codes
	 : format->bytes == 1         ? count_8
	 : format->bytes == 2         ? count_16
	 : format->bytes == 4         ? count_32
				      : count_64)(format, bytes, count, &counts);
	if (counts.any_special)
		name_specials(tally, bytes, count, at, step);
	return counts;
}

static void gather(struct mck_coding coding, const uint8_t *restrict field, size_t count,
		   uint8_t *restrict numbers)
{
	const size_t size = mck_number_formats[coding.number].bytes;
	const size_t step = coding.block_bytes;

	if (coding.scattered) {
		for (size_t i = 0; i < count; i++, field += step) {
			numbers[2 * i] = (uint8_t)(field[1] >> 4 | (field[3] & 0xf0));
			numbers[2 * i + 1] = (uint8_t)(field[5] >> 4 | (field[7] & 0xf0));
		}
	} else if (size == 1) {
		for (size_t i = 0; i < count; i++)
			numbers[i] = field[i * step];
	} else if (size == 2) {
		for (size_t i = 0; i < count; i++)
			memcpy(numbers + 2 * i, field + i * step, 2);
	} else {
		for (size_t i = 0; i < count; i++)
			memcpy(numbers + 4 * i, field + i * step, 4);
	}
}

static struct counts count_blocks(struct mck_tally *tally, const uint8_t *blocks, size_t count,
				  uint64_t at)
{
	const struct mck_coding coding = tally->coding;
	_Alignas(VECTOR_BYTES) uint8_t numbers[BATCH_BLOCKS * sizeof(float)];
	struct counts total = { 0 };

	for (size_t field = 0; field < (size_t)coding.scales + coding.minimums; field++) {
		const size_t offset =
			coding.offset + field * mck_number_formats[coding.number].bytes;

		gather(coding, blocks + offset, count, numbers);

		const struct counts counts =
			count_numbers(tally, numbers, count, at + offset, coding.block_bytes);

		if (field < coding.scales) {
			total.zeros[0] += counts.zeros[0];
			total.zeros[1] += counts.zeros[1];
		}
	}
	return total;
}

/* Takes one batch from the start of @count whole units, and returns how many that was. */
static size_t add_batch(struct mck_tally *tally, const uint8_t *bytes, size_t count)
{
	const struct mck_coding coding = tally->coding;
	const size_t unit = mck_coding_unit(coding);
	const uint64_t half = tally->half_units;
	const uint64_t position = tally->units;
	const uint64_t at = position * unit;
	const size_t side = half ? position / half % 2 : 0;
	/* If halves change with every unit, a batch holds both, at its even and odd positions. */
	const size_t odd_side = half == 1 ? 1 - side : side;
	const uint64_t things = coding.block_bytes                ? coding.scales
				: coding.number == MCK_NUMBER_FP4 ? 2
								  : 1;

	count = mck_min(count, coding.block_bytes
				       ? BATCH_BLOCKS
				       : BATCH_BYTES / mck_number_formats[coding.number].bytes);
	if (half > 1)
		count = mck_min(count, half - position % half);

	const struct counts counts = coding.block_bytes
					     ? count_blocks(tally, bytes, count, at)
					     : count_numbers(tally, bytes, count, at, unit);

	tally->zeros[side] += counts.zeros[0];
	tally->zeros[odd_side] += counts.zeros[1];
	tally->counted[side] += (count + 1) / 2 * things;
	tally->counted[odd_side] += count / 2 * things;
	tally->units += count;
	return count;
}

void mck_tally_start(struct mck_tally *tally, struct mck_coding coding, uint64_t half_bytes)
{
	*tally = (struct mck_tally){ .first_not_finite = UINT64_MAX,
				     .coding = coding,
				     .half_units = half_bytes / mck_coding_unit(coding) };
}

void mck_tally_add(struct mck_tally *tally, const uint8_t *bytes, size_t length)
{
	const size_t unit = mck_coding_unit(tally->coding);

	while (length > 0 && tally->coding.number != MCK_NUMBER_OPAQUE) {
		size_t taken;

		if (tally->carried == 0 && length >= unit) {
			taken = add_batch(tally, bytes, length / unit) * unit;
		} else {
			taken = mck_min(length, unit - tally->carried);
			memcpy(tally->carry + tally->carried, bytes, taken);
			tally->carried = (tally->carried + taken) % unit;
			if (tally->carried == 0)
				add_batch(tally, tally->carry, 1);
		}
		bytes += taken;
		length -= taken;
	}
}
