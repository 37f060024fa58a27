#include "harness/answer.h"

#include "results/table.h"

/* A suite with no answer of its own shows the first figure of this many cases. */
enum { MOST_PLAIN_FIGURES = 3 };

struct mck_text mck_suite_name_of(const char *case_id)
{
	return mck_text_of("%.*s", (int)strcspn(case_id, "."), case_id);
}

/* @name is a suite's or a case's. */
static bool covers(const char *name, const char *case_id)
{
	const size_t length = strlen(name);

	return strncmp(name, case_id, length) == 0 &&
	       (case_id[length] == '\0' || case_id[length] == '.');
}

const struct mck_case_result *mck_brief_next_case(const struct mck_brief *brief,
						  const struct mck_case_result *previous)
{
	const struct mck_results *results = brief->results;

	for (size_t i = previous ? (size_t)(previous - results->cases) + 1 : 0;
	     i < results->case_count; i++)
		if (covers(brief->name.text, results->cases[i].id))
			return &results->cases[i];
	return NULL;
}

const struct mck_case_result *mck_brief_case(const struct mck_brief *brief, const char *id)
{
	const struct mck_case_result *result = mck_brief_next_case(brief, NULL);

	while (result && strcmp(result->id, id) != 0)
		result = mck_brief_next_case(brief, result);
	return result;
}

void mck_brief_add(struct mck_brief *brief, const struct mck_remark *remark)
{
	for (size_t i = 0; i < brief->remark_count; i++)
		if (strcmp(brief->remarks[i].text.text, remark->text.text) == 0)
			return;
	if (brief->remark_count < MCK_MAX_REMARKS)
		brief->remarks[brief->remark_count++] = *remark;
	else
		brief->remarks_left_out++;
}

void mck_brief_remark(struct mck_brief *brief, const char *format, ...)
{
	struct mck_remark remark = { .topic = MCK_TOPIC_NONE };
	va_list arguments;

	va_start(arguments, format);
	mck_text_vline(remark.text.text, sizeof(remark.text.text), format, arguments);
	va_end(arguments);
	mck_brief_add(brief, &remark);
}

void mck_brief_quote(struct mck_brief *brief, const struct mck_note *note)
{
	mck_brief_add(brief, &(struct mck_remark){ .topic = note->topic,
						   .text = mck_text_of("%s", note->text),
						   .needs_scope = note->topic != MCK_TOPIC_NONE });
}

void mck_brief_quote_topic(struct mck_brief *brief, const struct mck_case_result *result,
			   enum mck_topic topic)
{
	for (size_t i = 0; result && i < result->note_count; i++)
		if (result->notes[i].topic == topic)
			mck_brief_quote(brief, &result->notes[i]);
}

/* Nobody can tell which of a user's notes matter, so a suite with no answer shows them all. */
static bool shows_all_notes(const struct mck_answer *answer, const char *case_id)
{
	for (const char *const *name = answer ? answer->all_notes_of : NULL; name && *name; name++)
		if (covers(*name, case_id))
			return true;
	return !answer;
}

static void quote_caveats(struct mck_brief *brief)
{
	for (const struct mck_case_result *result = NULL;
	     (result = mck_brief_next_case(brief, result));) {
		if (result->status != MCK_STATUS_PASS)
			continue;
		mck_brief_quote_topic(brief, result, MCK_TOPIC_WARNING);
		if (shows_all_notes(brief->answer, result->id))
			mck_brief_quote_topic(brief, result, MCK_TOPIC_NONE);
	}
}

struct mck_amount mck_amount_of(const struct mck_metric *metric)
{
	const char *unit = metric->quantity.unit;
	const bool needs_unit = strcmp(unit, "bytes") != 0 && strcmp(unit, "count") != 0;
	const double gb_per_s = metric->value / 1000;

	if (strcmp(unit, "MB/s") == 0 && gb_per_s >= 1)
		return (struct mck_amount){
			mck_text_of("%s%.*f", metric->basis == MCK_BASIS_ESTIMATED ? "~" : "",
				    gb_per_s < 9.95 ? 1 : 0, gb_per_s),
			{ "GB/s" }
		};
	return (struct mck_amount){ mck_figure_text(metric),
				    mck_text_of("%s", needs_unit ? unit : "") };
}

