#include "weights/formats/shards.h"

#include <ctype.h>

#include "weights/formats/native.h"
#include "weights/formats/safetensors.h"

#define INDEX_SUFFIX ".safetensors.index.json"

bool mck_shard_name_parse(const char *path, struct mck_shard_name *name)
{
	const char *base = mck_path_base(path);
	const char *tail = NULL;

	for (const char *at = strstr(base, "-of-"); at; at = strstr(at + 1, "-of-"))
		tail = at;
	if (!tail)
		return false;

	const char *digits = tail;

	while (digits > base && isdigit((unsigned char)digits[-1]))
		digits--;
	*name = (struct mck_shard_name){ .prefix_length = (int)(digits - path),
					 .digits = (int)(tail - digits),
					 .tail = tail };
	return mck_text_number(digits, &name->number) &&
	       mck_text_number(tail + strlen("-of-"), &name->total) && name->number <= name->total;
}

struct mck_path mck_shard_sibling(const char *path, const struct mck_shard_name *name,
				  uint64_t number)
{
	struct mck_path sibling;

	mck_text_format(sibling.text, sizeof(sibling.text), "%.*s%0*" PRIu64 "%s",
			name->prefix_length, path, name->digits, number, name->tail);
	return sibling;
}

/* The header is a JSON object after an 8-byte length. The native store has such a header too. */
static bool is_safetensors(const struct mck_head *head)
{
	return mck_head_opens_object(head, 8) && !mck_head_is_json(head) &&
	       !mck_head_is_native(head);
}

/* Which file the index puts each tensor in. */
struct weight_map {
	/* For each tensor's name, this gives a position in @file_names. */
	struct mck_index tensors;
	const char **file_names;
	size_t count;
};

struct shard {
	struct mck_map *map;
	/* With no index both are NULL, and every tensor counts. */
	const struct weight_map *weight_map;
	const char *name_in_index;
};

static int add_tensor(void *context, struct mck_part tensor, struct mck_error *err)
{
	const struct shard *shard = context;
	const struct weight_map *weight_map = shard->weight_map;

	if (!weight_map)
		return mck_map_add_tensor(shard->map, tensor, err);

	const size_t position = mck_index_find(&weight_map->tensors, tensor.tensor);

	if (position == MCK_ABSENT ||
	    strcmp(weight_map->file_names[position], shard->name_in_index) != 0)
		return mck_map_add_unlisted(shard->map, tensor, err);
	return mck_map_add_tensor(shard->map, tensor, err);
}

/* Does nothing for a file that was read before. */
static int read_shard(struct shard shard, const char *path, struct mck_error *err)
{
	struct mck_map *map = shard.map;
	const struct mck_file *file;
	const size_t known_files = map->file_count;
	struct mck_head head;

	if (mck_index_find(&map->file_index, path) == MCK_ABSENT && !mck_path_exists(path))
		return mck_fail(err, -ENOENT, "%s: this shard of the checkpoint is missing", path);
	MCK_TRY(mck_map_open_file(map, path, &file, err));
	if (map->file_count == known_files)
		return 0;
	MCK_TRY(mck_head_read(&head, file, err));
	if (!is_safetensors(&head))
		return mck_head_refuse(&head, "a safetensors checkpoint", err);
	return mck_safetensors_read(
		map, file,
		(struct mck_safetensors_visitor){ .context = &shard, .tensor = add_tensor }, err);
}

static int read_weight_map(const char *path, const cJSON *json, struct weight_map *weight_map,
			   struct mck_error *err)
{
	const cJSON *entry;

	if (!cJSON_IsObject(json) || !json->child)
		return mck_fail(err, -EINVAL,
				"%s: has no \"weight_map\", so it is not a checkpoint's index",
				path);
	cJSON_ArrayForEach(entry, json) {
		const char *name = cJSON_GetStringValue(entry);
		const size_t earlier = mck_index_find(&weight_map->tensors, entry->string);

		if (!name || name[0] == '/' || mck_text_starts(name, "../") || strstr(name, "/../"))
			return mck_fail(
				err, -EINVAL,
				"%s: tensor %s must map to the name of a file inside the folder",
				path, entry->string);
		if (earlier < weight_map->count &&
		    strcmp(weight_map->file_names[earlier], name) != 0)
			return mck_fail(err, -EINVAL, "%s: puts tensor %s in both %s and %s", path,
					entry->string, weight_map->file_names[earlier], name);
		if (earlier != MCK_ABSENT)
			continue;

		const char **slot = MCK_PUSH(weight_map->file_names, weight_map->count);

		if (!slot)
			return mck_fail_memory(err);
		*slot = name;
		MCK_TRY(mck_index_add(&weight_map->tensors, entry->string, weight_map->count - 1,
				      err));
	}
	return 0;
}

