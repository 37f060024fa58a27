#include "pipeline/parallel.h"

#include <pthread.h>
#include <stdatomic.h>

struct worker {
	const struct mck_parallel *work;
	atomic_size_t *next_job;
	size_t number;
	pthread_t thread;
	size_t last_job;
	int code;
	struct mck_error err;
};

static void *take_jobs(void *argument)
{
	struct worker *worker = argument;
	const struct mck_parallel *work = worker->work;

	while (worker->code == 0 && (worker->last_job = (*worker->next_job)++) < work->job_count)
		worker->code =
			work->job(work->context, worker->number, worker->last_job, &worker->err);
	if (worker->code < 0)
		*worker->next_job = work->job_count;
	return NULL;
}

static size_t next_core(const cpu_set_t *cpus, size_t core)
{
	do
		core = (core + 1) % CPU_SETSIZE;
	while (!CPU_ISSET(core, cpus));
	return core;
}

/* Each thread is held to a core, since a scheduler is slow to spread threads this brief. */
static size_t start_workers(struct worker *workers, const struct mck_parallel *work)
{
	struct mck_error ignored;
	size_t core = CPU_SETSIZE - 1;

	for (size_t i = 0; i < work->thread_count; i++) {
		core = next_core(&work->cpus, core);
		if (mck_thread_start_on(&workers[i].thread, core, take_jobs, &workers[i],
					&ignored) < 0)
			return i;
	}
	return work->thread_count;
}

int mck_parallel_run(const struct mck_parallel *work, struct mck_error *err)
{
	struct worker workers[MCK_MAX_THREADS];
	const size_t count = mck_max(work->thread_count, 1);
	const struct worker *failed = NULL;
	atomic_size_t next_job = 0;

	for (size_t i = 0; i < count; i++)
		workers[i] = (struct worker){ .work = work, .next_job = &next_job, .number = i };

	const size_t started = start_workers(workers, work);

	if (started == 0)
		take_jobs(&workers[0]);
	for (size_t i = 0; i < started; i++)
		pthread_join(workers[i].thread, NULL);
	for (const struct worker *worker = workers; worker < workers + count; worker++)
		if (worker->code < 0 && (!failed || worker->last_job < failed->last_job))
			failed = worker;
	if (!failed)
		return 0;
	*err = failed->err;
	return failed->code;
}
