#include "machine/disk.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <glob.h>
#include <linux/btrfs.h>
#include <linux/magic.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/text.h"
#include "machine/mounts.h"
#include "machine/sysfs.h"

enum { MAX_STACKED_DEVICES = 8 };

static const char *const NETWORK_FILESYSTEMS[] = { "nfs",    "nfs4",  "cifs",   "smb3", "9p",
						   "afs",    "ceph",  "lustre", "gpfs", "beegfs",
						   "wekafs", "panfs", "pvfs2",  NULL };
/* Devices go by their folders in /sys. The last is iSCSI's. */
static const char *const NETWORK_DEVICES[] = { "*/nbd[0-9]*", "*/rbd[0-9]*", "*/nvme-fabrics/*",
					       "*/host*/session*/target*", NULL };
/* No hardware is under the first, and memory is under the others. */
static const char *const NOT_DRIVES[] = { "*/devices/virtual/*", "*/devices/pseudo_*",
					  "*/block/pmem*", NULL };

static bool matches_any(const char *text, const char *const *patterns)
{
	while (*patterns && fnmatch(*patterns, text, 0) != 0)
		patterns++;
	return *patterns != NULL;
}

static void note_untraced(struct mck_disk *disk, const char *name)
{
	if (!disk->untraced[0])
		mck_text_line(disk->untraced, sizeof(disk->untraced), "%s", name);
}

static void note_network(struct mck_disk *disk, const char *name)
{
	if (!disk->network[0])
		mck_text_line(disk->network, sizeof(disk->network), "%s", name);
}

static const char *memory_device(const char *name)
{
	if (mck_text_starts(name, "loop"))
		return "a loop device";
	if (mck_text_starts(name, "zram"))
		return "zram";
	return mck_text_starts(name, "ram") ? "a RAM disk" : NULL;
}

static void add_drive(struct mck_disk *disk, const char *folder)
{
	const char *name = mck_path_base(folder);

	for (size_t i = 0; i < disk->drive_count; i++)
		if (strcmp(disk->drives[i].name, name) == 0)
			return;
	if (memory_device(name))
		disk->not_a_disk = memory_device(name);
	else if (matches_any(folder, NETWORK_DEVICES))
		note_network(disk, name);
	else if (matches_any(folder, NOT_DRIVES))
		note_untraced(disk, name);
	if (disk->drive_count == MCK_MAX_DRIVES) {
		note_untraced(disk, "too large an array");
		return;
	}

	struct mck_drive *drive = &disk->drives[disk->drive_count++];
	uint64_t counted = 1;

	mck_text_line(drive->name, sizeof(drive->name), "%s", name);
	mck_text_format(drive->folder, sizeof(drive->folder), "%s", folder);
	mck_sysfs_line(folder, "device/model", drive->model, sizeof(drive->model));
	/* NVMe has the first, and SCSI the second. */
	if (!mck_sysfs_line(folder, "wwid", drive->wwid, sizeof(drive->wwid)))
		mck_sysfs_line(folder, "device/wwid", drive->wwid, sizeof(drive->wwid));
	mck_sysfs_choice(folder, "queue/scheduler", drive->scheduler, sizeof(drive->scheduler));
	mck_sysfs_number(folder, "queue/iostats", &counted);
	drive->uncounted = !counted;
	drive->has_link = mck_link_find(folder, &drive->link);
}

static void add_device(struct mck_disk *disk, const char *link, size_t depth);
static void add_file(struct mck_disk *disk, int fd, size_t depth);

static size_t add_members(struct mck_disk *disk, const char *folder, size_t depth)
{
	struct mck_listing members;
	struct mck_error ignored;

	mck_listing_read(&members, folder, &ignored);

	const size_t count = members.count;

	for (size_t i = 0; i < count; i++)
		add_device(disk, mck_path_join(folder, members.entries[i]->d_name).text, depth + 1);
	mck_listing_free(&members);
	return count;
}

