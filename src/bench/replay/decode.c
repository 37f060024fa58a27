#include "bench/replay/decode.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/size.h"
#include "bench/gpu/buffer.h"
#include "pipeline/limits.h"
#include "support/sampling.h"

/* Copies overlap reads, so the GPU holds a layer up only once it is busy for nearly all of it. */
#define GPU_BOUND_SHARE 0.8

struct replay {
	struct mck_decode *decode;
	const struct mck_workload *workload;
	struct mck_pipeline *pipeline;
	struct mck_disk disk;
	struct mck_gpu_buffer device;
	double *latencies_us;
	bool timed;

	struct mck_reading reading;
	/* The lock guards the GPU, and the members that follow. */
	pthread_mutex_t lock;
	uint64_t copying_ns;
	uint64_t last_copy_ns;
	/* The times of all the reads of a pass, added up. */
	uint64_t in_flight_ns;
};

struct pass {
	double cost_ns[MCK_COST_KINDS];
	uint64_t reading_ns;
	struct mck_flow_report report;
};

static void fill(void *context, size_t lane, struct mck_batch *batch)
{
	struct replay *replay = context;

	mck_reading_fill(&replay->reading, lane, batch);
}

/* The bank's slot is refilled once this returns, so the copies are waited for here. */
static int copy_to_gpu(struct replay *replay, const struct mck_batch *batch, struct mck_error *err)
{
	const struct mck_gpu_buffer *device = &replay->device;
	const uint64_t started = mck_now_ns();

	for (const struct mck_span *span = batch->spans; span < batch->spans + batch->span_count;
	     span++) {
		if (!replay->timed)
			MCK_TRY(mck_gpu_buffer_round_trip(device, span->bytes, span->range.length,
							  err));
		else
			MCK_TRY(mck_cuda.copy(device->gpu,
					      device->bytes + (span->bytes - batch->buffer),
					      span->bytes, span->range.length, MCK_TO_DEVICE, err));
	}
	MCK_TRY(mck_cuda.wait(device->gpu, err));
	replay->last_copy_ns = mck_now_ns() - started;
	replay->copying_ns += replay->last_copy_ns;
	return 0;
}

static int drain(void *context, size_t lane, const struct mck_batch *batch, struct mck_error *err)
{
	struct replay *replay = context;

	(void)lane;
	mck_reading_count(&replay->reading, batch);
	pthread_mutex_lock(&replay->lock);
	const int code = replay->decode->gpu ? copy_to_gpu(replay, batch, err) : 0;

	replay->in_flight_ns += batch->finished_ns - batch->started_ns;
	pthread_mutex_unlock(&replay->lock);
	MCK_TRY(code);
	return mck_workload_check(replay->workload, batch, replay->timed, replay->decode->progress,
				  err);
}

static int read_layer(struct replay *replay, size_t layer, struct pass *pass, double *cost_ns,
		      struct mck_error *err)
{
	const size_t *ends = replay->decode->read_plan->read_ends;
	const struct mck_flow flow = {
		.context = replay, .direct = true, .fill = fill, .drain = drain
	};
	struct mck_flow_report report;

	mck_reading_select(&replay->reading, layer ? ends[layer - 1] : 0, ends[layer]);
	replay->copying_ns = replay->last_copy_ns = 0;
	const uint64_t started = mck_now_ns();

	MCK_TRY(mck_pipeline_run(replay->pipeline, &flow, &report, err));
	const uint64_t elapsed = mck_now_ns() - started;
	const uint64_t on_gpu = (double)replay->copying_ns > GPU_BOUND_SHARE * (double)elapsed
					? elapsed
					: replay->last_copy_ns;

	cost_ns[MCK_COST_GPU] += (double)on_gpu;
	cost_ns[MCK_COST_DISK] += (double)(elapsed - on_gpu);
	pass->reading_ns += elapsed;
	pass->report.requested_bytes += report.requested_bytes;
	pass->report.short_reads += report.short_reads;
	return 0;
}

static int replay_token(struct replay *replay, size_t number, double memory_rate, struct pass *pass,
			struct mck_error *err)
{
	const struct mck_planned_token *token = &replay->decode->read_plan->tokens[number];
	const uint64_t dense_bytes =
		replay->decode->read_plan->simulation.routing->expert_sizes->dense_bytes;
	const double floor_ns = 1e3 * (double)token->bytes / memory_rate;
	double cost_ns[MCK_COST_KINDS] = { [MCK_COST_COMPUTE] = 1e6 * replay->decode->compute_ms };

	for (size_t layer = number ? token[-1].layer_end : 0; layer < token->layer_end; layer++)
		MCK_TRY(read_layer(replay, layer, pass, cost_ns, err));
	cost_ns[MCK_COST_DISK] *= token->read_scale;
	cost_ns[MCK_COST_GPU] *= token->read_scale;
	if (floor_ns > cost_ns[MCK_COST_DISK] + cost_ns[MCK_COST_GPU]) {
		cost_ns[MCK_COST_MEMORY] = floor_ns;
		cost_ns[MCK_COST_DISK] = cost_ns[MCK_COST_GPU] = 0;
	}
	/* No read overlaps a layer's dense part, since its experts are chosen only after that. */
	cost_ns[MCK_COST_MEMORY] += 1e3 * (double)dense_bytes / memory_rate;
	replay->latencies_us[number] = 0;
	for (size_t cost = 0; cost < MCK_COST_KINDS; cost++) {
		pass->cost_ns[cost] += cost_ns[cost];
		replay->latencies_us[number] += cost_ns[cost] / 1e3;
	}
	return 0;
}

