/* The cards that show the suites' answers. */
#ifndef MCK_TOOLS_REPORT_HTML_ANSWERS_H
#define MCK_TOOLS_REPORT_HTML_ANSWERS_H

#include "tools/report/path.h"

/*
 * Writes a card for each answer that @path does not show, and then for the bottleneck. @scope goes
 * before each note: see mck_one_run_scope().
 */
void mck_html_answers(mck_suites suites, const struct mck_results *results,
		      const struct mck_stages *path, const char *scope, FILE *out);
void mck_html_path(const struct mck_stages *path, const char *scope, FILE *out);
/* Writes a row for each answer that has a figure, for a runner's card in a fleet. */
void mck_html_answer_rows(mck_suites suites, const struct mck_results *results, FILE *out);

#endif
