/* A bare config.json, from which plan and --like work out a model's sizes. */
#include "fuzz/files.h"
#include "synth/like.h"

static bool derive(const char *path, const char *quant)
{
	struct mck_like like;
	const bool accepted = fuzz_accepted(mck_like_open(&like, path, quant, &fuzz_err));

	if (accepted) {
		FUZZ_REQUIRE(like.moe_layer_count > 0 && like.top_k > 0);
		FUZZ_REQUIRE(mck_like_routed_bytes(&like) <= like.expert_bytes);
		FUZZ_REQUIRE(like.expert_bytes <= like.total_bytes);
		fuzz_require_message(mck_like_describe(&like).text);
	}
	mck_like_close(&like);
	return accepted;
}

static bool run(struct fuzz_bytes input)
{
	static const char *const quants[] = { "Q4_K_M", "IQ2_XS", "mxfp4", "fp8" };

	return derive(fuzz_write("config.json", input).text,
		      quants[input.length % MCK_COUNT(quants)]);
}

static void make_seeds(fuzz_seed_fn *take)
{
	fuzz_each_fixture("fuzz/config/*", fuzz_seed_file, take);
	fuzz_each_fixture("checkpoints/dbrx/config.json", fuzz_seed_file, take);
	fuzz_each_fixture("checkpoints/*moe*/config.json", fuzz_seed_file, take);
	fuzz_each_fixture("checkpoints/llama4-interleaved/config.json", fuzz_seed_file, take);
}

const struct fuzz_target fuzz_config = {
	.name = "config",
	.make_seeds = make_seeds,
	.run = run,
};
