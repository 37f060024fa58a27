#include "io/file.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/path.h"
#include "base/text.h"

/* Some filesystems accept the flag and refuse the read. */
static int open_direct(const char *path)
{
	_Alignas(MCK_BLOCK) uint8_t block[MCK_BLOCK];
	const int fd = open(path, O_RDONLY | O_CLOEXEC | O_DIRECT);

	if (fd >= 0 && pread(fd, block, sizeof(block), 0) < 0 && errno == EINVAL) {
		close(fd);
		errno = EINVAL;
		return -1;
	}
	return fd;
}

static int fail_to_open(const char *path, const char *label, struct mck_error *err)
{
	if (errno == EMFILE)
		return mck_fail(err, -EMFILE,
				"%s: too many open files; raise the hard limit (ulimit -Hn) to "
				"twice the number of files",
				label);
	if (errno == ENOENT && mck_path_exists(path))
		return mck_fail(err, -ENOENT,
				"%s: a symbolic link to a missing file (unfinished download?)",
				label);
	return mck_fail_errno(err, "%s", label);
}

static int open_as(struct mck_file *file, const char *path, const char *label,
		   struct mck_error *err)
{
	struct stat status;

	*file = (struct mck_file){
		.path = label, .fd = -1, .direct_fd = -1, .opened_by = getpid()
	};
	/* Before opening, which would wait for ever on a FIFO. */
	if (stat(path, &status) < 0)
		return fail_to_open(path, label, err);
	if (!S_ISREG(status.st_mode))
		return mck_fail(err, -EISDIR, "%s: not a regular file", label);
	file->status = status;
	file->size = (uint64_t)status.st_size;
	file->device = status.st_dev;
	file->inode = status.st_ino;
	file->fd = open(path, O_RDONLY | O_CLOEXEC);
	if (file->fd >= 0)
		file->direct_fd = open_direct(path);
	if (file->fd >= 0 && (file->direct_fd >= 0 || errno != EMFILE))
		return 0;

	const int code = fail_to_open(path, label, err);

	mck_file_close(file);
	return code;
}

int mck_file_open(struct mck_file *file, const char *path, struct mck_error *err)
{
	return open_as(file, path, path, err);
}

int mck_file_reopen(struct mck_file *file, int fd, const char *label, struct mck_error *err)
{
	char path[64];

	mck_text_format(path, sizeof(path), "/proc/self/fd/%d", fd);
	MCK_TRY(open_as(file, path, label, err));
	file->nameless = true;
	return 0;
}

void mck_file_close(struct mck_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	if (file->direct_fd >= 0)
		close(file->direct_fd);
	file->fd = -1;
	file->direct_fd = -1;
}

/* The block layer gives a drive's faults numbers whose usual words are about something else. */
const char *mck_read_failure_text(int cause)
{
	switch (cause) {
	case ENODATA:
		return "the drive cannot read a sector there (a medium error); see dmesg";
	case EILSEQ:
		return "the data failed the drive's integrity check; see dmesg";
	case ENOLINK:
		return "the link to the drive failed; see dmesg";
	default:
		return strerror(cause);
	}
}

static int fail_to_read(const struct mck_file *file, uint64_t offset, int cause,
			struct mck_error *err)
{
	return mck_fail(err, -cause, "%s: reading at offset %" PRIu64 ": %s", file->path, offset,
			mck_read_failure_text(cause));
}

static int read_through(struct mck_range range, uint8_t *bytes, uint8_t *bounce,
			uint64_t bounce_size, struct mck_error *err)
{
	const struct mck_file *file = range.file;
	const int fd = file->direct_fd >= 0 ? file->direct_fd : file->fd;

	for (uint64_t done = 0; done < range.length;) {
		const uint64_t at = range.offset + done;
		const uint64_t lead = file->direct_fd >= 0 ? at % MCK_BLOCK : 0;
		const uint64_t wanted =
			mck_min(mck_round_up(lead + range.length - done, MCK_BLOCK), bounce_size);
		const ssize_t got = pread(fd, bounce, wanted, (off_t)(at - lead));

		if (got < 0 && errno == EINTR)
			continue;
		if (got < 0)
			return fail_to_read(file, at, errno, err);
		if ((uint64_t)got <= lead)
			return mck_fail(err, -EIO,
					"%s: ends at offset %" PRIu64
					", inside a read (truncated?)",
					file->path, at);

		const uint64_t useful = mck_min((uint64_t)got - lead, range.length - done);

		memcpy(bytes + done, bounce + lead, useful);
		done += useful;
	}
	return 0;
}

int mck_file_read(struct mck_range range, void *bytes, struct mck_error *err)
{
	const uint64_t bounce_size =
		mck_round_up(mck_min(range.length, 4 * MCK_MIB), MCK_BLOCK) + MCK_BLOCK;
	uint8_t *bounce = aligned_alloc(MCK_BLOCK, bounce_size);

	if (!bounce)
		return mck_fail_memory(err);

	const int code = read_through(range, bytes, bounce, bounce_size, err);

	free(bounce);
	return code;
}

int mck_files_add(struct mck_files *files, const struct mck_file *file, struct mck_error *err)
{
	if (files->count > 0 && files->items[files->count - 1] == file)
		return 0;

	const struct mck_file **slot = MCK_PUSH(files->items, files->count);

	if (!slot)
		return mck_fail_memory(err);
	*slot = file;
	return 0;
}

static int by_identity(const void *left, const void *right)
{
	const struct mck_file *a = *(const struct mck_file *const *)left;
	const struct mck_file *b = *(const struct mck_file *const *)right;

	return a->device != b->device ? mck_compare_u64(a->device, b->device)
				      : mck_compare_u64(a->inode, b->inode);
}

void mck_files_sort_unique(struct mck_files *files)
{
	size_t kept = 0;

	MCK_SORT(files->items, files->count, by_identity);
	for (size_t i = 0; i < files->count; i++)
		if (kept == 0 || by_identity(&files->items[kept - 1], &files->items[i]) != 0)
			files->items[kept++] = files->items[i];
	files->count = kept;
}

bool mck_files_contain(const struct mck_files *files, dev_t device, ino_t inode)
{
	const struct mck_file wanted = { .device = device, .inode = inode };
	const struct mck_file *key = &wanted;

	return files->count > 0 && bsearch(&key, files->items, files->count,
					   sizeof(const struct mck_file *), by_identity);
}

void mck_files_free(struct mck_files *files)
{
	free(files->items);
	*files = (struct mck_files){ 0 };
}
