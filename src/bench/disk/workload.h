/* A list of reads, with what each must bring back. */
#ifndef MCK_BENCH_DISK_WORKLOAD_H
#define MCK_BENCH_DISK_WORKLOAD_H

#include "base/progress.h"
#include "harness/inputs.h"
#include "pipeline/pipeline.h"
#include "weights/store.h"

/* A larger expert moves in several reads. */
#define MCK_CHUNK_BYTES (16 * MCK_MIB)
enum { MCK_EDGE_BYTES = 8 };

/* An untimed pass checks a range's hash, and a timed one only its first and last bytes. */
struct mck_right_bytes {
	uint64_t hash;
	uint8_t head[MCK_EDGE_BYTES];
	uint8_t tail[MCK_EDGE_BYTES];
};

struct mck_expectation {
	struct mck_range range;
	/* The right bytes are here or, if it has no file, in the workload's random stream. */
	struct mck_range reference;
	/* Messages name these two. Both are NULL for a plain block. */
	const struct mck_expert *expert;
	const struct mck_part *part;
	struct mck_right_bytes right;
};

/* Ranges that are submitted together. */
struct mck_read {
	size_t first_range;
	size_t range_count;
	/* This is false for all but the last chunk of a large expert. */
	bool ends_unit;
	/* In a workload that is shared out, this is the copy that the ranges lie in. */
	size_t copy;
};

/* Starts zeroed, and must be freed even if building it failed. */
struct mck_workload {
	const struct mck_map *map;
	struct mck_expectation *ranges;
	size_t range_count;
	struct mck_read *reads;
	size_t read_count;
	/* A unit is one expert, or one block. */
	size_t unit_count;
	/* The largest read needs this many bytes and spans. */
	uint64_t batch_bytes;
	size_t batch_spans;
	struct mck_files files;
	uint64_t stream_seed;
	/* The kind of stored hash that the experts must also meet, where no checkpoint vouches. */
	enum mck_hash_kind hash;
	/* Only a workload that is shared out among drives has these: see copies.h. */
	const struct mck_workload *copies;
	size_t copy_count;
};

struct mck_expert_sample {
	/* One of the two may be NULL. */
	const struct mck_map *model;
	const struct mck_store *store;
	const struct mck_scope *scope;
	/* With 0 it takes 384 experts, or as many as make 1 GiB. */
	uint64_t count;
	uint64_t seed;
	/* Read the store's parts from where the checkpoint has them. */
	bool in_place;
};

/* Adds whole experts, in a seeded random order. */
int mck_workload_experts(struct mck_workload *workload, const struct mck_expert_sample *sample,
			 struct mck_error *err);

/*
 * These add one expert, or one range of the random stream, in about @pieces reads. Call
 * mck_files_sort_unique() after the last.
 */
int mck_workload_add_expert(struct mck_workload *workload, const struct mck_expert_sample *sample,
			    const struct mck_expert *expert, uint64_t pieces,
			    struct mck_error *err);
int mck_workload_add_stream(struct mck_workload *workload, struct mck_range range, uint64_t pieces,
			    struct mck_error *err);
/* Adds distinct blocks, in random order, of a file that holds the random stream of @seed. */
int mck_workload_random_blocks(struct mck_workload *workload, const struct mck_file *file,
			       uint64_t seed, uint64_t block_bytes, uint64_t count,
			       struct mck_error *err);

/* Adds whole blocks in order from the start of the map's files, up to @bytes in all. */
int mck_workload_sequential(struct mck_workload *workload, const struct mck_map *map,
			    uint64_t block_bytes, uint64_t bytes, struct mck_error *err);

/* Learns the right bytes from the references, by plain reads that bypass the pipeline. */
int mck_workload_learn_expected(struct mck_workload *workload, struct mck_progress *progress,
				struct mck_error *err);

enum { MCK_MAX_LEARNED_RANGES = 65536 };

/* This holds what one workload learned, in a form that one case can pass on to the next. */
struct mck_learned {
	size_t count;
	struct {
		struct mck_range reference;
		struct mck_right_bytes right;
	} items[MCK_MAX_LEARNED_RANGES];
};

void mck_workload_remember(const struct mck_workload *workload, struct mck_learned *learned);
/* It is false, and @workload must learn for itself, unless their references are all the same. */
bool mck_workload_recall(struct mck_workload *workload, const struct mck_learned *learned);

void mck_workload_free(struct mck_workload *workload);

/* A position past the last read starts again from the first. */
static inline const struct mck_read *mck_workload_read(const struct mck_workload *workload,
						       size_t position)
{
	return &workload->reads[position % workload->read_count];
}

/* Returns one past the last read of the unit that the read at @position belongs to. */
size_t mck_workload_end_of_unit(const struct mck_workload *workload, size_t position);
uint64_t mck_workload_read_bytes(const struct mck_workload *workload, size_t position);

static inline size_t mck_workload_drives(const struct mck_workload *workload)
{
	return mck_max(workload->copy_count, 1);
}

/*
 * Shapes a pipeline for @depth reads in flight on each drive. A blocking engine gets its depth from
 * threads.
 */
struct mck_pipeline_shape mck_workload_shape(const struct mck_workload *workload, struct mck_io io,
					     size_t depth);
/* Adds one read's ranges, tagged with @position. */
void mck_workload_fill(const struct mck_workload *workload, size_t position,
		       struct mck_batch *batch);
/* Checks such a batch once it is read, then spoils its bytes so that they cannot pass again. */
int mck_workload_check(const struct mck_workload *workload, const struct mck_batch *batch,
		       bool edges_only, struct mck_progress *progress, struct mck_error *err);

#endif