/*
 * With multipath, the namespace nvme0n1 has no hardware, and on older kernels no counts. Both are
 * its paths': nvme0c3n1, under the controller nvme3 that its subsystem links to.
 */
static size_t add_nvme_paths(struct mck_disk *disk, const char *folder, size_t depth)
{
	const char *name = mck_path_base(folder);
	const char *namespace = strrchr(name, 'n');
	struct mck_path pattern;
	glob_t paths;
	size_t count = 0;

	if (!mck_text_starts(name, "nvme"))
		return 0;
	mck_text_format(pattern.text, sizeof(pattern.text), "%s/../nvme*/%.*sc*%s", folder,
			(int)(namespace - name), name, namespace);
	if (glob(pattern.text, 0, NULL, &paths) == 0)
		for (; count < paths.gl_pathc; count++)
			add_device(disk, paths.gl_pathv[count], depth + 1);
	globfree(&paths);
	return count;
}

/* Without direct I/O, a loop device reads its file through the page cache. */
static bool add_loop_file(struct mck_disk *disk, const char *folder, size_t depth)
{
	struct mck_path file;
	uint64_t direct = 0;

	mck_sysfs_number(folder, "loop/dio", &direct);
	if (!direct || !mck_sysfs_line(folder, "loop/backing_file", file.text, sizeof(file.text)))
		return false;

	const int fd = open(file.text, O_PATH | O_CLOEXEC);

	if (fd < 0)
		return false;
	add_file(disk, fd, depth + 1);
	close(fd);
	return true;
}

static void add_device(struct mck_disk *disk, const char *link, size_t depth)
{
	struct mck_path folder;

	if (depth > MAX_STACKED_DEVICES || !realpath(link, folder.text)) {
		note_untraced(disk, "a device that /sys hides");
		return;
	}
	if (mck_path_exists(mck_path_join(folder.text, "partition").text))
		folder = mck_path_folder(folder.text);
	if (!disk->device[0]) {
		mck_text_line(disk->device, sizeof(disk->device), "%s", mck_path_base(folder.text));
		mck_sysfs_number(folder.text, "queue/read_ahead_kb", &disk->read_ahead_bytes);
		disk->read_ahead_bytes *= MCK_KIB;
	}
	if (add_members(disk, mck_path_join(folder.text, "slaves").text, depth) == 0 &&
	    add_nvme_paths(disk, folder.text, depth) == 0 &&
	    !add_loop_file(disk, folder.text, depth))
		add_drive(disk, folder.text);
}

/* /sys lists a btrfs's devices under its UUID, which a container can ask for too. */
static bool add_btrfs_devices(struct mck_disk *disk, int fd, size_t depth)
{
	struct btrfs_ioctl_fs_info_args info = { 0 };
	char name[64];
	char uuid[40] = "";

	/* An O_PATH descriptor takes no ioctl. */
	mck_text_format(name, sizeof(name), "/proc/self/fd/%d", fd);

	const int readable = open(name, O_RDONLY | O_NONBLOCK | O_CLOEXEC);

	if (readable < 0)
		return false;

	const bool answered = ioctl(readable, BTRFS_IOC_FS_INFO, &info) == 0;

	close(readable);
	for (size_t i = 0; i < sizeof(info.fsid); i++)
		mck_text_append(uuid, sizeof(uuid), "%s%02x",
				i == 4 || i == 6 || i == 8 || i == 10 ? "-" : "", info.fsid[i]);
	return answered &&
	       add_members(disk, mck_sysfs_path("/sys/fs/btrfs/%s/devices", uuid).text, depth) > 0;
}

static bool add_beneath(struct mck_disk *disk, const struct mck_mount *overlay, int fd,
			size_t depth)
{
	const int beneath = mck_mount_open_beneath(overlay, fd);

	if (beneath < 0)
		return false;
	add_file(disk, beneath, depth + 1);
	close(beneath);
	return true;
}

