/* An input file, held open so that what was inspected is what gets read. */
#ifndef MCK_IO_FILE_H
#define MCK_IO_FILE_H

#include <sys/stat.h>

#include "base/arena.h"

struct mck_file {
	/* As shown to the user. */
	const char *path;
	uint64_t size;
	dev_t device;
	ino_t inode;
	int fd;
	/* -1 where the filesystem refuses direct reads. */
	int direct_fd;
	pid_t opened_by;
	/* This is what fstat said when the file was opened. */
	struct stat status;
	/* The file is a scratch file with no name, and @path is only its label. */
	bool nameless;
};

struct mck_range {
	const struct mck_file *file;
	uint64_t offset;
	uint64_t length;
};

static inline struct mck_range mck_range_slice(struct mck_range range, uint64_t at, uint64_t length)
{
	return (struct mck_range){ range.file, range.offset + at, length };
}

static inline bool mck_range_in_file(struct mck_range range)
{
	/* Subtract: both numbers may come from a file, so their sum could wrap. */
	return range.offset <= range.file->size && range.length <= range.file->size - range.offset;
}

/* Opens a regular file. Borrows @path. */
int mck_file_open(struct mck_file *file, const char *path, struct mck_error *err);
/* Opens anew the file behind @fd, which may have no name, and calls it @label. */
int mck_file_reopen(struct mck_file *file, int fd, const char *label, struct mck_error *err);
void mck_file_close(struct mck_file *file);

/* Says why a read failed with the errno @cause. */
const char *mck_read_failure_text(int cause);

/*
 * Makes one plain, blocking read, which is direct where the filesystem allows. It reads headers,
 * and the reference bytes that the pipeline's reads are checked against.
 */
int mck_file_read(struct mck_range range, void *bytes, struct mck_error *err);

/* The files that a piece of work reads. Starts zeroed. */
struct mck_files {
	const struct mck_file **items;
	size_t count;
};

/* Adds @file unless it was the last one added. Other repeats stay until the list is settled. */
int mck_files_add(struct mck_files *files, const struct mck_file *file, struct mck_error *err);
/* Sorts the files by device and inode, and removes repeats. The list is then "settled". */
void mck_files_sort_unique(struct mck_files *files);
/* The list must be settled. */
bool mck_files_contain(const struct mck_files *files, dev_t device, ino_t inode);
void mck_files_free(struct mck_files *files);

#endif
