/* The reading stage: streams the tiles of both sides through the read pipeline, on every core. */
#include "machine/host.h"
#include "pipeline/limits.h"
#include "pipeline/walk.h"
#include "verify/conversion/float_reader.h"
#include "verify/conversion/measure.h"
#include "verify/conversion/tiling.h"

#define MOST_BUFFER_BYTES (144 * MCK_MIB)
/* Small batches land in buffers that are still in the cache, and the drive never waits long. */
#define USUAL_BATCH_BYTES (2 * MCK_MIB)
#define LEAST_BATCH_BYTES (1 * MCK_MIB)
/* A transposed matrix is read whole if it fits this, since its tiles are many short reads. */
#define MOST_TRANSPOSED_BATCH_BYTES (24 * MCK_MIB)
enum { USUAL_SPANS = 256, TRANSPOSED_SPANS = 4096 };
/* Neighbouring experts go to one lane, so that their small reads merge. */
enum { MOST_CLAIMED_GROUPS = 8 };

struct lane {
	/* One cursor asks for tiles, and the other follows it as they arrive. */
	struct mck_tile_cursor asked;
	struct mck_tile_cursor arrived;
	size_t next_group;
	size_t end_group;
	bool has_begun;
	struct mck_measurer *measurer;
	/* Stripes that were read one by one are put together here. It has a batch's size. */
	uint8_t *gathered;
	size_t gathered_bytes;
};

struct stream {
	struct mck_comparison *comparison;
	struct mck_footprint room;
	atomic_size_t next_group;
	size_t end_group;
	size_t claim;
	/* A tile did not fit an empty batch, so a lane stopped early. */
	atomic_bool overflowed;
	struct lane *lanes;
	/* The cores to give one to each lane, or none. */
	cpu_set_t cores;
};

/* Lanes that one disk's interrupts wake tend to gather on one core, and leave the others idle. */
static void take_core(const struct stream *stream, size_t lane)
{
	cpu_set_t own;

	CPU_ZERO(&own);
	for (size_t core = 0, skipped = 0; core < CPU_SETSIZE; core++) {
		if (CPU_ISSET(core, &stream->cores) && skipped++ == lane) {
			CPU_SET(core, &own);
			sched_setaffinity(0, sizeof(own), &own);
		}
	}
}

static bool find_tile(struct stream *stream, struct lane *lane)
{
	while (!lane->asked.group) {
		if (lane->next_group == lane->end_group) {
			lane->next_group =
				mck_min(atomic_fetch_add(&stream->next_group, stream->claim),
					stream->end_group);
			lane->end_group =
				mck_min(lane->next_group + stream->claim, stream->end_group);
		}
		if (lane->next_group == lane->end_group)
			return false;

		struct mck_group *group = &stream->comparison->groups[lane->next_group++];

		if (!group->is_left_out)
			mck_tiles_start(&lane->asked, stream->comparison->conversion, group,
					stream->room);
	}
	return true;
}

static void ask_for(const struct mck_matrix *matrix, struct mck_tile tile, size_t tag,
		    struct mck_batch *batch)
{
	struct mck_stripes needs[MCK_PLANES];

	mck_tile_needs(matrix, tile, needs);
	for (size_t plane = 0; plane < MCK_PLANES; plane++) {
		const struct mck_stripes reads = mck_stripes_to_read(needs[plane]);

		for (uint64_t i = 0; i < reads.count; i++)
			mck_batch_add(
				batch,
				mck_range_slice(reads.first, i * reads.stride, reads.first.length),
				tag);
	}
}

static void fill(void *context, size_t number, struct mck_batch *batch)
{
	struct stream *stream = context;
	struct lane *lane = &stream->lanes[number];
	const struct mck_tile_cursor *cursor = &lane->asked;
	struct mck_footprint used = { 0 };

	if (!lane->has_begun)
		take_core(stream, number);
	lane->has_begun = true;
	for (; find_tile(stream, lane); mck_tiles_next(&lane->asked)) {
		const struct mck_footprint more = mck_tile_footprint(cursor);

		used = (struct mck_footprint){ used.bytes + more.bytes, used.spans + more.spans };
		if (used.bytes > stream->room.bytes || used.spans > stream->room.spans) {
			if (batch->span_count == 0)
				stream->overflowed = true;
			return;
		}
		for (size_t i = 0; i < cursor->pair_count; i++)
			for (enum mck_side side = 0; side < MCK_SIDES; side++)
				if (mck_is_stored(&cursor->pairs[i].sides[side]))
					ask_for(&cursor->pairs[i].sides[side], cursor->tile,
						(size_t)(cursor->group -
							 stream->comparison->groups),
						batch);
	}
}

