#include "support/random.h"

#include "support/vector.h"

/* SplitMix64's constants: its output is a bijection of a counter. */
#define STEP UINT64_C(0x9e3779b97f4a7c15)

MCK_INLINE uint64_t mix(uint64_t value)
{
	value = (value ^ (value >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
	value = (value ^ (value >> 27)) * UINT64_C(0x94d049bb133111eb);
	return value ^ (value >> 31);
}

uint64_t mck_random_below(uint64_t *state, uint64_t bound)
{
	*state += STEP;
	return mix(*state) % bound;
}

void mck_random_order(uint64_t seed, size_t *order, size_t count)
{
	for (size_t i = 0; i < count; i++) {
		const size_t other = mck_random_below(&seed, i + 1);

		order[i] = i;
		order[i] = order[other];
		order[other] = i;
	}
}

MCK_VECTORISED(fill_words, (uint64_t counter, uint8_t *bytes, size_t count),
	       (counter, bytes, count))
{
	for (size_t i = 0; i < count; i++, counter += STEP) {
		const uint64_t word = mix(counter);

		memcpy(bytes + 8 * i, &word, 8);
	}
}

void mck_random_fill(uint64_t seed, uint64_t offset, uint8_t *bytes, size_t length)
{
	const uint64_t counter = mix(seed + STEP) + offset / 8 * STEP;
	const size_t words = length / 8;

	fill_words(counter, bytes, words);
	mck_store_le(bytes + 8 * words, length % 8, mix(counter + words * STEP));
}
