#include "verify/fingerprint.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "machine/sysfs.h"

enum { SAMPLED_BLOCKS = 16 };
/* These are the source and the model, each with its digests, and then the copies of the store. */
enum { MOST_INPUTS = 4 + MCK_MAX_COPIES };

/* Each member is a hash. */
struct stamp {
	/* It is the same for one file, on every machine that mounts it. */
	uint64_t identity;
	/* It is the same for one path on one machine, and 0 where that means nothing. */
	uint64_t place;
	uint64_t size_and_mtime;
	/* No writer can put ctime back, but a new link, mode or owner also moves it. */
	uint64_t ctime;
	uint64_t attributes;
};

struct input {
	const char *name;
	/* It may be NULL. */
	const struct mck_map *map;
	uint64_t content;
	/* These have one stamp for each file and then each document: ours, and the last part's. */
	struct stamp *own;
	struct stamp *previous;
	bool had_other_copy;
};

struct fingerprint {
	struct input inputs[MOST_INPUTS];
	size_t count;
	struct mck_arena arena;
};

static void mix(uint64_t *hash, uint64_t number)
{
	const uint64_t both[] = { *hash, number };

	*hash = mck_xxh3(both, sizeof(both));
}

static void mix_text(uint64_t *hash, const char *text)
{
	mix(hash, text ? mck_xxh3(text, strlen(text)) : 0);
}

static void mix_time(uint64_t *hash, struct timespec time)
{
	mix(hash, (uint64_t)time.tv_sec);
	mix(hash, (uint64_t)time.tv_nsec);
}

static void mix_part(uint64_t *hash, const struct mck_part *part)
{
	mix_text(hash, part->tensor);
	mix_text(hash, part->type);
	for (size_t i = 0; i < part->rank; i++)
		mix(hash, part->shape[i]);
	mix(hash, part->range.offset);
	mix(hash, part->range.length);
}

static int mix_headers(uint64_t *hash, const struct mck_map *map, struct mck_error *err)
{
	char *config = map->config ? cJSON_PrintUnformatted(map->config) : NULL;

	if (map->config && !config)
		return mck_fail_memory(err);
	mix_text(hash, config);
	cJSON_free(config);
	for (size_t i = 0; i < map->tensor_count; i++)
		mix_part(hash, &map->tensors[i].whole);
	for (size_t i = 0; i < map->expert_count; i++) {
		mix(hash, map->experts[i].hash);
		for (size_t j = 0; j < map->experts[i].part_count; j++)
			mix_part(hash, &map->experts[i].parts[j]);
	}
	return 0;
}

/* The blocks are spread evenly over all the files, taken end to end. */
static int mix_sample(uint64_t *hash, const struct mck_map *map, struct mck_error *err)
{
	uint8_t block[MCK_BLOCK];
	uint64_t total = 0;
	uint64_t at = 0;

	for (size_t i = 0; i < map->file_count; i++)
		total += map->files[i]->size;
	for (size_t i = 0; i < map->file_count; at -= map->files[i++]->size) {
		const struct mck_file *file = map->files[i];

		mix(hash, file->size);
		for (; at < file->size; at += mck_max(MCK_BLOCK, total / SAMPLED_BLOCKS)) {
			const uint64_t start = mck_round_down(at, MCK_BLOCK);
			const uint64_t length = mck_min(MCK_BLOCK, file->size - start);

			MCK_TRY(mck_file_read((struct mck_range){ file, start, length }, block,
					      err));
			mix(hash, mck_xxh3(block, length));
		}
	}
	return 0;
}

/* Copies on two machines may get one inode number, but not one time of birth too. */
static uint64_t identity_of(const struct mck_file *file)
{
	uint64_t hash = file->inode;
	struct statx status;
	struct statvfs filesystem;

	if (statx(file->fd, "", AT_EMPTY_PATH, STATX_BTIME, &status) == 0 &&
	    status.stx_mask & STATX_BTIME)
		mix_time(&hash,
			 (struct timespec){ status.stx_btime.tv_sec, status.stx_btime.tv_nsec });
	else if (fstatvfs(file->fd, &filesystem) == 0)
		mix(&hash, filesystem.f_fsid);
	return hash;
}

static struct stamp stamp_of(const struct mck_file *file, const char *machine)
{
	const struct stat *status = &file->status;
	struct stamp stamp = { .identity = identity_of(file),
			       .size_and_mtime = file->size,
			       .attributes = status->st_mode };

	if (machine) {
		mix_text(&stamp.place, machine);
		mix_text(&stamp.place, file->path);
	}
	mix_time(&stamp.size_and_mtime, status->st_mtim);
	mix_time(&stamp.ctime, status->st_ctim);
	mix(&stamp.attributes, status->st_nlink);
	mix(&stamp.attributes, status->st_uid);
	mix(&stamp.attributes, status->st_gid);
	return stamp;
}

static bool shows_change(const struct stamp *a, const struct stamp *b)
{
	if (a->place == 0 || a->place != b->place)
		return a->identity == b->identity && a->size_and_mtime != b->size_and_mtime;
	return a->identity != b->identity || a->size_and_mtime != b->size_and_mtime ||
	       (a->ctime != b->ctime && a->attributes == b->attributes);
}

