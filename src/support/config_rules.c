#include "support/config_rules.h"

#include "base/text.h"
#include "weights/naming.h"

const char *mck_config_usual_key(const char *key)
{
	/* The keys of the other fields can stand side by side, with different meanings. */
	static const enum mck_config_field renamed[] = { MCK_CONFIG_EXPERTS, MCK_CONFIG_TOP_K };

	for (size_t i = 0; i < MCK_COUNT(renamed); i++)
		for (const char *const *name = mck_config_keys[renamed[i]]; *name; name++)
			if (strcmp(*name, key) == 0)
				return mck_config_keys[renamed[i]][0];
	return key;
}

static bool lists_layer(const cJSON *list, uint32_t layer)
{
	const cJSON *item;

	cJSON_ArrayForEach(item, list)
		if (mck_config_number(item) == layer)
			return true;
	return false;
}

static bool in_period(uint64_t position, const cJSON *period, uint64_t offset)
{
	const uint64_t step = mck_config_number(period);

	return step == 0 || position % step == offset;
}

static bool is_word(const cJSON *item, const char *word)
{
	const char *text = cJSON_GetStringValue(item);

	return text && strcmp(text, word) == 0;
}

/* Some hybrids list only the kind of attention, and have experts in every layer. */
static bool block_types_name_moe(const cJSON *config)
{
	const cJSON *types = mck_config_member(config, "layers_block_type");
	const cJSON *item;

	cJSON_ArrayForEach(item, types)
		if (is_word(item, "moe"))
			return true;
	return false;
}

uint64_t mck_config_first(const cJSON *config, const char *const *keys)
{
	uint64_t value = 0;

	for (; *keys && value == 0; keys++)
		value = mck_config_number(mck_config_member(config, *keys));
	return value;
}

#define FIRST(config, ...) mck_config_first(config, MCK_WORDS(__VA_ARGS__))

/* Returns "" if the list @key has no word for @layer. */
static const char *word_for_layer(const cJSON *config, const char *key, uint32_t layer)
{
	const char *word = cJSON_GetStringValue(
		cJSON_GetArrayItem(mck_config_member(config, key), (int)layer));

	return word ? word : "";
}

/* Each rule below passes once over these layers, and once over its key's value. */
struct layers {
	uint32_t first;
	uint32_t count;
	bool *is_moe;
};

static void mark_listed(struct layers layers, const cJSON *numbers, bool is_moe)
{
	const cJSON *item;

	cJSON_ArrayForEach(item, numbers) {
		const uint64_t layer = mck_config_number(item);

		if (layer >= layers.first && layer - layers.first < layers.count)
			layers.is_moe[layer - layers.first] = is_moe;
	}
}

/* @list has an item for each layer. @allows gets NULL for a layer past its end. */
static void keep_by_item(struct layers layers, const cJSON *list, bool (*allows)(const cJSON *item))
{
	const cJSON *item = cJSON_GetArrayItem(list, (int)layers.first);

	for (uint32_t i = 0; i < layers.count; i++, item = item ? item->next : NULL)
		layers.is_moe[i] &= allows(item);
}

static bool is_above_zero(const cJSON *item)
{
	return mck_config_number(item) > 0;
}

static bool is_not_dense(const cJSON *item)
{
	return !is_word(item, "dense");
}

static bool is_moe_block(const cJSON *item)
{
	return is_word(item, "moe");
}

static void keep_by_letter(struct layers layers, const char *pattern)
{
	const size_t length = strlen(pattern);

	for (uint32_t i = 0; i < layers.count; i++)
		layers.is_moe[i] &= layers.first + i < length && pattern[layers.first + i] == 'E';
}

static void keep_span(struct layers layers, const cJSON *config)
{
	const uint64_t first = FIRST(config, "first_k_dense_replace", "num_dense_layers",
				     "moe_layer_start_index", "n_dense_layers");
	/* An end of -1 is no whole number, and means the last layer. */
	const uint64_t last = FIRST(config, "moe_layer_end_index");

	for (uint32_t i = 0; i < layers.count; i++)
		layers.is_moe[i] &=
			layers.first + i >= first && (last == 0 || layers.first + i <= last);
}

static void keep_periods(struct layers layers, const cJSON *config)
{
	const struct {
		const char *key;
		uint32_t counts_from;
		uint64_t offset;
	} periods[] = {
		{ "moe_layer_interval", 1, 0 },
		{ "route_every_n", 0, 0 },
		{ "moe_layer_freq", 0, 0 },
		{ "decoder_sparse_step", 1, 0 },
		{ "interleave_moe_layer_step", 1, 0 },
		{ "expert_layer_period", 0, FIRST(config, "expert_layer_offset") },
	};

	for (size_t rule = 0; rule < MCK_COUNT(periods); rule++) {
		const cJSON *period = mck_config_member(config, periods[rule].key);

		for (uint32_t i = 0; period && i < layers.count; i++)
			layers.is_moe[i] &= in_period(layers.first + i + periods[rule].counts_from,
						      period, periods[rule].offset);
	}
}

