/* A folder with a GGUF file, or with the files of a split. */
#include "fuzz/weights.h"

static void make_seeds(fuzz_seed_fn *take)
{
	fuzz_each_fixture("checkpoints/gguf-*/", fuzz_seed_checkpoint, take);
}

const struct fuzz_target fuzz_gguf = {
	.name = "gguf",
	.make_seeds = make_seeds,
	.run = fuzz_run_checkpoint,
};
