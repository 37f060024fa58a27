/* Facts from /proc and /sys, read from made-up machines; the page cache, from the real one. */
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/text.h"
#include "bench/disk/disk_report.h"
#include "machine/cache.h"
#include "machine/host.h"
#include "machine/sysfs.h"
#include "machine/users.h"
#include "pipeline/bank.h"
#include "pipeline/limits.h"
#include "results/machine.h"
#include "support/holes.h"
#include "support/random.h"
#include "unit/fake_machine.h"

#define GEN3 "8.0 GT/s PCIe\n"
#define GEN4 "16.0 GT/s PCIe\n"
#define MD "/sys/devices/virtual/block/md0"
#define DM "/sys/devices/virtual/block/dm-0"
/* The PCIe specifications' figures for four lanes, in MB/s. */
enum { GEN3_X4 = 3938, GEN4_X4 = 7877, NOBODY = 65534 };

static struct mck_disk disk;

static void find_disk(void)
{
	disk = (struct mck_disk){ 0 };
	mck_disk_add_path(&disk, t_path(".").text);
}

static const char *description(void)
{
	static char text[256];

	mck_disk_describe(&disk, text, sizeof(text));
	return text;
}

static struct mck_path fake_partition(const char *drive, const char *name)
{
	const struct mck_path folder = mck_path_join(drive, name);

	t_fake_file(folder.text, "partition", "1\n");
	return folder;
}

static void fake_md(const char *first, const char *second)
{
	t_fake_link(MD, "slaves/first", first);
	t_fake_link(MD, "slaves/second", second);
	t_fake_file(MD, "queue/read_ahead_kb", "2048\n");
}

START_TEST(a_field_is_found_by_its_whole_key)
{
	const struct mck_path file =
		t_write_text("status", "Seccomp_filters:\t7\nSeccomp:\t2\nMemFree:    12 kB\n"
				       "limit max\nhuge 99999999999999999999\nlast 5");
	uint64_t value = 0;

	ck_assert(mck_sysfs_field_number(file.text, "Seccomp", &value) && value == 2);
	ck_assert(mck_sysfs_field_number(file.text, "MemFree", &value) && value == 12288);
	ck_assert(mck_sysfs_field_number(file.text, "last", &value));
	ck_assert(!mck_sysfs_field_number(file.text, "Mem", &value));
	ck_assert(!mck_sysfs_field_number(file.text, "limit", &value));
	ck_assert(!mck_sysfs_field_number(file.text, "huge", &value));
	ck_assert(!mck_sysfs_field_number(t_path("absent").text, "last", &value));
	ck_assert_uint_eq(value, 5);
}
END_TEST

START_TEST(a_choice_is_the_word_in_brackets)
{
	static const char *const rows[][2] = { { "none [mq-deadline] kyber\n", "mq-deadline" },
					       { "always madvise [never]\n", "never" },
					       { "none\n", "none" },
					       { "", "" } };
	char choice[32];

	for (size_t i = 0; i < MCK_COUNT(rows); i++) {
		t_write_text("choice", rows[i][0]);
		mck_sysfs_choice(t_path(".").text, "choice", choice, sizeof(choice));
		ck_assert_str_eq(choice, rows[i][1]);
	}
}
END_TEST

START_TEST(any_bytes_give_one_valid_line)
{
	for (uint64_t seed = 0; seed < 200; seed++) {
		uint8_t noise[64];
		char line[24];

		mck_random_fill(seed, 0, noise, sizeof(noise));
		t_write("noise", noise, sizeof(noise));
		ck_assert(mck_sysfs_line(t_path(".").text, "noise", line, sizeof(line)));
		ck_assert_uint_eq(mck_text_valid_utf8(line, strlen(line)), strlen(line));
		ck_assert_ptr_null(strpbrk(line, "\n\r\t\033"));
	}
}
END_TEST

