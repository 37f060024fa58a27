#include "io/output.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/sampler.h"
#include "base/size.h"
#include "base/text.h"

struct mck_path mck_output_hidden_name(const char *folder)
{
	char name[64];

	mck_text_format(name, sizeof(name), ".moecheck-%d-%" PRIx64 ".partial", (int)getpid(),
			mck_now_ns());
	return mck_path_join(folder, name);
}

int mck_output_open_unnamed(struct mck_output *output, const char *folder, const char *path,
			    struct mck_error *err)
{
	mck_text_format(output->path.text, sizeof(output->path.text), "%s", path);
	output->fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0666);
	if (output->fd < 0 && errno == EOPNOTSUPP) {
		output->hidden = mck_output_hidden_name(folder);
		output->fd = open(output->hidden.text, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0666);
	}
	return output->fd < 0 ? mck_fail_errno(err, "cannot create a file in %s", folder) : 0;
}

static int open_in_memory(struct mck_output *output, struct mck_path path, struct mck_error *err)
{
	output->path = path;
	output->fd = memfd_create("moecheck", MFD_CLOEXEC);
	return output->fd < 0 ? mck_fail_errno(err, "%s", path.text) : 0;
}

static void drop_hidden_name(struct mck_output *output)
{
	if (output->hidden.text[0])
		unlink(output->hidden.text);
	output->hidden.text[0] = '\0';
}

int mck_output_create(struct mck_output *output, const struct mck_destination *destination,
		      struct mck_error *err)
{
	struct mck_target target;

	*output = (struct mck_output){ .fd = -1 };
	MCK_TRY(mck_destination_check(destination, &target, err));
	output->replace = target.replaces || destination->force;
	output->is_stream = target.is_stream;
	if (!target.is_stream)
		return mck_output_open_unnamed(output, mck_path_folder(target.path.text).text,
					       target.path.text, err);
	return open_in_memory(output, target.path, err);
}

int mck_output_scratch(struct mck_output *output, const char *folder, const char *label,
		       struct mck_error *err)
{
	*output = (struct mck_output){ .fd = -1 };
	MCK_TRY(mck_output_open_unnamed(output, folder, label, err));
	drop_hidden_name(output);
	return 0;
}

int mck_output_scratch_beside(struct mck_output *output, const struct mck_output *other,
			      struct mck_error *err)
{
	*output = (struct mck_output){ .fd = -1 };
	if (other->is_stream)
		return open_in_memory(output, other->path, err);
	return mck_output_scratch(output, mck_path_folder(other->path.text).text, other->path.text,
				  err);
}

static int check_space(const struct statvfs *filesystem, const char *where, uint64_t bytes,
		       struct mck_error *err)
{
	const uint64_t free_bytes = (uint64_t)filesystem->f_bavail * filesystem->f_frsize;

	/* Some filesystems report no size at all. */
	if (filesystem->f_blocks > 0 && bytes > free_bytes)
		return mck_fail(err, -ENOSPC, "%s: not enough space: %s to write, and %s free",
				where, mck_size_text(bytes).text, mck_size_text(free_bytes).text);
	return 0;
}

int mck_output_check_folder(const char *folder, uint64_t bytes, struct mck_error *err)
{
	struct statvfs filesystem;

	if (statvfs(folder, &filesystem) < 0)
		return mck_fail_errno(err, "%s", folder);
	if (!mck_path_is_folder(folder))
		return mck_fail(err, -ENOTDIR, "%s: not a folder", folder);
	if (eaccess(folder, W_OK | X_OK) < 0)
		return mck_fail_errno(err, "%s: cannot write in this folder", folder);
	MCK_TRY(check_space(&filesystem, folder, bytes, err));

	/* Only a trial tells: root may write in /proc, as far as permissions go. */
	struct mck_output trial;
	const int code = mck_output_scratch(&trial, folder, folder, err);

	mck_output_close(&trial);
	return code;
}

int mck_output_reserve(struct mck_output *output, uint64_t size, struct mck_error *err)
{
	const uint64_t blocks = mck_round_up(size, MCK_BLOCK);
	struct statvfs filesystem;

	if (output->is_stream)
		return mck_fail(
			err, -ESPIPE,
			"%s: not a regular file, and weights are not written in order; name "
			"a file to write",
			output->path.text);
	/* Ask first: a doomed fallocate fills the disk for everyone before it fails. */
	if (fstatvfs(output->fd, &filesystem) == 0)
		MCK_TRY(check_space(&filesystem, output->path.text, blocks, err));
	/* Direct writes that extend a file take turns; those inside it run side by side. */
	if (fallocate(output->fd, 0, 0, (off_t)blocks) < 0 && errno != EOPNOTSUPP)
		return mck_fail_errno(err, "%s: reserving %s", output->path.text,
				      mck_size_text(size).text);
	/* Where this is refused, writes go through the page cache and are just as right. */
	fcntl(output->fd, F_SETFL, O_DIRECT);
	return 0;
}

