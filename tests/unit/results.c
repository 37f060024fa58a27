/* The results model, its documents and tables, and profiles. */
#include "results/results.h"

#include "base/escape.h"
#include "base/text.h"
#include "results/documents.h"
#include "results/profile.h"
#include "results/table.h"
#include "support/random.h"
#include "unit/support.h"

#define HOSTILE "<b>&\"'| [x](http://y) `z` @me *_a_*"

static struct mck_metric metrics[64];
static struct mck_case_result cases[2] = {
	{ .id = "toy.one", .status = MCK_STATUS_PASS, .reason = "", .metrics = metrics },
	{ .id = "toy.two", .status = MCK_STATUS_PASS, .reason = "" },
};
static struct mck_results results = { .cases = cases, .case_count = MCK_COUNT(cases) };
static struct mck_table table;
static struct mck_profile profile;
static struct mck_buffer written;

static struct mck_metric *add_metric(const char *name, const char *unit, double value)
{
	struct mck_metric *metric = &cases[0].metrics[cases[0].metric_count++];

	*metric = (struct mck_metric){
		.quantity = { .name = name, .unit = unit, .better = MCK_BETTER_HIGHER },
		.value = value,
		.samples = mck_one_sample(value)
	};
	return metric;
}

static struct mck_metric *add_cell(const char *name, uint64_t block, double value)
{
	struct mck_metric *metric = add_metric(name, "MB/s", value);

	mck_params_text(&metric->params, "engine", "pread");
	mck_params_number(&metric->params, "block_bytes", block);
	return metric;
}

static FILE *start_text(void)
{
	free(written.bytes);
	T_OK(mck_buffer_open(&written, &t_err));
	return written.stream;
}

static const char *finish_text(void)
{
	T_OK(mck_buffer_close(&written, &t_err));
	return written.bytes;
}

static const char *document(void (*write)(const struct mck_results *, FILE *))
{
	if (!results.run)
		results.run = results.machine = cJSON_CreateObject();
	write(&results, start_text());
	return finish_text();
}

static void expect_in(const char *text, const char *words)
{
	ck_assert_msg(strstr(text, words), "no \"%s\" in: %.900s", words, text);
}

static int load_profile(const char *members)
{
	static struct mck_path path;
	char text[1024];

	mck_profile_free(&profile);
	mck_text_format(text, sizeof(text), "{\"moecheck_profile\": 1, %s}", members);
	path = t_write_text("profile.json", text);
	return mck_profile_load(&profile, path.text, &t_err);
}

START_TEST(a_run_passes_if_something_passed_and_nothing_went_wrong)
{
	static const struct {
		enum mck_status first;
		enum mck_status second;
		bool interrupted;
		bool passed;
	} rows[] = { { MCK_STATUS_PASS, MCK_STATUS_SKIP, false, true },
		     { MCK_STATUS_PASS, MCK_STATUS_FAIL, false, false },
		     { MCK_STATUS_SKIP, MCK_STATUS_SKIP, false, false },
		     { MCK_STATUS_PASS, MCK_STATUS_SKIP, true, false } };
	const bool passed = rows[_i].passed;

	cases[0].status = rows[_i].first;
	cases[1].status = rows[_i].second;
	results.interrupted = rows[_i].interrupted;
	expect_in(document(mck_results_json), passed ? "\"passed\": true" : "\"passed\": false");
	expect_in(document(mck_results_markdown), passed ? "moecheck: passed" : "FAILED");

	const char *junit = document(mck_results_junit);

	ck_assert((strstr(junit, "failures=\"0\" errors=\"0\"") != NULL) == passed);
	ck_assert((strstr(junit, "<failure ") || strstr(junit, "<error ")) == !passed);
}
END_TEST

START_TEST(json_keeps_text_large_counts_and_the_median)
{
	struct mck_metric *metric = add_cell("throughput", 65536, 0);
	cJSON *json = NULL;

	metric->samples = (struct mck_samples){ 4, { 9, 1, 2.5, 3.5 } };
	metric->value = mck_samples_median(&metric->samples);
	metric->basis = MCK_BASIS_ESTIMATED;
	cases[0].status = MCK_STATUS_FAIL;
	cases[0].proof = (struct mck_proof){ .engine = "pread",
					     .requested_bytes = 5000000000000001,
					     .resident_before = MCK_UNKNOWN };
	cases[0].reason = HOSTILE "\\";

	const char *text = document(mck_results_json);

	expect_in(text, "\"requested_bytes\": 5000000000000001");
	T_OK(mck_json_parse(text, strlen(text), "results", &json, &t_err));

	const cJSON *entry = mck_json_get(json, "cases")->child;
	const cJSON *figure = mck_json_get(entry, "metrics")->child;

	ck_assert_str_eq(mck_json_text(entry, "reason"), HOSTILE "\\");
	ck_assert(cJSON_IsNull(mck_json_get(entry->next, "reason")));
	ck_assert_str_eq(mck_json_text(mck_json_get(entry, "proof"), "resident_bytes_before"),
			 "unknown");
	ck_assert_str_eq(mck_json_text(figure, "basis"), "estimated");
	ck_assert_double_eq(mck_json_get(figure, "value")->valuedouble, 3);
	ck_assert_int_eq(mck_json_get(mck_json_get(figure, "params"), "block_bytes")->valueint,
			 65536);
	cJSON_Delete(json);
}
END_TEST