START_TEST(links_carry_what_the_specifications_say)
{
	ck_assert_double_eq_tol(mck_link_mb_per_s((struct mck_link_state){ 2.5, 1 }), 250, 1);
	ck_assert_double_eq_tol(mck_link_mb_per_s((struct mck_link_state){ 5, 4 }), 2000, 1);
	ck_assert_double_eq_tol(mck_link_mb_per_s((struct mck_link_state){ 8, 4 }), GEN3_X4, 1);
	ck_assert_double_eq_tol(mck_link_mb_per_s((struct mck_link_state){ 32, 16 }), 63015, 1);
}
END_TEST

START_TEST(a_partition_resolves_to_its_drive)
{
	t_fake_mount(fake_partition(t_fake_nvme(0, GEN3).text, "nvme0n1p2").text);
	find_disk();
	ck_assert_uint_eq(disk.drive_count, 1);
	ck_assert_double_eq_tol(mck_disk_link_mb_per_s(&disk), GEN3_X4, 1);
	ck_assert_ptr_nonnull(strstr(description(), " on nvme0n1 (Example SSD 2TB)"));

	cJSON *machine = mck_machine_describe(&disk, "");
	char *text = cJSON_PrintUnformatted(machine);

	ck_assert_str_eq(mck_json_text(machine, "drive"), "Example SSD 2TB");
	ck_assert_str_eq(mck_json_text(machine, "scheduler"), "none");
	ck_assert_str_eq(mck_json_text(machine, "link"), "8 GT/s x4");
	ck_assert_int_eq(mck_json_get(machine, "read_ahead_bytes")->valueint, 131072);
	ck_assert_ptr_null(strstr(text, "SERIAL"));
	cJSON_free(text);
	cJSON_Delete(machine);
}
END_TEST

START_TEST(the_filesystem_is_that_of_the_files_own_mount)
{
	const int fd = open(t_path(".").text, O_PATH);
	uint64_t id = 0;
	char text[256];

	mck_text_format(text, sizeof(text), "/proc/self/fdinfo/%d", fd);
	ck_assert(mck_sysfs_field_number(text, "mnt_id", &id));
	mck_text_format(text, sizeof(text),
			"%" PRIu64 "0 1 8:1 / / rw - vfat a rw\n"
			"%" PRIu64 " 1 8:2 / /my\\040disk rw shared:1 master:2 - xfs b rw\n",
			id, id);
	t_fake_file("/proc/self", "mountinfo", text);
	mck_disk_add(&disk, fd);
	ck_assert_str_eq(disk.filesystem, "xfs");
	close(fd);
}
END_TEST

START_TEST(dm_on_md_adds_up_the_links)
{
	fake_md(fake_partition(t_fake_nvme(0, GEN3).text, "nvme0n1p1").text,
		t_fake_nvme(1, GEN4).text);
	t_fake_link(DM, "slaves/md0", MD);
	t_fake_file(DM, "queue/read_ahead_kb", "4096\n");
	t_fake_mount(DM);
	find_disk();
	ck_assert_double_eq_tol(mck_disk_link_mb_per_s(&disk), GEN3_X4 + GEN4_X4, 1);
	ck_assert_uint_eq(disk.read_ahead_bytes, 4 * MCK_MIB);
	ck_assert_ptr_nonnull(strstr(description(), " on dm-0 (2 x Example SSD 2TB)"));
}
END_TEST

START_TEST(a_link_counts_once)
{
	const struct mck_path drive = t_fake_nvme(0, GEN4);
	const struct mck_path sibling = mck_path_join(mck_path_folder(drive.text).text, "nvme0n2");

	t_fake_file(sibling.text, "queue/scheduler", "none\n");
	fake_md(fake_partition(drive.text, "nvme0n1p1").text,
		fake_partition(drive.text, "nvme0n1p2").text);
	t_fake_link(MD, "slaves/third", sibling.text);
	t_fake_mount(MD);
	find_disk();
	ck_assert_double_eq_tol(mck_disk_link_mb_per_s(&disk), GEN4_X4, 1);
	ck_assert_ptr_nonnull(strstr(description(), " on md0 (2 drives)"));
}
END_TEST

