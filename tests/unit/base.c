/* Arithmetic, text, JSON, hashes and containers. */
#include <pthread.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/index.h"
#include "base/json.h"
#include "base/sampler.h"
#include "base/size.h"
#include "base/text.h"
#include "support/hasher.h"
#include "support/random.h"
#include "support/sampling.h"
#include "unit/support.h"

enum { TRIALS = 2000 };

/* Small numbers are as likely as large ones. */
static uint64_t any_below_bit(uint64_t *seed, uint64_t bit)
{
	return mck_random_below(seed, UINT64_C(2) << mck_random_below(seed, bit));
}

START_TEST(rounding_gives_the_nearest_multiples)
{
	for (uint64_t seed = 1, trial = 0; trial < TRIALS; trial++) {
		const uint64_t value = any_below_bit(&seed, 62);
		const uint64_t unit = 1 + any_below_bit(&seed, 30);
		const uint64_t down = mck_round_down(value, unit);
		const uint64_t up = mck_round_up(value, unit);

		ck_assert(down % unit == 0 && down <= value && value - down < unit);
		ck_assert(up % unit == 0 && up >= value && up - value < unit);
	}
}
END_TEST

START_TEST(one_set_byte_is_not_all_zero)
{
	uint8_t bytes[70] = { 0 };

	for (size_t at = 0; at < sizeof(bytes); at++) {
		bytes[at] = 0x80;
		ck_assert(mck_all_zero(bytes, at) && !mck_all_zero(bytes, sizeof(bytes)));
		bytes[at] = 0;
	}
	memset(bytes, 7, sizeof(bytes));
	ck_assert(!mck_all_zero(bytes, sizeof(bytes)));
}
END_TEST

START_TEST(sizes_parse_exactly_or_not_at_all)
{
	static const char *const bad[] = {
		"", "K", "-1", "1.5", "1.K", "1X", "1KK", "1iB", "16777216T", "18446744073709551616"
	};
	uint64_t bytes;
	char text[32];

	for (size_t i = 0; i < MCK_COUNT(bad); i++)
		ck_assert_msg(!mck_size_parse(bad[i], &bytes), "took \"%s\"", bad[i]);
	ck_assert(mck_size_parse("1.5 GiB", &bytes) && bytes == 1536 * MCK_MIB);
	for (uint64_t seed = 2, trial = 0; trial < TRIALS; trial++) {
		const uint64_t count = any_below_bit(&seed, 23);
		const uint64_t unit = mck_random_below(&seed, 4);

		mck_text_format(text, sizeof(text), "%" PRIu64 "%c", count, "KmGt"[unit]);
		ck_assert(mck_size_parse(text, &bytes) && bytes == count << (10 + 10 * unit));
	}
	ck_assert_str_eq(mck_size_text(2654208).text, "2.53 MiB");
	ck_assert_str_eq(mck_size_text(1023 * MCK_KIB).text, "1023 KiB");
	ck_assert_str_eq(mck_count_text(2004008).text, "2,004,008");
	ck_assert_str_eq(mck_count_text(UINT64_MAX).text, "18,446,744,073,709,551,615");
}
END_TEST

START_TEST(any_bytes_become_one_printable_line)
{
	char noise[41] = { 0 };
	char line[24];

	for (uint64_t seed = 0; seed < TRIALS; seed++) {
		mck_random_fill(seed, 0, (uint8_t *)noise, sizeof(noise) - 1);
		mck_text_line(line, sizeof(line), "%s", noise);
		ck_assert(mck_text_valid_utf8(line, strlen(line)) == strlen(line) &&
			  !strpbrk(line, "\n\r\033"));
	}
	mck_text_line(line, sizeof(line), "caf\xc3\xa9\n\xc3");
	ck_assert_str_eq(line, "caf\xc3\xa9??");
}
END_TEST

