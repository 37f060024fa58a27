/*
 * show-view MODEL          every matrix of the view, and the facts and tally of every tensor
 * show-view MODEL --rates  for each type, how fast one core decodes and tallies it in cache
 */
#include <time.h>

#include "support/vector.h"
#include "values/facts.h"
#include "values/tally.h"
#include "weights/checkpoint.h"

enum { PIECE_BYTES = 128 * 1024, TIMED_COLUMNS = 1024, ROUNDS = 200 };

static struct mck_error err;

static void must(int code)
{
	if (code < 0) {
		fprintf(stderr, "show-view: %s\n", err.message);
		exit(1);
	}
}

static uint8_t *read_range(struct mck_range range)
{
	uint8_t *bytes = malloc(range.length + 1);

	must(bytes ? mck_file_read(range, bytes, &err) : mck_fail_memory(&err));
	return bytes;
}

static double now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void show_matrix(const struct mck_view *view, const struct mck_moe_layer *layer,
			const struct mck_expert *expert, enum mck_matrix_role role)
{
	static const char *const states[] = { "absent", "decodable",  "needs-libggml", "unknown",
					      "empty",  "no-weights", "incomplete",    "misfit" };
	static const char *const pairings[] = { "", " halved", " interleaved" };
	const struct mck_matrix matrix = mck_view_matrix(view, layer, expert, role);

	if (matrix.state == MCK_MATRIX_ABSENT)
		return;
	printf("%s %u layer %u ", layer->key.prediction ? "prediction" : "main", layer->key.stack,
	       layer->key.number);
	if (expert)
		printf("expert %u ", expert->number);
	printf("%s: %s %s [%" PRIu64 ", %" PRIu64 "]%s%s%s %s\n", mck_matrix_role_name(role),
	       states[matrix.state], matrix.type, matrix.out, matrix.in,
	       matrix.fused ? " fused" : "", pairings[matrix.pairing],
	       matrix.transposed ? " transposed" : "", matrix.tensor);
}

static void show_tensor(const struct mck_view *view, const struct mck_tensor *tensor)
{
	static const char *const contents[] = { "other",        "weights",      "bias",
						"norm",         "block-scales", "channel-scales",
						"global-scale", "input-scale",  "zero-points",
						"indices",      "bound" };
	static const char *const sections[] = { "-",         "routed",    "shared", "router",
						"attention", "embedding", "output" };
	const struct mck_facts facts = mck_view_facts(view, tensor);
	uint8_t *bytes = read_range(tensor->whole.range);
	struct mck_tally tally;

	mck_tally_start(&tally, facts.coding, facts.half_bytes);
	mck_tally_add(&tally, bytes, tensor->whole.range.length);
	free(bytes);
	printf("tensor %s: %s %s%s%s row %" PRIu64 " nan %" PRIu64 " infinite %" PRIu64
	       " zero %" PRIu64 "/%" PRIu64 " %" PRIu64 "/%" PRIu64 "\n",
	       tensor->whole.tensor, contents[facts.content], sections[facts.section],
	       facts.orphan ? " orphan" : "", facts.unknown_scheme ? " unknown-scheme" : "",
	       facts.row_bytes, tally.nans, tally.infinities, tally.zeros[0], tally.counted[0],
	       tally.zeros[1], tally.counted[1]);
}

static double decode_rate(const struct mck_matrix *matrix)
{
	static _Alignas(64) float out[MCK_TILE_ROWS * TIMED_COLUMNS];
	struct mck_held held = { .tile = { 0, mck_min(matrix->out, MCK_TILE_ROWS), 0,
					   mck_min(matrix->in, TIMED_COLUMNS) } };
	struct mck_stripes needs[MCK_PLANES];
	uint8_t *bytes[MCK_PLANES] = { 0 };

	mck_tile_needs(matrix, held.tile, needs);
	for (size_t i = 0; i < MCK_PLANES; i++) {
		if (needs[i].count)
			held.planes[i].bytes = bytes[i] = read_range(mck_stripes_hull(needs[i]));
		held.planes[i].stride = needs[i].stride;
	}

	const double start = now();

	for (size_t round = 0; round < (size_t)10 * ROUNDS; round++)
		mck_tile_decode(matrix, &held, held.tile, out, held.tile.columns);

	const double seconds = now() - start;

	for (size_t i = 0; i < MCK_PLANES; i++)
		free(bytes[i]);
	return (double)(held.tile.rows * held.tile.columns) * 10 * ROUNDS / seconds;
}