START_TEST(one_unknown_member_leaves_the_link_unknown)
{
	static const char *const members[] = { "/sys/devices/virtual/block/nbd0", "/sys/absent",
					       MD };

	t_fake_file(members[0], "queue/scheduler", "none\n");
	fake_md(t_fake_nvme(0, GEN4).text, members[_i]);
	t_fake_mount(MD);
	find_disk();
	ck_assert(disk.drives[0].has_link);
	ck_assert_double_eq(mck_disk_link_mb_per_s(&disk), 0);
}
END_TEST

START_TEST(a_hidden_or_emulated_link_is_not_taken_from_the_bridge)
{
	const struct mck_path drive = t_fake_nvme(0, _i == 0 ? "Unknown\n" : "2.5 GT/s PCIe\n");

	if (_i == 1)
		t_fake_file(drive.text, "../../../vendor", "0x1b36\n");
	t_fake_mount(drive.text);
	find_disk();
	ck_assert_uint_eq(disk.drive_count, 1);
	ck_assert_double_eq(mck_disk_link_mb_per_s(&disk), 0);
}
END_TEST

START_TEST(memory_under_an_array_is_not_a_disk)
{
	static const char *const rows[][2] = { { "loop3", "a loop device" },
					       { "zram0", "zram" },
					       { "ram1", "a RAM disk" } };
	const struct mck_path member = mck_path_join("/sys/devices/virtual/block", rows[_i][0]);

	t_fake_file(member.text, "queue/scheduler", "none\n");
	fake_md(t_fake_nvme(0, GEN4).text, member.text);
	t_fake_mount(MD);
	find_disk();
	ck_assert_pstr_eq(disk.not_a_disk, rows[_i][1]);
}
END_TEST

START_TEST(only_hardware_under_an_array_is_a_drive)
{
	/* A folder in /sys/devices, then what is untraced, and what is on the network. */
	static const char *const rows[][3] = {
		{ "pci0000:00/ata1/host0/target0:0:0/0:0:0:0/block/sda", "", "" },
		{ "vbd-51712/block/xvda", "", "" },
		{ "virtual/block/zd0", "zd0", "" },
		{ "virtual/block/nullb0", "nullb0", "" },
		{ "virtual/nvme-subsystem/nvme-subsys7/nvme7n1", "nvme7n1", "" },
		{ "pseudo_0/adapter0/host2/target2:0:0/2:0:0:0/block/sdb", "sdb", "" },
		{ "platform/e820_pmem/ndbus0/region0/namespace0.0/block/pmem0", "pmem0", "" },
		{ "virtual/block/nbd0", "", "nbd0" },
		{ "rbd/0/block/rbd0", "", "rbd0" },
		{ "virtual/nvme-fabrics/ctl/nvme1/nvme1n1", "", "nvme1n1" },
		{ "platform/host3/session1/target3:0:0/3:0:0:1/block/sdc", "", "sdc" },
	};
	const struct mck_path member = mck_path_join("/sys/devices", rows[_i][0]);

	t_fake_file(member.text, "queue/scheduler", "none\n");
	fake_md(t_fake_nvme(0, GEN4).text, member.text);
	t_fake_mount(MD);
	find_disk();
	ck_assert_str_eq(disk.untraced, rows[_i][1]);
	ck_assert_str_eq(disk.network, rows[_i][2]);
}
END_TEST

