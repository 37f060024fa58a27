#include "bench/disk/workload.h"

#include "pipeline/batch.h"
#include "support/random.h"

enum { DEFAULT_SAMPLE = 384, MOST_SPANS = 32 };

struct builder {
	struct mck_workload *workload;
	/* The buffer bytes that the newest read takes. */
	uint64_t cost;
	/* The most buffer bytes that one read of an expert may take. */
	uint64_t chunk;
	struct mck_error *err;
};

static int add_range(struct builder *builder, struct mck_expectation range, bool new_read)
{
	struct mck_workload *workload = builder->workload;

	if (new_read) {
		struct mck_read *added = MCK_PUSH(workload->reads, workload->read_count);

		if (!added)
			return mck_fail_memory(builder->err);
		added->first_range = workload->range_count;
		builder->cost = 0;
	}

	struct mck_read *read = &workload->reads[workload->read_count - 1];
	struct mck_expectation *slot = MCK_PUSH(workload->ranges, workload->range_count);

	if (!slot)
		return mck_fail_memory(builder->err);
	*slot = range;
	read->range_count++;
	builder->cost += mck_batch_cost(range.range);
	workload->batch_bytes = mck_max(workload->batch_bytes, builder->cost);
	workload->batch_spans = mck_max(workload->batch_spans, read->range_count);
	return mck_files_add(&workload->files, range.range.file, builder->err);
}

static void end_unit(struct mck_workload *workload)
{
	workload->reads[workload->read_count - 1].ends_unit = true;
	workload->unit_count++;
}

static int add_part(struct builder *builder, struct mck_expectation part, bool *started)
{
	const struct mck_workload *workload = builder->workload;

	for (uint64_t at = 0; at < part.range.length;) {
		const bool full =
			!*started || builder->cost == builder->chunk ||
			workload->reads[workload->read_count - 1].range_count == MOST_SPANS;
		const uint64_t room = builder->chunk - (full ? 0 : builder->cost) -
				      (part.range.offset + at) % MCK_BLOCK;
		const uint64_t length = mck_min(part.range.length - at, room);
		struct mck_expectation piece = part;

		piece.range = mck_range_slice(part.range, at, length);
		piece.reference = mck_range_slice(part.reference, at, length);
		MCK_TRY(add_range(builder, piece, full));
		*started = true;
		at += length;
	}
	return 0;
}

static int add_expert(struct builder *builder, const struct mck_expert_sample *sample,
		      const struct mck_expert *expert)
{
	const struct mck_map *model = sample->store ? sample->model : NULL;
	const struct mck_expert *source = model ? mck_map_expert(model, expert) : NULL;
	bool started = false;

	for (size_t i = 0; i < expert->part_count; i++) {
		const struct mck_part *part = &expert->parts[i];
		const struct mck_part *original =
			source ? mck_source_part(model, source, part->tensor) : NULL;
		struct mck_expectation wanted = { .range = part->range,
						  .reference = part->range,
						  .expert = expert,
						  .part = part };

		if (model && (!original || original->range.length != part->range.length))
			return mck_fail(builder->err, -EBADMSG,
					"%s, tensor %s: the store is not of this checkpoint; run "
					"moecheck verify",
					mck_expert_label(builder->workload->map, expert).text,
					part->tensor);
		if (original)
			*(sample->in_place ? &wanted.range : &wanted.reference) = original->range;
		MCK_TRY(add_part(builder, wanted, &started));
	}
	if (started)
		end_unit(builder->workload);
	return 0;
}

/* Allows a spare block at each end of each range, which may start and end inside one. */
static uint64_t chunk_for(uint64_t length, uint64_t pieces, size_t ranges)
{
	return pieces == 1 ? MCK_CHUNK_BYTES
			   : mck_min(mck_round_up(
					     mck_divide_up(length + 2 * ranges * MCK_BLOCK, pieces),
					     MCK_BLOCK),
				     MCK_CHUNK_BYTES);
}