static size_t file_count(const struct input *input)
{
	return input->map ? input->map->file_count + input->map->document_count : 0;
}

static const struct mck_file *file_at(const struct mck_map *map, size_t index)
{
	return index < map->file_count ? map->files[index]
				       : &map->documents[index - map->file_count];
}

static int take_input(struct input *input, const char *machine, struct mck_arena *arena,
		      struct mck_error *err)
{
	if (!input->map)
		return 0;
	input->own = mck_arena_alloc(arena, file_count(input), sizeof(struct stamp));
	input->previous = mck_arena_alloc(arena, file_count(input), sizeof(struct stamp));
	if (!input->own || !input->previous)
		return mck_fail_memory(err);
	for (size_t i = 0; i < file_count(input); i++)
		input->own[i] = input->previous[i] = stamp_of(file_at(input->map, i), machine);
	MCK_TRY(mix_headers(&input->content, input->map, err));
	return mix_sample(&input->content, input->map, err);
}

static struct input input_of_digests(const struct mck_digests *digests)
{
	struct input input = { .name = "set of digests", .map = digests->beside };

	for (const struct mck_digest *digest = digests->items;
	     digests->count > 0 && digest < digests->items + digests->count; digest++) {
		mix(&input.content, digest->known ? mck_xxh3(digest->sha256, MCK_SHA256_BYTES) : 0);
		mix(&input.content, digest->contradicted);
	}
	return input;
}

static struct input input_of_store(const char *name, const struct mck_store *store)
{
	struct input input = { .name = name };

	if (store) {
		input.map = store->map;
		mix(&input.content, store->hash);
		mix(&input.content, store->align);
	}
	return input;
}

static int save(void *context, struct mck_tape *tape, struct mck_error *err)
{
	const struct fingerprint *print = context;

	(void)err;
	mck_tape_agrees(tape, print->count);
	for (const struct input *input = print->inputs; input < print->inputs + print->count;
	     input++) {
		mck_tape_agrees(tape, file_count(input));
		for (size_t i = 0; i < file_count(input); i++)
			mck_tape_bytes(tape, &input->own[i], sizeof(struct stamp));
		mck_tape_agrees(tape, input->content);
	}
	return 0;
}

static int check_input(struct input *input, struct mck_tape *tape, struct mck_error *err)
{
	const bool has_as_many_files = mck_tape_agrees(tape, file_count(input));

	for (size_t i = 0; has_as_many_files && i < file_count(input); i++) {
		struct stamp stamp;

		mck_tape_bytes(tape, &stamp, sizeof(stamp));
		if (shows_change(&stamp, &input->own[i]) ||
		    shows_change(&stamp, &input->previous[i]))
			return mck_fail(
				err, -ESTALE,
				"is stale: %s was written or replaced between that part and "
				"another, or since; run all parts again",
				file_at(input->map, i)->path);
		input->previous[i] = stamp;
		input->had_other_copy |= stamp.identity != input->own[i].identity;
	}
	if (has_as_many_files && mck_tape_agrees(tape, input->content))
		return 0;
	return mck_fail(err, -EINVAL, "had another %s than merge has%s%s; all need the same inputs",
			input->name, input->map ? " in " : "", input->map ? input->map->path : "");
}

static int check(void *context, struct mck_tape *tape, struct mck_error *err)
{
	struct fingerprint *print = context;

	if (!mck_tape_agrees(tape, print->count))
		return mck_fail(err, -EINVAL, "had another number of mirrors than merge has");
	for (size_t i = 0; i < print->count; i++)
		MCK_TRY(check_input(&print->inputs[i], tape, err));
	return 0;
}

int mck_share_fingerprint(struct mck_share *share, const struct mck_inputs *inputs,
			  const struct mck_digests *of_model, const struct mck_digests *of_source,
			  struct mck_error *err)
{
	struct fingerprint print = {
		.inputs = { { .name = "source", .map = inputs->source },
			    { .name = inputs->source ? "conversion" : "model",
			      .map = inputs->model },
			    input_of_digests(of_source),
			    input_of_digests(of_model),
			    input_of_store("store", inputs->store) },
		.count = MOST_INPUTS - MCK_MAX_MIRRORS,
	};
	char boot[64];
	/* The jobs of a CI engine each make their inputs anew, often at one path on one machine. */
	const bool knows_machine =
		!getenv("CI") && mck_sysfs_line(mck_sysfs_path("/proc/sys/kernel/random").text,
						"boot_id", boot, sizeof(boot));
	int code = 0;

	for (size_t i = 0; i < inputs->mirror_count; i++)
		print.inputs[print.count++] = input_of_store("mirror", inputs->mirrors[i]);
	for (size_t i = 0; code == 0 && i < print.count; i++)
		code = take_input(&print.inputs[i], knows_machine ? boot : NULL, &print.arena, err);
	if (code == 0)
		code = mck_share_is_merge(share)
			       ? mck_share_load(share, MCK_STAGE_INPUTS, check, &print, err)
			       : mck_share_save(share, MCK_STAGE_INPUTS, save, &print, err);
	for (size_t i = 0; i < print.count; i++)
		if (print.inputs[i].had_other_copy)
			share->copied_input = print.inputs[i].name;
	mck_arena_free(&print.arena);
	return code;
}