START_TEST(nvme_multipath_is_counted_on_its_paths)
{
	static const char subsystem[] = "/sys/devices/virtual/nvme-subsystem/nvme-subsys5";
	const struct mck_path namespace = mck_path_join(subsystem, "nvme5n1");
	const struct mck_path first = mck_path_folder(t_fake_nvme(0, GEN4).text);
	const struct mck_path second = mck_path_folder(t_fake_nvme(1, GEN4).text);
	struct mck_disk_counters counters;

	t_fake_file(namespace.text, "stat", "7 0 7\n");
	t_fake_link(subsystem, "nvme0", first.text);
	t_fake_link(subsystem, "nvme1", second.text);
	t_fake_file(first.text, "nvme5c0n1/stat", "1 0 2\n");
	t_fake_file(second.text, "nvme5c1n1/stat", "1 0 4\n");
	t_fake_file(second.text, "nvme5c1n11/stat", "100 0 100\n");
	t_fake_mount(fake_partition(namespace.text, "nvme5n1p1").text);
	find_disk();
	ck_assert_str_eq(disk.untraced, "");
	ck_assert(mck_disk_count(&disk, &counters));
	ck_assert_uint_eq(counters.bytes, 3 * MCK_KIB);
	ck_assert_double_eq_tol(mck_disk_link_mb_per_s(&disk), 2 * GEN4_X4, 1);
}
END_TEST

START_TEST(paths_with_one_wwid_are_one_drive)
{
	const char *const place = _i == 0 ? "wwid" : "device/wwid";
	const struct mck_path first = t_fake_nvme(0, GEN4);
	const struct mck_path second = t_fake_nvme(1, GEN4);

	fake_md(first.text, second.text);
	t_fake_mount(MD);
	find_disk();
	ck_assert_uint_eq(mck_disk_distinct_drives(&disk), 2);
	t_fake_file(first.text, place, "eui.0001\n");
	t_fake_file(second.text, place, "eui.0002\n");
	find_disk();
	ck_assert_uint_eq(mck_disk_distinct_drives(&disk), 2);
	t_fake_file(second.text, place, "eui.0001\n");
	find_disk();
	ck_assert_uint_eq(disk.drive_count, 2);
	ck_assert_uint_eq(mck_disk_distinct_drives(&disk), 1);
}
END_TEST

START_TEST(a_bank_needs_room_on_its_node)
{
	const struct mck_bank_plan plan = { mck_allocator_find("pageable"), NULL, 0 };
	struct mck_bank bank;

	t_fake_file("/sys/devices/system/node/node0", "meminfo",
		    "Node 0 MemTotal:       999999 kB\n"
		    "Node 0 MemFree:          2048 kB\n"
		    "Node 0 Active:         500000 kB\n"
		    "Node 0 Active(file):     2048 kB\n"
		    "Node 0 Inactive(file):   4096 kB\n");
	T_OK(mck_bank_check_room(0, 4 * MCK_MIB, &t_err));
	T_FAILS(mck_bank_make(&bank, plan, 6 * MCK_MIB, NULL, NULL, &t_err),
		"the 8 MiB available on NUMA node 0");
	/* Where /sys does not say, the bank is tried. */
	T_OK(mck_bank_check_room(1, MCK_GIB, &t_err));
}
END_TEST

START_TEST(counters_add_up_and_the_hottest_drive_counts)
{
	const struct mck_path first = t_fake_nvme(0, GEN4);
	const struct mck_path second = t_fake_nvme(1, GEN4);
	struct mck_disk_counters counters;
	double celsius = 0;

	t_fake_file(first.text, "stat", "      10        3     2048    77 5 5 5\n");
	t_fake_file(second.text, "stat", "5000000000 1 8589934592 9 9\n");
	fake_md(first.text, second.text);
	t_fake_mount(MD);
	find_disk();
	ck_assert(mck_disk_count(&disk, &counters));
	ck_assert_uint_eq(counters.requests, 5000000010);
	ck_assert_uint_eq(counters.bytes, MCK_MIB + 4096 * MCK_GIB);
	ck_assert(!mck_disk_celsius(&disk, &celsius));
	t_fake_file(first.text, "device/hwmon2/temp1_input", "41850\n");
	ck_assert(mck_disk_celsius(&disk, &celsius));
	ck_assert_double_eq_tol(celsius, 41.85, 1e-9);
	t_fake_file(second.text, "device/hwmon/hwmon11/temp1_input", "70000\n");
	ck_assert(mck_disk_celsius(&disk, &celsius));
	ck_assert_double_eq_tol(celsius, 70, 1e-9);
}
END_TEST

