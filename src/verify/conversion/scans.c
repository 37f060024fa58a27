#include "verify/conversion/scans.h"

#include "pipeline/walk.h"
#include "support/hasher.h"

/* A gate and an up may be under way together, each with all of its planes. */
enum { MOST_OPEN_PARTS = 2 * MCK_PLANES };

struct open_part {
	/* It is NULL while this is free. */
	struct mck_scanned_part *result;
	/* The bytes that have yet to be seen. */
	struct mck_range rest;
	struct mck_hasher hasher;
	struct mck_health_scan health;
};

struct mck_scans {
	const struct mck_view *view;
	/* There is one for each tensor, and then one for each part of each expert. */
	struct mck_scanned_part *parts;
	size_t part_count;
	size_t *first_parts;
	struct open_part *lanes[MCK_MAX_LANES][MOST_OPEN_PARTS];
};

struct mck_scans *mck_scans_new(const struct mck_view *view)
{
	const struct mck_map *map = view->map;
	struct mck_scans *scans = calloc(1, sizeof(*scans));
	size_t count = map->tensor_count;

	if (!scans)
		return NULL;
	scans->view = view;
	scans->first_parts = calloc(map->expert_count + 1, sizeof(size_t));
	for (size_t i = 0; scans->first_parts && i < map->expert_count; i++) {
		scans->first_parts[i] = count;
		count += map->experts[i].part_count;
	}
	scans->parts = scans->first_parts ? calloc(count + 1, sizeof(*scans->parts)) : NULL;
	if (!scans->parts) {
		mck_scans_free(scans);
		return NULL;
	}
	scans->part_count = count;
	return scans;
}

static void free_open_part(struct open_part *open)
{
	if (open)
		mck_hasher_close(&open->hasher);
	free(open);
}

void mck_scans_free(struct mck_scans *scans)
{
	if (!scans)
		return;
	for (size_t lane = 0; lane < MCK_MAX_LANES; lane++)
		for (size_t i = 0; i < MOST_OPEN_PARTS; i++)
			free_open_part(scans->lanes[lane][i]);
	for (size_t i = 0; i < scans->part_count; i++)
		free(scans->parts[i].health);
	free(scans->parts);
	free(scans->first_parts);
	free(scans);
}

/* Returns NULL for a tensor of the layer that an expert only shares, such as a global scale. */
static struct mck_scanned_part *locate(struct mck_scans *scans, const struct mck_expert *expert,
				       const char *name, const struct mck_part **part)
{
	const struct mck_map *map = scans->view->map;

	if (expert) {
		*part = mck_expert_part(expert, name);
		return *part ? &scans->parts[scans->first_parts[expert - map->experts] +
					     (size_t)(*part - expert->parts)]
			     : NULL;
	}

	const struct mck_tensor *tensor = mck_map_tensor(map, name);

	*part = &tensor->whole;
	return &scans->parts[tensor - map->tensors];
}

struct mck_scanned_part *mck_scans_find(struct mck_scans *scans, const struct mck_expert *expert,
					const char *tensor)
{
	const struct mck_part *part;
	struct mck_scanned_part *result = locate(scans, expert, tensor, &part);

	return result && result->is_whole ? result : NULL;
}

uint64_t mck_scans_owner(struct mck_scans *scans, const struct mck_expert *expert,
			 const char *tensor)
{
	const struct mck_part *part;
	const struct mck_scanned_part *result = locate(scans, expert, tensor, &part);

	return result ? result->owner : 0;
}

static void assign(void *context, const struct mck_expert *expert, const char *tensor,
		   uint64_t owner)
{
	const struct mck_part *part;
	struct mck_scanned_part *result = locate(context, expert, tensor, &part);

	if (result)
		result->owner = (uint32_t)owner;
}

/* Returns NULL if there is no room. The pass then reads the part itself. */
static struct open_part *find_room(struct open_part *lane[MOST_OPEN_PARTS])
{
	struct mck_error ignored;

	for (size_t i = 0; i < MOST_OPEN_PARTS; i++) {
		if (!lane[i]) {
			lane[i] = calloc(1, sizeof(*lane[i]));
			if (lane[i] && mck_hasher_open(&lane[i]->hasher, &ignored) < 0) {
				free_open_part(lane[i]);
				lane[i] = NULL;
			}
		}
		if (!lane[i] || !lane[i]->result)
			return lane[i];
	}
	return NULL;
}

static struct open_part *open_part(struct mck_scans *scans, size_t lane,
				   struct mck_scanned_part *result, const struct mck_part *part)
{
	for (size_t i = 0; i < MOST_OPEN_PARTS; i++)
		if (scans->lanes[lane][i] && scans->lanes[lane][i]->result == result)
			return scans->lanes[lane][i];

	struct open_part *open = find_room(scans->lanes[lane]);

	if (!open)
		return NULL;
	open->result = result;
	open->rest = part->range;
	mck_hasher_start(&open->hasher, MCK_HASH_XXH3);
	mck_health_start(
		&open->health, part,
		mck_view_facts(scans->view, mck_map_tensor(scans->view->map, part->tensor)));
	return open;
}

static void close_part(struct open_part *open)
{
	struct mck_scanned_part *result = open->result;
	struct mck_health health;

	open->result = NULL;
	result->hash = mck_hasher_finish(&open->hasher);
	result->tells_experts_apart = open->health.facts.content != MCK_CONTENT_INPUT_SCALE;
	if (mck_health_finish(&open->health, &health)) {
		result->health = malloc(sizeof(health));
		if (!result->health)
			return;
		*result->health = health;
	}
	result->is_whole = true;
}

static void see(void *context, size_t lane, const struct mck_expert *expert, const char *tensor,
		struct mck_range range, const uint8_t *bytes)
{
	const uint64_t end = range.offset + range.length;
	const struct mck_part *part;
	struct mck_scanned_part *result = locate(context, expert, tensor, &part);
	struct open_part *open =
		result && !result->is_whole ? open_part(context, lane, result, part) : NULL;

	if (!open || range.offset > open->rest.offset)
		return;
	/* Slices let the second check find in the processor's cache what the first has read. */
	while (open->rest.offset < end) {
		const uint8_t *slice = bytes + (open->rest.offset - range.offset);
		const uint64_t length = mck_min(end - open->rest.offset, MCK_SLICE_BYTES);

		mck_hasher_add(&open->hasher, slice, length);
		mck_health_add(&open->health, slice, length);
		open->rest = mck_range_slice(open->rest, length, open->rest.length - length);
	}
	if (open->rest.length == 0)
		close_part(open);
}

static void flush(void *context, size_t lane)
{
	struct mck_scans *scans = context;

	for (size_t i = 0; i < MOST_OPEN_PARTS; i++)
		if (scans->lanes[lane][i])
			scans->lanes[lane][i]->result = NULL;
}

struct mck_tap mck_scans_tap(struct mck_scans *scans)
{
	return (struct mck_tap){ .context = scans, .see = see, .flush = flush, .assign = assign };
}
