/*
 * How a suite sums up its results for people. The console and the reports all show the same brief,
 * which is made from the model of results alone.
 */
#ifndef MCK_HARNESS_ANSWER_H
#define MCK_HARNESS_ANSWER_H

#include "harness/suite.h"

enum { MCK_MAX_REMARKS = 24 };

struct mck_remark {
	enum mck_topic topic;
	struct mck_text text;
	/*
	 * Where runs are merged, a note is of one run only, and must say so. Plain notes need not,
	 * since the first of them says it for all.
	 */
	bool needs_scope;
};

/* "6.0" and "GB/s". Both may be empty. */
struct mck_amount {
	struct mck_text number;
	struct mck_text unit;
};

/* What the cases of one suite, or one case alone, come to. It borrows from the results. */
struct mck_brief {
	const struct mck_results *results;
	/* This is a suite's name or a case's id. */
	struct mck_text name;
	/* This is NULL for a suite that has no answer of its own, such as a user's. */
	const struct mck_answer *answer;
	/* This starts as the answer's title, or NULL if there is no answer. */
	const char *title;
	/* It has failed if any of its cases has, and else passed if any has. */
	enum mck_status status;
	/* The two make a sentence: "6.0 GB/s", and "for experts". The figure may be empty. */
	struct mck_amount figure;
	struct mck_text words;
	/* The figure shows this metric of this case. Both may be NULL. */
	const struct mck_metric *metric;
	const struct mck_case_result *source;
	/* These say what limits the answer, or what else its reader must know. */
	struct mck_remark remarks[MCK_MAX_REMARKS];
	size_t remark_count;
	size_t remarks_left_out;
};

struct mck_answer {
	/* It heads the answer in a report. */
	const char *title;
	/*
	 * Fills in the figure and the words from whichever cases the brief has, and may add
	 * remarks. If it leaves the words empty, the brief says which cases passed.
	 */
	void (*sum_up)(struct mck_brief *brief);
	/*
	 * Any note of these suites or cases may limit what a pass means, so each becomes a remark.
	 * Of other cases only the warnings do. The list ends with NULL, and may be NULL.
	 */
	const char *const *all_notes_of;
};

/* Returns the part of a case's id that names its suite. */
struct mck_text mck_suite_name_of(const char *case_id);

void mck_brief_make(struct mck_brief *brief, mck_suites suites, const struct mck_results *results,
		    const char *name);
/* Makes the brief of the next suite in @results, or returns false. Start with *@at zero. */
bool mck_brief_next(struct mck_brief *brief, mck_suites suites, const struct mck_results *results,
		    size_t *at);
/* Returns the figure and the words together. */
struct mck_text mck_brief_sentence(const struct mck_brief *brief);

static inline const char *mck_brief_title(const struct mck_brief *brief)
{
	return brief->title ? brief->title : brief->name.text;
}

/* The amount reads "384", "812 MB/s", "6.0 GB/s" or "~9.8 tokens/s". */
struct mck_amount mck_amount_of(const struct mck_metric *metric);
struct mck_text mck_amount_text(struct mck_amount amount);

/* Returns "18 passed, 0 failed, 11 skipped". For a part, it also says that this is no verdict. */
struct mck_text mck_results_tally(const struct mck_results *results);

/* Returns the brief's case after @previous, or NULL. Start with @previous NULL. */
const struct mck_case_result *mck_brief_next_case(const struct mck_brief *brief,
						  const struct mck_case_result *previous);
/* Returns NULL if the brief has no case of that id. */
const struct mck_case_result *mck_brief_case(const struct mck_brief *brief, const char *id);

/* Each of these adds remarks, and drops a repeat. @result may be NULL. */
void mck_brief_add(struct mck_brief *brief, const struct mck_remark *remark);
void mck_brief_remark(struct mck_brief *brief, const char *format, ...) MCK_PRINTF(2, 3);
void mck_brief_quote(struct mck_brief *brief, const struct mck_note *note);
void mck_brief_quote_topic(struct mck_brief *brief, const struct mck_case_result *result,
			   enum mck_topic topic);

#endif
