/* A workload's reads on their way through the pipeline. */
#include "bench/disk/workload.h"

#include "base/hash.h"

struct mck_pipeline_shape mck_workload_shape(const struct mck_workload *workload, struct mck_io io,
					     size_t depth)
{
	const bool queued = io.engine->asynchronous;

	return (struct mck_pipeline_shape){ .lanes = mck_workload_drives(workload) *
						     (queued ? 1 : depth),
					    .depth = queued ? depth : 1,
					    .batch_bytes = workload->batch_bytes,
					    .batch_spans = workload->batch_spans };
}

size_t mck_workload_end_of_unit(const struct mck_workload *workload, size_t position)
{
	while (!mck_workload_read(workload, position)->ends_unit)
		position++;
	return position + 1;
}

uint64_t mck_workload_read_bytes(const struct mck_workload *workload, size_t position)
{
	const struct mck_read *read = mck_workload_read(workload, position);
	uint64_t bytes = 0;

	for (size_t i = 0; i < read->range_count; i++)
		bytes += workload->ranges[read->first_range + i].range.length;
	return bytes;
}

void mck_workload_fill(const struct mck_workload *workload, size_t position,
		       struct mck_batch *batch)
{
	const struct mck_read *read = mck_workload_read(workload, position);

	for (size_t i = 0; i < read->range_count; i++)
		mck_batch_add(batch, workload->ranges[read->first_range + i].range, position);
}

static bool is_right(const struct mck_expectation *wanted, const uint8_t *bytes, bool edges_only)
{
	const uint64_t length = wanted->range.length;
	const uint64_t edge = mck_min(length, MCK_EDGE_BYTES);

	if (!edges_only)
		return mck_xxh3(bytes, length) == wanted->right.hash;
	return memcmp(bytes, wanted->right.head, edge) == 0 &&
	       memcmp(bytes + length - edge, wanted->right.tail, edge) == 0;
}

static int fail_wrong(const struct mck_workload *workload, const struct mck_expectation *wanted,
		      struct mck_error *err)
{
	mck_error_format(err,
			 "wrong bytes came back among the %" PRIu64 " at offset %" PRIu64 " of %s",
			 wanted->range.length, wanted->range.offset, wanted->range.file->path);
	if (wanted->expert)
		mck_error_format(err, "%s, tensor %s: %s",
				 mck_expert_label(workload->map, wanted->expert).text,
				 wanted->part->tensor, err->message);
	return -EBADMSG;
}

int mck_workload_check(const struct mck_workload *workload, const struct mck_batch *batch,
		       bool edges_only, struct mck_progress *progress, struct mck_error *err)
{
	const struct mck_expectation *wanted =
		workload->ranges + mck_workload_read(workload, batch->spans[0].tag)->first_range;
	uint64_t bytes = 0;

	for (size_t i = 0; i < batch->span_count; i++)
		if (!is_right(&wanted[i], batch->spans[i].bytes, edges_only))
			return fail_wrong(workload, &wanted[i], err);
	/* The ends are spoiled, so that a later read which stops early cannot pass on them. */
	for (size_t i = 0; i < batch->span_count; i++) {
		const uint64_t length = wanted[i].range.length;

		batch->spans[i].bytes[0] = (uint8_t)~wanted[i].right.head[0];
		batch->spans[i].bytes[length - 1] =
			(uint8_t)~wanted[i].right.tail[mck_min(length, MCK_EDGE_BYTES) - 1];
		bytes += length;
	}
	mck_progress_add(progress, bytes);
	return 0;
}