START_TEST(hashes_match_their_published_values)
{
	struct mck_hasher hasher;

	T_OK(mck_hasher_open(&hasher, &t_err));
	mck_hasher_start(&hasher, MCK_HASH_SHA256);
	mck_hasher_add(&hasher, "abc", 3);
	ck_assert_uint_eq(mck_hasher_finish(&hasher), UINT64_C(0xeacf018fbf1678ba));
	ck_assert_uint_eq(mck_xxh3("", 0), UINT64_C(0x2d06800538d394c2));
	mck_hasher_close(&hasher);
}
END_TEST

START_TEST(a_hash_does_not_depend_on_the_pieces)
{
	uint8_t bytes[5000];
	uint8_t digest[MCK_SHA256_BYTES];
	struct mck_hasher hasher;

	mck_random_fill(3, 0, bytes, sizeof(bytes));
	mck_sha256(bytes, sizeof(bytes), digest);
	T_OK(mck_hasher_open(&hasher, &t_err));
	for (uint64_t seed = 4, trial = 0; trial < 100; trial++) {
		mck_hasher_start(&hasher, trial % 2 ? MCK_HASH_XXH3 : MCK_HASH_SHA256);
		for (size_t at = 0, length; at < sizeof(bytes); at += length) {
			length = mck_min(any_below_bit(&seed, 12), sizeof(bytes) - at);
			mck_hasher_add(&hasher, bytes + at, length);
		}
		ck_assert_uint_eq(mck_hasher_finish(&hasher),
				  trial % 2 ? mck_xxh3(bytes, sizeof(bytes))
					    : mck_load_le(digest, 8));
	}
	mck_hasher_close(&hasher);
}
END_TEST

START_TEST(a_random_stream_can_be_entered_anywhere)
{
	uint8_t whole[256];
	uint8_t piece[21];
	size_t order[100];
	bool seen[100] = { false };
	size_t unmoved = 0;

	mck_random_fill(5, 4 * MCK_GIB, whole, sizeof(whole));
	mck_random_fill(5, 4 * MCK_GIB + 64, piece, sizeof(piece));
	ck_assert_mem_eq(piece, whole + 64, sizeof(piece));
	mck_random_fill(5, 64, piece, sizeof(piece));
	ck_assert_mem_ne(piece, whole + 64, sizeof(piece));
	mck_random_order(5, order, MCK_COUNT(order));
	for (size_t i = 0; i < MCK_COUNT(order); i++) {
		ck_assert(order[i] < MCK_COUNT(order) && !seen[order[i]]);
		seen[order[i]] = true;
		unmoved += order[i] == i;
	}
	ck_assert_uint_lt(unmoved, 10);
}
END_TEST

START_TEST(medians_and_percentiles)
{
	const double sorted[] = { 1, 2, 3, 4 };

	ck_assert_double_eq(mck_samples_median(&(struct mck_samples){ 3, { 9, 1, 4 } }), 4);
	ck_assert_double_eq(mck_samples_median(&(struct mck_samples){ 4, { 9, 1, 4, 2 } }), 3);
	ck_assert_double_eq(mck_percentile(sorted, 4, 0.5), 3);
	ck_assert_double_eq(mck_percentile(sorted, 4, 1), 4);
}
END_TEST

START_TEST(an_index_keeps_every_key_as_it_grows)
{
	struct mck_arena arena = { 0 };
	struct mck_index index = { 0 };
	char key[32];

	for (size_t i = 0; i < TRIALS; i++)
		T_OK(mck_index_add(&index, mck_arena_format(&arena, "key %zu", i), i, &t_err));
	for (size_t i = 0; i < TRIALS + 100; i++) {
		mck_text_format(key, sizeof(key), "key %zu", i);
		ck_assert_uint_eq(mck_index_find(&index, key), i < TRIALS ? i : MCK_ABSENT);
	}
	ck_assert_ptr_null(mck_arena_alloc(&arena, SIZE_MAX / 2 + 2, 2));
	mck_index_free(&index);
	mck_arena_free(&arena);
}
END_TEST