int mck_output_write(const struct mck_output *output, const void *bytes, uint64_t length,
		     uint64_t offset, struct mck_error *err)
{
	for (uint64_t done = 0; done < length;) {
		const ssize_t written = pwrite(output->fd, (const uint8_t *)bytes + done,
					       length - done, (off_t)(offset + done));

		if (written > 0)
			done += (uint64_t)written;
		else if (written == 0 || errno != EINTR)
			return mck_fail_errno(err, "%s: writing at offset %" PRIu64,
					      output->path.text, offset + done);
	}
	return 0;
}

int mck_output_finish(struct mck_output *output, uint64_t size, struct mck_error *err)
{
	if (ftruncate(output->fd, (off_t)size) < 0 || fsync(output->fd) < 0)
		return mck_fail_errno(err, "%s: syncing", output->path.text);
	return 0;
}

static int link_as(const struct mck_output *output, const char *path)
{
	char source[64];

	mck_text_format(source, sizeof(source), "/proc/self/fd/%d", output->fd);
	if (linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) < 0)
		return -1;
	/* btrfs syncs nothing of a file with no name, which is then empty after a power cut. */
	if (fsync(output->fd) == 0)
		return 0;

	const int cause = errno;

	unlink(path);
	errno = cause;
	return -1;
}

static int give_name(struct mck_output *output, const char *folder)
{
	if (!output->hidden.text[0] && link_as(output, output->path.text) == 0)
		return 0;
	if (!output->replace && mck_path_exists(output->path.text)) {
		errno = EEXIST;
		return -1;
	}
	/* A link cannot replace a file, and a rename needs a name to start from. */
	if (!output->hidden.text[0]) {
		output->hidden = mck_output_hidden_name(folder);
		if (link_as(output, output->hidden.text) < 0)
			return -1;
	}
	return rename(output->hidden.text, output->path.text);
}

static int copy_to_stream(const struct mck_output *output, struct mck_error *err)
{
	char block[16384];
	ssize_t got;
	int fd;

	MCK_TRY(mck_destination_open(output->path.text, 0, &fd, err));

	FILE *stream = fdopen(fd, "w");

	if (!stream) {
		close(fd);
		return mck_fail_errno(err, "%s", output->path.text);
	}
	for (off_t at = 0; (got = pread(output->fd, block, sizeof(block), at)) > 0; at += got)
		fwrite(block, 1, (size_t)got, stream);

	const bool failed = got < 0 || ferror(stream);

	if (fclose(stream) != 0 || failed)
		return mck_fail_errno(err, "%s: writing", output->path.text);
	return 0;
}

int mck_output_name(struct mck_output *output, struct mck_error *err)
{
	if (give_name(output, mck_path_folder(output->path.text).text) == 0) {
		output->hidden.text[0] = '\0';
		return 0;
	}
	if (errno == EEXIST)
		return mck_fail(err, -EEXIST,
				"%s: already exists, since something made it meanwhile",
				output->path.text);
	return mck_fail_errno(err, "%s", output->path.text);
}

void mck_sync_folder(const char *folder)
{
	const int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	if (fd >= 0) {
		fsync(fd);
		close(fd);
	}
}

int mck_output_publish(struct mck_output *output, struct mck_error *err)
{
	if (output->is_stream)
		return copy_to_stream(output, err);
	MCK_TRY(mck_output_name(output, err));
	mck_sync_folder(mck_path_folder(output->path.text).text);
	return 0;
}

void mck_output_close(struct mck_output *output)
{
	if (output->fd >= 0)
		close(output->fd);
	output->fd = -1;
	drop_hidden_name(output);
}

int mck_output_whole(const struct mck_destination *destination, const void *bytes, size_t length,
		     struct mck_error *err)
{
	struct mck_output output;
	int code = mck_output_create(&output, destination, err);

	if (code == 0)
		code = mck_output_write(&output, bytes, length, 0, err);
	if (code == 0)
		code = mck_output_finish(&output, length, err);
	if (code == 0)
		code = mck_output_publish(&output, err);
	mck_output_close(&output);
	return code;
}
