#include "unit/support.h"

#include "support/config_rules.h"
#include "synth/like.h"
#include "synth/preset.h"

static struct mck_like open_fixture(const char *name, const char *quant)
{
	struct mck_like like;

	T_OK(mck_like_open(&like, t_fixture(mck_text_of("checkpoints/%s", name).text).text, quant,
			   &t_err));
	return like;
}

static const char *const CHECKPOINTS[] = {
	"deepseek-v3-fp8-mtp-sharded", "gguf-deepseek2-split-12x12", "gguf-mixtral-legacy",
	"gpt-oss-mxfp4-sharded",       "qwen3.5-moe-fused-sharded",  "switch-encoder-decoder",
};

START_TEST(every_tensor_counts_once)
{
	struct mck_like like = open_fixture(CHECKPOINTS[_i], NULL);
	uint64_t bytes = 0;

	for (size_t i = 0; i < like.map->tensor_count; i++)
		bytes += like.map->tensors[i].whole.range.length;
	ck_assert(like.is_exact);
	ck_assert_uint_eq(like.dense_bytes + like.expert_bytes + like.unread_bytes, bytes);
	ck_assert_uint_gt(like.total_bytes, bytes);
	mck_like_close(&like);
}
END_TEST

START_TEST(a_token_reads_neither_the_embedding_nor_a_prediction_layer)
{
	struct mck_like like = open_fixture("deepseek-v3-fp8-mtp-sharded", NULL);
	const struct mck_map *map = like.map;

	ck_assert_uint_eq(like.layer_count, mck_config_get(map->config, MCK_CONFIG_LAYERS));
	ck_assert_uint_eq(like.layers[0].expert_count, 0);
	ck_assert_uint_gt(like.unread_bytes, like.expert_bytes / like.moe_layer_count);
	mck_like_close(&like);

	like = open_fixture("glm4-moe", NULL);
	map = like.map;
	ck_assert_uint_eq(like.unread_bytes,
			  mck_map_tensor(map, "model.embed_tokens.weight")->whole.range.length);
	ck_assert_uint_eq(like.output.bytes,
			  mck_map_tensor(map, "lm_head.weight")->whole.range.length +
				  mck_map_tensor(map, "model.norm.weight")->whole.range.length);
	mck_like_close(&like);
}
END_TEST

START_TEST(a_tied_embedding_is_the_output_matrix)
{
	struct mck_like like = open_fixture("gguf-qwen3moe-q4km", NULL);

	ck_assert_ptr_null(mck_map_tensor(like.map, "output.weight"));
	ck_assert_uint_ge(like.output.bytes,
			  mck_map_tensor(like.map, "token_embd.weight")->whole.range.length);
	ck_assert_uint_eq(like.unread_bytes, 0);
	ck_assert(like.is_fused);
	mck_like_close(&like);
}
END_TEST

/* These are in BF16. Between them they have shared experts, dense layers and Mamba. */
static const char *const UNQUANTISED[] = { "dbrx", "glm4-moe", "granite-moe-hybrid",
					   "llama4-interleaved", "qwen3-moe-12x13-sharded" };

START_TEST(derived_sizes_are_near_the_exact_ones)
{
	struct mck_like exact = open_fixture(UNQUANTISED[_i], NULL);
	struct mck_like derived = open_fixture(UNQUANTISED[_i], "bf16");

	ck_assert(!derived.is_exact && !derived.map);
	ck_assert_uint_eq(derived.moe_layer_count, exact.moe_layer_count);
	ck_assert_uint_eq(derived.expert_bytes, exact.expert_bytes);
	ck_assert_uint_eq(derived.unread_bytes, exact.unread_bytes);
	ck_assert_double_eq_tol((double)derived.dense_bytes / (double)exact.dense_bytes, 1, 0.03);
	mck_like_close(&exact);
	mck_like_close(&derived);
}
END_TEST

START_TEST(presets_have_their_published_counts_of_weights)
{
	static const struct {
		const char *name;
		double billions;
	} rows[] = { { "qwen3-30b-a3b", 30.5 }, { "gpt-oss-20b", 20.9 }, { "deepseek-v3", 671.0 } };
	struct mck_like like;

	T_OK(mck_like_open(&like, rows[_i].name, "bf16", &t_err));
	ck_assert_double_eq_tol((double)like.total_bytes / 2e9, rows[_i].billions, 0.05);
	mck_like_close(&like);
}
END_TEST

START_TEST(what_has_no_sizes_to_give_is_refused)
{
	struct mck_like like;

	T_FAILS(mck_like_open(&like, t_fixture("checkpoints/gguf-mixtral-legacy").text, "Q8_0",
			      &t_err),
		"its own types");
	mck_like_close(&like);
	T_FAILS(mck_like_open(&like, t_path("absent").text, NULL, &t_err), mck_presets[0].name);
	mck_like_close(&like);
}
END_TEST

static const struct {
	const char *config;
	/* It has an E for each layer with experts. */
	const char *layers;
} PLACEMENTS[] = {
	{ "{}", "EEEEEE" },
	{ "{\"moe_layers\": [1, 4, 4294967297], \"first_k_dense_replace\": 3}", "-E--E-" },
	{ "{\"moe_layer_freq\": [0, 1, 1, 0, 2]}", "-EE-E-" },
	{ "{\"hybrid_override_pattern\": \"ME*E\"}", "-E-E--" },
	{ "{\"first_k_dense_replace\": 1, \"moe_layer_end_index\": 4}", "-EEEE-" },
	{ "{\"decoder_sparse_step\": 2, \"mlp_only_layers\": [3]}", "-E---E" },
	{ "{\"moe_layer_freq\": 2, \"mlp_layer_types\": [\"dense\", \"sparse\"]}", "--E-E-" },
	{ "{\"expert_layer_period\": 3, \"expert_layer_offset\": 1}", "-E--E-" },
	{ "{\"layers_block_type\": [\"mamba\", \"moe\", \"mlp\", \"moe\"]}", "-E-E--" },
	{ "{\"layers_block_type\": [\"mamba\", \"attention\"]}", "EEEEEE" },
};

START_TEST(a_config_places_its_layers_of_experts)
{
	cJSON *config = cJSON_Parse(PLACEMENTS[_i].config);
	bool is_moe[6];

	ck_assert_ptr_nonnull(config);
	mck_config_moe_layers(config, MCK_COUNT(is_moe), is_moe);
	for (uint32_t layer = 0; layer < MCK_COUNT(is_moe); layer++) {
		ck_assert_int_eq(is_moe[layer], PLACEMENTS[_i].layers[layer] == 'E');
		ck_assert_int_eq(is_moe[layer], mck_config_is_moe_layer(config, layer));
	}
	cJSON_Delete(config);
}
END_TEST

const struct t_test t_tests[] = {
	{ &a_config_places_its_layers_of_experts, MCK_COUNT(PLACEMENTS) },
	{ &every_tensor_counts_once, MCK_COUNT(CHECKPOINTS) },
	{ &a_token_reads_neither_the_embedding_nor_a_prediction_layer, 1 },
	{ &a_tied_embedding_is_the_output_matrix, 1 },
	{ &derived_sizes_are_near_the_exact_ones, MCK_COUNT(UNQUANTISED) },
	{ &presets_have_their_published_counts_of_weights, 3 },
	{ &what_has_no_sizes_to_give_is_refused, 1 },
	{ 0 },
};