static double tally_rate(const struct mck_view *view, const struct mck_part *part)
{
	const struct mck_facts facts =
		mck_view_facts(view, mck_map_tensor(view->map, part->tensor));
	const uint64_t length = mck_min(part->range.length, PIECE_BYTES);
	uint8_t *bytes = read_range(mck_range_slice(part->range, 0, length));
	struct mck_tally tally;
	const double start = now();

	for (size_t round = 0; round < ROUNDS; round++) {
		mck_tally_start(&tally, facts.coding, facts.half_bytes);
		mck_tally_add(&tally, bytes, length);
	}

	const double seconds = now() - start;

	free(bytes);
	return (double)length * ROUNDS / seconds;
}

static void show_rates(const struct mck_view *view, const struct mck_matrix *matrix)
{
	static const char *const names[] = { "baseline", "avx2", "avx512" };
	const enum mck_vectors best = mck_vectors;

	printf("%-8s in %-5" PRIu64, matrix->type, matrix->in);
	for (int vectors = (int)best; vectors >= 0; vectors--) {
		mck_vectors = (enum mck_vectors)vectors;
		printf(" | %s %5.1f G weights/s, tally %5.1f GB/s", names[vectors],
		       decode_rate(matrix) / 1e9,
		       tally_rate(view, &matrix->planes[MCK_PLANE_WEIGHTS].part) / 1e9);
	}
	printf("\n");
	mck_vectors = best;
}

static void show_all(const struct mck_view *view)
{
	printf("%s\n", view->rotated ? "rotated" : "not rotated");
	for (const struct mck_moe_layer *layer = view->layers;
	     layer < view->layers + view->layer_count; layer++) {
		for (enum mck_matrix_role role = 0; role < MCK_MATRIX_ROLES; role++)
			show_matrix(view, layer, NULL, role);
		for (size_t i = 0; i < layer->expert_count; i++)
			for (enum mck_matrix_role role = 0; role < MCK_ROUTER; role++)
				show_matrix(view, layer, &layer->experts[i], role);
	}
	for (size_t i = 0; i < view->map->tensor_count; i++)
		show_tensor(view, &view->map->tensors[i]);
}

static void time_first_layer(const struct mck_view *view)
{
	struct mck_matrix last = { 0 };

	for (enum mck_matrix_role role = MCK_UP; role <= MCK_DOWN && view->layer_count; role++) {
		const struct mck_matrix matrix =
			mck_view_matrix(view, view->layers, view->layers->experts, role);

		if (matrix.state == MCK_MATRIX_DECODABLE && strcmp(matrix.type, last.type) != 0)
			show_rates(view, &matrix);
		last = matrix;
	}
}

int main(int argc, char **argv)
{
	struct mck_libggml *libggml;
	struct mck_map *map;
	struct mck_view *view;

	if (argc < 2 || argc > 3 || (argc == 3 && strcmp(argv[2], "--rates") != 0))
		must(mck_fail(&err, -EINVAL, "usage: show-view MODEL [--rates]"));
	if (mck_libggml_open(NULL, &libggml, &err) < 0)
		fprintf(stderr, "show-view: %s\n", err.message);
	must(mck_checkpoint_open(argv[1], &map, &err));
	must(mck_view_open(map, libggml, &view, &err));
	if (argc == 3)
		time_first_layer(view);
	else
		show_all(view);
	mck_view_free(view);
	mck_map_free(map);
	mck_libggml_close(libggml);
	return 0;
}
