/*
 * A picchioflat store. It is mostly zeros, so an input holds only the superblock's fields, the
 * index, the file's length, and then any number of changes to single bytes anywhere.
 */
#include "fuzz/stores.h"
#include "fuzz/weights.h"
#include "weights/formats/picchio.h"

enum { STORE_BYTES = (2 + FUZZ_EXPERTS) * MCK_BLOCK };

struct outline {
	uint8_t fields[MCK_PICCHIO_INDEX_HASH_AT];
	uint8_t index[FUZZ_EXPERTS * MCK_PICCHIO_ENTRY_BYTES];
	uint8_t file_length[2];
};

struct change {
	uint8_t offset[2];
	uint8_t flipped_bits;
};

static struct mck_map *model;
static struct mck_buffer original;

static void prepare(void)
{
	original = fuzz_pack_small_model("picchioflat", &model);
	FUZZ_REQUIRE(original.length == STORE_BYTES);
}

static bool run(struct fuzz_bytes input)
{
	const struct outline *outline = (const struct outline *)input.at;
	uint8_t store[UINT16_MAX + 1] = { 0 };

	if (input.length < sizeof(*outline))
		return false;
	memcpy(store, original.bytes, STORE_BYTES);
	memcpy(store, outline->fields, sizeof(outline->fields));
	memcpy(store + MCK_BLOCK, outline->index, sizeof(outline->index));
	/* The index gets its right hash, so that a wrong entry must be found by other checks. */
	mck_sha256(outline->index, sizeof(outline->index), store + MCK_PICCHIO_INDEX_HASH_AT);

	const struct change *changes = (const struct change *)(outline + 1);

	for (size_t i = 0; i < (input.length - sizeof(*outline)) / sizeof(*changes); i++)
		store[mck_load_le(changes[i].offset, 2) % STORE_BYTES] ^= changes[i].flipped_bits;

	const size_t length = mck_load_le(outline->file_length, 2);
	const struct fuzz_bytes content = { (const char *)store, length };
	const bool is_changed = length != STORE_BYTES || memcmp(store, original.bytes, length) != 0;
	const bool passed = fuzz_verify(content, model, NULL) == FUZZ_PASSED;

	/* The superblock has no hash, so only the model can show every change. */
	FUZZ_REQUIRE(!passed || !is_changed);
	if (fuzz_is_sampled(input))
		fuzz_verify(content, NULL, NULL);
	return passed;
}

static void make_seeds(fuzz_seed_fn *take)
{
	struct outline outline;

	memcpy(outline.fields, original.bytes, sizeof(outline.fields));
	memcpy(outline.index, original.bytes + MCK_BLOCK, sizeof(outline.index));
	mck_store_le(outline.file_length, 2, STORE_BYTES);
	take("pack", (struct fuzz_bytes){ (const char *)&outline, sizeof(outline) });
}

const struct fuzz_target fuzz_picchioflat = {
	.name = "picchioflat",
	.prepare = prepare,
	.make_seeds = make_seeds,
	.run = run,
};
