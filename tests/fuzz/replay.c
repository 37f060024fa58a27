/* Runs each fuzz target on its seeds, with any compiler, and tests what fuzzing has found. */
#include "fuzz/stores.h"
#include "fuzz/weights.h"
#include "unit/support.h"
#include "weights/checkpoint.h"
#include "weights/formats/native.h"

static const struct fuzz_target *target;
static size_t seed_count;
static _Atomic uint64_t key_searches;

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker names them. */
cJSON *__real_cJSON_GetObjectItemCaseSensitive(const cJSON *object, const char *key);
cJSON *__wrap_cJSON_GetObjectItemCaseSensitive(const cJSON *object, const char *key);

cJSON *__wrap_cJSON_GetObjectItemCaseSensitive(const cJSON *object, const char *key)
{
	key_searches++;
	return __real_cJSON_GetObjectItemCaseSensitive(object, key);
}
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp) */

static void find_folders(void)
{
	fuzz_fixtures = mck_path_absolute(t_fixture("").text);
	fuzz_scratch = t_path("");
}

/* A seed that is refused would keep the fuzzer from getting deep. */
static void replay(const char *name, struct fuzz_bytes seed)
{
	ck_assert_msg(target->run(seed), "%s refuses its seed from %s", target->name, name);
	seed_count++;
}

START_TEST(a_target_accepts_its_seeds)
{
	target = fuzz_targets[_i];
	find_folders();
	if (target->prepare)
		target->prepare();
	target->make_seeds(replay);
	ck_assert_uint_gt(seed_count, 0);
}
END_TEST

static const struct {
	const char *path;
	bool keeps_experts;
} CLAIMANTS[] = { { "checkpoints/mixtral", true }, { "checkpoints/gguf-mixtral-legacy", false } };

START_TEST(a_config_is_not_searched_for_each_layer_that_it_claims)
{
	struct mck_map *map;

	find_folders();
	T_OK(mck_checkpoint_open(mck_path_join(fuzz_fixtures.text, CLAIMANTS[_i].path).text, &map,
				 &t_err));
	cJSON_SetNumberHelper(mck_json_get(map->config, "num_hidden_layers"), MCK_MAX_LAYERS);
	if (!CLAIMANTS[_i].keeps_experts)
		map->expert_count = 0;
	key_searches = 0;
	ck_assert(!fuzz_passes((struct mck_verify){
		.model = map, .scope = &fuzz_every_layer, .check_source = true }));
	ck_assert_uint_gt(key_searches, 0);
	ck_assert_uint_lt(key_searches, MCK_MAX_LAYERS);
	mck_map_free(map);
}
END_TEST

START_TEST(a_native_store_with_any_bit_of_its_marks_flipped_fails_by_itself)
{
	struct mck_map *model;

	find_folders();

	const struct mck_buffer store = fuzz_pack_small_model("native", &model);
	uint8_t *bytes = (uint8_t *)store.bytes;

	ck_assert_int_eq(fuzz_verify(fuzz_bytes_of(&store), NULL, NULL), FUZZ_PASSED);
	for (size_t bit = 0; bit < 8 * MCK_NATIVE_HASH_AT; bit++) {
		bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
		ck_assert_msg(fuzz_verify(fuzz_bytes_of(&store), NULL, NULL) != FUZZ_PASSED,
			      "it passes with bit %zu of byte %zu flipped", bit % 8, bit / 8);
		bytes[bit / 8] ^= (uint8_t)(1U << bit % 8);
	}
	free(store.bytes);
	mck_map_free(model);
}
END_TEST

const struct t_test t_tests[] = {
	{ &a_native_store_with_any_bit_of_its_marks_flipped_fails_by_itself, 1 },
	{ &a_target_accepts_its_seeds, MCK_COUNT(fuzz_targets) },
	{ &a_config_is_not_searched_for_each_layer_that_it_claims, MCK_COUNT(CLAIMANTS) },
	{ 0 },
};
