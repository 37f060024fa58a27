#include "fuzz/stores.h"

#include "fuzz/weights.h"
#include "pipeline/pack.h"
#include "synth/synth.h"
#include "weights/checkpoint.h"

/* Both packers take these names. */
static void write_small_model(const char *folder)
{
	static const char *const parts[] = { "gate_up_proj", "gate_up_proj.qs", "down_proj",
					     "down_proj.qs" };
	static const uint64_t part_bytes = 512;
	struct mck_blueprint blueprint = { 0 };

	FUZZ_OK(mck_blueprint_open(&blueprint, false, &fuzz_err));
	for (size_t i = 0; i < FUZZ_EXPERTS * MCK_COUNT(parts); i++) {
		const struct mck_text name = mck_text_of("model.layers.0.mlp.experts.%zu.%s",
							 i % FUZZ_EXPERTS, parts[i / FUZZ_EXPERTS]);
		const struct mck_part tensor = {
			.tensor = name.text, .type = "U8", .shape = &part_bytes, .rank = 1
		};

		FUZZ_OK(mck_blueprint_add(&blueprint, tensor, &fuzz_err));
	}
	blueprint.map->config =
		cJSON_Parse("{\"num_hidden_layers\": 1, \"hidden_size\": 8, "
			    "\"intermediate_size\": 8, \"num_experts_per_tok\": 1}");
	cJSON_AddNumberToObject(blueprint.map->config, "num_experts", FUZZ_EXPERTS);
	FUZZ_OK(mck_synth_write(
		&(struct mck_synth){ .blueprint = &blueprint, .shard_bytes = MCK_GIB }, folder,
		&fuzz_err));
	mck_blueprint_close(&blueprint);
}

struct mck_buffer fuzz_pack_small_model(const char *format, struct mck_map **model)
{
	const struct mck_path folder = mck_path_join(fuzz_scratch.text, "model");
	const struct mck_path store = mck_path_join(fuzz_scratch.text, "packed");

	write_small_model(folder.text);
	FUZZ_OK(mck_checkpoint_open(folder.text, model, &fuzz_err));

	struct mck_pack pack = { .model = *model,
				 .packer = mck_packer_find(format),
				 .io.engine = &mck_engine_pread };

	FUZZ_OK(mck_pack_to_path(&pack, store.text, false, &fuzz_err));
	return fuzz_read(store.text);
}

static bool have_same_bytes(struct mck_range one, struct mck_range other)
{
	uint8_t *ones = fuzz_read_range(one);
	uint8_t *others = fuzz_read_range(other);
	const bool same = one.length == other.length && memcmp(ones, others, one.length) == 0;

	free(ones);
	free(others);
	return same;
}

static void require_expert(const struct mck_map *store, const struct mck_expert *source)
{
	const struct mck_expert *stored = mck_map_expert(store, source);

	FUZZ_REQUIRE(stored);
	for (const struct mck_part *part = source->parts; part < source->parts + source->part_count;
	     part++) {
		size_t copies = 0;

		for (size_t i = 0; i < stored->part_count; i++)
			copies += strcmp(stored->parts[i].tensor, part->tensor) == 0 &&
				  have_same_bytes(stored->parts[i].range, part->range);
		FUZZ_REQUIRE(copies == 1);
	}
}

enum fuzz_outcome fuzz_verify(struct fuzz_bytes content, const struct mck_map *model,
			      const struct mck_scope *scope)
{
	const struct mck_path path = fuzz_write("store", content);
	const struct mck_store_request request = { .path = path.text,
						   .model = model,
						   .scope = scope ? scope : &fuzz_every_layer };
	struct mck_store *store;

	if (!fuzz_accepted(mck_store_open(&request, &store, &fuzz_err)))
		return FUZZ_REFUSED;
	fuzz_use_map(store->map);

	/* A pass starts from the faults that opening found, so with any it can only fail. */
	const bool needs_pass = !mck_first_fault(&store->damage) || fuzz_is_sampled(content);
	const struct mck_verify verify = { .model = model, .store = store, .scope = request.scope };
	const bool passed = needs_pass && fuzz_passes(verify);

	for (size_t i = 0; passed && model && i < model->expert_count; i++)
		if (mck_scope_has_layer(request.scope, model->experts[i].layer))
			require_expert(store->map, &model->experts[i]);
	mck_store_free(store);
	return passed ? FUZZ_PASSED : FUZZ_FAILED;
}
