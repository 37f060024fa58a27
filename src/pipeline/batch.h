/* A batch is a set of ranges that are read into one buffer and handed back together. */
#ifndef MCK_PIPELINE_BATCH_H
#define MCK_PIPELINE_BATCH_H

#include "io/file.h"
#include "pipeline/engine.h"

struct mck_span {
	struct mck_range range;
	/* The caller's. */
	size_t tag;
	/* Where the range's bytes are, once the batch is read. */
	uint8_t *bytes;
};

/* Neighbouring spans merged and, for direct reads, rounded outward to whole blocks. */
struct mck_extent {
	/* First, so that a reaped request leads back to its extent. */
	struct mck_request request;
	struct mck_batch *batch;
	const struct mck_span *first_span;
	struct mck_range range;
	uint8_t *buffer;
	/* The bytes that must arrive: the rounding may reach past the end of the file. */
	uint64_t needed;
	uint64_t arrived;
	bool direct;
};

struct mck_batch {
	struct mck_span *spans;
	size_t span_count;
	/* From the first submission to the last completion. */
	uint64_t started_ns;
	uint64_t finished_ns;
	/* This much was asked of the kernel: after rounding, and up to each file's end. */
	uint64_t requested_bytes;

	/* The rest is the pipeline's. */
	size_t max_spans;
	uint8_t *buffer;
	uint64_t size;
	uint64_t reserved;
	struct mck_span **sorted;
	struct mck_extent *extents;
	size_t extent_count;
	size_t pending;
	struct mck_batch *next;
};

/* For reads into the @size bytes at @buffer. False if memory runs out. */
bool mck_batch_init(struct mck_batch *batch, struct mck_arena *arena, uint8_t *buffer,
		    uint64_t size, size_t max_spans);

/* The buffer space that @range can take. */
uint64_t mck_batch_cost(struct mck_range range);

/* How long each of @spans more spans may be, wherever it lies; 0 when the batch is full. */
uint64_t mck_batch_room(const struct mck_batch *batch, size_t spans);

void mck_batch_add(struct mck_batch *batch, struct mck_range range, size_t tag);

/* Works out the extents, and where each span will land. */
void mck_batch_plan(struct mck_batch *batch, bool direct);

#endif
