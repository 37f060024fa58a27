/* The loops that decoders are made of. They have no branches, so that they vectorise. */
#ifndef MCK_VALUES_KERNELS_H
#define MCK_VALUES_KERNELS_H

#include "support/vector.h"
#include "values/numbers.h"

MCK_INLINE float mck_float_of_bits(uint32_t bits)
{
	const union {
		uint32_t bits;
		float value;
	} number = { .bits = bits };

	return number.value;
}

MCK_INLINE uint32_t mck_bits_of_float(float value)
{
	const union {
		float value;
		uint32_t bits;
	} number = { .value = value };

	return number.bits;
}

/* A float of @width bits, of which @fraction follow the point. From @special up, none is finite. */
MCK_INLINE float mck_small_float(uint32_t bits, uint32_t width, uint32_t fraction, uint32_t special)
{
	const uint32_t bias = (1U << (width - fraction - 2)) - 1;
	const int32_t magnitude = (int32_t)(bits & ((1U << (width - 1)) - 1));
	const uint32_t as_normal = ((uint32_t)magnitude << (23 - fraction)) + ((127 - bias) << 23);
	/* Arithmetic on subnormal floats is slow on some CPUs, so this is made of normal ones. It
	 * is the smaller of the two just when the number is subnormal. */
	const uint32_t as_subnormal = mck_bits_of_float(2 * mck_float_of_bits(as_normal) -
							mck_float_of_bits((128 - bias) << 23));
	const uint32_t finite = as_subnormal < as_normal ? as_subnormal : as_normal;
	const uint32_t is_special = -(uint32_t)(magnitude >= (int32_t)special);

	return mck_float_of_bits(finite | (is_special & 0x7f800000) | (bits >> (width - 1) << 31));
}

MCK_INLINE float mck_f16(const uint8_t *bytes)
{
	return mck_small_float(mck_load_16(bytes), 16, 10, 0x7c00);
}

/* This works in BF16, which holds each value exactly, since a vector takes twice as many. */
MCK_INLINE float mck_e4m3(uint8_t byte)
{
	const int16_t magnitude = (int16_t)(byte & 0x7f);
	int16_t bits = (int16_t)(0x3c00 + (magnitude << 4));

	/* The subnormals 4 to 7, 2 to 3, and 1 each lie on a steeper line, below the last one. */
#pragma GCC unroll 3
	for (int octave = 1; octave <= 3; octave++) {
		const int16_t line =
			(int16_t)(0x3c00 - 0x80 * octave + (magnitude << (4 + octave)));

		bits = (int16_t)(line < bits ? line : bits);
	}
	bits = (int16_t)(magnitude == 0 ? 0 : magnitude == 0x7f ? 0x7fc0 : bits);
	return mck_float_of_bits((uint32_t)(uint16_t)(bits | (byte & 0x80) << 8) << 16);
}

MCK_INLINE float mck_e8m0(uint8_t byte)
{
	/* 0 is the subnormal 2^-127 and 255 is NaN. The same bit makes each. */
	return mck_float_of_bits((uint32_t)byte << 23 | (uint32_t)((byte == 0) | (byte == 255))
								<< 22);
}

/* Twice an FP4 code's value, which is a whole number. */
MCK_INLINE int8_t mck_twice_fp4(uint8_t code)
{
	const uint8_t size = code & 7;
	const uint8_t twice = (uint8_t)(size + (size > 4 ? size - 4 : 0) + (size == 7 ? 2 : 0));

	return (int8_t)(code & 8 ? -twice : twice);
}

static inline bool mck_can_widen(enum mck_number number)
{
	return number == MCK_NUMBER_F32 || number == MCK_NUMBER_F16 || number == MCK_NUMBER_BF16 ||
	       number == MCK_NUMBER_E4M3 || number == MCK_NUMBER_E5M2 || number == MCK_NUMBER_E8M0;
}

