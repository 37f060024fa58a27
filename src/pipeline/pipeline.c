#include "pipeline/pipeline.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/sampler.h"
#include "pipeline/bank.h"

struct lane {
	struct mck_pipeline *pipeline;
	size_t number;
	void *engine_state;
	pthread_t thread;
	struct mck_batch *batches;
	struct mck_batch *idle;
	/* Ordered flows: every batch in flight, oldest first. Others: the finished ones. */
	struct mck_batch *first;
	struct mck_batch *last;
	size_t busy_batches;
	size_t requests_in_flight;
	struct mck_flow_report report;
	int code;
	struct mck_error err;
};

struct mck_pipeline {
	const struct mck_engine *engine;
	struct mck_pipeline_shape shape;
	struct mck_arena arena;
	struct mck_bank bank;
	bool registered;
	struct lane *lanes;
	const struct mck_flow *flow;
	atomic_bool stopping;
};

static int fail_engine(struct lane *lane, int code)
{
	return mck_fail(&lane->err, code, "the %s engine failed: %s", lane->pipeline->engine->name,
			strerror(-code));
}

static int request_rest(struct lane *lane, struct mck_extent *extent)
{
	const struct mck_file *file = extent->range.file;

	extent->request = (struct mck_request){
		.fd = extent->direct ? file->direct_fd : file->fd,
		.offset = extent->range.offset + extent->arrived,
		.length = (uint32_t)(extent->range.length - extent->arrived),
		.buffer = extent->buffer + extent->arrived,
	};

	const int code = lane->pipeline->engine->queue(lane->engine_state, &extent->request);

	if (code < 0)
		return fail_engine(lane, code);
	lane->requests_in_flight++;
	return 0;
}

static void line_up(struct lane *lane, struct mck_batch *batch)
{
	batch->next = NULL;
	*(lane->first ? &lane->last->next : &lane->first) = batch;
	lane->last = batch;
}

static int submit(struct lane *lane, struct mck_batch *batch)
{
	const struct mck_flow *flow = lane->pipeline->flow;

	mck_batch_plan(batch, flow->direct);
	batch->pending = batch->extent_count;
	batch->requested_bytes = 0;
	batch->started_ns = mck_now_ns();
	batch->finished_ns = batch->started_ns;
	lane->busy_batches++;
	if (flow->ordered || batch->pending == 0)
		line_up(lane, batch);
	for (size_t i = 0; i < batch->extent_count; i++) {
		const struct mck_range range = batch->extents[i].range;
		const uint64_t bytes = mck_min(range.length, range.file->size - range.offset);

		batch->requested_bytes += bytes;
		lane->report.requested_bytes += bytes;
		MCK_TRY(request_rest(lane, &batch->extents[i]));
	}
	return 0;
}

static int fail_read(struct lane *lane, const struct mck_extent *extent, int code,
		     const char *cause)
{
	lane->report.failed_tag = extent->first_span->tag;
	return mck_fail(&lane->err, code, "%s: reading %" PRIu32 " bytes at offset %" PRIu64 ": %s",
			extent->range.file->path, extent->request.length, extent->request.offset,
			cause);
}

static int complete(struct lane *lane, struct mck_extent *extent)
{
	const int64_t result = extent->request.result;

	if (result == -EINTR || result == -EAGAIN)
		return request_rest(lane, extent);
	if (result < 0)
		return fail_read(lane, extent, (int)result, mck_read_failure_text((int)-result));
	if (extent->arrived + (uint64_t)result < extent->needed) {
		/* A direct read can resume only from a block boundary. */
		const uint64_t kept =
			mck_round_down((uint64_t)result, extent->direct ? MCK_BLOCK : 1);

		if (kept == 0)
			return fail_read(lane, extent, -EIO,
					 "the file ends early (truncated while in use?)");
		extent->arrived += kept;
		lane->report.short_reads++;
		return request_rest(lane, extent);
	}
	if (--extent->batch->pending == 0) {
		extent->batch->finished_ns = mck_now_ns();
		if (!lane->pipeline->flow->ordered)
			line_up(lane, extent->batch);
	}
	return 0;
}

