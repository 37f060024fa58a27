/* The steps that the answers of several suites share. */
#ifndef MCK_TOOLS_ANSWER_LEADS_H
#define MCK_TOOLS_ANSWER_LEADS_H

#include "harness/answer.h"
#include "tools/answer/figures.h"

/* A case whose throughput may lead an answer, and the words that follow that figure. */
struct mck_lead {
	const char *case_id;
	const char *words;
};

/* Returns NULL unless the brief has that case, and it passed. */
const struct mck_case_result *mck_passed_case(const struct mck_brief *brief, const char *id);
/* Whether that case passed, be it the brief's or another's. */
bool mck_passed_in_run(const struct mck_brief *brief, const char *id);

void mck_lead_with(struct mck_brief *brief, const struct mck_case_result *source,
		   const struct mck_metric *metric);
/*
 * Leads with the best throughput of the first of @leads that has one, or returns false. The list
 * ends with a zeroed entry.
 */
bool mck_lead_with_throughput(struct mck_brief *brief, const struct mck_lead *leads);

/* Returns a caveat if @rate is of a network, or of a disk that a host may cache, and else NULL. */
const char *mck_disk_caveat(const struct mck_results *results, const struct mck_metric *rate);
/* Adds that caveat, for the brief's own figure. */
void mck_remark_on_disk(struct mck_brief *brief);
/* It says nothing where verify.identity has passed, since that case's note has said it. */
void mck_remark_if_synthetic(struct mck_brief *brief);

#endif