#define MCK_EACH(value)                                                                            \
	for (size_t i = 0; i < count; i++)                                                         \
		out[i] = (value);                                                                  \
	return

/* Floats from @count numbers in a row. */
MCK_INLINE void mck_widen(enum mck_number number, const uint8_t *restrict bytes, size_t count,
			  float *restrict out)
{
	switch (number) {
	case MCK_NUMBER_BF16:
		MCK_EACH(mck_float_of_bits((uint32_t)mck_load_16(bytes + 2 * i) << 16));
	case MCK_NUMBER_F16:
		MCK_EACH(mck_f16(bytes + 2 * i));
	case MCK_NUMBER_E4M3:
		MCK_EACH(mck_e4m3(bytes[i]));
	case MCK_NUMBER_E5M2:
		MCK_EACH(mck_small_float(bytes[i], 8, 2, 0x7c));
	case MCK_NUMBER_E8M0:
		MCK_EACH(mck_e8m0(bytes[i]));
	default:
		MCK_EACH(mck_float_of_bits(mck_load_32(bytes + 4 * i)));
	}
}

MCK_INLINE void mck_widen_signed(const int8_t *restrict codes, size_t count, float *restrict out)
{
	MCK_EACH((float)codes[i]);
}

MCK_INLINE void mck_widen_unsigned(const uint8_t *restrict codes, size_t count, float *restrict out)
{
	MCK_EACH((float)codes[i]);
}

#undef MCK_EACH

/* Moves the eight codes at the low end of @packed into a byte each. */
MCK_INLINE uint64_t mck_spread(uint64_t packed, uint32_t bits)
{
	const uint64_t four = (UINT64_C(1) << 4 * bits) - 1;
	const uint64_t two = ((UINT64_C(1) << 2 * bits) - 1) * UINT64_C(0x0000000100000001);
	const uint64_t one = ((UINT64_C(1) << bits) - 1) * UINT64_C(0x0001000100010001);

	packed = (packed & four) | (packed >> 4 * bits & four) << 32;
	packed = (packed & two) | (packed >> 2 * bits & two) << 16;
	return (packed & one) | (packed >> bits & one) << 8;
}

/* Codes of 1 to 8 bits from a stream, lowest bits first. It may write up to 7 more than @count. */
MCK_INLINE void mck_unpack(const uint8_t *restrict bytes, uint32_t bits, size_t count,
			   uint8_t *restrict codes)
{
	const size_t length = (count * bits + 7) / 8;

	if (bits == 4) {
		for (size_t i = 0; i < length; i++) {
			codes[2 * i] = bytes[i] & 15;
			codes[2 * i + 1] = bytes[i] >> 4;
		}
		return;
	}
	for (size_t at = 0; at < length; at += bits, codes += 8) {
		const uint64_t eight =
			mck_spread(at + 8 <= length ? mck_load_64(bytes + at)
						    : mck_load_le(bytes + at, length - at),
				   bits);

		memcpy(codes, &eight, sizeof(eight));
	}
}

/* An offset that changes nothing, not even the sign of a zero. */
#define MCK_NO_OFFSET (-0.0F)

/* Widens and scales in one pass. */
MCK_INLINE void mck_scale_codes(const int8_t *restrict codes, size_t count, float scale,
				float offset, float *restrict out)
{
#pragma GCC unroll 1
	for (size_t i = 0; i < count; i++)
		out[i] = (float)codes[i] * scale + offset;
}

MCK_INLINE void mck_scale(float *values, size_t count, float scale, float offset)
{
	size_t at = 0;

	/* Whole vectors first: a loop of unknown length costs more than a short group does. */
	for (; at + 16 <= count; at += 16) {
#pragma GCC unroll 1
		for (size_t i = 0; i < 16; i++)
			values[at + i] = values[at + i] * scale + offset;
	}
#pragma GCC unroll 1
	for (; at < count; at++)
		values[at] = values[at] * scale + offset;
}

#endif
