#include "machine/host.h"

#include <ctype.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/utsname.h>
#include <time.h>

#include "base/text.h"
#include "machine/sysfs.h"

static uint64_t count_numa_nodes(void)
{
	struct mck_listing listing;
	struct mck_error ignored;
	uint64_t nodes = 0;

	mck_listing_read(&listing, mck_sysfs_path("/sys/devices/system/node").text, &ignored);
	for (size_t i = 0; i < listing.count; i++) {
		const char *name = listing.entries[i]->d_name;

		nodes += mck_text_starts(name, "node") && isdigit((unsigned char)name[4]);
	}
	mck_listing_free(&listing);
	return mck_max(nodes, 1);
}

/* Only x86 has a processor flag for it. */
static bool firmware_is_virtual(void)
{
	static const char *const signs[] = { "QEMU", "Virtual", "VMware", "Compute Engine",
					     "Amazon EC2" };
	const struct mck_path firmware = mck_sysfs_path("/sys/class/dmi/id");
	char vendor[128];
	char product[128];
	bool found = false;

	mck_sysfs_line(firmware.text, "sys_vendor", vendor, sizeof(vendor));
	mck_sysfs_line(firmware.text, "product_name", product, sizeof(product));
	for (size_t i = 0; i < MCK_COUNT(signs); i++)
		found |= strstr(vendor, signs[i]) || strstr(product, signs[i]);
	return found && !strstr(product, ".metal");
}

void mck_host_read(struct mck_host *host)
{
	const struct mck_path cpuinfo = mck_sysfs_path("/proc/cpuinfo");
	struct utsname system = { 0 };
	char flags[8192];

	*host = (struct mck_host){ .cores = mck_host_cores(), .numa_nodes = count_numa_nodes() };
	uname(&system);
	mck_text_line(host->kernel, sizeof(host->kernel), "%s", system.release);
	/* Arm's cpuinfo has no model name. */
	if (!mck_sysfs_field(cpuinfo.text, "model name", host->cpu, sizeof(host->cpu)))
		mck_text_line(host->cpu, sizeof(host->cpu), "%s", system.machine);
	mck_sysfs_field(cpuinfo.text, "flags", flags, sizeof(flags));
	host->virtual_machine = strstr(flags, "hypervisor") ||
				(!flags[0] && firmware_is_virtual()) ||
				mck_path_exists(mck_sysfs_path("/sys/hypervisor/type").text);
	mck_sysfs_field_number(mck_sysfs_path("/proc/meminfo").text, "MemTotal",
			       &host->memory_bytes);
}

size_t mck_host_cores(void)
{
	cpu_set_t allowed;

	return sched_getaffinity(0, sizeof(allowed), &allowed) == 0 ? (size_t)CPU_COUNT(&allowed)
								    : 1;
}

bool mck_host_node_available_bytes(uint64_t node, uint64_t *bytes)
{
	static const char *const kinds[] = { "MemFree", "Active(file)", "Inactive(file)" };
	const struct mck_path meminfo =
		mck_sysfs_path("/sys/devices/system/node/node%" PRIu64 "/meminfo", node);

	*bytes = 0;
	for (size_t i = 0; i < MCK_COUNT(kinds); i++) {
		const struct mck_text key = mck_text_of("Node %" PRIu64 " %s", node, kinds[i]);
		uint64_t kind_bytes;

		if (!mck_sysfs_field_number(meminfo.text, key.text, &kind_bytes))
			return false;
		*bytes += kind_bytes;
	}
	return true;
}

uint64_t mck_host_cpu_ns(void)
{
	struct timespec used;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &used);
	return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

bool mck_host_read_bytes(uint64_t *bytes)
{
	/* Never through the replaceable root: this counter is the proof. */
	return mck_sysfs_field_number("/proc/self/io", "read_bytes", bytes);
}

void mck_host_raise_file_limit(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		setrlimit(RLIMIT_NOFILE, &limit);
	}
}