static int await_batch(struct lane *lane, struct mck_batch **batch)
{
	const struct mck_engine *engine = lane->pipeline->engine;
	struct mck_request *request;
	int code = 0;

	/* If there is nothing to wait for, keep the drive busy while the flow works. */
	if (lane->first && lane->first->pending == 0 && engine->commit)
		code = engine->commit(lane->engine_state);
	while (code == 0 && (!lane->first || lane->first->pending > 0)) {
		code = engine->reap(lane->engine_state, &request);
		if (code == 0) {
			lane->requests_in_flight--;
			MCK_TRY(complete(lane, (struct mck_extent *)request));
		}
	}
	if (code != 0)
		return fail_engine(lane, code < 0 ? code : -EIO);
	*batch = lane->first;
	lane->first = lane->first->next;
	lane->busy_batches--;
	return 0;
}

static void make_idle(struct lane *lane, struct mck_batch *batch)
{
	batch->span_count = 0;
	batch->reserved = 0;
	batch->next = lane->idle;
	lane->idle = batch;
}

static int pump(struct lane *lane)
{
	const struct mck_flow *flow = lane->pipeline->flow;
	bool exhausted = false;

	while (!lane->pipeline->stopping) {
		struct mck_batch *batch = lane->idle;

		if (batch && !exhausted) {
			flow->fill(flow->context, lane->number, batch);
			exhausted = batch->span_count == 0;
			if (!exhausted) {
				lane->idle = batch->next;
				MCK_TRY(submit(lane, batch));
			}
		} else if (lane->busy_batches > 0) {
			MCK_TRY(await_batch(lane, &batch));
			MCK_TRY(flow->drain(flow->context, lane->number, batch, &lane->err));
			make_idle(lane, batch);
		} else {
			break;
		}
	}
	return 0;
}

static void *run_lane(void *argument)
{
	struct lane *lane = argument;
	struct mck_request *request;

	lane->code = pump(lane);
	if (lane->code < 0)
		lane->pipeline->stopping = true;
	while (lane->requests_in_flight > 0 &&
	       lane->pipeline->engine->reap(lane->engine_state, &request) == 0)
		lane->requests_in_flight--;
	return NULL;
}

static void reset_lane(struct lane *lane)
{
	lane->idle = NULL;
	lane->first = NULL;
	lane->busy_batches = 0;
	lane->code = 0;
	lane->report = (struct mck_flow_report){ .failed_tag = SIZE_MAX };
	for (size_t i = lane->pipeline->shape.depth; i-- > 0;)
		make_idle(lane, &lane->batches[i]);
}

int mck_pipeline_run(struct mck_pipeline *pipeline, const struct mck_flow *flow,
		     struct mck_flow_report *report, struct mck_error *err)
{
	struct lane *lanes = pipeline->lanes;
	size_t started = 1;
	int code = 0;

	pipeline->flow = flow;
	pipeline->stopping = false;
	for (size_t i = 0; i < pipeline->shape.lanes; i++)
		reset_lane(&lanes[i]);
	for (; started < pipeline->shape.lanes; started++) {
		errno = pthread_create(&lanes[started].thread, NULL, run_lane, &lanes[started]);
		if (errno != 0) {
			code = mck_fail_errno(err, "cannot start a reading thread");
			pipeline->stopping = true;
			break;
		}
	}
	run_lane(&lanes[0]);
	*report = (struct mck_flow_report){ .failed_tag = SIZE_MAX };
	for (size_t i = 0; i < started; i++) {
		if (i > 0)
			pthread_join(lanes[i].thread, NULL);
		report->requested_bytes += lanes[i].report.requested_bytes;
		report->short_reads += lanes[i].report.short_reads;
		if (code == 0 && lanes[i].code < 0) {
			code = lanes[i].code;
			*err = lanes[i].err;
			report->failed_tag = lanes[i].report.failed_tag;
		}
	}
	return code;
}

