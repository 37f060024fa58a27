/* results.json, and what report and compare make of it. */
#include "fuzz/files.h"
#include "suites/suites.h"
#include "tools/compare/comparison.h"
#include "tools/report/report.h"

enum { SEED_METRICS = 6 };

static void write_report(const struct mck_fleet *fleet, const char *format)
{
	struct mck_buffer text;

	FUZZ_OK(mck_buffer_open(&text, &fuzz_err));
	fuzz_accepted(mck_report_format_find(format)->write(fleet, text.stream, &fuzz_err));
	FUZZ_OK(mck_buffer_close(&text, &fuzz_err));
	FUZZ_REQUIRE(mck_text_valid_utf8(text.bytes, text.length) == text.length);
	free(text.bytes);
}

static void use_run(const struct mck_runs *runs)
{
	const struct mck_runs sides[MCK_SIDES] = { *runs, *runs };
	struct mck_comparison comparison = { 0 };
	struct mck_fleet fleet = { 0 };

	if (fuzz_accepted(mck_fleet_gather(&fleet, runs, &fuzz_err)))
		for (size_t i = 0; mck_report_format_at(i); i++)
			write_report(&fleet, mck_report_format_at(i));
	mck_fleet_free(&fleet);
	fuzz_accepted(mck_compare(&comparison, sides, 0.05, &fuzz_err));
	mck_comparison_free(&comparison);
}

static bool run(struct fuzz_bytes input)
{
	const struct mck_path path = fuzz_write("results.json", input);
	struct mck_runs runs = { .suites = mck_shipped_suites };
	const bool accepted = fuzz_accepted(mck_runs_add_path(&runs, path.text, &fuzz_err));

	if (accepted)
		use_run(&runs);
	mck_runs_free(&runs);
	return accepted;
}

/* A whole run is too large to mutate well, so each case makes a seed, with its first metrics. */
static void seed_each_case(const char *path, fuzz_seed_fn *take)
{
	cJSON *document;

	FUZZ_OK(mck_json_load(path, &document, &fuzz_err));

	cJSON *all_cases = cJSON_DetachItemFromObject(document, "cases");
	cJSON *cases = cJSON_AddArrayToObject(document, "cases");

	while (all_cases->child) {
		cJSON_AddItemToArray(cases, cJSON_DetachItemFromArray(all_cases, 0));

		cJSON *metrics = mck_json_get(cases->child, "metrics");

		while (cJSON_GetArraySize(metrics) > SEED_METRICS)
			cJSON_DeleteItemFromArray(metrics, SEED_METRICS);

		char *text = cJSON_PrintUnformatted(document);

		FUZZ_REQUIRE(text);
		take(path, fuzz_text(text));
		free(text);
		cJSON_DeleteItemFromArray(cases, 0);
	}
	cJSON_Delete(all_cases);
	cJSON_Delete(document);
}

static void make_seeds(fuzz_seed_fn *take)
{
	fuzz_each_fixture("fuzz/results/*", fuzz_seed_file, take);
	fuzz_each_fixture("released/results.json", seed_each_case, take);
}

const struct fuzz_target fuzz_results = {
	.name = "results",
	.make_seeds = make_seeds,
	.run = run,
};
