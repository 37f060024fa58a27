/* What the plan suite's results mean, in words. The command's screen and the report both show it.
 */
#ifndef MCK_TOOLS_ANSWER_PLAN_ANSWER_H
#define MCK_TOOLS_ANSWER_PLAN_ANSWER_H

#include "results/results.h"

enum mck_plan_engine { MCK_PLAN_MAPPED, MCK_PLAN_DIRECT, MCK_PLAN_ENGINES };
enum { MCK_MAX_PLAN_ROWS = 12 };
/* Each cell may need a remark, and a few more are about the whole table. */
enum { MCK_MAX_PLAN_REMARKS = MCK_MAX_PLAN_ROWS * MCK_PLAN_ENGINES + 12 };

extern const char *const mck_plan_engine_titles[MCK_PLAN_ENGINES];
/* These follow "with" in a sentence. */
extern const char *const mck_plan_engine_words[MCK_PLAN_ENGINES];

struct mck_plan_cell {
	/* This is NULL where the case gave no figure. */
	const struct mck_metric *rate;
	bool is_limited_by_disk;
	/* These are "~1.3", "~1.3 (1.1-1.5)" and "disk, 650 MiB/token". */
	struct mck_text number;
	struct mck_text figure;
	struct mck_text limit;
};

struct mck_plan_row {
	uint64_t memory_bytes;
	struct mck_text label;
	struct mck_plan_cell cells[MCK_PLAN_ENGINES];
};

/* It borrows from the results. Each text is whole sentences, or empty if nothing is known. */
struct mck_plan_answer {
	struct mck_text model;
	struct mck_text disk;
	struct mck_text memory;
	/* The rows go from the least memory to the most. */
	struct mck_plan_row rows[MCK_MAX_PLAN_ROWS];
	size_t row_count;
	/* The best change starts from this row, which may be NULL. */
	const struct mck_plan_row *advised;
	struct mck_text best_change;
	/* It says how the experts were chosen, if any come from the disk. It is a remark too. */
	struct mck_text routing;
	/* It says why the rates may not be a disk's own. It is a remark too. */
	struct mck_text disk_caveat;
	/* These say how the figures were found, and why any were not measured. */
	struct mck_text remarks[MCK_MAX_PLAN_REMARKS];
	size_t remark_count;
};

#define MCK_PLAN_CAPTION                                                                           \
	"Tokens a second at most, and what limits them. Compute time is not measured, and only "   \
	"lowers them."
#define MCK_PLAN_LEGEND                                                                            \
	"How the figures were found (~ marks an estimate; brackets show scatter, and do not "      \
	"bound "                                                                                   \
	"the error):"

/* An answer starts from an engine that maps the file, as most do, if that was measured. */
static inline enum mck_plan_engine mck_plan_leading_engine(const struct mck_plan_row *row)
{
	return row->cells[MCK_PLAN_MAPPED].rate ? MCK_PLAN_MAPPED : MCK_PLAN_DIRECT;
}

/* Returns false if the results have no plan. */
bool mck_plan_answer_of(const struct mck_results *results, struct mck_plan_answer *answer);

/* The screen has at most 100 columns. */
void mck_plan_print(const struct mck_results *results, FILE *out);
void mck_plan_html(const struct mck_results *results, FILE *out);

#endif