START_TEST(the_host_is_read)
{
	struct mck_host host;

	t_fake_file("/proc", "cpuinfo", "model\t\t: 85\nmodel name\t: Example CPU\nflags\t: fpu\n");
	t_fake_file("/proc", "meminfo", "MemTotal:  8388608 kB\n");
	t_fake_file("/sys/devices/system/node", "possible", "0-1\n");
	t_fake_file("/sys/devices/system/node", "node0/cpulist", "0\n");
	t_fake_file("/sys/devices/system/node", "node1/cpulist", "1\n");
	mck_host_read(&host);
	ck_assert_str_eq(host.cpu, "Example CPU");
	ck_assert_uint_eq(host.memory_bytes, 8 * MCK_GIB);
	ck_assert_uint_eq(host.numa_nodes, 2);
	ck_assert(!host.virtual_machine);
	t_fake_file("/proc", "cpuinfo", "flags\t: fpu hypervisor sse\n");
	mck_host_read(&host);
	ck_assert(host.virtual_machine);
}
END_TEST

START_TEST(an_arm_guest_is_known_by_its_firmware)
{
	static const struct {
		const char *vendor;
		const char *product;
		bool guest;
	} rows[] = { { "QEMU\n", "KVM Virtual Machine\n", true },
		     { "Amazon EC2\n", "g5g.xlarge\n", true },
		     { "Amazon EC2\n", "g5g.metal\n", false },
		     { "Google\n", "Google Compute Engine\n", true },
		     { "Supermicro\n", "ARS-111GL-NHR\n", false } };
	struct mck_host host;

	t_fake_file("/proc", "cpuinfo", "processor\t: 0\nFeatures\t: fp asimd\n");
	for (size_t i = 0; i < MCK_COUNT(rows); i++) {
		t_fake_file("/sys/class/dmi/id", "sys_vendor", rows[i].vendor);
		t_fake_file("/sys/class/dmi/id", "product_name", rows[i].product);
		mck_host_read(&host);
		ck_assert_msg(host.virtual_machine == rows[i].guest, "%s", rows[i].product);
		ck_assert_str_ne(host.cpu, "");
	}
}
END_TEST

static void fake_number(const char *folder, const char *name, const char *key, uint64_t value)
{
	char text[96];

	mck_text_format(text, sizeof(text), "%s%" PRIu64 "\n", key, value);
	t_fake_file(folder, name, text);
}

START_TEST(the_tightest_cgroup_counts_at_any_level)
{
	static const char *const groups[] = { "/sys/fs/cgroup", "/sys/fs/cgroup/a",
					      "/sys/fs/cgroup/a/b" };
	uint64_t state = 1;

	t_fake_file("/proc", "meminfo", "MemAvailable: 2097152 kB\n");
	t_fake_file("/proc/self", "cgroup", "0::/a/b\n");
	for (size_t round = 0; round < 50; round++) {
		uint64_t tightest = MCK_UNLIMITED;
		uint64_t room = 2 * MCK_GIB;
		struct mck_limits limits;

		for (size_t i = 0; i < MCK_COUNT(groups); i++) {
			const uint64_t spare = mck_random_below(&state, 8 * MCK_GIB);
			const uint64_t held = mck_random_below(&state, MCK_GIB);
			const uint64_t cache = mck_random_below(&state, spare + 1);

			fake_number(groups[i], "memory.current", "", held + cache);
			fake_number(groups[i], "memory.stat", "anon 1\ninactive_file ", cache);
			if (mck_random_below(&state, 3) == 0) {
				t_fake_file(groups[i], "memory.max", "max\n");
				continue;
			}
			fake_number(groups[i], "memory.max", "", held + spare);
			tightest = mck_min(tightest, held + spare);
			room = mck_min(room, spare);
		}
		mck_limits_read(&limits);
		ck_assert_uint_eq(limits.cgroup_bytes, tightest);
		ck_assert_uint_eq(mck_buffer_budget(), room / 4);
	}
}
END_TEST