static int read_listed_shards(struct mck_map *map, const cJSON *json,
			      const struct weight_map *weight_map, struct mck_error *err)
{
	const struct mck_path folder = mck_path_folder(map->index_path);
	const char *previous_name = NULL;
	const cJSON *entry;

	cJSON_ArrayForEach(entry, json) {
		const char *name = entry->valuestring;

		if (!previous_name || strcmp(name, previous_name) != 0)
			MCK_TRY(read_shard((struct shard){ map, weight_map, name },
					   mck_path_join(folder.text, name).text, err));
		previous_name = name;
		if (mck_index_find(&map->tensor_index, entry->string) == MCK_ABSENT)
			return mck_fail(err, -EINVAL,
					"%s: puts tensor %s in %s, which does not hold it",
					map->index_path, entry->string, name);
	}
	return 0;
}

/* A store that was packed into its model's folder is no stray shard. */
static int note_if_unlisted(struct mck_map *map, const char *path, struct mck_error *err)
{
	struct mck_head head;

	if (!mck_text_ends(path, ".safetensors") ||
	    mck_index_find(&map->file_index, path) != MCK_ABSENT || mck_map_reads(map, path) ||
	    (mck_head_read_path(&head, path, err) == 0 && mck_head_is_native(&head)))
		return 0;

	const char **slot = MCK_PUSH(map->unlisted_files, map->unlisted_file_count);

	if (slot)
		*slot = mck_arena_format(&map->arena, "%s", mck_path_base(path));
	return slot && *slot ? 0 : mck_fail_memory(err);
}

static int find_unlisted_files(struct mck_map *map, struct mck_error *err)
{
	const struct mck_path folder = mck_path_folder(map->index_path);
	struct mck_listing listing;
	int code = mck_listing_read(&listing, folder.text, err);

	for (size_t i = 0; code == 0 && i < listing.count; i++)
		code = note_if_unlisted(
			map, mck_path_join(folder.text, listing.entries[i]->d_name).text, err);
	mck_listing_free(&listing);
	/* A folder may let its files be opened by name, and not be listed. */
	return code == -EACCES ? 0 : code;
}

static int read_index(struct mck_map *map, const char *index_path, struct mck_error *err)
{
	map->index_path = mck_arena_format(&map->arena, "%s", index_path);
	if (!map->index_path)
		return mck_fail_memory(err);
	MCK_TRY(mck_map_add_document(map, index_path, err));
	MCK_TRY(mck_json_load(index_path, &map->index, err));

	const cJSON *json = mck_json_get(map->index, "weight_map");
	struct weight_map weight_map = { 0 };
	int code = read_weight_map(index_path, json, &weight_map, err);

	if (code == 0)
		code = read_listed_shards(map, json, &weight_map, err);
	mck_index_free(&weight_map.tensors);
	free(weight_map.file_names);
	cJSON_DeleteItemFromObjectCaseSensitive(map->index, "weight_map");
	return code < 0 ? code : find_unlisted_files(map, err);
}

/* One numbered shard stands for its whole set. */
static int read_set(struct mck_map *map, const char *path, struct mck_error *err)
{
	const struct shard shard = { .map = map };
	struct mck_shard_name name;

	if (mck_index_find(&map->file_index, path) != MCK_ABSENT ||
	    !mck_shard_name_parse(path, &name))
		return read_shard(shard, path, err);

	/* Sets that count from 0 end at the total (gpt-oss) or one before it. */
	const bool from_zero = mck_path_exists(mck_shard_sibling(path, &name, 0).text);

	for (uint64_t number = from_zero ? 0 : 1; number <= name.total; number++) {
		const struct mck_path sibling = mck_shard_sibling(path, &name, number);

		if (!from_zero || number < name.total || mck_path_exists(sibling.text))
			MCK_TRY(read_shard(shard, sibling.text, err));
	}
	return 0;
}

/* The index that lists a numbered shard also lists the files that are not numbered. */
static int read_from_shard(struct mck_map *map, const char *path, struct mck_error *err)
{
	struct mck_shard_name name;
	struct mck_path index;

	if (!map->index && mck_shard_name_parse(path, &name) && name.prefix_length > 0 &&
	    mck_text_format(index.text, sizeof(index.text), "%.*s" INDEX_SUFFIX,
			    name.prefix_length - 1, path) &&
	    mck_path_exists(index.text)) {
		MCK_TRY(read_index(map, index.text, err));
		if (mck_index_find(&map->file_index, path) == MCK_ABSENT)
			return mck_fail(err, -EINVAL,
					"%s: not listed in %s; is it left from an earlier save?",
					path, index.text);
		return 0;
	}
	return read_set(map, path, err);
}

const struct mck_file_format mck_format_safetensors_index = {
	.name = "safetensors",
	.recognises = mck_head_is_json,
	.json_key = "weight_map",
	.read_checkpoint = read_index,
	.usual_name = "model" INDEX_SUFFIX,
	.suffix = INDEX_SUFFIX,
	.has_config_json = true,
};

const struct mck_file_format mck_format_safetensors = {
	.name = "safetensors",
	.recognises = is_safetensors,
	.read_checkpoint = read_from_shard,
	.title = "safetensors",
	.suffix = ".safetensors",
	.joins_files = true,
	.has_config_json = true,
};
