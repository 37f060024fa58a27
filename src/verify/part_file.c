#include "verify/part_file.h"

#include "base/hash.h"
#include "base/json_writer.h"
#include "io/output.h"

/* A part takes about 50 bytes for each tensor, and 1,400 for each expert of a conversion. */
#define MOST_FILE_BYTES MCK_GIB
enum { LEAST_TEXT_BYTES = 4096 };

int mck_part_file_begin(struct mck_share *share, const char *job, struct mck_error *err)
{
	cJSON *heading = share->heading = cJSON_CreateObject();

	if (!cJSON_AddNumberToObject(heading, "moecheck_part", 1) ||
	    !cJSON_AddStringToObject(heading, "version", PACKAGE_VERSION) ||
	    !cJSON_AddStringToObject(heading, "part", mck_run_part_name(share->part).text) ||
	    !cJSON_AddStringToObject(heading, "job", mck_text_of("%s", job ? job : "").text))
		return mck_fail_memory(err);
	return 0;
}

int mck_part_file_write(const struct mck_share *share, const struct mck_destination *destination,
			struct mck_error *err)
{
	struct mck_buffer file;

	MCK_TRY(mck_buffer_open(&file, err));

	struct mck_json_writer json = { .out = file.stream, .compact = true };
	struct mck_tape tape = { .out = file.stream };

	mck_json_put_tree(&json, NULL, share->heading);
	/* Spaces pad the line, since a later run knows its own files only by their text. */
	fprintf(file.stream, "%*s\n", LEAST_TEXT_BYTES, "");
	for (const struct mck_buffer *stage = share->tapes; stage < share->tapes + MCK_STAGES;
	     stage++) {
		mck_tape_agrees(&tape, stage->length);
		if (stage->length > 0)
			mck_tape_bytes(&tape, stage->bytes, stage->length);
	}
	fflush(file.stream);
	mck_tape_agrees(&tape, mck_xxh3(file.bytes, file.length));
	MCK_TRY(mck_buffer_close(&file, err));

	const int code = mck_output_whole(destination, file.bytes, file.length, err);

	free(file.bytes);
	return code;
}

static int refuse_damage(const char *path, struct mck_error *err)
{
	return mck_fail(err, -EINVAL,
			"%s: is damaged or cut short; copy it again, or repeat that part", path);
}

static int load(const char *path, struct mck_arena *arena, uint8_t **bytes, size_t *length,
		struct mck_error *err)
{
	struct mck_file file;

	MCK_TRY(mck_file_open(&file, path, err));
	*length = file.size;
	*bytes = file.size <= MOST_FILE_BYTES ? mck_arena_alloc(arena, file.size, 1) : NULL;

	const int code =
		file.size > MOST_FILE_BYTES
			? mck_fail(err, -EFBIG, "%s: is larger than the limit of 1 GiB", path)
		: *bytes ? mck_file_read((struct mck_range){ &file, 0, file.size }, *bytes, err)
			 : mck_fail_memory(err);

	mck_file_close(&file);
	return code;
}

static int check_heading(const char *path, const struct mck_saved_part *saved,
			 struct mck_error *err)
{
	const char *version = mck_json_text(saved->heading, "version");
	const char *part = mck_json_text(saved->heading, "part");
	const struct mck_text expected = mck_run_part_name(saved->results.part);

	if (!version || !part || !mck_json_text(saved->heading, "job"))
		return refuse_damage(path, err);
	if (strcmp(version, PACKAGE_VERSION) != 0)
		return mck_fail(err, -EINVAL,
				"%s: moecheck %s wrote it, and this is " PACKAGE_VERSION
				"; run every part and merge with one version",
				path, version);
	if (strcmp(part, expected.text) != 0)
		return mck_fail(err, -EINVAL, "%s: is of %s, but the results beside it are of %s",
				path, part, expected.text);
	return 0;
}

int mck_part_file_read(const char *path, struct mck_saved_part *saved, struct mck_arena *arena,
		       struct mck_error *err)
{
	uint8_t *bytes;
	size_t length;

	MCK_TRY(load(path, arena, &bytes, &length, err));
	length -= mck_min(length, sizeof(uint64_t));

	uint8_t *line_end = memchr(bytes, '\n', length);

	if (!line_end || mck_load_le(bytes + length, sizeof(uint64_t)) != mck_xxh3(bytes, length))
		return refuse_damage(path, err);
	*line_end = '\0';

	const size_t line_length = (size_t)(line_end - bytes);
	struct mck_tape rest = { .next = line_end + 1, .left = length - line_length - 1 };

	MCK_TRY(mck_json_parse((const char *)bytes, line_length, path, &saved->heading, err));
	MCK_TRY(check_heading(path, saved, err));
	for (enum mck_stage stage = 0; stage < MCK_STAGES; stage++) {
		const uint64_t size = mck_tape_bounded(&rest, 0, UINT64_MAX);

		if (rest.is_broken || size > rest.left)
			return refuse_damage(path, err);
		saved->tapes[stage] = (struct mck_tape){ .next = rest.next, .left = size };
		rest.next += size;
		rest.left -= size;
	}
	return saved->tapes[MCK_STAGE_INPUTS].left > 0 ? 0 : refuse_damage(path, err);
}
