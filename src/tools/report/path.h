/* The path from disk to GPU: three suites' answers side by side, and the replay's share in each. */
#ifndef MCK_TOOLS_REPORT_PATH_H
#define MCK_TOOLS_REPORT_PATH_H

#include "harness/answer.h"

enum { MCK_PATH_STAGES = 3 };

struct mck_path_stage {
	/* This is the answer of the stage's suite or, where that has no figure, the replay's rate.
	 */
	struct mck_brief brief;
	/* Each may be NULL. They are the stage's rate in the replay, and its share of the time. */
	const struct mck_metric *replayed;
	const struct mck_metric *share;
	bool is_bottleneck;
};

/* It borrows from the results. */
struct mck_stages {
	struct mck_path_stage stages[MCK_PATH_STAGES];
	/* One stage alone makes no path, and leads the report as any other answer does. */
	bool is_worth_showing;
	/* This is NULL if no replay tells. */
	const char *bottleneck;
};

void mck_stages_find(struct mck_stages *path, mck_suites suites, const struct mck_results *results);
/* Whether the path shows the answer of the suite that @brief is of. */
bool mck_stages_show(const struct mck_stages *path, const struct mck_brief *brief);

#endif
