/*
 * A native store, of which no changed one may pass. Each input is tried as it is, and then with a
 * header hash that fits it.
 */
#include "weights/formats/native.h"
#include "fuzz/stores.h"
#include "support/random.h"

enum { STORE_BYTES = (1 + FUZZ_EXPERTS) * MCK_BLOCK };

static struct mck_map *model;
static struct mck_buffer original;

static void prepare(void)
{
	original = fuzz_pack_small_model("native", &model);
	FUZZ_REQUIRE(original.length == STORE_BYTES);
}

static void write_header_hash(char *head, size_t length)
{
	const struct mck_text digits =
		mck_text_of("%016" PRIx64, mck_native_header_hash(head, length));

	memcpy(head + MCK_NATIVE_HASH_AT, digits.text, MCK_NATIVE_HASH_DIGITS);
}

/*
 * libFuzzer sees what the hash is compared with, and copies that in. A changed header with its own
 * right hash is another store, and not a damaged one.
 */
static bool is_another_store(struct fuzz_bytes input)
{
	if (input.length < MCK_NATIVE_HASH_AT + MCK_NATIVE_HASH_DIGITS)
		return false;

	const uint64_t head_length = 8 + mck_load_le((const uint8_t *)input.at, 8);
	char head[2 * MCK_BLOCK];

	if (head_length < MCK_NATIVE_HASH_AT + MCK_NATIVE_HASH_DIGITS ||
	    head_length > mck_min(input.length, sizeof(head)))
		return false;
	write_header_hash(memcpy(head, input.at, head_length), head_length);
	return memcmp(head, input.at, head_length) == 0 &&
	       memcmp(head + MCK_NATIVE_HASH_AT, original.bytes + MCK_NATIVE_HASH_AT,
		      MCK_NATIVE_HASH_DIGITS) != 0;
}

/* Puts the input's header, up to its padding, before the original's experts. */
static bool passes_with_right_hash(struct fuzz_bytes input)
{
	char store[STORE_BYTES];
	const struct fuzz_bytes head = fuzz_cut(&input, "   ");

	memcpy(store, original.bytes, sizeof(store));
	memset(store, ' ', MCK_BLOCK);
	memcpy(store, head.at, mck_min(head.length, MCK_BLOCK));
	mck_store_le((uint8_t *)store, 8, MCK_BLOCK - 8);
	write_header_hash(store, MCK_BLOCK);
	return fuzz_verify((struct fuzz_bytes){ store, sizeof(store) }, model, NULL) == FUZZ_PASSED;
}

/*
 * Most inputs have many faults, which would hide a check that is missing. So an input also seeds a
 * single change to the original: to its length, or to one bit.
 */
static void try_single_change(uint64_t state)
{
	char store[STORE_BYTES + MCK_BLOCK] = { 0 };
	size_t length = STORE_BYTES;

	memcpy(store, original.bytes, STORE_BYTES);
	if (mck_random_below(&state, 4) == 0)
		length = (STORE_BYTES + 1 + mck_random_below(&state, sizeof(store) - 1)) %
			 sizeof(store);
	else
		((uint8_t *)store)[mck_random_below(&state, STORE_BYTES)] ^=
			(uint8_t)(1U << mck_random_below(&state, 8));
	FUZZ_REQUIRE(fuzz_verify((struct fuzz_bytes){ store, length }, NULL, NULL) != FUZZ_PASSED);
}

static bool run(struct fuzz_bytes input)
{
	const uint64_t hash = mck_xxh3(input.at, input.length);
	const bool is_changed = input.length != original.length ||
				memcmp(input.at, original.bytes, input.length) != 0;
	/* With no model beside it, the store has only its own hashes to show a change. */
	const bool passed = fuzz_verify(input, NULL, NULL) == FUZZ_PASSED;
	const bool no_changed_store_passes = !passed || !is_changed || is_another_store(input);

	FUZZ_REQUIRE(no_changed_store_passes);
	if (hash % 4 == 0)
		try_single_change(hash);
	/* A change to the experts alone would only try the original once more. */
	if (input.length >= MCK_BLOCK && memcmp(input.at, original.bytes, MCK_BLOCK) == 0 &&
	    is_changed)
		return false;
	return passes_with_right_hash(input) && passed;
}

static void make_seeds(fuzz_seed_fn *take)
{
	take("pack", fuzz_bytes_of(&original));
}

const struct fuzz_target fuzz_native = {
	.name = "native",
	.prepare = prepare,
	.make_seeds = make_seeds,
	.run = run,
};
