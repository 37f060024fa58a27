/* summary.md, for a job's summary page or a pull request. */
#include "base/escape.h"
#include "base/markdown.h"
#include "results/documents.h"
#include "results/table.h"

static void write_table(const struct mck_table *table, FILE *out)
{
	struct mck_text titles[MCK_MAX_COLUMNS];
	struct mck_column columns[MCK_MAX_COLUMNS];

	if (table->common.count > 0) {
		mck_escape_markdown(out, mck_params_describe(&table->common).text);
		fputs("\n\n", out);
	}
	for (size_t i = 0; i < table->column_count; i++) {
		titles[i] = mck_text_of("%s%s%s", table->names[i], table->units[i][0] ? ", " : "",
					table->units[i]);
		columns[i] = (struct mck_column){ titles[i].text, .is_figure = true };
	}
	mck_markdown_head(out, columns, table->column_count);
	for (size_t row = 0; row < table->row_count; row++) {
		for (size_t i = 0; i < table->column_count; i++)
			mck_markdown_cell(out, "%s", mck_table_cell(table, row, i).text);
		mck_markdown_end_row(out);
	}
	fputc('\n', out);
}

static void write_details(const struct mck_case_result *result, FILE *out)
{
	struct mck_table table;

	if (result->metric_count + result->note_count == 0)
		return;
	fputs("### ", out);
	mck_escape_markdown(out, result->id);
	fputs("\n\n", out);
	for (size_t with_params = 0; with_params < 2; with_params++) {
		mck_table_make(&table, result, with_params);
		if (table.row_count > 0)
			write_table(&table, out);
	}
	for (size_t i = 0; i < result->note_count; i++) {
		fputs("- ", out);
		mck_escape_markdown(out, mck_note_line(&result->notes[i]).text);
		fputs(i + 1 < result->note_count ? "\n" : "\n\n", out);
	}
}

static struct mck_text verdict_of(const struct mck_results *results)
{
	const bool passed = mck_results_cases_passed(results);

	if (results->part.count == 0)
		return mck_text_of("%s", passed ? "passed" : "FAILED");
	return mck_text_of(passed ? "only %s; moecheck merge gives the verdict" : "FAILED in %s",
			   mck_run_part_name(results->part).text);
}

void mck_results_markdown(const struct mck_results *results, FILE *out)
{
	static const struct mck_column columns[] = { { .title = "Case" },
						     { .title = "Status" },
						     { .title = "Reason" } };
	static const char *const facts[] = { "cpu", "kernel", "filesystem", "drive", "gpu" };

	fprintf(out, "## moecheck: %s\n\n%zu passed, %zu failed, %zu skipped",
		verdict_of(results).text, mck_results_count(results, MCK_STATUS_PASS),
		mck_results_count(results, MCK_STATUS_FAIL),
		mck_results_count(results, MCK_STATUS_SKIP));
	for (size_t i = 0; i < MCK_COUNT(facts); i++) {
		if (mck_json_text(results->machine, facts[i])) {
			fprintf(out, "; %s ", facts[i]);
			mck_escape_markdown(
				out,
				mck_text_of("%s", mck_json_text(results->machine, facts[i])).text);
		}
	}
	fputs(".\n\n", out);
	mck_markdown_head(out, columns, MCK_COUNT(columns));
	for (const struct mck_case_result *result = results->cases;
	     result < results->cases + results->case_count; result++) {
		mck_markdown_cell(out, "%s", result->id);
		mck_markdown_marked_cell(out, result->status == MCK_STATUS_FAIL ? "**" : "",
					 mck_status_names[result->status]);
		mck_markdown_cell(out, "%s", result->reason);
		mck_markdown_end_row(out);
	}
	fputc('\n', out);
	for (size_t i = 0; i < results->case_count; i++)
		write_details(&results->cases[i], out);
}