static const uint8_t *gather(struct lane *lane, const struct mck_span *spans, uint64_t count)
{
	const uint8_t *start = lane->gathered + lane->gathered_bytes;

	for (uint64_t i = 0; i < count; i++) {
		memcpy(lane->gathered + lane->gathered_bytes, spans[i].bytes,
		       spans[i].range.length);
		lane->gathered_bytes += spans[i].range.length;
	}
	return start;
}

/* Takes the spans that ask_for() added for one side, and returns the span after them. */
static const struct mck_span *hold(struct stream *stream, size_t number, enum mck_side side,
				   struct mck_held_pair *held, const struct mck_span *span)
{
	const struct mck_tap *tap = &stream->comparison->conversion->taps[side];
	const struct mck_matrix *matrix = &held->pair->sides[side];
	struct lane *lane = &stream->lanes[number];
	struct mck_stripes needs[MCK_PLANES];

	held->sides[side].tile = held->tile;
	mck_tile_needs(matrix, held->tile, needs);
	for (size_t plane = 0; plane < MCK_PLANES; plane++) {
		const uint64_t count = mck_stripes_to_read(needs[plane]).count;

		if (count == 0)
			continue;
		held->sides[side].planes[plane].bytes =
			count == 1 ? span->bytes : gather(lane, span, count);
		held->sides[side].planes[plane].stride =
			count == 1 ? needs[plane].stride : span->range.length;
		if (tap->see && count == 1)
			tap->see(tap->context, number, lane->arrived.group->experts[side],
				 matrix->planes[plane].part.tensor, span->range, span->bytes);
		span += count;
	}
	return span;
}

static int take_tile(struct stream *stream, size_t number, const struct mck_span **span,
		     struct mck_error *err)
{
	const struct mck_comparison *comparison = stream->comparison;
	struct lane *lane = &stream->lanes[number];
	const struct mck_tile_cursor *cursor = &lane->arrived;

	for (size_t i = 0; i < cursor->pair_count; i++) {
		struct mck_held_pair held = { .pair = &cursor->pairs[i], .tile = cursor->tile };

		lane->gathered_bytes = 0;
		for (enum mck_side side = 0; side < MCK_SIDES; side++)
			if (mck_is_stored(&held.pair->sides[side]))
				*span = hold(stream, number, side, &held, *span);
		if (comparison->reader)
			MCK_TRY(mck_float_reader_rows(comparison, cursor->group, held.pair,
						      held.tile, &held.answer, err));
		mck_measure_tile(lane->measurer, cursor->group, &held);
	}
	return 0;
}

static int drain(void *context, size_t number, const struct mck_batch *batch, struct mck_error *err)
{
	struct stream *stream = context;
	const struct mck_conversion *conversion = stream->comparison->conversion;
	struct mck_tile_cursor *cursor = &stream->lanes[number].arrived;
	uint64_t bytes = 0;

	for (const struct mck_span *span = batch->spans; span < batch->spans + batch->span_count;) {
		if (!cursor->group)
			mck_tiles_start(cursor, conversion, &stream->comparison->groups[span->tag],
					stream->room);
		MCK_TRY(take_tile(stream, number, &span, err));
		mck_tiles_next(cursor);
		for (enum mck_side side = 0; side < MCK_SIDES && !cursor->group; side++)
			if (conversion->taps[side].flush)
				conversion->taps[side].flush(conversion->taps[side].context,
							     number);
	}
	for (size_t i = 0; i < batch->extent_count; i++)
		bytes += batch->extents[i].needed;
	mck_progress_add(conversion->progress, bytes);
	return 0;
}

