/* Reads the native store's header. docs/stores.md describes it. */
#include "weights/formats/native.h"
#include "weights/damage.h"
#include "weights/formats/safetensors.h"
#include "weights/formats/template.h"
#include "weights/types.h"

/* Parts whose names are still templates, and whose offsets count from the payload's start. */
struct layout {
	struct mck_part *parts;
	size_t count;
	uint64_t length;
};

struct reading {
	struct mck_map *map;
	struct mck_safetensors header;
	struct layout *layouts;
	size_t layout_count;
	/* The metadata's values, by key. */
	const char **values;
	size_t value_count;
	struct mck_index keys;
	struct mck_arena arena;
	uint64_t part_count;
};

static int fail_malformed(const struct reading *reading, const char *key, struct mck_error *err)
{
	return mck_fail(err, -EINVAL, "%s: the header's entry for \"%s\" is missing or malformed",
			reading->map->path, key);
}

static int read_layout_parts(struct reading *reading, const char *key, const cJSON *list,
			     struct layout *layout, struct mck_error *err)
{
	struct mck_arena *arena = &reading->map->arena;
	const cJSON *item;

	layout->parts =
		mck_arena_alloc(arena, (size_t)cJSON_GetArraySize(list), sizeof(*layout->parts));
	if (!layout->parts)
		return mck_fail_memory(err);
	cJSON_ArrayForEach(item, list) {
		struct mck_part *part = &layout->parts[layout->count++];
		const char *name = mck_json_text(item, "name");
		const char *type = mck_json_text(item, "type");
		uint64_t *shape = mck_arena_alloc(arena, MCK_MAX_RANK, sizeof(*shape));

		if (!shape)
			return mck_fail_memory(err);
		if (!name || !type ||
		    !mck_json_u64_list(mck_json_get(item, "shape"), shape, MCK_MAX_RANK,
				       &part->rank) ||
		    !mck_json_u64(mck_json_get(item, "length"), &part->range.length) ||
		    layout->length >= UINT64_C(1) << 53)
			return fail_malformed(reading, key, err);
		part->tensor = mck_arena_format(arena, "%s", name);
		part->type = mck_arena_format(arena, "%s", type);
		part->shape = shape;
		part->range.offset = layout->length;
		layout->length += part->range.length;
		if (!part->tensor || !part->type)
			return mck_fail_memory(err);
	}
	return layout->count > 0 ? 0 : fail_malformed(reading, key, err);
}

static const char *metadata(const struct reading *reading, const char *key)
{
	const size_t position = mck_index_find(&reading->keys, key);

	return position == MCK_ABSENT ? NULL : reading->values[position];
}

static int read_layouts(struct reading *reading, struct mck_error *err)
{
	for (;;) {
		char key[32];
		cJSON *list;

		mck_text_format(key, sizeof(key), "layout.%zu", reading->layout_count);

		const char *text = metadata(reading, key);

		if (!text)
			return 0;

		struct layout *layout = MCK_PUSH(reading->layouts, reading->layout_count);

		if (!layout)
			return mck_fail_memory(err);

		int code = mck_json_parse(text, strlen(text), key, &list, err);

		if (code < 0)
			return code == -ENOMEM ? code : fail_malformed(reading, key, err);
		code = read_layout_parts(reading, key, list, layout, err);
		cJSON_Delete(list);
		MCK_TRY(code);
	}
}

static int read_metadata(void *context, const cJSON *object, struct mck_error *err)
{
	struct reading *reading = context;
	const cJSON *member;

	if (!cJSON_IsObject(object))
		return fail_malformed(reading, "__metadata__", err);
	cJSON_ArrayForEach(member, object) {
		if (!cJSON_IsString(member) || metadata(reading, member->string))
			return fail_malformed(reading, member->string, err);

		const char **value = MCK_PUSH(reading->values, reading->value_count);
		const char *key =
			mck_arena_text(&reading->arena, member->string, strlen(member->string));

		if (!value || !key ||
		    !(*value = mck_arena_text(&reading->arena, member->valuestring,
					      strlen(member->valuestring))))
			return mck_fail_memory(err);
		MCK_TRY(mck_index_add(&reading->keys, key, reading->value_count - 1, err));
	}
	if (!metadata(reading, "top_k") ||
	    !mck_text_number(metadata(reading, "top_k"), &reading->map->top_k))
		return fail_malformed(reading, "top_k", err);
	return read_layouts(reading, err);
}

/* "<stack><layer>.experts.<number>" */
static bool parse_name(const char *text, char stack[MCK_MAX_NAME], struct mck_expert *key)
{
	if (strlen(text) >= MCK_MAX_NAME)
		return false;

	const struct mck_name name = mck_name_parse(text, NULL, 0);

	mck_text_format(stack, MCK_MAX_NAME, "%.*s", name.layer.start, text);
	*key = (struct mck_expert){ .stack = stack,
				    .layer = name.layer.value,
				    .number = name.expert.value };
	return name.role == MCK_ROLE_PER_EXPERT && text[name.expert.end] == '\0' &&
	       name.expert.start == name.layer.end + strlen(".experts.");
}

