#include "tools/report/html_details.h"

#include "base/text.h"
#include "tools/answer/figures.h"
#include "tools/report/html.h"
#include "tools/report/merge.h"

static bool end_alike(const struct mck_case_result *a, const struct mck_case_result *b)
{
	return a->status == b->status && strcmp(a->reason, b->reason) == 0;
}

void mck_html_reasons(const struct mck_results *results, enum mck_status status, FILE *out)
{
	const struct mck_case_result *end = results->cases + results->case_count;

	for (const struct mck_case_result *result = results->cases; result < end; result++) {
		if (result->status != status)
			continue;
		mck_html(out, "<div class='card verdict %s'><p class='status'>%s",
			 mck_status_names[status], result->id);
		while (result + 1 < end && end_alike(result, result + 1))
			mck_html(out, ", %s", (++result)->id);
		mck_html(out, "</p><p>%s</p>", result->reason);
		for (size_t i = 0; status == MCK_STATUS_FAIL && i < result->note_count; i++)
			mck_html(out, "<p class='soft remark'>%s</p>",
				 mck_note_line(&result->notes[i]).text);
		mck_html(out, "</div>\n");
	}
}

/* Returns how many metrics it showed. */
static size_t write_table(mck_suites suites, const struct mck_table *table, FILE *out)
{
	size_t shown = 0;

	if (table->common.count > 0)
		mck_html(out, "<p class='soft'>%s</p>", mck_params_describe(&table->common).text);
	mck_html(out, "<div class='scroll'><table><tr>");
	for (size_t column = 0; column < table->column_count; column++) {
		mck_html(out, "<th");
		if (column >= table->param_columns)
			mck_html_metric_tooltip(out, suites, table->result->id,
						table->names[column]);
		mck_html(out, ">%s%s%s</th>", table->names[column],
			 table->units[column][0] ? ", " : "", table->units[column]);
	}
	for (size_t row = 0; row < table->row_count; row++) {
		mck_html(out, "</tr>\n<tr>");
		for (size_t column = 0; column < table->column_count; column++) {
			const struct mck_text cell = mck_table_cell(table, row, column);
			const bool is_figure = column >= table->param_columns && cell.text[0];

			if (is_figure && cell.text[0] == '~')
				mck_html(out, "<td class='estimate'>%s</td>", cell.text);
			else
				mck_html(out, "<td>%s</td>", cell.text);
			shown += is_figure;
		}
	}
	mck_html(out, "</tr></table></div>\n");
	return shown;
}

static void write_case(mck_suites suites, const struct mck_case_result *result, FILE *out)
{
	const char *status = mck_status_names[result->status];
	struct mck_table table;
	size_t shown = 0;

	mck_html(out, "<details%s><summary><span class='status %s'>%s</span> %s</summary>\n",
		 result->status == MCK_STATUS_FAIL ? " open" : "", status, status, result->id);
	if (result->reason[0])
		mck_html(out, "<p>%s</p>\n", result->reason);
	for (size_t with_params = 0; with_params < 2; with_params++) {
		mck_table_make(&table, result, with_params);
		if (table.row_count > 0)
			shown += write_table(suites, &table, out);
	}
	if (shown < result->metric_count)
		mck_html(out, "<p>%zu more did not fit; --format csv has them all.</p>\n",
			 result->metric_count - shown);
	for (size_t i = 0; i < result->note_count; i++)
		mck_html(out, "<p class='soft'>%s</p>\n", mck_note_line(&result->notes[i]).text);
	mck_html(out, "</details>\n");
}

static void write_runs(const struct mck_runner *runner, FILE *out)
{
	mck_html(out, "<details%s><summary>%zu runs</summary><table class='facts'>\n",
		 runner->failed_runs > 0 ? " open" : "", runner->run_count);
	for (size_t i = 0; i < runner->run_count; i++) {
		const struct mck_results *run = runner->runs[i];
		const char *status = mck_results_passed(run) ? "pass" : "fail";

		mck_html(out,
			 "<tr><th><span class='status "
			 "%s'>%s</span></th><td>%s</td><td>%s</td></tr>\n",
			 status, status, mck_run_started(run), mck_run_name(run).text);
	}
	mck_html(out, "</table></details>\n");
}

static void write_facts(const char *title, const cJSON *object, FILE *out)
{
	const cJSON *member;

	mck_html(out, "<details><summary>%s</summary><div class='scroll'><table class='facts'>\n",
		 title);
	cJSON_ArrayForEach(member, object) {
		if (cJSON_IsNull(member) || (cJSON_IsArray(member) && !member->child))
			continue;

		char *json = cJSON_IsString(member) ? NULL : cJSON_PrintUnformatted(member);
		const char *text = json ? json : cJSON_GetStringValue(member);

		mck_html(out, "<tr><th>%s</th><td>%s</td></tr>\n", member->string,
			 text ? text : "?");
		cJSON_free(json);
	}
	mck_html(out, "</table></div></details>\n");
}

static void write_advice(const struct mck_results *results, const char *scope, FILE *out)
{
	size_t count = 0;

	for (const struct mck_case_result *result = results->cases;
	     result < results->cases + results->case_count; result++)
		for (size_t i = 0; i < result->note_count; i++) {
			if (result->notes[i].topic != MCK_TOPIC_ADVICE)
				continue;
			if (count++ == 0)
				mck_html(out, "<h2>Advice</h2><div class='card stack'>\n");
			mck_html(out, "<p><b>%s</b> %s%s</p>\n", result->id, scope,
				 result->notes[i].text);
		}
	if (count > 0)
		mck_html(out, "</div>\n");
}

void mck_html_details(mck_suites suites, const struct mck_runner *runner,
		      const struct mck_results *results, FILE *out)
{
	write_advice(results, mck_one_run_scope(runner), out);
	if (mck_results_count(results, MCK_STATUS_SKIP) > 0) {
		mck_html(out, "<h2>Skipped, and the cure</h2><div class='stack'>\n");
		mck_html_reasons(results, MCK_STATUS_SKIP, out);
		mck_html(out, "</div>\n");
	}
	mck_html(out, "<h2>Every case</h2><div class='card cases'>\n");
	for (size_t i = 0; i < results->case_count; i++)
		write_case(suites, &results->cases[i], out);
	mck_html(out, "</div>\n<h2>Conditions</h2><div class='card cases'>\n");
	if (runner->run_count > 1)
		write_runs(runner, out);
	write_facts("Machine", results->machine, out);
	write_facts("Settings", mck_json_get(results->run, "settings"), out);
	mck_html(out, "</div>\n");
}