/* Gives up depth, and then lanes, until the buffers fit the budget. */
static struct mck_pipeline_shape choose_shape(const struct mck_comparison *comparison,
					      size_t groups)
{
	const bool asynchronous = comparison->conversion->io.engine->asynchronous;
	const bool transposed = comparison->largest_transposed > 0;
	const uint64_t budget = mck_min(MOST_BUFFER_BYTES, mck_buffer_budget());
	/* A lane that blocks on each read needs others to run meanwhile. */
	const uint64_t wanted = asynchronous ? mck_host_cores() : mck_max(8, 2 * mck_host_cores());
	const uint64_t whole = comparison->largest_transposed * 9 / 8 + 64 * MCK_BLOCK;
	const uint64_t least =
		mck_max(LEAST_BATCH_BYTES, mck_min(whole, MOST_TRANSPOSED_BATCH_BYTES));
	struct mck_pipeline_shape shape = {
		.lanes = comparison->reader ? 1 : mck_min(mck_min(wanted, MCK_MAX_LANES), groups),
		.depth = asynchronous ? (transposed ? 3 : 4) : 1,
		.batch_spans = transposed ? TRANSPOSED_SPANS : USUAL_SPANS,
	};
	/* Only a tile of a large transposed matrix is gathered, in one more buffer. */
	const size_t spare = whole > least;

	if (shape.depth > 2 && shape.lanes * (shape.depth + spare) * least > budget)
		shape.depth = 2;
	shape.lanes = mck_max(1, mck_min(shape.lanes, budget / ((shape.depth + spare) * least)));
	shape.batch_bytes =
		mck_max(least, mck_min(mck_min(USUAL_BATCH_BYTES, comparison->total_bytes),
				       budget / (shape.lanes * (shape.depth + spare))));
	return shape;
}

static int run_stream(struct stream *stream, struct mck_pipeline_shape shape,
		      struct mck_arena *arena, struct mck_error *err)
{
	const struct mck_flow flow = {
		.context = stream, .direct = true, .ordered = true, .fill = fill, .drain = drain
	};
	struct mck_flow_report report;
	struct mck_pipeline *pipeline;

	for (size_t i = 0; i < shape.lanes; i++) {
		struct lane *lane = &stream->lanes[i];

		lane->measurer = mck_measurer_new(arena, stream->comparison->longest_side);
		/* It takes no memory until it is used. */
		lane->gathered = malloc(shape.batch_bytes);
		if (!lane->measurer || !lane->gathered)
			return mck_fail_memory(err);
	}
	MCK_TRY(mck_pipeline_open(&pipeline, stream->comparison->conversion->io, shape, err));
	if (sched_getaffinity(0, sizeof(stream->cores), &stream->cores) < 0 ||
	    (size_t)CPU_COUNT(&stream->cores) != shape.lanes)
		CPU_ZERO(&stream->cores);

	const int code = mck_pipeline_run(pipeline, &flow, &report, err);

	/* The first lane ran on this thread. */
	if (CPU_COUNT(&stream->cores) > 0)
		sched_setaffinity(0, sizeof(stream->cores), &stream->cores);
	mck_pipeline_close(pipeline);
	if (code == 0 && stream->overflowed)
		return mck_fail(err, -E2BIG, "a matrix's rows are too long for the read buffers");
	return code;
}

int mck_compare_groups(struct mck_comparison *comparison, size_t first, size_t count,
		       struct mck_error *err)
{
	const struct mck_pipeline_shape shape = choose_shape(comparison, count);
	struct mck_arena arena = { 0 };
	struct stream stream = {
		.comparison = comparison,
		.room = { shape.batch_bytes, shape.batch_spans },
		.next_group = first,
		.end_group = first + count,
		.claim = mck_max(1, mck_min(MOST_CLAIMED_GROUPS, count / (64 * shape.lanes))),
		.lanes = mck_arena_alloc(&arena, shape.lanes, sizeof(struct lane)),
	};
	const int code =
		stream.lanes ? run_stream(&stream, shape, &arena, err) : mck_fail_memory(err);

	for (size_t i = 0; stream.lanes && i < shape.lanes; i++)
		free(stream.lanes[i].gathered);
	mck_arena_free(&arena);
	return code;
}
