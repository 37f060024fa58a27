#include "pipeline/cpus.h"

#include <ctype.h>
#include <numa.h>
#include <numaif.h>

#include "base/size.h"
#include "base/text.h"
#include "machine/sysfs.h"

enum { MOST_NODES = 1024, MOST_CACHE_LEVELS = 8 };

int mck_cpus_allowed(uint64_t node, cpu_set_t *cpus, struct mck_error *err)
{
	if (sched_getaffinity(0, sizeof(*cpus), cpus) < 0)
		return mck_fail_errno(err, "cannot list this process's cores");
	for (size_t cpu = 0; node != MCK_ANY_NODE && cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, cpus) && (uint64_t)numa_node_of_cpu((int)cpu) != node)
			CPU_CLR(cpu, cpus);
	if (CPU_COUNT(cpus) == 0)
		return mck_fail(err, -EINVAL,
				"NUMA node %" PRIu64
				" has no core that this process may use (see numactl --hardware)",
				node);
	return 0;
}

int mck_cpus_nearby(cpu_set_t *cpus, struct mck_error *err)
{
	const int node = numa_node_of_cpu(sched_getcpu());

	return mck_cpus_allowed(node < 0 ? MCK_ANY_NODE : (uint64_t)node, cpus, err);
}

int mck_thread_start_on(pthread_t *thread, size_t core, void *(*run)(void *), void *argument,
			struct mck_error *err)
{
	pthread_attr_t attributes;
	cpu_set_t only;

	CPU_ZERO(&only);
	CPU_SET(core, &only);
	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(only), &only);
	const int code = pthread_create(thread, &attributes, run, argument);

	pthread_attr_destroy(&attributes);
	errno = code;
	return code ? mck_fail_errno(err, "cannot start a thread on core %zu", core) : 0;
}

uint64_t mck_cpus_cache_bytes(const cpu_set_t *cpus)
{
	/* A cache goes by the first core that shares it. */
	uint64_t by_first_core[CPU_SETSIZE] = { 0 };
	uint64_t total = 0;

	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		for (size_t level = MOST_CACHE_LEVELS; CPU_ISSET(cpu, cpus) && level-- > 0;) {
			const struct mck_path cache = mck_sysfs_path(
				"/sys/devices/system/cpu/cpu%zu/cache/index%zu", cpu, level);
			uint64_t first;
			char size[32];

			if (mck_sysfs_line(cache.text, "size", size, sizeof(size)) &&
			    mck_sysfs_number(cache.text, "shared_cpu_list", &first) &&
			    first < CPU_SETSIZE && mck_size_parse(size, &by_first_core[first]))
				break;
		}
	}
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		total += by_first_core[cpu];
	return total;
}

size_t mck_numa_nodes(uint64_t *nodes, size_t most)
{
	size_t count = 0;

	/* Not numa_available(): it asks get_mempolicy, which containers deny. */
	for (int node = 0; node <= numa_max_node() && count < most; node++)
		if (numa_bitmask_isbitset(numa_all_nodes_ptr, (unsigned)node))
			nodes[count++] = (uint64_t)node;
	return count;
}

struct node_mask {
	unsigned long words[MOST_NODES / LONG_BIT];
};

static struct node_mask mask_of(uint64_t node)
{
	struct node_mask mask = { 0 };

	if (node < MOST_NODES)
		mask.words[node / LONG_BIT] = 1UL << (node % LONG_BIT);
	return mask;
}

int mck_numa_bind(uint64_t node, struct mck_error *err)
{
	const struct node_mask mask = mask_of(node);

	if (set_mempolicy(node == MCK_ANY_NODE ? MPOL_DEFAULT : MPOL_BIND, mask.words, MOST_NODES) <
	    0)
		return mck_fail_errno(err, "cannot place memory on NUMA node %" PRIu64, node);
	return 0;
}

void mck_numa_hold(void *address, uint64_t size, uint64_t node)
{
	const struct node_mask mask = mask_of(node);

	mbind(address, size, MPOL_BIND, mask.words, MOST_NODES, 0);
}

/* The resident pages of the mappings that hold a range. */
struct census {
	uintptr_t start;
	uintptr_t end;
	uint64_t node;
	bool mixed;
	uint64_t bytes;
};

/* "7f3a00000000 default anon=512 N0=500 N1=12 kernelpagesize_kB=4", in order of address. */
static bool count_mapping(char *line, void *context)
{
	static const char page_key[] = " kernelpagesize_kB=";
	struct census *census = context;
	const uint64_t start = strtoull(line, NULL, 16);
	const char *page = strstr(line, page_key);

	if (start >= census->end)
		return true;
	if (start <= census->start)
		*census = (struct census){ .start = census->start, .end = census->end };
	for (char *at = line; page && (at = strstr(at, " N"));) {
		at += 2;
		if (!isdigit((unsigned char)*at))
			continue;
		const uint64_t node = strtoull(at, &at, 10);

		if (*at != '=')
			continue;
		census->mixed |= census->bytes > 0 && node != census->node;
		census->node = node;
		census->bytes += strtoull(at + 1, NULL, 10) *
				 strtoull(page + strlen(page_key), NULL, 10) * MCK_KIB;
	}
	return false;
}

uint64_t mck_numa_node_of(const void *address, uint64_t size)
{
	struct census census = { .start = (uintptr_t)address, .end = (uintptr_t)address + size };

	/* Containers deny move_pages and get_mempolicy, but not this file. */
	mck_sysfs_scan(mck_sysfs_path("/proc/self/numa_maps").text, count_mapping, &census);
	return census.mixed || census.bytes < size ? MCK_ANY_NODE : census.node;
}

uint64_t mck_numa_home(void)
{
	cpu_set_t cpus;

	if (sched_getaffinity(0, sizeof(cpus), &cpus) < 0)
		return 0;
	for (size_t cpu = 0; cpu < CPU_SETSIZE; cpu++)
		if (CPU_ISSET(cpu, &cpus) && numa_node_of_cpu((int)cpu) >= 0)
			return (uint64_t)numa_node_of_cpu((int)cpu);
	return 0;
}