int mck_workload_add_expert(struct mck_workload *workload, const struct mck_expert_sample *sample,
			    const struct mck_expert *expert, uint64_t pieces, struct mck_error *err)
{
	struct builder builder = { workload, 0,
				   chunk_for(expert->length, pieces, expert->part_count), err };

	workload->map = sample->store ? sample->store->map : sample->model;
	workload->hash = sample->store && !sample->model ? sample->store->hash : MCK_HASH_NONE;
	return add_expert(&builder, sample, expert);
}

int mck_workload_add_stream(struct mck_workload *workload, struct mck_range range, uint64_t pieces,
			    struct mck_error *err)
{
	struct builder builder = { workload, 0, chunk_for(range.length, pieces, 0), err };
	bool started = false;

	MCK_TRY(add_part(
		&builder,
		(struct mck_expectation){ .range = range,
					  .reference = { NULL, range.offset, range.length } },
		&started));
	end_unit(workload);
	return 0;
}

static size_t *shuffled(uint64_t seed, size_t count)
{
	size_t *order = calloc(count + 1, sizeof(*order));

	if (order)
		mck_random_order(seed, order, count);
	return order;
}

int mck_workload_experts(struct mck_workload *workload, const struct mck_expert_sample *sample,
			 struct mck_error *err)
{
	const struct mck_map *map = sample->store ? sample->store->map : sample->model;
	size_t *order = shuffled(sample->seed, map->expert_count);
	uint64_t bytes = 0;
	int code = order ? 0 : mck_fail_memory(err);

	for (size_t i = 0; code == 0 && i < map->expert_count; i++) {
		const struct mck_expert *expert = &map->experts[order[i]];

		if (sample->count ? workload->unit_count == sample->count
				  : workload->unit_count == DEFAULT_SAMPLE || bytes >= MCK_GIB)
			break;
		if (mck_scope_has_layer(sample->scope, expert->layer)) {
			code = mck_workload_add_expert(workload, sample, expert, 1, err);
			bytes += expert->length;
		}
	}
	free(order);
	mck_files_sort_unique(&workload->files);
	return code;
}

static int add_block(struct builder *builder, struct mck_range block,
		     const struct mck_file *reference)
{
	MCK_TRY(add_range(
		builder,
		(struct mck_expectation){ .range = block,
					  .reference = { reference, block.offset, block.length } },
		true));
	end_unit(builder->workload);
	return 0;
}

int mck_workload_random_blocks(struct mck_workload *workload, const struct mck_file *file,
			       uint64_t seed, uint64_t block_bytes, uint64_t count,
			       struct mck_error *err)
{
	const uint64_t blocks = file->size / block_bytes;
	struct builder builder = { .workload = workload, .err = err };
	size_t *order = shuffled(seed + block_bytes, blocks);
	int code = order ? 0 : mck_fail_memory(err);

	workload->stream_seed = seed;
	for (size_t i = 0; code == 0 && i < mck_min(count, blocks); i++)
		code = add_block(&builder,
				 (struct mck_range){ file, order[i] * block_bytes, block_bytes },
				 NULL);
	free(order);
	return code;
}

int mck_workload_sequential(struct mck_workload *workload, const struct mck_map *map,
			    uint64_t block_bytes, uint64_t bytes, struct mck_error *err)
{
	struct builder builder = { .workload = workload, .err = err };

	for (size_t i = 0; i < map->file_count; i++) {
		const struct mck_file *file = map->files[i];

		for (uint64_t at = 0;
		     at + block_bytes <= file->size && workload->unit_count * block_bytes < bytes;
		     at += block_bytes)
			MCK_TRY(add_block(&builder, (struct mck_range){ file, at, block_bytes },
					  file));
	}
	mck_files_sort_unique(&workload->files);
	return 0;
}

void mck_workload_free(struct mck_workload *workload)
{
	free(workload->ranges);
	free(workload->reads);
	mck_files_free(&workload->files);
	*workload = (struct mck_workload){ 0 };
}
