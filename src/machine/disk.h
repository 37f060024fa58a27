/* The filesystem that holds a file, and the drives underneath it. */
#ifndef MCK_MACHINE_DISK_H
#define MCK_MACHINE_DISK_H

#include <sys/types.h>

#include "machine/pcie.h"

enum { MCK_MAX_DRIVES = 64 };

struct mck_drive {
	char name[32];
	/* Its real folder in /sys. */
	char folder[512];
	char model[64];
	/* Every path to one drive has the same. It is empty where the kernel gives none. */
	char wwid[256];
	char scheduler[32];
	/* The kernel was told not to count its requests. */
	bool uncounted;
	bool has_link;
	struct mck_link link;
};

/* Starts zeroed. Where files lie on several filesystems, the names are those of the first. */
struct mck_disk {
	char filesystem[32];
	char device[32];
	uint64_t read_ahead_bytes;
	/* Why no read from here counts as a disk read, or NULL: "tmpfs", "a loop device". */
	const char *not_a_disk;
	/* Empty, or the first filesystem or device that could not be traced to drives: "zfs". */
	char untraced[32];
	/* Empty, or the first one that a server supplies: "nfs4", "nbd0". */
	char network[32];
	size_t drive_count;
	struct mck_drive drives[MCK_MAX_DRIVES];
};

/*
 * Adds what holds the open file or folder. Partitions, md, dm, NVMe multipath, btrfs, overlays and
 * loop devices with direct I/O resolve to their drives.
 */
void mck_disk_add(struct mck_disk *disk, int fd);
void mck_disk_add_path(struct mck_disk *disk, const char *path);

/* The sum of the drives' links, each counted once; 0 if any is unknown. */
double mck_disk_link_mb_per_s(const struct mck_disk *disk);

/* Whether the two are paths to one drive, or namespaces of one. */
bool mck_drives_are_one(const struct mck_drive *a, const struct mck_drive *b);
/* This is less than drive_count where a drive is listed under several names. */
size_t mck_disk_distinct_drives(const struct mck_disk *disk);

/* Empty if it is unknown, or the drives differ. */
const char *mck_disk_model(const struct mck_disk *disk);

/* Read requests that the drives have completed, for all processes. */
struct mck_disk_counters {
	uint64_t requests;
	uint64_t bytes;
};

/* False if a drive's counters cannot be read. */
bool mck_disk_count(const struct mck_disk *disk, struct mck_disk_counters *counters);

#endif
