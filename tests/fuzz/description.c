/* A layout or a map, beside a store of the Mixtral fixture. */
#include "fuzz/stores.h"
#include "weights/checkpoint.h"

static struct mck_map *model;

static void prepare(void)
{
	const struct mck_buffer store =
		fuzz_read(mck_path_join(fuzz_fixtures.text, "released/mixtral.store").text);

	fuzz_write("mixtral.store", fuzz_bytes_of(&store));
	/* This is one of the files that files.layout.json names. */
	fuzz_write("model.layers.01-{000}.bin", fuzz_bytes_of(&store));
	free(store.bytes);
	FUZZ_OK(mck_checkpoint_open(mck_path_join(fuzz_fixtures.text, "checkpoints/mixtral").text,
				    &model, &fuzz_err));
}

static void open_for_order(struct mck_store_request request)
{
	struct mck_store *store;

	request.order_only = true;
	if (fuzz_accepted(mck_store_open(&request, &store, &fuzz_err)))
		mck_store_free(store);
}

static bool run(struct fuzz_bytes input)
{
	static const struct mck_scope last_layers = { 1, { { 1, 2 } } };
	const struct mck_path path = fuzz_write("description.json", input);
	const struct mck_store_request in_part = { .path = path.text,
						   .model = model,
						   .scope = &last_layers };

	/* An input gets one of the less usual ways, to save time. */
	if (input.length % 3 == 0)
		open_for_order(in_part);
	else if (input.length % 3 == 1)
		fuzz_verify(in_part);
	else
		fuzz_verify((struct mck_store_request){ .path = path.text });
	return fuzz_verify((struct mck_store_request){ .path = path.text, .model = model }) !=
	       FUZZ_REFUSED;
}

static void make_seeds(fuzz_seed_fn *take)
{
	fuzz_each_fixture("released/mixtral.*.json", fuzz_seed_file, take);
	fuzz_each_fixture("fuzz/description/*", fuzz_seed_file, take);
}

const struct fuzz_target fuzz_description = {
	.name = "description",
	.prepare = prepare,
	.make_seeds = make_seeds,
	.run = run,
};
