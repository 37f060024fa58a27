#include "bench/gpu/roundtrip.h"

#include "base/hash.h"
#include "bench/gpu/buffer.h"
#include "support/random.h"

enum { DEPTH = 4, CHURN_STEPS = 32, CHURN_HELD = 4 };

struct session {
	struct mck_roundtrip *trip;
	struct mck_gpu_buffer buffer;
	size_t next_read;
	bool expert_is_wrong;
};

static void fill(void *context, size_t lane, struct mck_batch *batch)
{
	struct session *session = context;
	const struct mck_workload *workload = session->trip->workload;

	(void)lane;
	if (session->next_read < workload->read_count)
		mck_workload_fill(workload, session->next_read++, batch);
}

static int take_span(struct session *session, const struct mck_expectation *wanted,
		     const uint8_t *bytes, struct mck_error *err)
{
	struct mck_roundtrip *trip = session->trip;
	const bool from_disk = mck_xxh3(bytes, wanted->range.length) == wanted->right.hash;
	const int code = from_disk ? mck_gpu_buffer_round_trip(&session->buffer, bytes,
							       wanted->range.length, err)
				   : mck_fail(err, -EIO, "wrong bytes came from the disk");

	mck_progress_add(trip->progress, wanted->range.length);
	if (code < 0)
		mck_error_format(err, "%s, tensor %s: %s",
				 mck_expert_label(trip->workload->map, wanted->expert).text,
				 wanted->part->tensor, err->message);
	if (code != -EBADMSG)
		return code;
	session->expert_is_wrong = true;
	if (!trip->first_mismatch.text[0])
		trip->first_mismatch = mck_text_of("%s", err->message);
	return 0;
}

static int drain(void *context, size_t lane, const struct mck_batch *batch, struct mck_error *err)
{
	struct session *session = context;
	struct mck_roundtrip *trip = session->trip;
	const struct mck_read *read = &trip->workload->reads[batch->spans[0].tag];

	(void)lane;
	for (size_t i = 0; i < batch->span_count; i++)
		MCK_TRY(take_span(session, &trip->workload->ranges[read->first_range + i],
				  batch->spans[i].bytes, err));
	if (read->ends_unit) {
		trip->experts++;
		trip->mismatched_experts += session->expert_is_wrong;
		session->expert_is_wrong = false;
	}
	return 0;
}

int mck_roundtrip_run(struct mck_roundtrip *trip, struct mck_error *err)
{
	const struct mck_workload *workload = trip->workload;
	const struct mck_pipeline_shape shape = { .lanes = 1,
						  .depth = DEPTH,
						  .batch_bytes = workload->batch_bytes,
						  .batch_spans = workload->batch_spans,
						  .bank = &trip->plan };
	struct session session = { .trip = trip };
	const struct mck_flow flow = {
		.context = &session, .direct = true, .ordered = true, .fill = fill, .drain = drain
	};
	struct mck_pipeline *pipeline = NULL;
	struct mck_flow_report report;
	uint64_t bytes = 0;

	for (size_t i = 0; i < workload->range_count; i++)
		bytes += workload->ranges[i].range.length;
	mck_progress_start(trip->progress, "sending experts to the GPU", bytes);
	trip->experts = 0;
	trip->mismatched_experts = 0;
	int code = mck_gpu_buffer_open(&session.buffer, trip->gpu, workload->batch_bytes, err);

	if (code == 0)
		code = mck_pipeline_open(&pipeline, trip->io, shape, err);
	if (code == 0)
		code = mck_pipeline_run(pipeline, &flow, &report, err);
	mck_gpu_buffer_close(&session.buffer);
	mck_pipeline_close(pipeline);
	return code;
}

int mck_roundtrip_churn(const struct mck_roundtrip *trip, uint64_t seed, struct mck_error *err)
{
	uint8_t *held[CHURN_HELD] = { NULL };
	int code = 0;

	for (size_t step = 0; code == 0 && step < CHURN_STEPS; step++) {
		const uint64_t size = 1 + mck_random_below(&seed, 32 * MCK_MIB);
		uint8_t **slot = &held[mck_random_below(&seed, CHURN_HELD)];
		struct mck_bank bank;

		mck_cuda.free(trip->gpu, *slot);
		*slot = NULL;
		code = mck_cuda.allocate(trip->gpu, slot, size, err);
		if (code == 0)
			code = mck_bank_make(&bank, trip->plan, size / 4 + 1, NULL, NULL, err);
		if (code == 0)
			code = mck_bank_release(&bank, err);
	}
	for (size_t i = 0; i < CHURN_HELD; i++)
		mck_cuda.free(trip->gpu, held[i]);
	return code;
}
