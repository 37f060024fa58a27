#include "bench/memory/bandwidth.h"

#include <pthread.h>
#include <stdatomic.h>

#include "base/size.h"
#include "bench/memory/vector.h"
#include "pipeline/limits.h"

enum { COPY_LAPS = 4, GATHER_LAPS = 8 };

struct copy_job {
	uint64_t seed;
	struct mck_rates *rates;
};

static int time_copy(void *context, const struct mck_bank_pass *pass, struct mck_error *err)
{
	const struct copy_job *job = context;
	const struct mck_bank *bank = pass->bank;
	/* The pointer is volatile, so that the compiler drops no lap. */
	void *(*volatile const copy)(void *, const void *, size_t) = memcpy;
	const uint64_t half = bank->size / 2;
	const uint64_t started = mck_now_ns();

	for (size_t lap = 0; lap < COPY_LAPS; lap++)
		copy(bank->bytes + half, bank->bytes, half);
	mck_rates_add(job->rates, pass, mck_mb_per_s(COPY_LAPS * half, mck_now_ns() - started));
	const uint64_t wrong = mck_stream_mismatch(job->seed, 0, bank->bytes + half, half);

	return wrong < half ? mck_fail(err, -EBADMSG,
				       "the copy has a wrong byte at offset %" PRIu64, wrong)
			    : 0;
}

int mck_cpu_copy_measure(struct mck_bank_rounds *rounds, struct mck_rates *rates,
			 struct mck_error *err)
{
	struct copy_job job = { .seed = rounds->seed, .rates = rates };

	*rates = (struct mck_rates){ 0 };
	return mck_bank_rounds_run(rounds, time_copy, &job, err);
}

/* The segments that the threads of one pass share out among themselves. */
struct work_queue {
	const struct mck_scatter *scatter;
	const uint8_t *bytes;
	/* A thread takes this many segments at a time. */
	size_t stride;
	atomic_size_t next;
	atomic_size_t ready;
	atomic_bool go;
	const struct mck_segment *_Atomic wrong;
};

struct worker {
	struct work_queue *queue;
	pthread_t thread;
	uint64_t finished_ns;
};

static void *read_segments(void *argument)
{
	struct worker *worker = argument;
	struct work_queue *queue = worker->queue;
	const struct mck_vector_reader *reader = mck_vector_readers();
	const size_t total = GATHER_LAPS * queue->scatter->count;

	queue->ready++;
	while (!queue->go)
		sched_yield();
	for (size_t first; (first = atomic_fetch_add(&queue->next, queue->stride)) < total;) {
		for (size_t i = first; i < mck_min(first + queue->stride, total); i++) {
			const struct mck_segment *segment =
				&queue->scatter->segments[i % queue->scatter->count];

			if (reader->sum(queue->bytes + segment->from, segment->length) !=
			    segment->sum)
				queue->wrong = segment;
		}
	}
	worker->finished_ns = mck_now_ns();
	return NULL;
}

struct gather_job {
	struct mck_scatter scatter;
	const cpu_set_t *cpus;
	struct mck_rates *rates;
};

static int time_gather(void *context, const struct mck_bank_pass *pass, struct mck_error *err)
{
	const struct gather_job *job = context;
	const struct mck_scatter *scatter = &job->scatter;
	/* A stride is about 1 MiB. With much less, the shared counter is what gets timed. */
	struct work_queue queue = { .scatter = scatter,
				    .bytes = pass->bank->bytes,
				    .stride = mck_divide_up(scatter->count * MCK_MIB,
							    scatter->span_bytes) };
	struct worker workers[CPU_SETSIZE];
	uint64_t finished = 0;
	size_t count = 0;
	int code = 0;

	for (size_t cpu = 0; code == 0 && cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, job->cpus))
			continue;
		workers[count].queue = &queue;
		code = mck_thread_start_on(&workers[count].thread, cpu, read_segments,
					   &workers[count], err);
		count += code == 0;
	}
	while (queue.ready < count)
		sched_yield();
	const uint64_t started = mck_now_ns();

	queue.go = true;
	for (size_t i = 0; i < count; i++) {
		pthread_join(workers[i].thread, NULL);
		finished = mck_max(finished, workers[i].finished_ns);
	}
	MCK_TRY(code);
	const struct mck_segment *wrong = queue.wrong;

	if (wrong)
		return mck_fail(err, -EBADMSG,
				"wrong bytes among the %" PRIu64 " at offset %" PRIu64
				" of the bank",
				wrong->length, wrong->from);
	mck_rates_add(job->rates, pass,
		      mck_mb_per_s(GATHER_LAPS * scatter->payload_bytes, finished - started));
	return 0;
}

int mck_cpu_gather_measure(struct mck_bank_rounds *rounds, const struct mck_expert_shape *shape,
			   const cpu_set_t *cpus, struct mck_rates *rates, struct mck_error *err)
{
	struct gather_job job = { .cpus = cpus, .rates = rates };
	int code = mck_scatter_plan(&job.scatter, shape, rounds->bank_bytes, MCK_CPU_SEGMENT_BYTES,
				    rounds->seed, err);

	*rates = (struct mck_rates){ 0 };
	if (code == 0) {
		mck_scatter_compute_sums(&job.scatter, rounds->seed);
		code = mck_bank_rounds_run(rounds, time_gather, &job, err);
	}
	mck_scatter_free(&job.scatter);
	return code;
}

int mck_bank_size(const cpu_set_t *cpus, uint64_t wanted, uint64_t least, uint64_t *size,
		  struct mck_error *err)
{
	const uint64_t cache = mck_cpus_cache_bytes(cpus);
	/* This stays below the budget, which moves with every allocation on the machine. */
	const uint64_t affordable = mck_round_down(mck_buffer_budget() / 8 * 7, MCK_HUGE_PAGE);

	*size = wanted ? wanted : mck_min(mck_max(least, 8 * cache), affordable);
	if (*size < mck_max(4 * cache, 16 * MCK_MIB))
		return mck_fail(
			err, MCK_UNPROVEN,
			"a bank of %s is too close to the CPU's %s of cache to time RAM; %s",
			mck_size_text(*size).text, mck_size_text(cache).text,
			wanted ? "raise --bank-size" : "free some memory");
	return 0;
}