START_TEST(no_text_of_a_case_becomes_markup)
{
	cases[0].id = HOSTILE "." HOSTILE;
	cases[0].status = MCK_STATUS_FAIL;
	cases[0].reason = HOSTILE;
	cases[0].notes = &(struct mck_note){ MCK_TOPIC_NONE, HOSTILE };
	cases[0].note_count = 1;
	mck_params_text(&add_metric(HOSTILE, HOSTILE, 1)->params, "name", HOSTILE);
	expect_in(document(mck_results_junit), "message=\"&#60;b&#62;&#38;&#34;&#39;|");
	ck_assert_ptr_null(strstr(written.bytes, "<b>"));
	expect_in(document(mck_results_markdown),
		  "\\| \\[x\\](http&#58;//y) \\`z\\` &#64;me \\*\\_a\\_\\* |\n");
	ck_assert_ptr_null(strstr(written.bytes, "<b>"));
}
END_TEST

/* Undoes numeric references and backslashes, and demands that none of @active stands bare. */
static void unescape(const char *text, const char *active, bool backslashes, char *plain)
{
	for (char *end; *text; text++) {
		if (mck_text_starts(text, "&#")) {
			*plain++ = (char)strtol(text + 2, &end, 10);
			ck_assert(*end == ';');
			text = end;
		} else if (backslashes && *text == '\\') {
			*plain++ = *++text;
		} else {
			ck_assert_ptr_null(strchr(active, *text));
			*plain++ = *text;
		}
	}
	*plain = '\0';
}

START_TEST(escaping_loses_nothing_and_leaves_nothing_active)
{
	uint64_t state = 1;

	for (size_t round = 0; round < 300; round++) {
		char text[33] = "";
		char plain[8 * sizeof(text)];

		for (size_t i = 0; i + 1 < sizeof(text); i++)
			text[i] = (char)(' ' + mck_random_below(&state, 95));
		mck_escape_xml(start_text(), text);
		unescape(finish_text(), "<>&\"'", false, plain);
		ck_assert_str_eq(plain, text);
		mck_escape_markdown(start_text(), text);
		unescape(finish_text(), "<>&|`*[]@~", true, plain);
		ck_assert_str_eq(plain, text);
	}
}
END_TEST

START_TEST(a_table_has_a_row_for_each_set_of_params)
{
	add_cell("throughput", 65536, 1234.5);
	add_cell("throughput", 4 * MCK_MIB, 2.345)->basis = MCK_BASIS_ESTIMATED;
	add_cell("peak", 65536, 7);
	add_metric("ratio", "x", 1.5);
	expect_in(document(mck_results_markdown),
		  "| ratio, x |\n|--:|\n| 1.5 |\n\n"
		  "engine=pread\n\n"
		  "| block_bytes | throughput, MB/s | peak, MB/s |\n"
		  "|--:|--:|--:|\n"
		  "| 64 KiB | 1,235 | 7 |\n"
		  "| 4 MiB | \\~2.35 |  |\n");
}
END_TEST

START_TEST(a_size_param_that_is_a_word_stays_one)
{
	mck_params_number(&add_metric("hit_rate", "%", 50)->params, "cache_bytes", MCK_GIB);
	mck_params_text(&add_metric("hit_rate", "%", 99)->params, "cache_bytes", "all");
	mck_table_make(&table, &cases[0], true);
	ck_assert_uint_eq(table.row_count, 2);
	ck_assert(strcmp(mck_table_cell(&table, 0, 0).text, "1 GiB") == 0);
	ck_assert(strcmp(mck_table_cell(&table, 1, 0).text, "all") == 0);
}
END_TEST

START_TEST(a_shown_value_is_within_half_a_percent)
{
	uint64_t state = 1;

	for (size_t round = 0; round < 2000; round++) {
		const double value = ((double)mck_random_below(&state, 2000000) - 999999.5) /
				     (double)(UINT64_C(1) << mck_random_below(&state, 30));
		const struct mck_text shown = mck_value_text(value, "us");
		char digits[sizeof(shown.text)] = "";

		for (const char *at = shown.text; *at; at++)
			mck_text_append(digits, sizeof(digits), "%.*s", *at != ',', at);
		ck_assert_double_eq_tol(strtod(digits, NULL) / value, 1, 0.00501);
	}
	ck_assert(strcmp(mck_value_text(1e30, "bytes").text, "1e+30") == 0);
}
END_TEST

#define LIMIT(rest) "\"limits\": [{\"case\": \"toy.one\", \"metric\": \"throughput\"" rest "}]"