struct mck_text mck_amount_text(struct mck_amount amount)
{
	return mck_text_of("%s%s%s", amount.number.text, amount.unit.text[0] ? " " : "",
			   amount.unit.text);
}

/* Returns "throughput 812 MB/s (depth=4)". */
static struct mck_text describe_metric(const struct mck_metric *metric)
{
	struct mck_text text = mck_text_of("%s %s", metric->quantity.name,
					   mck_amount_text(mck_amount_of(metric)).text);

	if (metric->params.count > 0)
		mck_text_add(&text, " (%s)", mck_params_describe(&metric->params).text);
	return text;
}

static const char *summary_of_case(const struct mck_suite *suite, const char *id)
{
	for (const struct mck_case *entry = suite ? suite->cases : NULL; entry && entry->id;
	     entry++)
		if (strcmp(entry->id, id) == 0)
			return entry->summary;
	return NULL;
}

static struct mck_text describe_passes(const struct mck_brief *brief, const struct mck_suite *suite)
{
	struct mck_text figures = { "" };
	const char *summary = NULL;
	size_t figure_count = 0;
	size_t passes = 0;

	for (const struct mck_case_result *result = NULL;
	     (result = mck_brief_next_case(brief, result));) {
		if (result->status != MCK_STATUS_PASS)
			continue;
		passes++;
		summary = summary_of_case(suite, result->id);
		if (!brief->answer && result->metric_count > 0 && figure_count < MOST_PLAIN_FIGURES)
			mck_text_add(&figures, "%s%s", figure_count++ ? ", " : ": ",
				     describe_metric(&result->metrics[0]).text);
	}
	if (passes == 1 && summary && figure_count == 0)
		return mck_text_of("%s", summary);
	return mck_text_of("%zu case%s passed%s", passes, mck_plural(passes), figures.text);
}

void mck_brief_make(struct mck_brief *brief, mck_suites suites, const struct mck_results *results,
		    const char *name)
{
	const struct mck_suite *suite = NULL;

	*brief = (struct mck_brief){ .results = results,
				     .name = mck_text_of("%s", name),
				     .status = MCK_STATUS_SKIP };
	for (const struct mck_case_result *result = NULL;
	     (result = mck_brief_next_case(brief, result));) {
		if (!suite)
			suite = mck_suite_of_case(suites, result->id);
		if (brief->status != MCK_STATUS_FAIL && result->status != MCK_STATUS_SKIP)
			brief->status = result->status;
	}
	brief->answer = suite ? suite->answer : NULL;
	if (brief->answer) {
		brief->title = brief->answer->title;
		brief->answer->sum_up(brief);
	}
	if (brief->status == MCK_STATUS_PASS && !brief->words.text[0])
		brief->words = describe_passes(brief, suite);
	quote_caveats(brief);
}

static bool starts_a_suite(const struct mck_results *results, size_t index)
{
	const struct mck_text suite = mck_suite_name_of(results->cases[index].id);

	for (size_t earlier = 0; earlier < index; earlier++)
		if (covers(suite.text, results->cases[earlier].id))
			return false;
	return true;
}

bool mck_brief_next(struct mck_brief *brief, mck_suites suites, const struct mck_results *results,
		    size_t *at)
{
	while (*at < results->case_count && !starts_a_suite(results, *at))
		++*at;
	if (*at == results->case_count)
		return false;
	mck_brief_make(brief, suites, results, mck_suite_name_of(results->cases[(*at)++].id).text);
	return true;
}

struct mck_text mck_brief_sentence(const struct mck_brief *brief)
{
	const struct mck_text figure = mck_amount_text(brief->figure);

	return mck_text_of("%s%s%s", figure.text, figure.text[0] ? " " : "", brief->words.text);
}

struct mck_text mck_results_tally(const struct mck_results *results)
{
	const size_t passes = mck_results_count(results, MCK_STATUS_PASS);
	const size_t failures = mck_results_count(results, MCK_STATUS_FAIL);
	const size_t skips = mck_results_count(results, MCK_STATUS_SKIP);

	if (results->part.count == 0)
		return mck_text_of("%zu passed, %zu failed, %zu skipped", passes, failures, skips);
	if (mck_results_cases_passed(results))
		return mck_text_of("Only %s; moecheck merge gives the verdict",
				   mck_run_part_name(results->part).text);
	return mck_text_of("%zu failed in %s", failures, mck_run_part_name(results->part).text);
}
