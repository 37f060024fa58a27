#include "unit/small_matrix.h"

#include <math.h>

#include "base/text.h"
#include "support/random.h"
#include "support/vector.h"
#include "weights/checkpoint.h"
#include "weights/experts.h"

uint8_t *t_add(struct t_model *model, const char *name, const char *type, const uint64_t *shape,
	       size_t rank)
{
	const struct mck_type *known =
		model->gguf ? mck_type_ggml_named(type) : mck_type_safetensors(type);

	ck_assert_uint_lt(model->count, MCK_COUNT(model->tensors));
	struct t_tensor *tensor = &model->tensors[model->count++];

	*tensor = (struct t_tensor){ .type = type, .rank = rank };
	mck_text_format(tensor->name, sizeof(tensor->name), "%s", name);
	memcpy(tensor->shape, shape, rank * sizeof(*shape));
	ck_assert(mck_type_length(known ? known : mck_type_safetensors("U8"), shape, rank,
				  &tensor->length));
	tensor->bytes = calloc(tensor->length + 1, 1);
	ck_assert_ptr_nonnull(tensor->bytes);
	return tensor->bytes;
}

void t_open(struct t_model *model, const char *config)
{
	const struct mck_path path = t_path("weights");
	FILE *out = fopen(path.text, "wb");
	struct mck_range range = { 0 };
	char json[1024];

	ck_assert_ptr_nonnull(out);
	for (size_t i = 0; i < model->count; i++)
		fwrite(model->tensors[i].bytes, 1, model->tensors[i].length, out);
	ck_assert_int_eq(fclose(out), 0);
	T_OK(mck_map_new(&model->map, model->gguf ? "gguf" : "safetensors", path.text, &t_err));
	T_OK(mck_map_open_file(model->map, path.text, &range.file, &t_err));
	for (const struct t_tensor *tensor = model->tensors; tensor < model->tensors + model->count;
	     tensor++) {
		range = mck_range_slice(range, range.length, tensor->length);
		T_OK(mck_map_add_tensor(model->map,
					(struct mck_part){ tensor->name, range, tensor->type,
							   tensor->shape, tensor->rank },
					&t_err));
	}
	ck_assert(mck_text_format(json, sizeof(json), "%s", config));
	for (char *quote = json; (quote = strchr(quote, '\''));)
		*quote = '"';
	model->map->config = cJSON_Parse(json);
	ck_assert_msg(model->map->config, "%s", json);
	T_OK(mck_map_find_experts(model->map, &t_err));
	T_OK(mck_view_open(model->map, model->libggml, &model->view, &t_err));
}

void t_load(struct t_model *model, const char *path)
{
	T_OK(mck_checkpoint_open(path, &model->map, &t_err));
	T_OK(mck_view_open(model->map, model->libggml, &model->view, &t_err));
}

void t_close(struct t_model *model)
{
	mck_view_free(model->view);
	mck_map_free(model->map);
	for (size_t i = 0; i < model->count; i++)
		free(model->tensors[i].bytes);
	*model = (struct t_model){ .gguf = model->gguf, .libggml = model->libggml };
}

struct mck_matrix t_matrix(const struct t_model *model, uint32_t expert, enum mck_matrix_role role)
{
	const struct mck_moe_layer *layer = model->view->layers;

	ck_assert_ptr_nonnull(layer);
	return mck_view_matrix(model->view, layer, mck_layer_expert(layer, expert), role);
}

struct mck_facts t_facts(const struct t_model *model, const char *name)
{
	const struct mck_tensor *tensor = mck_map_tensor(model->map, name);

	ck_assert_msg(tensor, "%s", name);
	return mck_view_facts(model->view, tensor);
}

/* Each allocation is exact, so that ASan sees a read of one byte too many. */
static uint8_t *read_stripes(struct mck_stripes stripes, struct mck_range within, uint64_t stride)
{
	const struct mck_range hull = mck_stripes_hull(stripes);
	uint8_t *all = malloc(hull.length);
	uint8_t *bytes = malloc((stripes.count - 1) * stride + stripes.first.length);

	ck_assert(all && bytes && hull.offset >= within.offset &&
		  hull.offset + hull.length <= within.offset + within.length);
	T_OK(mck_file_read(hull, all, &t_err));
	for (uint64_t i = 0; i < stripes.count; i++)
		memcpy(bytes + i * stride, all + i * stripes.stride, stripes.first.length);
	free(all);
	return bytes;
}