START_TEST(a_buffer_holds_text_of_any_length)
{
	struct mck_buffer buffer;

	T_OK(mck_buffer_open(&buffer, &t_err));
	ck_assert_str_eq(buffer.bytes, "");
	for (int line = 0; line < TRIALS; line++) {
		ck_assert_int_eq(ftello(buffer.stream), (off_t)line * 100);
		fprintf(buffer.stream, "%99d\n", line);
	}
	T_OK(mck_buffer_close(&buffer, &t_err));
	ck_assert(buffer.length == (size_t)TRIALS * 100 && strlen(buffer.bytes) == buffer.length);
	ck_assert(mck_text_ends(buffer.bytes, " 1999\n"));
	free(buffer.bytes);
}
END_TEST

START_TEST(paths)
{
	char long_name[PATH_MAX] = { 0 };
	char *text;
	size_t length;

	ck_assert_str_eq(mck_path_join("a/", ".//b").text, "a/b");
	ck_assert_str_eq(mck_path_join("a", "/b").text, "/b");
	ck_assert_str_eq(mck_path_folder("/a").text, "/");
	ck_assert_str_eq(mck_path_folder("a").text, ".");
	ck_assert_str_eq(mck_path_absolute("/a/b/./").text, "/a/b");
	memset(long_name, 'x', sizeof(long_name) - 1);
	ck_assert_str_eq(mck_path_join("a", long_name).text, "");
	T_FAILS(mck_read_text(t_write_text("five", "12345").text, 4, &text, &length, &t_err),
		"larger than the limit");
}
END_TEST

static int count_member(void *count, const char *key, const cJSON *value, struct mck_error *err)
{
	(void)key;
	(void)value;
	(void)err;
	++*(int *)count;
	return 0;
}

static const char *const BAD_JSON[][2] = {
	{ "{\"a\\u0000b\": 1}", "NUL or malformed" },
	{ "{\"a\\uZZZZ\": 1}", "NUL or malformed" },
	{ "{\"a\": \"\xff\"}", "column 8: not UTF-8" },
	{ "{\"a\":\n\"\t\"}", "line 2, column 2: not valid JSON" },
	{ "{\"a\": 1} x", "not valid JSON" },
	{ "{\"a\": 1,}", "not valid JSON" },
	{ "{\"a\": NaN}", "not valid JSON" },
	{ "{\"a\": [1, 2", "ends early" },
	{ "{\"a\": \"\\", "here: line 1" },
	{ "{\"a\":[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[",
	  "nested deeper" },
};

START_TEST(json_that_would_lose_data_is_refused)
{
	const char *text = BAD_JSON[_i][0];
	cJSON *root;
	int count = 0;

	T_FAILS(mck_json_parse(text, strlen(text), "here", &root, &t_err), BAD_JSON[_i][1]);
	T_FAILS(mck_json_each_member(text, strlen(text), "here", count_member, &count, &t_err),
		BAD_JSON[_i][1]);
}
END_TEST

START_TEST(both_json_parsers_agree_on_damaged_text)
{
	static const char sound[] =
		"{\"a\": {\"b\": [1, 2.5, null]}, \"c\\n\": \"\\u00e9\", \"d\": []} ";
	static const char marks[] = "{}[]\",:\\ u0a";
	size_t accepted = 0;

	for (uint64_t seed = 6, trial = 0; trial < TRIALS; trial++) {
		const size_t length = trial % 8 ? strlen(sound) : 1 + trial / 8 % strlen(sound);
		/* On the heap and no longer than needed, so that a sanitizer sees an overrun. */
		char *text = strndup(sound, length);
		cJSON *root = NULL;
		int count = 0;

		text[mck_random_below(&seed, length)] =
			marks[mck_random_below(&seed, strlen(marks))];

		const bool whole = mck_json_parse(text, length, "", &root, &t_err) == 0 &&
				   cJSON_IsObject(root);
		const bool streamed =
			mck_json_each_member(text, length, "", count_member, &count, &t_err) == 0;

		ck_assert_msg(whole == streamed && (!whole || count == cJSON_GetArraySize(root)),
			      "they differ on %s", text);
		accepted += whole;
		cJSON_Delete(root);
		free(text);
	}
	ck_assert(accepted > 0 && accepted < TRIALS);
}
END_TEST