/* False if nothing says what holds the file, as on ZFS and FUSE. */
static bool trace(struct mck_disk *disk, const struct mck_mount *mount, int fd, size_t depth)
{
	struct statfs filesystem;
	struct stat status;

	if (fstatfs(fd, &filesystem) < 0 || fstat(fd, &status) < 0)
		return false;
	if (strcmp(mount->type, "overlay") == 0)
		return add_beneath(disk, mount, fd, depth);
	if (strcmp(mount->type, "btrfs") == 0)
		return add_btrfs_devices(disk, fd, depth);

	const struct mck_path device =
		mck_sysfs_path("/sys/dev/block/%u:%u", major(status.st_dev), minor(status.st_dev));

	if (matches_any(mount->type, NETWORK_FILESYSTEMS))
		note_network(disk, mount->type);
	else if (filesystem.f_type == TMPFS_MAGIC || filesystem.f_type == RAMFS_MAGIC)
		disk->not_a_disk = filesystem.f_type == TMPFS_MAGIC ? "tmpfs" : "ramfs";
	else if (major(mount->device) != 0 || mck_path_exists(device.text))
		add_device(disk, device.text, depth);
	else
		return false;
	return true;
}

static void add_file(struct mck_disk *disk, int fd, size_t depth)
{
	const struct mck_mount mount = mck_mount_of(fd);

	if (!disk->filesystem[0])
		mck_text_line(disk->filesystem, sizeof(disk->filesystem), "%s", mount.type);
	if (!trace(disk, &mount, fd, depth))
		note_untraced(disk, mount.type);
}

void mck_disk_add(struct mck_disk *disk, int fd)
{
	add_file(disk, fd, 0);
}

void mck_disk_add_path(struct mck_disk *disk, const char *path)
{
	const int fd = open(path, O_PATH | O_CLOEXEC);

	mck_disk_add(disk, fd);
	if (fd >= 0)
		close(fd);
}

double mck_disk_link_mb_per_s(const struct mck_disk *disk)
{
	double total = 0;

	for (size_t i = 0; i < disk->drive_count; i++) {
		const struct mck_drive *drive = &disk->drives[i];
		bool counted = false;

		if (!drive->has_link)
			return 0;
		for (size_t j = 0; j < i; j++)
			counted |= strcmp(disk->drives[j].link.address, drive->link.address) == 0;
		total += counted ? 0 : mck_link_mb_per_s(drive->link.current);
	}
	return disk->untraced[0] || disk->network[0] ? 0 : total;
}

bool mck_drives_are_one(const struct mck_drive *a, const struct mck_drive *b)
{
	return strcmp(a->name, b->name) == 0 || (a->wwid[0] && strcmp(a->wwid, b->wwid) == 0) ||
	       mck_path_same_file(mck_path_join(a->folder, "device").text,
				  mck_path_join(b->folder, "device").text);
}

size_t mck_disk_distinct_drives(const struct mck_disk *disk)
{
	size_t count = 0;

	for (size_t i = 0; i < disk->drive_count; i++) {
		bool counted = false;

		for (size_t j = 0; j < i; j++)
			counted |= mck_drives_are_one(&disk->drives[j], &disk->drives[i]);
		count += !counted;
	}
	return count;
}

const char *mck_disk_model(const struct mck_disk *disk)
{
	for (size_t i = 1; i < disk->drive_count; i++)
		if (strcmp(disk->drives[i].model, disk->drives[0].model) != 0)
			return "";
	return disk->drives[0].model;
}

bool mck_disk_count(const struct mck_disk *disk, struct mck_disk_counters *counters)
{
	*counters = (struct mck_disk_counters){ 0 };
	for (size_t i = 0; i < disk->drive_count; i++) {
		char line[512];
		char *at = line;

		/* Requests, merges, then sectors of 512 bytes whatever the drive's own size. */
		if (!mck_sysfs_line(disk->drives[i].folder, "stat", line, sizeof(line)))
			return false;
		counters->requests += strtoull(at, &at, 10);
		(void)strtoull(at, &at, 10);
		counters->bytes += 512 * strtoull(at, &at, 10);
	}
	return true;
}