float *t_decode_tile(const struct mck_matrix *matrix, struct mck_tile held, struct mck_tile tile,
		     bool hulls)
{
	struct mck_held memory = { .tile = held };
	struct mck_stripes needs[MCK_PLANES];
	uint8_t *bytes[MCK_PLANES] = { 0 };
	float *out = calloc(tile.rows * tile.columns, sizeof(*out));

	ck_assert_msg(matrix->state == MCK_MATRIX_DECODABLE, "%s is in state %d, with plane %d",
		      matrix->tensor, matrix->state, matrix->faulty_plane);
	mck_tile_needs(matrix, held, needs);
	for (size_t i = 0; i < MCK_PLANES; i++) {
		memory.planes[i].stride = hulls ? needs[i].stride : needs[i].first.length;
		if (needs[i].count)
			memory.planes[i].bytes = bytes[i] = read_stripes(
				needs[i], matrix->planes[i].part.range, memory.planes[i].stride);
	}
	mck_tile_decode(matrix, &memory, tile, out, tile.columns);
	for (size_t i = 0; i < MCK_PLANES; i++)
		free(bytes[i]);
	return out;
}

float *t_decode(const struct mck_matrix *matrix)
{
	const struct mck_tile all = mck_band(matrix, 0, matrix->out);

	return t_decode_tile(matrix, all, all, true);
}

static struct mck_tile random_tile(struct mck_tile within, uint64_t *seed)
{
	const uint64_t steps = mck_divide_up(within.columns, MCK_TILE_COLUMNS);
	const uint64_t row = mck_random_below(seed, within.rows);
	const uint64_t rows = 1 + mck_random_below(seed, within.rows - row);
	const uint64_t step = mck_random_below(seed, steps);
	const uint64_t columns = (1 + mck_random_below(seed, steps - step)) * MCK_TILE_COLUMNS;

	return (struct mck_tile){ within.row + row, rows, within.column + step * MCK_TILE_COLUMNS,
				  mck_min(columns, within.columns - step * MCK_TILE_COLUMNS) };
}

/* An instruction set may fuse a product with a sum, and so round once less. */
static bool same(float a, float b)
{
	return a == b || (!isfinite(a) && !isfinite(b)) || fabsf(a - b) < 1e-6F * (1 + fabsf(a));
}

void t_check_tiles(const struct mck_matrix *matrix, uint64_t seed)
{
	const enum mck_vectors best = mck_vectors;
	float *whole = t_decode(matrix);

	for (uint32_t round = 0; round < 24; round++) {
		const struct mck_tile all = mck_band(matrix, 0, matrix->out);
		const struct mck_tile held = round < 3 ? all : random_tile(all, &seed);
		const struct mck_tile tile = round < 12 ? held : random_tile(held, &seed);

		mck_vectors = (enum mck_vectors)(round % (best + 1));
		float *part = t_decode_tile(matrix, held, tile, round % 2);

		for (uint64_t i = 0; i < tile.rows * tile.columns; i++) {
			const uint64_t row = tile.row + i / tile.columns;
			const uint64_t column = tile.column + i % tile.columns;

			if (!same(part[i], whole[row * matrix->in + column]))
				ck_abort_msg("%s, round %u: row %" PRIu64 ", column %" PRIu64,
					     matrix->type, round, row, column);
		}
		free(part);
	}
	mck_vectors = best;
	free(whole);
}

struct mck_libggml *t_libggml(void)
{
	struct mck_libggml *libggml;
	const int code = mck_libggml_open(NULL, &libggml, &t_err);

	if (code == -ENOENT && !getenv("MOECHECK_ALL_TOOLS"))
		t_skip(t_err.message);
	T_OK(code);
	return libggml;
}
