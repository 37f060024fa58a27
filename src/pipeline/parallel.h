/* Runs many independent jobs on several cores. */
#ifndef MCK_PIPELINE_PARALLEL_H
#define MCK_PIPELINE_PARALLEL_H

#include "pipeline/cpus.h"

enum { MCK_MAX_THREADS = 64 };

struct mck_parallel {
	size_t job_count;
	/* Up to MCK_MAX_THREADS threads take these cores in turn. If none starts, the caller works.
	 */
	cpu_set_t cpus;
	size_t thread_count;
	void *context;
	int (*job)(void *context, size_t thread, size_t index, struct mck_error *err);
};

/* No job starts after one has failed. The error is that of the earliest job that failed. */
int mck_parallel_run(const struct mck_parallel *work, struct mck_error *err);

#endif
