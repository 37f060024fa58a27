/* Facts about the processor, the kernel and this process's use of them. */
#ifndef MCK_MACHINE_HOST_H
#define MCK_MACHINE_HOST_H

#include "base/common.h"

struct mck_host {
	char cpu[128];
	char kernel[128];
	uint64_t cores;
	uint64_t memory_bytes;
	uint64_t numa_nodes;
	bool virtual_machine;
};

void mck_host_read(struct mck_host *host);

/* The cores that this process may run on. */
size_t mck_host_cores(void);

/* What a NUMA node has free, or could reclaim from the page cache. False if /sys does not say. */
bool mck_host_node_available_bytes(uint64_t node, uint64_t *bytes);

/* User and system time of all threads of this process. */
uint64_t mck_host_cpu_ns(void);

/* Bytes that storage has supplied to this process. False on a kernel that does not count. */
bool mck_host_read_bytes(uint64_t *bytes);

/* A map keeps its files open, and some stores have a file for each expert. */
void mck_host_raise_file_limit(void);

#endif
