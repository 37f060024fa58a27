#include "fuzz/files.h"

#include <glob.h>
#include <unistd.h>

#include "support/random.h"

#define FILE_MARK "\n==> "
#define FILE_MARK_END " <==\n"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"

enum { MAX_FILLER = 256 * 1024, MAX_FILES = 8 };

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker names them. */
int __real_mck_file_open(struct mck_file *file, const char *path, struct mck_error *err);
int __wrap_mck_file_open(struct mck_file *file, const char *path, struct mck_error *err);

/* An input may name any path. Only the scratch folder and the fixtures are ever opened. */
int __wrap_mck_file_open(struct mck_file *file, const char *path, struct mck_error *err)
{
	const char *folder =
		mck_text_starts(path, fuzz_scratch.text) ? fuzz_scratch.text : fuzz_fixtures.text;

	if (mck_text_starts(path, folder) && !strstr(path + strlen(folder), "/../"))
		return __real_mck_file_open(file, path, err);
	*file = (struct mck_file){ .path = path, .fd = -1, .direct_fd = -1 };
	return mck_fail(err, -EACCES, "%s: outside the fuzzer's folders", path);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static FILE *create(const char *path)
{
	FILE *file = fopen(path, "we");

	FUZZ_REQUIRE(file);
	return file;
}

struct mck_path fuzz_write(const char *name, struct fuzz_bytes content)
{
	const struct mck_path path = mck_path_join(fuzz_scratch.text, name);
	FILE *file = create(path.text);

	fwrite(content.at, 1, content.length, file);
	FUZZ_OK(fclose(file));
	return path;
}

struct mck_buffer fuzz_read(const char *path)
{
	struct mck_file file;

	FUZZ_OK(mck_file_open(&file, path, &fuzz_err));

	const struct mck_buffer whole = { .bytes = calloc(file.size + 1, 1), .length = file.size };

	FUZZ_REQUIRE(whole.bytes);
	FUZZ_OK(mck_file_read((struct mck_range){ &file, 0, file.size }, whole.bytes, &fuzz_err));
	mck_file_close(&file);
	return whole;
}

uint8_t *fuzz_read_range(struct mck_range range)
{
	uint8_t *bytes = malloc(range.length);

	FUZZ_REQUIRE(bytes && mck_range_in_file(range));
	FUZZ_OK(mck_file_read(range, bytes, &fuzz_err));
	return bytes;
}

struct fuzz_bytes fuzz_cut(struct fuzz_bytes *rest, const char *mark)
{
	const char *found = memmem(rest->at, rest->length, mark, strlen(mark));
	const struct fuzz_bytes before = { rest->at,
					   found ? (size_t)(found - rest->at) : rest->length };
	const size_t taken = before.length + (found ? strlen(mark) : 0);

	*rest = (struct fuzz_bytes){ rest->at + taken, rest->length - taken };
	return before;
}

static const uint8_t *filler_bytes(void)
{
	static uint8_t bytes[MAX_FILLER];
	static bool is_filled;

	if (!is_filled)
		mck_random_fill(1, 0, bytes, sizeof(bytes));
	is_filled = true;
	return bytes;
}

static void write_member(const char *folder, struct fuzz_bytes member)
{
	const struct fuzz_bytes line = fuzz_cut(&member, FILE_MARK_END);
	uint64_t filler = 0;
	char name[128];

	mck_text_format(name, sizeof(name), "%.*s", (int)line.length, line.at);

	char *name_end = name + strspn(name, NAME_CHARACTERS);

	if (name_end == name || name[0] == '.' || !mck_text_starts(name_end, " +") ||
	    !mck_text_number(name_end + 2, &filler))
		return;
	*name_end = '\0';

	FILE *file = create(mck_path_join(folder, name).text);
	uint8_t length[8];

	mck_store_le(length, sizeof(length), member.length);
	if (mck_text_ends(name, ".safetensors") && member.length > 0 && member.at[0] == '{')
		fwrite(length, 1, sizeof(length), file);
	fwrite(member.at, 1, member.length, file);
	fwrite(filler_bytes(), 1, mck_min(filler, MAX_FILLER), file);
	FUZZ_OK(fclose(file));
}

struct mck_path fuzz_unbundle(struct fuzz_bytes bundle)
{
	const struct mck_path folder = mck_path_join(fuzz_scratch.text, "bundle");
	struct mck_listing old;

	FUZZ_OK(mck_path_make_folders(folder.text, &fuzz_err));
	FUZZ_OK(mck_listing_read(&old, folder.text, &fuzz_err));
	for (size_t i = 0; i < old.count; i++)
		FUZZ_OK(unlink(mck_path_join(folder.text, old.entries[i]->d_name).text));
	mck_listing_free(&old);

	fuzz_cut(&bundle, FILE_MARK);
	for (size_t i = 0; i < MAX_FILES && bundle.length > 0; i++)
		write_member(folder.text, fuzz_cut(&bundle, FILE_MARK));
	return folder;
}

void fuzz_bundle_add(FILE *bundle, const char *name, struct fuzz_bytes content, uint64_t filler)
{
	fprintf(bundle, FILE_MARK "%s +%" PRIu64 FILE_MARK_END, name, filler);
	fwrite(content.at, 1, content.length, bundle);
}

void fuzz_each_fixture(const char *pattern, fuzz_seeder_fn *seeder, fuzz_seed_fn *take)
{
	glob_t found;

	FUZZ_REQUIRE(glob(mck_path_join(fuzz_fixtures.text, pattern).text, 0, NULL, &found) == 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		seeder(found.gl_pathv[i], take);
	globfree(&found);
}

void fuzz_seed_file(const char *path, fuzz_seed_fn *take)
{
	const struct mck_buffer file = fuzz_read(path);

	take(path, fuzz_bytes_of(&file));
	free(file.bytes);
}

void fuzz_seed_buffer(const char *name, struct mck_buffer *buffer, fuzz_seed_fn *take)
{
	FUZZ_OK(mck_buffer_close(buffer, &fuzz_err));
	take(name, fuzz_bytes_of(buffer));
	free(buffer->bytes);
}