/* "<hash> <length> <layout>" */
static const struct layout *parse_entry(const struct reading *reading, const char *text,
					uint64_t *hash)
{
	uint8_t digest[8];
	uint64_t length;
	uint64_t number;

	if (!text || !mck_text_hex(text, digest, sizeof(digest)) || text[16] != ' ')
		return NULL;
	*hash = strtoull(text, NULL, 16);
	text = mck_text_number(text + 17, &length);
	text = text && *text == ' ' ? mck_text_number(text + 1, &number) : NULL;
	if (!text || *text || number >= reading->layout_count ||
	    reading->layouts[number].length != length)
		return NULL;
	return &reading->layouts[number];
}

static int read_expert(void *context, struct mck_part record, struct mck_error *err)
{
	struct reading *reading = context;
	char stack[MCK_MAX_NAME];
	struct mck_expert key;
	uint64_t hash = 0;
	const struct layout *layout = parse_entry(reading, metadata(reading, record.tensor), &hash);

	if (!layout || !parse_name(record.tensor, stack, &key) || strcmp(record.type, "U8") != 0 ||
	    layout->length > record.range.length)
		return fail_malformed(reading, record.tensor, err);
	if ((reading->part_count += layout->count) > MCK_MAX_PARTS)
		return mck_fail(err, -EFBIG, "%s: more expert parts than the limit of %" PRIu64,
				reading->map->path, MCK_MAX_PARTS);

	struct mck_expert *expert = mck_map_add_expert(reading->map, &key, layout->count);

	if (!expert)
		return mck_fail_memory(err);
	expert->hash = hash;
	expert->length = layout->length;
	expert->padding =
		mck_range_slice(record.range, layout->length, record.range.length - layout->length);
	for (; expert->part_count < layout->count; expert->part_count++) {
		struct mck_part *part = &expert->parts[expert->part_count];
		struct mck_path name;

		*part = layout->parts[expert->part_count];
		MCK_TRY(mck_template_expand(part->tensor, expert, &name, err));
		part->range = mck_range_slice(record.range, part->range.offset, part->range.length);
		part->tensor = mck_arena_text(&reading->map->arena, name.text, strlen(name.text));
		if (!part->tensor)
			return mck_fail_memory(err);
	}
	return 0;
}

uint64_t mck_native_header_hash(char *head, size_t length)
{
	char *digits = head + MCK_NATIVE_HASH_AT;
	char saved[MCK_NATIVE_HASH_DIGITS];

	memcpy(saved, digits, sizeof(saved));
	memset(digits, '0', sizeof(saved));

	const uint64_t hash = mck_xxh3(head, length);

	memcpy(digits, saved, sizeof(saved));
	return hash;
}

static int check_header(struct mck_store *store, struct mck_safetensors *header,
			struct mck_error *err)
{
	const char version =
		header->head[mck_min(8 + strlen(MCK_NATIVE_MAGIC), header->data_offset)];
	char digits[MCK_NATIVE_HASH_DIGITS + 1];

	if (header->data_offset < MCK_NATIVE_HASH_AT + MCK_NATIVE_HASH_DIGITS)
		return mck_fail(err, -EINVAL, "%s: claims a header of only %" PRIu64 " bytes",
				header->file->path, header->data_offset - 8);
	mck_text_format(digits, sizeof(digits), "%016" PRIx64,
			mck_native_header_hash(header->head, header->data_offset));
	if (memcmp(digits, header->head + MCK_NATIVE_HASH_AT, MCK_NATIVE_HASH_DIGITS) != 0)
		mck_damage_add(store,
			       (struct mck_damage){ .check = MCK_CHECK_HASH,
						    .cause = "a damaged header",
						    .file = header->file },
			       "the header of %s, offsets 0 to %" PRIu64
			       ", does not match its hash",
			       header->file->path, header->data_offset - 1);
	else if (version != '1')
		return mck_fail(
			err, MCK_OTHER_VERSION,
			"%s: a store of version %c, and this moecheck reads version 1; upgrade it",
			header->file->path, version);
	return 0;
}

static int read_header(struct mck_store *store, struct reading *reading,
		       const struct mck_file *file, struct mck_error *err)
{
	MCK_TRY(mck_safetensors_load(&reading->header, file, err));
	MCK_TRY(check_header(store, &reading->header, err));
	/* The metadata comes first, or else the first expert is refused for want of it. */
	MCK_TRY(mck_safetensors_parse(
		&reading->header,
		(struct mck_safetensors_visitor){ reading, read_metadata, read_expert }, err));
	return mck_packed_check(store, file, reading->header.data_offset, err);
}

static int read_native(struct mck_store *store, const struct mck_file *file,
		       const struct mck_map *model, struct mck_error *err)
{
	struct reading reading = { .map = store->map };

	(void)model;
	store->hash = MCK_HASH_XXH3;

	const int code = read_header(store, &reading, file, err);

	free(reading.header.head);
	mck_arena_free(&reading.arena);
	mck_index_free(&reading.keys);
	free(reading.values);
	free(reading.layouts);
	return code;
}

const struct mck_file_format mck_format_native = {
	.name = "native",
	.magic = MCK_NATIVE_MAGIC,
	.magic_at = 8,
	.recognises = mck_head_is_native,
	.read_store = read_native,
};
