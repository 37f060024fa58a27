/* junit.xml, which CI engines show beside a merge request. */
#include "base/escape.h"
#include "results/documents.h"

static void write_output(const struct mck_case_result *result, FILE *out)
{
	fputs("      <system-out>", out);
	for (size_t i = 0; i < result->note_count; i++) {
		mck_escape_xml(out, mck_note_line(&result->notes[i]).text);
		fputc('\n', out);
	}
	for (const struct mck_metric *metric = result->metrics;
	     metric < result->metrics + result->metric_count; metric++) {
		mck_escape_xml(out, mck_text_of("%s %.15g %s %s", metric->quantity.name,
						metric->value, metric->quantity.unit,
						mck_params_describe(&metric->params).text)
					    .text);
		fputs(metric->basis == MCK_BASIS_ESTIMATED ? " (estimated)\n" : "\n", out);
	}
	fputs("</system-out>\n", out);
}

/* Twice, since GitLab shows an element's body and other engines its message. */
static void write_cause(const char *element, const char *cause, FILE *out)
{
	fprintf(out, "      <%s message=\"", element);
	mck_escape_xml(out, cause);
	fputs("\">", out);
	mck_escape_xml(out, cause);
	fprintf(out, "</%s>\n", element);
}

static void write_case(const struct mck_case_result *result, struct mck_run_part part, FILE *out)
{
	const struct mck_text suite =
		mck_text_of("%.*s", (int)strcspn(result->id, "."), result->id);

	fputs("    <testcase classname=\"", out);
	mck_escape_xml(out, suite.text);
	fputs("\" name=\"", out);
	mck_escape_xml(out, result->id);
	if (part.count > 0)
		fprintf(out, " (only %s)", mck_run_part_name(part).text);
	fprintf(out, "\" time=\"%.3f\">\n", result->seconds);
	if (result->status != MCK_STATUS_PASS)
		write_cause(result->status == MCK_STATUS_FAIL ? "failure" : "skipped",
			    result->reason, out);
	write_output(result, out);
	fputs("    </testcase>\n", out);
}

void mck_results_junit(const struct mck_results *results, FILE *out)
{
	const size_t failures = mck_results_count(results, MCK_STATUS_FAIL);
	/* Skips alone would show as green. */
	const size_t errors = !mck_results_cases_passed(results) && failures == 0;

	fputs("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n", out);
	fprintf(out,
		"  <testsuite name=\"moecheck\" tests=\"%zu\" failures=\"%zu\" errors=\"%zu\" "
		"skipped=\"%zu\">\n",
		results->case_count + errors, failures, errors,
		mck_results_count(results, MCK_STATUS_SKIP));
	for (size_t i = 0; i < results->case_count; i++)
		write_case(&results->cases[i], results->part, out);
	if (errors) {
		fputs("    <testcase classname=\"moecheck\" name=\"run\">\n", out);
		write_cause("error",
			    results->interrupted ? "the run was interrupted" : "every case skipped",
			    out);
		fputs("    </testcase>\n", out);
	}
	fputs("  </testsuite>\n</testsuites>\n", out);
}