START_TEST(json_integers_are_exact_or_refused)
{
	cJSON *list =
		cJSON_Parse("[9007199254740991, 9007199254740993, -1, 0.5, 1e999, \"1\", null]");
	uint64_t value = 0;

	ck_assert(mck_json_u64(list->child, &value));
	ck_assert_uint_eq(value, (UINT64_C(1) << 53) - 1);
	for (const cJSON *item = list->child->next; item; item = item->next)
		ck_assert(!mck_json_u64(item, &value));
	cJSON_Delete(list);
}
END_TEST

START_TEST(python_floats_are_kept_as_written)
{
	static const char text[] =
		"{\"a\":[NaN,-Infinity,1.0,1e-05,-3,true],\"b\":\"x\\\": 1.0 NaN\"}";
	cJSON *root;

	T_OK(mck_json_load_python(t_write_text("config.json", text).text, &root, &t_err));

	char *printed = cJSON_PrintUnformatted(root);

	ck_assert_str_eq(printed, text);
	cJSON_free(printed);
	cJSON_Delete(root);
}
END_TEST

enum { RACERS = 4 };

struct race {
	pthread_barrier_t start;
	struct mck_path folder;
};

/* Returns NULL if it made them all. */
static void *make_many_folders(void *context)
{
	struct race *race = context;
	struct mck_error err;
	bool failed = false;

	for (int round = 0; round < 200; round++) {
		const struct mck_path path =
			mck_path_join(race->folder.text, mck_text_of("%d/a/b", round).text);

		pthread_barrier_wait(&race->start);
		failed |= mck_path_make_folders(path.text, &err) < 0;
	}
	return failed ? race : NULL;
}

/* The parts of one verify start together, and each makes the folders above its own. */
START_TEST(folders_may_be_made_by_several_at_once)
{
	struct race race = { .folder = t_path("out") };
	pthread_t threads[RACERS];
	void *failure;

	pthread_barrier_init(&race.start, NULL, RACERS);
	for (size_t i = 0; i < RACERS; i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, make_many_folders, &race), 0);
	for (size_t i = 0; i < RACERS; i++) {
		pthread_join(threads[i], &failure);
		ck_assert_ptr_null(failure);
	}
	T_FAILS(mck_path_make_folders(t_write_text("file", "").text, &t_err), "File exists");
}
END_TEST

const struct t_test t_tests[] = {
	{ &rounding_gives_the_nearest_multiples, 1 },
	{ &one_set_byte_is_not_all_zero, 1 },
	{ &sizes_parse_exactly_or_not_at_all, 1 },
	{ &any_bytes_become_one_printable_line, 1 },
	{ &hashes_match_their_published_values, 1 },
	{ &a_hash_does_not_depend_on_the_pieces, 1 },
	{ &a_random_stream_can_be_entered_anywhere, 1 },
	{ &medians_and_percentiles, 1 },
	{ &an_index_keeps_every_key_as_it_grows, 1 },
	{ &a_buffer_holds_text_of_any_length, 1 },
	{ &paths, 1 },
	{ &folders_may_be_made_by_several_at_once, 1 },
	{ &json_that_would_lose_data_is_refused, MCK_COUNT(BAD_JSON) },
	{ &both_json_parsers_agree_on_damaged_text, 1 },
	{ &json_integers_are_exact_or_refused, 1 },
	{ &python_floats_are_kept_as_written, 1 },
	{ 0 },
};
