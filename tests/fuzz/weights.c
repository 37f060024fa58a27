#include "fuzz/weights.h"

#include "support/geometry.h"
#include "values/decoder.h"
#include "values/facts.h"
#include "values/tally.h"
#include "weights/checkpoint.h"

enum { TALLIED_BYTES = 600 };

const struct mck_scope fuzz_every_layer;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker names it. */
double __wrap_mck_bank_huge_share(const struct mck_bank *bank);

/* No verdict depends on it, and under ASan it takes far longer than the rest of a small pass. */
double __wrap_mck_bank_huge_share(const struct mck_bank *bank)
{
	(void)bank;
	return 0;
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

bool fuzz_is_sampled(struct fuzz_bytes input)
{
	return mck_xxh3(input.at, input.length) % 16 == 0;
}

bool fuzz_passes(struct mck_verify verify)
{
	static struct mck_verdict verdict;

	memset(&verdict, 0, sizeof(verdict));
	verify.io.engine = &mck_engine_pread;
	mck_verify_run(&verify, &verdict);

	const char *fault = mck_first_fault(&verdict.findings);

	if (fault)
		fuzz_require_message(fault);
	return !fault;
}

void fuzz_use_map(const struct mck_map *map)
{
	for (size_t i = 0; i < map->expert_count; i++) {
		const struct mck_expert *expert = &map->experts[i];
		uint64_t length = 0;

		FUZZ_REQUIRE(mck_map_expert(map, expert) == expert);
		for (size_t part = 0; part < expert->part_count; part++) {
			FUZZ_REQUIRE(mck_range_in_file(expert->parts[part].range));
			length += expert->parts[part].range.length;
		}
		FUZZ_REQUIRE(length == expert->length);
	}
	mck_map_geometry(map);
}

static void tally(const struct mck_view *view, const struct mck_tensor *tensor)
{
	const struct mck_facts facts = mck_view_facts(view, tensor);
	const uint64_t length = mck_min(tensor->whole.range.length, TALLIED_BYTES);
	uint8_t *bytes = fuzz_read_range(mck_range_slice(tensor->whole.range, 0, length));
	struct mck_tally counts;

	mck_facts_role(facts);
	mck_tally_start(&counts, facts.coding, facts.half_bytes);
	mck_tally_add(&counts, bytes, length / 7);
	mck_tally_add(&counts, bytes + length / 7, length - length / 7);
	FUZZ_REQUIRE(counts.zeros[0] <= counts.counted[0] && counts.zeros[1] <= counts.counted[1]);
	free(bytes);
}

/* The last rows and columns are where a wrong shape would lead a decoder out of its tensors. */
static bool decode_last_tile(const struct mck_matrix *matrix)
{
	if (matrix->state != MCK_MATRIX_DECODABLE)
		return false;
	FUZZ_REQUIRE(matrix->out > 0 && matrix->in > 0);

	const uint64_t rows = mck_min(matrix->out, matrix->transposed ? MCK_TILE_ROWS + 1 : 3);
	const uint64_t column =
		mck_round_down(matrix->in - mck_min(matrix->in, MCK_MAX_RUN + 1), MCK_TILE_COLUMNS);
	struct mck_held held = { .tile = { matrix->out - rows, rows, column,
					   matrix->in - column } };
	float *values = malloc(rows * held.tile.columns * sizeof(float));
	struct mck_stripes needs[MCK_PLANES];
	uint8_t *planes[MCK_PLANES] = { 0 };

	FUZZ_REQUIRE(values);
	mck_tile_needs(matrix, held.tile, needs);
	for (size_t i = 0; i < MCK_PLANES; i++) {
		const struct mck_range own = matrix->planes[i].part.range;
		const struct mck_range hull = mck_stripes_hull(needs[i]);

		if (needs[i].count == 0)
			continue;
		FUZZ_REQUIRE(hull.offset >= own.offset && hull.length <= own.length &&
			     hull.offset - own.offset <= own.length - hull.length);
		planes[i] = fuzz_read_range(hull);
		held.planes[i].bytes = planes[i];
		held.planes[i].stride = needs[i].stride;
	}
	mck_tile_decode(matrix, &held, held.tile, values, held.tile.columns);
	for (size_t i = 0; i < MCK_PLANES; i++)
		free(planes[i]);
	free(values);
	return true;
}

static size_t use_layer(const struct mck_view *view, const struct mck_moe_layer *layer)
{
	const struct mck_expert *last = &layer->experts[layer->expert_count - 1];
	size_t decoded = 0;

	FUZZ_REQUIRE(mck_view_layer_named(view, last->stack, last->layer) == layer);
	FUZZ_REQUIRE(mck_view_layer(view, layer->key) == layer);
	mck_view_configured_experts(view, layer);
	for (enum mck_matrix_role role = 0; role < MCK_MATRIX_ROLES; role++) {
		const struct mck_matrix routed = mck_view_matrix(view, layer, last, role);
		const struct mck_matrix shared = mck_view_matrix(view, layer, NULL, role);

		decoded += decode_last_tile(&routed);
		decoded += role < MCK_ROUTER && decode_last_tile(&shared);
	}
	return decoded;
}

size_t fuzz_use_checkpoint(const struct mck_map *map)
{
	struct mck_view *view;
	size_t decoded = 0;

	fuzz_use_map(map);
	FUZZ_OK(mck_view_open(map, NULL, &view, &fuzz_err));
	for (size_t i = 0; i < map->tensor_count; i++)
		tally(view, &map->tensors[i]);
	for (size_t i = 0; i < view->layer_count; i++)
		decoded += use_layer(view, &view->layers[i]);
	mck_view_free(view);
	return decoded;
}

bool fuzz_run_checkpoint(struct fuzz_bytes bundle)
{
	struct mck_map *map;

	if (!fuzz_accepted(mck_checkpoint_open(fuzz_unbundle(bundle).text, &map, &fuzz_err)))
		return false;
	fuzz_use_checkpoint(map);
	if (fuzz_is_sampled(bundle))
		fuzz_passes((struct mck_verify){
			.model = map, .scope = &fuzz_every_layer, .check_source = true });
	mck_map_free(map);
	return true;
}

/* Returns the offset of the file's first weight, or its size if it has none. */
static uint64_t data_offset(const struct mck_map *map, const char *path, uint64_t size)
{
	for (size_t i = 0; i < map->tensor_count; i++)
		if (mck_path_same_file(map->tensors[i].whole.range.file->path, path))
			size = mck_min(size, map->tensors[i].whole.range.offset);
	return size;
}

void fuzz_seed_checkpoint(const char *folder, fuzz_seed_fn *take)
{
	struct mck_listing listing;
	struct mck_buffer bundle;
	struct mck_map *map;

	FUZZ_OK(mck_checkpoint_open(folder, &map, &fuzz_err));
	FUZZ_OK(mck_listing_read(&listing, folder, &fuzz_err));
	FUZZ_OK(mck_buffer_open(&bundle, &fuzz_err));
	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.entries[i]->d_name;
		const struct mck_path path = mck_path_join(folder, name);
		const struct mck_buffer file = fuzz_read(path.text);
		const uint64_t start = mck_text_ends(name, ".safetensors") ? 8 : 0;
		const uint64_t end = data_offset(map, path.text, file.length);

		fuzz_bundle_add(bundle.stream, name,
				(struct fuzz_bytes){ file.bytes + start, end - start },
				file.length - end);
		free(file.bytes);
	}
	fuzz_seed_buffer(folder, &bundle, take);
	mck_listing_free(&listing);
	mck_map_free(map);
}