static int keep_reads(struct replay *replay, const struct pass *pass, const struct mck_proof *proof,
		      struct mck_error *err)
{
	struct mck_decode *decode = replay->decode;

	MCK_TRY(mck_proof_check_whole_reads(&pass->report, err));
	MCK_TRY(mck_reading_prove_drives(&replay->reading, proof, err));
	MCK_TRY(mck_proof_check_from_disk(proof, &replay->disk, err));
	if (decode->throughput.count == 0 || proof->device_bytes < decode->proof.device_bytes) {
		decode->proof = *proof;
		decode->drives = replay->reading.drives;
	}
	mck_samples_add(&decode->throughput,
			mck_mb_per_s(decode->read_plan->missed_bytes, pass->reading_ns));
	mck_samples_add(&decode->mean_depth,
			(double)replay->in_flight_ns / (double)mck_max(pass->reading_ns, 1));
	return 0;
}

static void keep_tokens(struct replay *replay, const struct pass *pass)
{
	struct mck_decode *decode = replay->decode;
	const size_t count = decode->read_plan->token_count;
	double total_ns = 0;

	for (size_t cost = 0; cost < MCK_COST_KINDS; cost++)
		total_ns += pass->cost_ns[cost];
	for (size_t cost = 0; cost < MCK_COST_KINDS; cost++)
		mck_samples_add(&decode->percent_of_time[cost],
				100 * pass->cost_ns[cost] / total_ns);
	mck_sort_doubles(replay->latencies_us, count);
	mck_samples_add(&decode->tokens_per_s, 1e9 * (double)count / total_ns);
	mck_samples_add(&decode->p50_us, mck_percentile(replay->latencies_us, count, 0.50));
	mck_samples_add(&decode->p99_us, mck_percentile(replay->latencies_us, count, 0.99));
	mck_quantiles_add(&decode->latency_us, replay->latencies_us, count);
}

static int replay_pass(void *context, size_t variant, bool timed, struct mck_error *err)
{
	struct replay *replay = context;
	struct mck_decode *decode = replay->decode;
	const struct mck_files *files = &replay->workload->files;
	const double memory_rate = decode->memory_rates.values[decode->tokens_per_s.count];
	struct mck_proof proof = { .engine = decode->io.engine->name };
	struct pass pass = { 0 };

	(void)variant;
	replay->timed = timed;
	replay->in_flight_ns = 0;
	mck_reading_begin(&replay->reading, replay->workload);
	mck_proof_begin(&proof, files);
	for (size_t token = 0; token < decode->read_plan->token_count; token++)
		MCK_TRY(replay_token(replay, token, memory_rate, &pass, err));
	mck_proof_end(&proof, files, pass.report.requested_bytes);
	if (timed && decode->read_plan->missed_bytes > 0)
		MCK_TRY(keep_reads(replay, &pass, &proof, err));
	if (timed)
		keep_tokens(replay, &pass);
	return 0;
}

static int open_reads(struct replay *replay, struct mck_error *err)
{
	struct mck_decode *decode = replay->decode;
	const struct mck_workload *workload = replay->workload;
	struct mck_pipeline_shape shape =
		mck_workload_shape(workload, decode->io, MCK_REPLAY_DEPTH);
	const uint64_t buffer_bytes = shape.lanes * shape.depth * shape.batch_bytes;

	if (buffer_bytes > mck_buffer_budget())
		return mck_fail(err, MCK_UNPROVEN,
				"its %s of buffers would take over a quarter of the available "
				"memory; free some",
				mck_size_text(buffer_bytes).text);
	shape.bank = decode->gpu ? &decode->bank_plan : NULL;
	mck_proof_find_disk(&workload->files, &replay->disk);
	if (decode->gpu)
		MCK_TRY(mck_gpu_buffer_open(&replay->device, decode->gpu, workload->batch_bytes,
					    err));
	return mck_pipeline_open(&replay->pipeline, decode->io, shape, err);
}

int mck_decode_measure_from(struct mck_decode *decode, const struct mck_workload *workload,
			    struct mck_error *err)
{
	const struct mck_read_plan *plan = decode->read_plan;
	const size_t rounds = decode->memory_rates.count;
	struct replay replay = { .decode = decode,
				 .workload = workload,
				 .latencies_us = calloc(plan->token_count, sizeof(double)),
				 .lock = PTHREAD_MUTEX_INITIALIZER };
	int code = replay.latencies_us ? 0 : mck_fail_memory(err);

	mck_progress_start(decode->progress, "replaying tokens", (rounds + 1) * plan->missed_bytes);
	if (code == 0 && plan->missed_bytes > 0)
		code = open_reads(&replay, err);
	if (code == 0)
		code = mck_sample(replay_pass, &replay, 1, rounds, err);
	if (replay.pipeline)
		decode->proof.buffers = mck_pipeline_buffers(replay.pipeline);
	mck_gpu_buffer_close(&replay.device);
	mck_pipeline_close(replay.pipeline);
	free(replay.latencies_us);
	return code;
}

int mck_decode_measure(struct mck_decode *decode, struct mck_error *err)
{
	return mck_decode_measure_from(decode, &decode->read_plan->workload, err);
}

enum mck_token_cost mck_largest_cost(const struct mck_samples percent_of_time[MCK_COST_KINDS])
{
	enum mck_token_cost largest = MCK_COST_DISK;

	for (enum mck_token_cost cost = 0; cost < MCK_COST_KINDS; cost++)
		if (mck_samples_median(&percent_of_time[cost]) >
		    mck_samples_median(&percent_of_time[largest]))
			largest = cost;
	return largest;
}
