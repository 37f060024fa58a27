#include "bench/disk/copies.h"

/* Copies the lists. It leaves out the files and the size of a batch, which follow the ranges. */
static int duplicate(struct mck_workload *copy, const struct mck_workload *original,
		     struct mck_error *err)
{
	*copy = *original;
	copy->files = (struct mck_files){ 0 };
	copy->batch_bytes = 0;
	copy->ranges = calloc(original->range_count + 1, sizeof(*copy->ranges));
	copy->reads = calloc(original->read_count + 1, sizeof(*copy->reads));
	if (!copy->ranges || !copy->reads)
		return mck_fail_memory(err);
	for (size_t i = 0; i < original->range_count; i++)
		copy->ranges[i] = original->ranges[i];
	for (size_t i = 0; i < original->read_count; i++)
		copy->reads[i] = original->reads[i];
	return 0;
}

static int find_files_and_batch_size(struct mck_workload *workload, struct mck_error *err)
{
	for (const struct mck_read *read = workload->reads;
	     read < workload->reads + workload->read_count; read++) {
		uint64_t cost = 0;

		for (size_t i = 0; i < read->range_count; i++) {
			const struct mck_range range =
				workload->ranges[read->first_range + i].range;

			cost += mck_batch_cost(range);
			MCK_TRY(mck_files_add(&workload->files, range.file, err));
		}
		workload->batch_bytes = mck_max(workload->batch_bytes, cost);
	}
	mck_files_sort_unique(&workload->files);
	return 0;
}

/* The search starts from the part's own position, where a true copy has it. */
static const struct mck_part *find_part(const struct mck_map *map,
					const struct mck_expectation *wanted)
{
	const struct mck_expert *expert = mck_map_expert(map, wanted->expert);
	const size_t position = (size_t)(wanted->part - wanted->expert->parts);

	for (size_t i = 0; expert && i < expert->part_count; i++) {
		const struct mck_part *part = &expert->parts[(position + i) % expert->part_count];

		if (strcmp(part->tensor, wanted->part->tensor) == 0)
			return part;
	}
	return NULL;
}

int mck_copies_add(struct mck_copies *copies, const struct mck_workload *original,
		   const struct mck_map *map, struct mck_error *err)
{
	struct mck_workload *copy = &copies->items[copies->count++];

	MCK_TRY(duplicate(copy, original, err));
	for (struct mck_expectation *wanted = copy->ranges;
	     wanted < copy->ranges + copy->range_count; wanted++) {
		const struct mck_range whole = wanted->part->range;
		const struct mck_part *part = find_part(map, wanted);

		if (!part || part->range.length != whole.length)
			return mck_fail(err, -EBADMSG,
					"%s is not a copy: tensor %s of %s %s; run moecheck verify",
					map->path, wanted->part->tensor,
					mck_expert_label(original->map, wanted->expert).text,
					part ? "has another size there" : "is missing");
		wanted->range = mck_range_slice(part->range, wanted->range.offset - whole.offset,
						wanted->range.length);
	}
	return find_files_and_batch_size(copy, err);
}

void mck_copies_free(struct mck_copies *copies)
{
	for (size_t i = 0; i < copies->count; i++)
		mck_workload_free(&copies->items[i]);
	copies->count = 0;
}

int mck_on_drive(size_t copy, int code, struct mck_error *err)
{
	if (code < 0)
		mck_error_format(err, "drive %" PRIu64 ": %s", mck_drive_number(copy),
				 err->message);
	return code;
}

/* Gives the reads from @first to @end to one copy, and adds their bytes to its load. */
static void give_reads(struct mck_workload *shared, const struct mck_sharing *sharing, size_t first,
		       size_t end, uint64_t load_bytes[MCK_MAX_COPIES])
{
	uint64_t bytes = 0;
	size_t best = 0;

	for (size_t i = first; i < end; i++)
		bytes += mck_workload_read_bytes(shared, i);
	for (size_t copy = 1; copy < sharing->copies->count; copy++)
		if ((double)(load_bytes[copy] + bytes) / sharing->mb_per_s[copy] <
		    (double)(load_bytes[best] + bytes) / sharing->mb_per_s[best])
			best = copy;
	load_bytes[best] += bytes;
	for (struct mck_read *read = shared->reads + first; read < shared->reads + end; read++) {
		read->copy = best;
		for (size_t i = read->first_range; i < read->first_range + read->range_count; i++)
			shared->ranges[i] = sharing->copies->items[best].ranges[i];
	}
}

static void share_experts(struct mck_workload *shared, const struct mck_sharing *sharing)
{
	uint64_t load_bytes[MCK_MAX_COPIES] = { 0 };

	for (size_t first = 0, last = 0; last < shared->read_count; last++) {
		if (shared->reads[last].ends_unit) {
			give_reads(shared, sharing, first, last + 1, load_bytes);
			first = last + 1;
		}
	}
}

static void share_layers(struct mck_workload *shared, const struct mck_sharing *sharing)
{
	for (size_t layer = 0, read = 0; layer < sharing->layer_count; layer++) {
		uint64_t load_bytes[MCK_MAX_COPIES] = { 0 };

		for (; read < sharing->layer_ends[layer]; read++)
			give_reads(shared, sharing, read, read + 1, load_bytes);
	}
}

int mck_workload_share(struct mck_workload *shared, const struct mck_sharing *sharing,
		       struct mck_error *err)
{
	MCK_TRY(duplicate(shared, &sharing->copies->items[0], err));
	shared->copies = sharing->copies->items;
	shared->copy_count = sharing->copies->count;
	if (sharing->layer_count > 0)
		share_layers(shared, sharing);
	else
		share_experts(shared, sharing);
	return find_files_and_batch_size(shared, err);
}
