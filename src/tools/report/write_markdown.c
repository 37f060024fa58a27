/* A comment for a pull request: the verdict and the answers, with the rest folded away. */
#include "base/escape.h"
#include "base/markdown.h"
#include "base/text.h"
#include "harness/answer.h"
#include "results/documents.h"
#include "tools/report/tally.h"
#include "tools/report/write.h"

enum { MOST_COLUMNS = 16 };

static const char *verdict_word(bool failed)
{
	return failed ? "FAILED" : "passed";
}

static void write_text(const char *before, const char *text, const char *after, FILE *out)
{
	fputs(before, out);
	mck_escape_markdown(out, text);
	fputs(after, out);
}

/* Whether any run has more of @suite than skips. Its figure then gets a column. */
static bool has_column(const struct mck_fleet *fleet, const struct mck_suite *suite)
{
	for (const struct mck_runner *runner = fleet->runners;
	     runner < fleet->runners + fleet->runner_count; runner++) {
		for (size_t i = 0; suite->answer && i < runner->run_count; i++) {
			struct mck_brief brief;

			mck_brief_make(&brief, fleet->suites, runner->runs[i], suite->name);
			if (brief.status != MCK_STATUS_SKIP)
				return true;
		}
	}
	return false;
}

/* The table of runners has a column for each of these suites. */
struct table {
	const struct mck_suite *suites[MOST_COLUMNS];
	size_t suite_count;
	FILE *out;
};

/* Writes the table's head, and the rows of the runners that have no figures. */
static void start_table(struct table *table, const struct mck_fleet *fleet)
{
	enum { RUNNER, VERDICT, FIRST_SUITE };
	struct mck_column columns[FIRST_SUITE + MOST_COLUMNS] = {
		[RUNNER] = { .title = "Runner" },
		[VERDICT] = { .title = "Verdict" },
	};

	for (mck_suites suite = fleet->suites; *suite && table->suite_count < MOST_COLUMNS;
	     suite++) {
		if (!has_column(fleet, *suite))
			continue;
		columns[FIRST_SUITE + table->suite_count] =
			(struct mck_column){ (*suite)->answer->title, .is_figure = true };
		table->suites[table->suite_count++] = *suite;
	}
	mck_markdown_head(table->out, columns, FIRST_SUITE + table->suite_count);
	for (size_t i = 0; i < fleet->missing.count; i++) {
		mck_markdown_cell(table->out, "%s", fleet->missing.items[i]);
		mck_markdown_marked_cell(table->out, "**", "MISSING");
		for (size_t column = 0; column < table->suite_count; column++)
			mck_markdown_cell(table->out, "%s", "");
		mck_markdown_end_row(table->out);
	}
}

/* A tilde alone is easily missed in a comment, so an estimate says that it is one. */
static struct mck_text figure_of(const struct mck_brief *brief)
{
	const bool is_estimate = brief->metric && brief->metric->basis == MCK_BASIS_ESTIMATED;

	return mck_text_of("%s%s", mck_amount_text(brief->figure).text,
			   is_estimate ? " (estimated)" : "");
}

static struct mck_text cell_of(const struct mck_brief *brief)
{
	struct mck_text figure = figure_of(brief);

	/* A figure under another title, such as a network's rate, must not pass for the column's.
	 */
	if (figure.text[0] && brief->answer && brief->title != brief->answer->title)
		figure = mck_text_of("%s: %s", brief->title, figure.text);
	if (brief->status == MCK_STATUS_FAIL)
		return mck_text_of("%s%sfailed", figure.text, figure.text[0] ? ", " : "");
	if (brief->status == MCK_STATUS_SKIP)
		return mck_text_of("not measured");
	return figure.text[0] ? figure : mck_text_of("passed");
}

static int write_row(void *context, const struct mck_fleet *fleet, const struct mck_runner *runner,
		     struct mck_results *results, struct mck_error *err)
{
	const struct table *table = context;
	const bool failed = runner->failed_runs > 0;
	struct mck_brief brief;

	(void)err;
	mck_markdown_cell(table->out, "%s", runner->name);
	mck_markdown_marked_cell(table->out, failed ? "**" : "", verdict_word(failed));
	for (size_t i = 0; i < table->suite_count; i++) {
		mck_brief_make(&brief, fleet->suites, results, table->suites[i]->name);
		mck_markdown_cell(table->out, "%s", cell_of(&brief).text);
	}
	mck_markdown_end_row(table->out);
	return 0;
}

static void write_failures(const struct mck_results *results, FILE *out)
{
	for (const struct mck_case_result *result = results->cases;
	     result < results->cases + results->case_count; result++) {
		if (result->status != MCK_STATUS_FAIL)
			continue;
		write_text("- **Failed:** ", result->id, ": ", out);
		write_text("", result->reason, "\n", out);
	}
}

static void write_answer(const struct mck_brief *brief, const char *scope, FILE *out)
{
	write_text("- **", mck_brief_title(brief), ":** ", out);
	if (brief->figure.number.text[0])
		write_text("", figure_of(brief).text, " ", out);
	write_text("", brief->words.text, "\n", out);
	for (const struct mck_remark *remark = brief->remarks;
	     remark < brief->remarks + brief->remark_count; remark++) {
		fprintf(out, "  - %s%s",
			remark->topic == MCK_TOPIC_BOTTLENECK ? "**Bottleneck:** "
							      : mck_topic_headings[remark->topic],
			remark->needs_scope ? scope : "");
		write_text("", remark->text.text, "\n", out);
	}
	if (brief->remarks_left_out > 0)
		fprintf(out, "  - and %zu more\n", brief->remarks_left_out);
}

static int write_runner(void *out, const struct mck_fleet *fleet, const struct mck_runner *runner,
			struct mck_results *results, struct mck_error *err)
{
	struct mck_brief brief;

	(void)err;
	if (mck_fleet_names_runners(fleet))
		write_text("\n### ", runner->name, "\n", out);
	write_text("\n", mck_runner_tally(runner, results).text, ".\n\n", out);
	write_failures(results, out);
	for (size_t at = 0; mck_brief_next(&brief, fleet->suites, results, &at);)
		if (brief.words.text[0])
			write_answer(&brief, mck_one_run_scope(runner), out);
	/* A comment has room for the figures of one runner, and not of a fleet. */
	for (size_t i = 0; fleet->runner_count > 1 && i < results->case_count; i++)
		results->cases[i].metric_count = results->cases[i].note_count = 0;
	fputs("\n<details><summary>Every case</summary>\n\n", out);
	mck_results_markdown(results, out);
	fputs("</details>\n", out);
	return 0;
}

int mck_report_markdown(const struct mck_fleet *fleet, FILE *out, struct mck_error *err)
{
	struct table table = { .out = out };

	fprintf(out, "## moecheck: %s\n\n", verdict_word(mck_fleet_failed(fleet)));
	if (mck_fleet_names_runners(fleet))
		write_text("", mck_fleet_tally(fleet).text, ".\n\n", out);
	start_table(&table, fleet);
	MCK_TRY(mck_each_runner(fleet, write_row, &table, err));
	return mck_each_runner(fleet, write_runner, out, err);
}