START_TEST(a_version_1_container_sees_its_group_at_the_root)
{
	static const char root[] = "/sys/fs/cgroup/memory";
	struct mck_limits limits;

	t_fake_file("/proc", "meminfo", "MemAvailable: 8388608 kB\n");
	t_fake_file("/proc/self", "cgroup", "5:cpu,cpuacct:/x\n4:memory:/docker/abc\n0::/\n");
	t_fake_file(root, "memory.limit_in_bytes", "9223372036854771712\n");
	mck_limits_read(&limits);
	ck_assert_uint_eq(limits.cgroup_bytes, MCK_UNLIMITED);
	fake_number(root, "memory.limit_in_bytes", "", MCK_GIB);
	fake_number(root, "memory.usage_in_bytes", "", 768 * MCK_MIB);
	fake_number(root, "memory.stat", "active_file 1\ntotal_active_file ", 256 * MCK_MIB);
	mck_limits_read(&limits);
	ck_assert_uint_eq(limits.cgroup_bytes, MCK_GIB);
	ck_assert_uint_eq(limits.available_bytes, 512 * MCK_MIB);
}
END_TEST

static int open_data(const char *name)
{
	static uint8_t bytes[MCK_MIB];

	mck_random_fill(1, 0, bytes, sizeof(bytes));

	const int fd = open(t_write(name, bytes, sizeof(bytes)).text, O_RDWR);

	ck_assert_int_ge(fd, 0);
	return fd;
}

static uint64_t resident(int fd)
{
	uint64_t bytes = 0;

	ck_assert(mck_cache_resident(fd, MCK_MIB, &bytes));
	return bytes;
}

START_TEST(eviction_takes_dirty_pages_and_only_the_named_file)
{
	const int named = open_data("named");
	const int other = open_data("other");

	find_disk();
	if (disk.not_a_disk)
		t_skip("the build folder is not on a disk");
	ck_assert_uint_eq(resident(named), MCK_MIB);
	mck_cache_evict(named);
	ck_assert_uint_eq(resident(named), 0);
	ck_assert_uint_eq(resident(other), MCK_MIB);
}
END_TEST

START_TEST(the_residency_of_anothers_file_is_unknown)
{
	const int fd = open("/bin/sh", O_RDONLY);
	struct stat status;
	uint64_t bytes;

	ck_assert_int_eq(fstat(fd, &status), 0);
	if ((geteuid() == 0 && seteuid(NOBODY) < 0) || status.st_uid == geteuid())
		t_skip("there is no other user");

	const bool known = mck_cache_resident(fd, (uint64_t)status.st_size, &bytes);

	ck_assert_int_eq(seteuid(getuid()), 0);
	ck_assert(!known);
}
END_TEST

START_TEST(small_holes_are_counted_in_any_range)
{
	enum { PIECE = 65536, PIECES = MCK_MIB / PIECE };
	const int fd = open_data("sparse");
	uint64_t state = 1;

	ck_assert_uint_eq(mck_hole_bytes(fd, 0, MCK_MIB), 0);
	find_disk();
	if (strcmp(disk.filesystem, "ext4") != 0 && strcmp(disk.filesystem, "xfs") != 0)
		t_skip("this filesystem may not list a file's extents");
	for (off_t piece = 1; piece < PIECES; piece += 2)
		ck_assert_int_eq(fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
					   piece * PIECE, PIECE),
				 0);
	/* Taken again, but never written. */
	ck_assert_int_eq(fallocate(fd, 0, PIECE, PIECE), 0);
	for (size_t round = 0; round < 100; round++) {
		const uint64_t offset = mck_random_below(&state, MCK_MIB);
		const uint64_t length = mck_random_below(&state, MCK_MIB - offset + 1);
		uint64_t holes = 0;

		for (uint64_t at = offset; at < offset + length; at++)
			holes += at / PIECE % 2;
		ck_assert_uint_eq(mck_hole_bytes(fd, offset, length), holes);
	}
}
END_TEST