static const char *const BAD_PROFILES[][2] = {
	{ "\"limit\": []", "unknown key \"limit\"; the nearest is \"limits\"" },
	{ "\"limits\": [], \"limits\": []", "appears twice" },
	{ "\"name\": 7", "\"name\" must be text" },
	{ "\"require\": \"toy\"", "\"require\" must be a list" },
	{ "\"require\": [1]", "must list names" },
	{ "\"settings\": []", "must be an object" },
	{ "\"limits\": [5]", "limits[0]: must be a JSON object" },
	{ "\"limits\": [{\"min\": 1}]", "needs a \"case\" and a \"metric\"" },
	{ LIMIT(""), "needs a \"min\" or a \"max\"" },
	{ LIMIT(", \"min\": 2, \"max\": 1"), "cannot be above the max" },
	{ LIMIT(", \"min\": \"5,000\""), "\"min\" must be a number" },
	{ LIMIT(", \"max\": 1e999"), "\"max\" must be a number" },
	{ LIMIT(", \"minimum\": 1"), "unknown key \"minimum\"" },
	{ LIMIT(", \"min\": 1, \"params\": [8]"), "must be an object" },
	{ LIMIT(", \"min\": 1, \"params\": {\"depth\": 1.5}"), "text or a whole number" },
	{ LIMIT(", \"min\": 1, \"params\": {\"depth\": 1, \"depth\": 2}"), "appears twice" },
};

START_TEST(a_bad_profile_names_its_file_and_its_fault)
{
	T_FAILS(load_profile(BAD_PROFILES[_i][0]), BAD_PROFILES[_i][1]);
	expect_in(t_err.message, "profile.json: ");
}
END_TEST

START_TEST(a_size_param_may_have_a_unit)
{
	add_cell("throughput", 65536, 10);
	add_cell("throughput", MCK_MIB, 90);
	T_OK(load_profile(LIMIT(", \"min\": 50, \"params\": {\"block_bytes\": \"1M\"}")));
	T_OK(mck_profile_gate(&profile, &cases[0], &t_err));
	T_OK(load_profile(LIMIT(", \"min\": 50, \"params\": {\"block_bytes\": \"64K\"}")));
	T_FAILS(mck_profile_gate(&profile, &cases[0], &t_err), "throughput is 10 MB/s, below");
	T_OK(mck_profile_gate(&profile, &cases[1], &t_err));
}
END_TEST

START_TEST(a_limit_binds_every_metric_that_has_its_params)
{
	uint64_t state = 1;
	size_t passes = 0;

	T_OK(load_profile(LIMIT(", \"min\": 2, \"max\": 7, \"params\": {\"block_bytes\": 1}")));
	for (size_t round = 0; round < 500; round++) {
		size_t bound = 0;
		size_t inside = 0;

		cases[0].metric_count = 0;
		for (size_t i = 0; i < 4; i++) {
			const bool named = mck_random_below(&state, 2);
			const uint64_t block = mck_random_below(&state, 2);
			const uint64_t value = mck_random_below(&state, 10);

			add_cell(named ? "throughput" : "iops", block, (double)value);
			bound += named && block == 1;
			inside += named && block == 1 && value >= 2 && value <= 7;
		}

		const bool passed = mck_profile_gate(&profile, &cases[0], &t_err) == 0;

		ck_assert(passed == (bound > 0 && inside == bound));
		passes += passed;
	}
	ck_assert(passes > 0 && passes < 500);
}
END_TEST

START_TEST(a_damaged_profile_is_refused_or_keeps_its_limit)
{
	static const char sound[] = "\"name\": \"n\", \"require\": [\"toy\"], " LIMIT(
		", \"min\": 10, \"params\": {\"depth\": 8}");
	uint64_t state = 1;

	for (size_t round = 0; round < 500; round++) {
		char text[sizeof(sound)];

		memcpy(text, sound, sizeof(sound));
		text[mck_random_below(&state, sizeof(sound) - 1)] =
			(char)(1 + mck_random_below(&state, 255));
		if (load_profile(text) < 0)
			expect_in(t_err.message, "profile.json: ");
		else
			ck_assert_msg(profile.limit_count == 1, "%s", text);
	}
}
END_TEST

const struct t_test t_tests[] = {
	{ &a_run_passes_if_something_passed_and_nothing_went_wrong, 4 },
	{ &json_keeps_text_large_counts_and_the_median, 1 },
	{ &no_text_of_a_case_becomes_markup, 1 },
	{ &escaping_loses_nothing_and_leaves_nothing_active, 1 },
	{ &a_table_has_a_row_for_each_set_of_params, 1 },
	{ &a_size_param_that_is_a_word_stays_one, 1 },
	{ &a_shown_value_is_within_half_a_percent, 1 },
	{ &a_bad_profile_names_its_file_and_its_fault, MCK_COUNT(BAD_PROFILES) },
	{ &a_size_param_may_have_a_unit, 1 },
	{ &a_limit_binds_every_metric_that_has_its_params, 1 },
	{ &a_damaged_profile_is_refused_or_keeps_its_limit, 1 },
	{ 0 },
};