static void find_moe_layers(const cJSON *config, struct layers layers)
{
	const cJSON *frequency = mck_config_member(config, "moe_layer_freq");
	const cJSON *listed = mck_config_member(config, "moe_layers");
	const char *pattern =
		cJSON_GetStringValue(mck_config_member(config, "hybrid_override_pattern"));

	memset(layers.is_moe, !cJSON_IsArray(listed), layers.count * sizeof(bool));
	if (cJSON_IsArray(listed)) {
		mark_listed(layers, listed, true);
	} else if (cJSON_IsArray(frequency)) {
		keep_by_item(layers, frequency, is_above_zero);
	} else if (pattern) {
		keep_by_letter(layers, pattern);
	} else {
		keep_span(layers, config);
		keep_periods(layers, config);
		mark_listed(layers, mck_config_member(config, "mlp_only_layers"), false);
		keep_by_item(layers, mck_config_member(config, "mlp_layer_types"), is_not_dense);
		if (block_types_name_moe(config))
			keep_by_item(layers, mck_config_member(config, "layers_block_type"),
				     is_moe_block);
	}
}

void mck_config_moe_layers(const cJSON *config, uint32_t count, bool *is_moe)
{
	find_moe_layers(config, (struct layers){ 0, count, is_moe });
}

bool mck_config_is_moe_layer(const cJSON *config, uint32_t layer)
{
	bool is_moe;

	find_moe_layers(config, (struct layers){ layer, 1, &is_moe });
	return is_moe;
}

bool mck_config_type_starts(const cJSON *config, const char *prefix)
{
	const char *type = cJSON_GetStringValue(mck_config_member(config, "model_type"));

	return type && mck_text_starts(type, prefix);
}

static uint64_t field_or(const cJSON *config, enum mck_config_field field, uint64_t otherwise)
{
	const uint64_t value = mck_config_get(config, field);

	return value ? value : otherwise;
}

static bool has_gate(const cJSON *config)
{
	const char *activation = cJSON_GetStringValue(mck_config_member(config, "mlp_hidden_act"));

	return !(activation && strcmp(activation, "relu2") == 0) &&
	       !cJSON_IsFalse(mck_config_member(config, "is_gated_act")) &&
	       !mck_config_type_starts(config, "nemotron_h");
}

struct mck_moe_config mck_config_moe(const cJSON *config)
{
	const char *pattern =
		cJSON_GetStringValue(mck_config_member(config, "hybrid_override_pattern"));
	const uint64_t hidden = mck_config_get(config, MCK_CONFIG_HIDDEN);

	return (struct mck_moe_config){
		.layers = field_or(config, MCK_CONFIG_LAYERS, pattern ? strlen(pattern) : 0),
		.experts = mck_config_get(config, MCK_CONFIG_EXPERTS),
		.extra_router_rows = mck_min(mck_config_get(config, MCK_CONFIG_ZERO_EXPERTS),
					     MCK_MAX_LAYER_EXPERTS),
		.top_k = mck_config_get(config, MCK_CONFIG_TOP_K),
		.hidden = hidden,
		.expert_input = field_or(config, MCK_CONFIG_LATENT_WIDTH, hidden),
		.width = mck_config_get(config, MCK_CONFIG_EXPERT_WIDTH),
		.has_gate = has_gate(config),
	};
}

uint64_t mck_config_experts_read(const cJSON *config)
{
	const struct mck_moe_config moe = mck_config_moe(config);

	return moe.extra_router_rows > 0
		       ? mck_divide_up(moe.top_k * moe.experts, moe.experts + moe.extra_router_rows)
		       : moe.top_k;
}

static enum mck_mixer mixer_of(const cJSON *config, uint32_t layer)
{
	const char *listed = word_for_layer(config, "layer_types", layer);
	const char *type = listed[0] ? listed : word_for_layer(config, "layers_block_type", layer);
	const cJSON *kimi = mck_config_member(config, "linear_attn_config");

	if (strstr(type, "mamba") ||
	    !in_period(layer, mck_config_member(config, "attn_layer_period"),
		       FIRST(config, "attn_layer_offset")))
		return MCK_MIXER_MAMBA;
	if (strstr(type, "conv"))
		return MCK_MIXER_CONVOLUTION;
	/* Kimi counts its layers from 1. */
	if (strstr(type, "linear") || lists_layer(mck_json_get(kimi, "kda_layers"), layer + 1) ||
	    !in_period(layer + 1, mck_config_member(config, "full_attention_interval"), 0))
		return FIRST(config, "mamba_num_heads", "mamba_n_heads") ? MCK_MIXER_MAMBA
									 : MCK_MIXER_LINEAR;
	return MCK_MIXER_ATTENTION;
}

struct mck_layer_blocks mck_config_blocks(const cJSON *config, uint32_t layer)
{
	const char *pattern =
		cJSON_GetStringValue(mck_config_member(config, "hybrid_override_pattern"));
	const bool has_experts = mck_config_is_moe_layer(config, layer);
	const bool is_one_block = pattern || block_types_name_moe(config);

	if (!is_one_block)
		return (struct mck_layer_blocks){ mixer_of(config, layer), has_experts,
						  !has_experts };

	/* In Nemotron's hybrids, a layer is a mixer or a feed-forward block, and never both. */
	const char *letter = pattern && layer < strlen(pattern) ? &pattern[layer] : "";

	if (has_experts || *letter == '-' ||
	    strcmp(word_for_layer(config, "layers_block_type", layer), "mlp") == 0)
		return (struct mck_layer_blocks){ MCK_MIXER_NONE, has_experts, !has_experts };
	return (struct mck_layer_blocks){ .mixer = *letter == 'M' ? MCK_MIXER_MAMBA
								  : mixer_of(config, layer) };
}
