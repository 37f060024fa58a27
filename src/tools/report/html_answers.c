#include "tools/report/html_answers.h"

#include <math.h>

#include "results/table.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"

static const char *basis_class(const struct mck_brief *brief)
{
	return brief->metric ? mck_basis_class(brief->metric) : "measured";
}

static void write_figure(const struct mck_brief *brief, FILE *out)
{
	if (!brief->figure.number.text[0])
		return;
	mck_html(out, "<p class='big %s'>%s <small>%s", basis_class(brief),
		 brief->figure.number.text, brief->figure.unit.text);
	if (brief->metric)
		mck_html_basis(out, brief->metric);
	mck_html(out, "</small></p>");
}

/* The bottleneck has a card of its own, and advice a section. */
static void write_words(const struct mck_brief *brief, const char *scope, FILE *out)
{
	mck_html(out, "<p>%s", brief->words.text);
	if (brief->status == MCK_STATUS_FAIL)
		mck_html(out, " <span class='status fail'>failed</span>");
	mck_html(out, "</p>");
	for (const struct mck_remark *remark = brief->remarks;
	     remark < brief->remarks + brief->remark_count; remark++)
		if (remark->topic != MCK_TOPIC_BOTTLENECK && remark->topic != MCK_TOPIC_ADVICE)
			mck_html(out, "<p class='soft remark'>%s%s%s</p>",
				 remark->needs_scope ? scope : "",
				 mck_topic_headings[remark->topic], remark->text.text);
	if (brief->remarks_left_out > 0)
		mck_html(out, "<p class='soft remark'>and %zu more, under each case</p>",
			 brief->remarks_left_out);
}

static void write_bottleneck(const struct mck_brief *brief, const char *stage, const char *scope,
			     FILE *out)
{
	for (size_t i = 0; i < brief->remark_count; i++)
		if (brief->remarks[i].topic == MCK_TOPIC_BOTTLENECK)
			mck_html(out,
				 "<div class='card'><p class='label'>Bottleneck</p>"
				 "<p class='big hot'>%s</p><p>%s%s</p></div>\n",
				 stage ? stage : "", scope, brief->remarks[i].text.text);
}

void mck_html_answers(mck_suites suites, const struct mck_results *results,
		      const struct mck_stages *path, const char *scope, FILE *out)
{
	struct mck_brief brief;

	for (size_t at = 0; mck_brief_next(&brief, suites, results, &at);) {
		if (!brief.words.text[0] || mck_stages_show(path, &brief))
			continue;
		mck_html(out, "<div class='card answer'><p class='label'>%s</p>",
			 mck_brief_title(&brief));
		write_figure(&brief, out);
		write_words(&brief, scope, out);
		mck_html(out, "</div>\n");
		write_bottleneck(&brief, path->bottleneck, scope, out);
	}
}

static const char *why_absent(const struct mck_brief *brief)
{
	for (const struct mck_case_result *result = NULL;
	     (result = mck_brief_next_case(brief, result));)
		if (result->reason[0])
			return result->reason;
	return "this was not part of the run";
}

static void write_stage(const struct mck_path_stage *stage, double most, const char *scope,
			FILE *out)
{
	const struct mck_brief *brief = &stage->brief;

	mck_html(out, "<div class='card %s %s'><p class='label'>%s",
		 stage->is_bottleneck ? "slowest" : "", brief->metric ? "" : "unmeasured",
		 brief->title);
	if (stage->share)
		mck_html(out, ": %s%% of a token's time", mck_figure_text(stage->share).text);
	mck_html(out, "</p>");
	write_figure(brief, out);
	if (brief->metric)
		mck_draw_bar(brief->metric, most, out);
	if (brief->words.text[0])
		write_words(brief, scope, out);
	else
		mck_html(out, "<p class='big absent'>Not measured</p><p class='soft'>%s</p>",
			 why_absent(brief));
	if (stage->replayed)
		mck_html(out, "<p class='soft remark'>%s in the replay</p>",
			 mck_amount_text(mck_amount_of(stage->replayed)).text);
	mck_html(out, "</div>\n");
}

void mck_html_path(const struct mck_stages *path, const char *scope, FILE *out)
{
	double most = 0;

	if (!path->is_worth_showing)
		return;
	for (size_t i = 0; i < MCK_PATH_STAGES; i++)
		if (path->stages[i].brief.metric)
			most = fmax(most, path->stages[i].brief.metric->high);
	mck_html(out, "<h2>The path from disk to GPU <small>each stage at its "
		      "best</small></h2><div class='path'>\n");
	for (size_t i = 0; i < MCK_PATH_STAGES; i++)
		write_stage(&path->stages[i], most, scope, out);
	mck_html(out, "</div>\n");
}

void mck_html_answer_rows(mck_suites suites, const struct mck_results *results, FILE *out)
{
	struct mck_stages path;
	struct mck_brief brief;

	for (size_t at = 0; mck_brief_next(&brief, suites, results, &at);)
		if (brief.figure.number.text[0])
			mck_html(out, "<p class='row'>%s <b class='%s'>%s</b></p>\n",
				 mck_brief_title(&brief), basis_class(&brief),
				 mck_amount_text(brief.figure).text);
	mck_stages_find(&path, suites, results);
	if (path.bottleneck)
		mck_html(out, "<p class='row hot'>Bottleneck <b>%s</b></p>\n", path.bottleneck);
}
