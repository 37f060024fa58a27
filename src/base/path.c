#include "base/path.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/size.h"
#include "base/text.h"

const char *mck_path_base(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

struct mck_path mck_path_folder(const char *path)
{
	struct mck_path folder = { "." };
	const char *slash = strrchr(path, '/');

	if (slash)
		mck_text_format(folder.text, sizeof(folder.text), "%.*s",
				slash == path ? 1 : (int)(slash - path), path);
	return folder;
}

struct mck_path mck_path_join(const char *folder, const char *name)
{
	struct mck_path joined;
	const bool absolute = name[0] == '/';
	const char *slash = absolute || mck_text_ends(folder, "/") ? "" : "/";

	while (mck_text_starts(name, "./"))
		name += 1 + strspn(name + 1, "/");
	if (!mck_text_format(joined.text, sizeof(joined.text), "%s%s%s", absolute ? "" : folder,
			     slash, name))
		joined.text[0] = '\0';
	return joined;
}

struct mck_path mck_path_absolute(const char *path)
{
	struct mck_path here;

	if (!getcwd(here.text, sizeof(here.text)))
		mck_text_format(here.text, sizeof(here.text), ".");

	struct mck_path absolute = mck_path_join(here.text, path);
	size_t length = strlen(absolute.text);

	while (length > 1 &&
	       (mck_text_ends(absolute.text, "/") || mck_text_ends(absolute.text, "/.")))
		absolute.text[--length] = '\0';
	return absolute;
}

bool mck_path_exists(const char *path)
{
	struct stat status;

	return lstat(path, &status) == 0;
}

bool mck_path_is_folder(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

int mck_path_check_regular(const char *path, struct mck_error *err)
{
	struct stat status;

	if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
		return mck_fail(err, -EINVAL, "%s: not a regular file", path);
	return 0;
}

bool mck_path_same_file(const char *a, const char *b)
{
	struct stat first;
	struct stat second;

	return stat(a, &first) == 0 && stat(b, &second) == 0 && first.st_dev == second.st_dev &&
	       first.st_ino == second.st_ino;
}

bool mck_path_is_home(const char *path)
{
	const char *home = getenv("HOME");

	return home && mck_path_same_file(path, home);
}

int mck_path_make_folders(const char *path, struct mck_error *err)
{
	struct mck_path partial;

	for (size_t end = 0; path[end];) {
		end += 1 + strcspn(path + end + 1, "/");
		mck_text_format(partial.text, sizeof(partial.text), "%.*s", (int)end, path);
		/* The look comes second, since another process may make the folder at any moment.
		 */
		if (mkdir(partial.text, 0777) == 0)
			continue;
		const int cause = errno;

		if (!mck_path_is_folder(partial.text))
			return mck_fail(err, -cause, "cannot make the folder %s: %s", partial.text,
					strerror(cause));
	}
	return 0;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.';
}

int mck_listing_read(struct mck_listing *listing, const char *folder, struct mck_error *err)
{
	*listing = (struct mck_listing){ 0 };

	/* The program never leaves the C locale, where alphasort is bytewise. */
	const int count = scandir(folder, &listing->entries, is_visible, alphasort);

	if (count < 0)
		return mck_fail_errno(err, "%s", folder);
	listing->count = (size_t)count;
	return 0;
}

void mck_listing_free(struct mck_listing *listing)
{
	for (size_t i = 0; i < listing->count; i++)
		free(listing->entries[i]);
	free(listing->entries);
	*listing = (struct mck_listing){ 0 };
}

static int copy_text(int fd, const char *path, uint64_t limit, FILE *out, struct mck_error *err)
{
	struct stat status;
	char block[16384];

	if (fstat(fd, &status) < 0)
		return mck_fail_errno(err, "%s", path);
	for (uint64_t total = 0; mck_max(total, (uint64_t)status.st_size) <= limit;) {
		const ssize_t got = read(fd, block, sizeof(block));

		if (got <= 0)
			return got == 0 ? 0 : mck_fail_errno(err, "%s", path);

		const char *nul = memchr(block, '\0', (size_t)got);

		if (nul)
			return mck_fail(err, -EINVAL,
					"%s: not UTF-8 text: it has a NUL byte at offset %" PRIu64
					", so it is binary or UTF-16; save it as UTF-8",
					path, total + (uint64_t)(nul - block));
		fwrite(block, 1, (size_t)got, out);
		total += (uint64_t)got;
	}
	return mck_fail(err, -EFBIG, "%s: larger than the limit of %s", path,
			mck_size_text(limit).text);
}

int mck_read_text(const char *path, uint64_t limit, char **text, size_t *length,
		  struct mck_error *err)
{
	struct mck_buffer buffer;

	MCK_TRY(mck_buffer_open(&buffer, err));

	const int fd = open(path, O_RDONLY | O_CLOEXEC);
	const int code = fd < 0 ? mck_fail_errno(err, "%s", path)
				: copy_text(fd, path, limit, buffer.stream, err);

	if (fd >= 0)
		close(fd);
	MCK_TRY(mck_buffer_close(&buffer, err));
	if (code < 0) {
		free(buffer.bytes);
		return code;
	}
	*text = buffer.bytes;
	*length = buffer.length;
	return 0;
}
