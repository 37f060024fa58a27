/* report.html: one file, with no script and nothing to fetch. */
#include "tools/answer/plan_answer.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"
#include "tools/report/html_answers.h"
#include "tools/report/html_details.h"
#include "tools/report/tally.h"
#include "tools/report/write.h"

struct verdict {
	struct mck_text word;
	/* This is the class that gives it its colour. */
	const char *tone;
};

static struct verdict verdict_of(bool failed)
{
	return (struct verdict){ mck_text_of("%s", failed ? "FAILED" : "Passed"),
				 failed ? "fail" : "pass" };
}

/* Only a run's own report can be of a part. A part with no fault has neither passed nor failed. */
static struct verdict verdict_of_runner(const struct mck_runner *runner)
{
	const struct mck_results *run = runner->runs[0];

	if (run->part.count > 0 && mck_results_cases_passed(run))
		return (struct verdict){ mck_text_of("Only %s", mck_run_part_name(run->part).text),
					 "skip" };
	return verdict_of(runner->failed_runs > 0);
}

/* The one at the top of the page is its heading. The caller closes the card. */
static void open_verdict(struct verdict verdict, const char *tally, bool leads, FILE *out)
{
	const char *element = leads ? "h1" : "p";

	mck_html(out,
		 "<div class='card verdict strip %s'>"
		 "<%s class='big'>%s</%s><p>%s</p>",
		 verdict.tone, element, verdict.word.text, element, tally);
}

static void write_inputs(const struct mck_results *results, FILE *out)
{
	static const char *const inputs[] = { "model", "converted", "store" };

	for (size_t i = 0; i < MCK_COUNT(inputs); i++)
		if (mck_json_text(results->settings, inputs[i]))
			mck_html(out, "<p class='soft'>%s: %s</p>", inputs[i],
				 mck_json_text(results->settings, inputs[i]));
}

/* Failures come straight after the verdict, and the answers of the other suites after them. */
static void write_lead(const struct mck_fleet *fleet, const struct mck_runner *runner,
		       const struct mck_results *results, const struct mck_stages *path, FILE *out)
{
	open_verdict(verdict_of_runner(runner), mck_runner_tally(runner, results).text,
		     !mck_fleet_names_runners(fleet), out);
	write_inputs(results, out);
	mck_html(out, "</div>\n");
	if (mck_results_count(results, MCK_STATUS_FAIL) > 0) {
		mck_html(out, "<h2>What failed</h2><div class='stack'>\n");
		mck_html_reasons(results, MCK_STATUS_FAIL, out);
		mck_html(out, "</div>\n");
	}
	mck_html(out, "<div class='grid lead group'>\n");
	mck_html_answers(fleet->suites, results, path, mck_one_run_scope(runner), out);
	mck_html(out, "</div>\n");
}

static int write_runner(void *out, const struct mck_fleet *fleet, const struct mck_runner *runner,
			struct mck_results *results, struct mck_error *err)
{
	const char *version = mck_json_text(results->run, "version");
	struct mck_stages path;

	mck_stages_find(&path, fleet->suites, results);
	if (mck_fleet_names_runners(fleet))
		mck_html(out, "<section class='runner' id='runner-%zu'><h2 class='name'>%s</h2>\n",
			 (size_t)(runner - fleet->runners), runner->name);
	else
		mck_html(out, "<section>\n");
	mck_html(out, "<p class='banner soft'><b>moecheck %s</b> &middot; %s &middot; %s</p>\n",
		 version ? version : "", mck_run_started(runner->runs[runner->run_count - 1]),
		 mck_machine_text(results->machine).text);
	write_lead(fleet, runner, results, &path, out);
	mck_plan_html(results, out);
	mck_html_path(&path, mck_one_run_scope(runner), out);
	MCK_TRY(mck_draw_sections(fleet->suites, results, mck_one_run_scope(runner), out, err));
	mck_html_details(fleet->suites, runner, results, out);
	mck_html(out, "</section>\n");
	return 0;
}

static int write_runner_card(void *out, const struct mck_fleet *fleet,
			     const struct mck_runner *runner, struct mck_results *results,
			     struct mck_error *err)
{
	const struct verdict verdict = verdict_of_runner(runner);

	(void)err;
	mck_html(out,
		 "<div class='card verdict %s'><h3><span class='status'>%s</span> "
		 "<a href='#runner-%zu'>%s</a></h3><p class='soft'>%s<br>%s</p>\n",
		 verdict.tone, verdict.word.text, (size_t)(runner - fleet->runners), runner->name,
		 mck_runner_tally(runner, results).text, mck_machine_text(results->machine).text);
	mck_html_answer_rows(fleet->suites, results, out);
	for (size_t i = 0; i < results->case_count; i++)
		if (results->cases[i].status == MCK_STATUS_FAIL)
			mck_html(out, "<p class='soft group'><b class='status'>%s</b> %s</p>\n",
				 results->cases[i].id, results->cases[i].reason);
	mck_html(out, "</div>\n");
	return 0;
}

int mck_report_html(const struct mck_fleet *fleet, FILE *out, struct mck_error *err)
{
	const struct verdict verdict = mck_fleet_names_runners(fleet)
					       ? verdict_of(mck_fleet_failed(fleet))
					       : verdict_of_runner(&fleet->runners[0]);

	mck_html_open(out, verdict.word.text);
	if (mck_fleet_names_runners(fleet)) {
		open_verdict(verdict, mck_fleet_tally(fleet).text, true, out);
		mck_html(out, "</div>\n<h2>Runners</h2><div class='grid'>\n");
		for (size_t i = 0; i < fleet->missing.count; i++)
			mck_html(out,
				 "<div class='card verdict fail'><h3><span "
				 "class='status'>MISSING</span> "
				 "%s</h3><p class='soft'>%s</p></div>\n",
				 fleet->missing.items[i], MCK_MISSING_REASON);
		MCK_TRY(mck_each_runner(fleet, write_runner_card, out, err));
		mck_html(out, "</div>\n");
	}
	MCK_TRY(mck_each_runner(fleet, write_runner, out, err));
	mck_html(out,
		 "<footer class='soft'>A speed is a median: of a run's rounds, or of a runner's "
		 "runs. The thin line in a bar is their range. Estimates are dashed or hollow, and "
		 "<i>~written like this</i>. MB/s are decimal.</footer>\n");
	mck_html_close(out);
	return 0;
}