static bool is_the_file(const void *context, dev_t device, ino_t inode)
{
	const struct stat *wanted = context;

	return (device == MCK_ANY_DEVICE || wanted->st_dev == device) && wanted->st_ino == inode;
}

START_TEST(a_user_of_a_file_is_found_by_descriptor_or_mapping)
{
	struct stat file;
	char maps[256];

	/* Above the kernel's highest process id, and so never this process. */
	t_fake_file("/", "weights", "w");
	t_fake_file("/proc/5000001", "maps", "7f00-7f01 rw-p 00000000 00:00 0\nnonsense\n");
	ck_assert_int_eq(stat(mck_sysfs_path("/weights").text, &file), 0);
	ck_assert_int_eq(mck_find_file_user(is_the_file, &file, 0), 0);
	t_fake_link("/proc/5000003", "fd/7", "/weights");
	ck_assert_int_eq(mck_find_file_user(is_the_file, &file, 0), 5000003);
	ck_assert_int_eq(mck_find_file_user(is_the_file, &file, 5000003), 0);
	mck_text_format(maps, sizeof(maps), "7f00-7f01 r--s 00000000 %02x:%02x %ju     /weights\n",
			major(file.st_dev), minor(file.st_dev), (uintmax_t)file.st_ino);
	t_fake_file("/proc/5000002", "maps", maps);
	ck_assert_int_eq(mck_find_file_user(is_the_file, &file, 5000003), 5000002);
}
END_TEST

START_TEST(a_mapping_under_another_device_number_is_judged_by_its_path)
{
	struct stat file;
	char maps[256];

	t_fake_file("/", "my weights", "w");
	t_fake_file("/", "other", "o");
	ck_assert_int_eq(stat(mck_sysfs_path("/my weights").text, &file), 0);
	mck_text_format(maps, sizeof(maps), "7f00-7f01 r--s 00000000 00:fff %ju     /%s\n",
			(uintmax_t)file.st_ino, _i ? "my weights" : "other");
	t_fake_file("/proc/5000002", "maps", maps);
	ck_assert_int_eq(mck_find_file_user(is_the_file, &file, 0), _i ? 5000002 : 0);
}
END_TEST

const struct t_test t_tests[] = {
	{ &a_field_is_found_by_its_whole_key, 1 },
	{ &a_choice_is_the_word_in_brackets, 1 },
	{ &any_bytes_give_one_valid_line, 1 },
	{ &links_carry_what_the_specifications_say, 1 },
	{ &a_partition_resolves_to_its_drive, 1 },
	{ &the_filesystem_is_that_of_the_files_own_mount, 1 },
	{ &dm_on_md_adds_up_the_links, 1 },
	{ &a_link_counts_once, 1 },
	{ &one_unknown_member_leaves_the_link_unknown, 3 },
	{ &a_hidden_or_emulated_link_is_not_taken_from_the_bridge, 2 },
	{ &memory_under_an_array_is_not_a_disk, 3 },
	{ &only_hardware_under_an_array_is_a_drive, 11 },
	{ &nvme_multipath_is_counted_on_its_paths, 1 },
	{ &paths_with_one_wwid_are_one_drive, 2 },
	{ &a_bank_needs_room_on_its_node, 1 },
	{ &counters_add_up_and_the_hottest_drive_counts, 1 },
	{ &the_host_is_read, 1 },
	{ &an_arm_guest_is_known_by_its_firmware, 1 },
	{ &the_tightest_cgroup_counts_at_any_level, 1 },
	{ &a_version_1_container_sees_its_group_at_the_root, 1 },
	{ &eviction_takes_dirty_pages_and_only_the_named_file, 1 },
	{ &the_residency_of_anothers_file_is_unknown, 1 },
	{ &small_holes_are_counted_in_any_range, 1 },
	{ &a_user_of_a_file_is_found_by_descriptor_or_mapping, 1 },
	{ &a_mapping_under_another_device_number_is_judged_by_its_path, 2 },
	{ 0 },
};