static int open_lane(struct mck_pipeline *pipeline, size_t number, struct mck_error *err)
{
	const struct mck_pipeline_shape shape = pipeline->shape;
	struct mck_arena *arena = &pipeline->arena;
	struct lane *lane = &pipeline->lanes[number];

	lane->pipeline = pipeline;
	lane->number = number;
	lane->batches = mck_arena_alloc(arena, shape.depth, sizeof(*lane->batches));
	if (!lane->batches)
		return mck_fail_memory(err);
	for (size_t i = 0; i < shape.depth; i++) {
		uint8_t *buffer =
			pipeline->bank.bytes + (number * shape.depth + i) * shape.batch_bytes;

		if (!mck_batch_init(&lane->batches[i], arena, buffer, shape.batch_bytes,
				    shape.batch_spans))
			return mck_fail_memory(err);
	}
	return pipeline->engine->open(&lane->engine_state, shape.depth * shape.batch_spans, err);
}

static int set_up(struct mck_pipeline *pipeline, bool huge_pages, struct mck_error *err)
{
	const struct mck_engine *engine = pipeline->engine;
	const size_t lanes = pipeline->shape.lanes;
	const uint64_t lane_bytes = pipeline->shape.depth * pipeline->shape.batch_bytes;

	pipeline->lanes = mck_arena_alloc(&pipeline->arena, lanes, sizeof(*pipeline->lanes));
	if (!pipeline->lanes)
		return mck_fail_memory(err);
	MCK_TRY(mck_bank_make(&pipeline->bank,
			      pipeline->shape.bank ? *pipeline->shape.bank
						   : mck_buffer_plan(huge_pages),
			      lanes * lane_bytes, NULL, NULL, err));
	for (size_t i = 0; i < lanes; i++)
		MCK_TRY(open_lane(pipeline, i, err));
	/* Last, since rings count against the same memlock limit and cannot do without it. */
	pipeline->registered = engine->register_buffer != NULL;
	for (size_t i = 0; i < lanes && pipeline->registered; i++)
		pipeline->registered =
			engine->register_buffer(pipeline->lanes[i].engine_state,
						pipeline->bank.bytes + i * lane_bytes, lane_bytes);
	return 0;
}

int mck_pipeline_open(struct mck_pipeline **pipeline, struct mck_io io,
		      struct mck_pipeline_shape shape, struct mck_error *err)
{
	struct mck_pipeline *fresh = calloc(1, sizeof(*fresh));

	if (!fresh)
		return mck_fail_memory(err);
	fresh->engine = io.engine;
	fresh->shape = shape;
	fresh->shape.batch_bytes = mck_round_up(shape.batch_bytes, MCK_BLOCK);

	const int code = set_up(fresh, io.huge_pages, err);

	if (code < 0)
		mck_pipeline_close(fresh);
	else
		*pipeline = fresh;
	return code;
}

struct mck_buffer_facts mck_pipeline_buffers(const struct mck_pipeline *pipeline)
{
	return (struct mck_buffer_facts){ .bytes = pipeline->bank.size,
					  .registered = pipeline->registered,
					  .huge_share = mck_bank_huge_share(&pipeline->bank) };
}

void mck_pipeline_close(struct mck_pipeline *pipeline)
{
	bool settled = true;

	if (!pipeline)
		return;
	for (size_t i = 0; pipeline->lanes && i < pipeline->shape.lanes; i++) {
		settled &= pipeline->lanes[i].requests_in_flight == 0;
		if (pipeline->lanes[i].engine_state)
			pipeline->engine->close(pipeline->lanes[i].engine_state);
	}
	/* If the engine itself broke, the kernel may yet write here: keep the addresses taken. */
	if (settled)
		mck_bank_close(&pipeline->bank);
	mck_arena_free(&pipeline->arena);
	free(pipeline);
}
