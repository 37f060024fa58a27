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

static void open_for_order(struct fuzz_bytes input, const struct mck_scope *scope)
{
	const struct mck_path path = fuzz_write("order.json", input);
	const struct mck_store_request request = {
		.path = path.text, .model = model, .scope = scope, .order_only = true
	};
	struct mck_store *store;

	if (fuzz_accepted(mck_store_open(&request, &store, &fuzz_err)))
		mck_store_free(store);
}

static bool run(struct fuzz_bytes input)
{
	static const struct mck_scope last_layers = { 1, { { 1, 2 } } };

	/* Some inputs also get one of the less usual ways. */
	if (input.length % 6 == 0)
		open_for_order(input, &last_layers);
	else if (input.length % 6 == 1)
		fuzz_verify(input, model, &last_layers);
	else if (input.length % 6 == 2)
		fuzz_verify(input, NULL, NULL);
	return fuzz_verify(input, model, NULL) != FUZZ_REFUSED;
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
