/* A folder with a GGUF file, or with the files of a split. */
#include "fuzz/weights.h"
#include "synth/blueprint.h"

static void put_widths(struct mck_blueprint *blueprint, const char *key)
{
	FILE *value = mck_blueprint_key(blueprint, key, MCK_GGUF_ARRAY);

	mck_gguf_put_number(value, 4, MCK_GGUF_U32);
	mck_gguf_put_number(value, 8, 2);
	mck_gguf_put_number(value, 4, 32);
	mck_gguf_put_number(value, 4, 0);
}

/* No fixture has a width for each layer, or an alignment of its own. */
static void seed_hybrid(fuzz_seed_fn *take)
{
	const struct mck_part experts = { .tensor = "blk.0.ffn_up_exps.weight",
					  .type = "Q8_0",
					  .shape = (const uint64_t[]){ 2, 32, 32 },
					  .rank = 3 };
	struct mck_blueprint blueprint = { 0 };
	struct mck_buffer bundle;
	struct mck_buffer head;

	FUZZ_OK(mck_blueprint_open(&blueprint, true, &fuzz_err));
	mck_gguf_put_text(mck_blueprint_key(&blueprint, "general.architecture", MCK_GGUF_STRING),
			  "a");
	mck_gguf_put_number(mck_blueprint_key(&blueprint, "general.alignment", MCK_GGUF_U32), 4,
			    32);
	mck_gguf_put_number(mck_blueprint_key(&blueprint, "a.block_count", MCK_GGUF_U32), 4, 2);
	put_widths(&blueprint, "a.feed_forward_length");
	put_widths(&blueprint, "a.expert_feed_forward_length");
	FUZZ_OK(mck_blueprint_add(&blueprint, experts, &fuzz_err));
	FUZZ_OK(mck_blueprint_head(&blueprint, 0, 1, &head, &fuzz_err));
	FUZZ_OK(mck_buffer_open(&bundle, &fuzz_err));
	fuzz_bundle_add(bundle.stream, "model.gguf", fuzz_bytes_of(&head),
			mck_blueprint_bytes(&blueprint));
	fuzz_seed_buffer("the hybrid", &bundle, take);
	free(head.bytes);
	mck_blueprint_close(&blueprint);
}

static void make_seeds(fuzz_seed_fn *take)
{
	seed_hybrid(take);
	fuzz_each_fixture("checkpoints/gguf-*/", fuzz_seed_checkpoint, take);
}

const struct fuzz_target fuzz_gguf = {
	.name = "gguf",
	.make_seeds = make_seeds,
	.run = fuzz_run_checkpoint,
};
