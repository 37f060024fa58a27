/*
 * The matrix view and the decoders. In a real header, a new shape or type needs new offsets too, so
 * few mutations get this far. Here an input has a line with the format, a line with the config, and
 * a line "NAME TYPE DIMENSION..." for each tensor. All tensors lie at the start of one file.
 */
#include <unistd.h>

#include "fuzz/weights.h"
#include "weights/experts.h"
#include "weights/types.h"

static struct mck_path weights_path;
static struct mck_file weights;

static void prepare(void)
{
	weights_path = mck_path_join(fuzz_unbundle(fuzz_text("\n==> weights +262144 <==\n")).text,
				     "weights");
	FUZZ_OK(truncate(weights_path.text, 4 * MCK_MIB));
	FUZZ_OK(mck_file_open(&weights, weights_path.text, &fuzz_err));
}

/* A line that gives no tensor that fits in the file is passed over. */
static void add_tensor(struct mck_map *map, bool gguf, struct fuzz_bytes line)
{
	struct mck_text text = mck_text_of("%.*s", (int)line.length, line.at);
	uint64_t shape[MCK_MAX_RANK];
	struct mck_part tensor = { .shape = shape, .range.file = &weights };
	char *rest = text.text;

	tensor.tensor = strsep(&rest, " ");
	tensor.type = strsep(&rest, " ");
	if (!tensor.type)
		return;
	while (rest && tensor.rank < MCK_MAX_RANK &&
	       mck_text_number(strsep(&rest, " "), &shape[tensor.rank]))
		tensor.rank++;

	const struct mck_type *type =
		gguf ? mck_type_ggml_named(tensor.type) : mck_type_safetensors(tensor.type);
	const uint64_t row = tensor.rank > 0 ? shape[tensor.rank - 1] : 1;

	if (!type || (gguf && row % type->elements != 0) ||
	    !mck_type_length(type, shape, tensor.rank, &tensor.range.length) ||
	    !mck_range_in_file(tensor.range))
		return;
	tensor.type = type->name;
	fuzz_accepted(mck_map_add_tensor(map, tensor, &fuzz_err));
}

static bool run(struct fuzz_bytes input)
{
	const bool gguf = fuzz_cut(&input, "\n").length == strlen("gguf");
	const struct mck_path config = fuzz_write("config.json", fuzz_cut(&input, "\n"));
	struct mck_map *map;

	FUZZ_OK(mck_map_new(&map, gguf ? "gguf" : "safetensors", "the model", &fuzz_err));
	/* A config that is refused stands for a checkpoint that has none. */
	fuzz_accepted(mck_json_load_python(config.text, &map->config, &fuzz_err));
	while (input.length > 0)
		add_tensor(map, gguf, fuzz_cut(&input, "\n"));

	const bool decoded =
		fuzz_accepted(mck_map_find_experts(map, &fuzz_err)) && fuzz_use_checkpoint(map) > 0;

	mck_map_free(map);
	return decoded;
}

static void make_seeds(fuzz_seed_fn *take)
{
	const struct mck_type *type;

	fuzz_each_fixture("fuzz/view/*", fuzz_seed_file, take);
	for (size_t i = 0; (type = mck_type_at(i)); i++) {
		char lines[256];

		mck_text_format(lines, sizeof(lines),
				"gguf\n{}\nblk.0.ffn_up_exps.weight %s 2 3 1280\n"
				"blk.0.ffn_gate_inp.weight F32 2 1280",
				type->name);
		if (mck_type_ggml_named(type->name))
			take(type->name, fuzz_text(lines));
	}
}

const struct fuzz_target fuzz_view = {
	.name = "view",
	.prepare = prepare,
	.make_seeds = make_seeds,
	.run = run,
};
