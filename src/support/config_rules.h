/* What a config's keys mean, beyond the sizes that an expert map needs. */
#ifndef MCK_SUPPORT_CONFIG_RULES_H
#define MCK_SUPPORT_CONFIG_RULES_H

#include "base/choices.h"
#include "weights/config.h"

/* The first of the names that @key has, if it gives the expert count or the top-k; else @key. */
const char *mck_config_usual_key(const char *key);

/* False if any of the keys that place MoE layers rules this one out. */
bool mck_config_is_moe_layer(const cJSON *config, uint32_t layer);
/* Answers that for the first @count layers, and searches the config only once. */
void mck_config_moe_layers(const cJSON *config, uint32_t count, bool *is_moe);

/* Returns the first number above 0 that one of @keys has, or 0. The list ends with NULL. */
uint64_t mck_config_first(const cJSON *config, const char *const *keys);
bool mck_config_type_starts(const cJSON *config, const char *prefix);

/* A number that the config does not give is 0. */
struct mck_moe_config {
	uint64_t layers;
	uint64_t experts;
	/* These rows choose zero experts, which have no weights and pass their input on. */
	uint64_t extra_router_rows;
	uint64_t top_k;
	uint64_t hidden;
	/* This is the hidden size, unless the experts work on a narrower latent. */
	uint64_t expert_input;
	uint64_t width;
	/* An expert has three matrices with a gate, and two without. */
	bool has_gate;
};

struct mck_moe_config mck_config_moe(const cJSON *config);
/* The top-k, less the share of the choices that falls on experts with no weights. */
uint64_t mck_config_experts_read(const cJSON *config);

/* How a layer mixes the tokens of a sequence. */
enum mck_mixer {
	MCK_MIXER_NONE,
	MCK_MIXER_ATTENTION,
	MCK_MIXER_MAMBA,
	MCK_MIXER_LINEAR,
	MCK_MIXER_CONVOLUTION,
};

struct mck_layer_blocks {
	enum mck_mixer mixer;
	bool has_experts;
	bool has_dense_block;
};

struct mck_layer_blocks mck_config_blocks(const cJSON *config, uint32_t layer);

#endif
