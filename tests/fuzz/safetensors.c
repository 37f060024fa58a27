/* A folder of safetensors files, with their index and config.json. */
#include "fuzz/weights.h"

static void seed_folder_of(const char *config, fuzz_seed_fn *take)
{
	fuzz_seed_checkpoint(mck_path_folder(config).text, take);
}

static void make_seeds(fuzz_seed_fn *take)
{
	fuzz_each_fixture("checkpoints/*/config.json", seed_folder_of, take);
}

const struct fuzz_target fuzz_safetensors = {
	.name = "safetensors",
	.make_seeds = make_seeds,
	.run = fuzz_run_checkpoint,
};
