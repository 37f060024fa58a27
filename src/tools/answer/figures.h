/* Finding figures in results, and putting them into words. */
#ifndef MCK_TOOLS_ANSWER_FIGURES_H
#define MCK_TOOLS_ANSWER_FIGURES_H

#include "results/table.h"

/* NULL if there is none. */
const struct mck_case_result *mck_find_case(const struct mck_results *results, const char *id);
/* The next one of that name, or NULL. Starts with @previous NULL. @result may be NULL. */
const struct mck_metric *mck_next_metric(const struct mck_case_result *result, const char *name,
					 const struct mck_metric *previous);
/* Returns the one of that name with the highest value, or NULL. @result may be NULL. */
const struct mck_metric *mck_highest_metric(const struct mck_case_result *result, const char *name);
/*
 * Returns the first of that name with just the params of @metric, or else with those and more, or
 * NULL. @result and @metric may be NULL.
 */
const struct mck_metric *mck_metric_beside(const struct mck_case_result *result, const char *name,
					   const struct mck_metric *metric);

/* Returns the value of the metric's param, or an empty text if it has none of that name. */
const char *mck_param_of(const struct mck_metric *metric, const char *name);
bool mck_have_same_param(const struct mck_metric *a, const struct mck_metric *b, const char *name);
/* "4 MiB block, io_uring, depth 8" */
struct mck_text mck_params_label(const struct mck_params *params);

#endif
