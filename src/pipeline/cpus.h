/* The cores that this process may use: their caches and their NUMA nodes. */
#ifndef MCK_PIPELINE_CPUS_H
#define MCK_PIPELINE_CPUS_H

#include <pthread.h>
#include <sched.h>

#include "base/error.h"

#define MCK_ANY_NODE UINT64_MAX

/* Those of @node, or all. */
int mck_cpus_allowed(uint64_t node, cpu_set_t *cpus, struct mck_error *err);
/* Gives those on the NUMA node that this thread is running on now. */
int mck_cpus_nearby(cpu_set_t *cpus, struct mck_error *err);
/* Their last-level caches, added up; 0 if sysfs does not say. */
uint64_t mck_cpus_cache_bytes(const cpu_set_t *cpus);

/* Starts a thread that runs on @core alone. */
int mck_thread_start_on(pthread_t *thread, size_t core, void *(*run)(void *), void *argument,
			struct mck_error *err);

/* Lists up to @most nodes whose memory this process may use, and returns how many. */
size_t mck_numa_nodes(uint64_t *nodes, size_t most);
/* The pages that this thread touches from now on come from @node. */
int mck_numa_bind(uint64_t node, struct mck_error *err);
/* Whether that failed because a container or the kernel has no such call to offer. */
static inline bool mck_numa_denied(int code)
{
	return code == -EPERM || code == -ENOSYS;
}
/* Where the kernel allows it, stops NUMA balancing from moving these pages to their readers. */
void mck_numa_hold(void *address, uint64_t size, uint64_t node);
/* The node that every page of a range is shown to be on; else MCK_ANY_NODE. */
uint64_t mck_numa_node_of(const void *address, uint64_t size);

/* The node of the first core that this thread may use. */
uint64_t mck_numa_home(void);

#endif
