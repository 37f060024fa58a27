/* A plan in a line: the ceiling in the memory that the advice is for, and whether it fits. */
#include "base/size.h"
#include "tools/answer/answers.h"
#include "tools/answer/plan_answer.h"

static void tell_ceiling(struct mck_brief *brief, const struct mck_plan_row *row)
{
	const enum mck_plan_engine engine = mck_plan_leading_engine(row);
	const struct mck_plan_cell *cell = &row->cells[engine];

	if (!cell->rate)
		return;
	brief->metric = cell->rate;
	brief->figure = (struct mck_amount){ cell->number, { "tokens/s" } };
	brief->words =
		mck_text_of("at most, with %s and %s; %s limits it",
			    mck_size_text(row->memory_bytes).text, mck_plan_engine_words[engine],
			    cell->is_limited_by_disk ? "the disk" : "the speed of RAM");
	if (cell->rate->holds_for)
		mck_text_add(&brief->words, " (%s)", cell->rate->holds_for);
}

static void sum_up(struct mck_brief *brief)
{
	struct mck_plan_answer plan;

	/* The plan is made of all three cases, so it does not speak for one that is named alone. */
	if (strcmp(brief->name.text, "plan") != 0 || !mck_plan_answer_of(brief->results, &plan))
		return;
	if (plan.advised)
		tell_ceiling(brief, plan.advised);
	if (!brief->metric)
		brief->words = mck_text_of("no speed was measured");
	mck_brief_remark(brief, "%s", plan.model.text);
	mck_brief_remark(brief, "%s", plan.disk.text);
	mck_brief_remark(brief, "%s", plan.memory.text);
	if (plan.best_change.text[0])
		mck_brief_add(brief,
			      &(struct mck_remark){ MCK_TOPIC_ADVICE, .text = plan.best_change });
	if (plan.routing.text[0])
		mck_brief_remark(brief, "%s", plan.routing.text);
	if (plan.disk_caveat.text[0])
		mck_brief_remark(brief, "%s", plan.disk_caveat.text);
}

const struct mck_answer mck_plan_answer = { .title = "Plan", .sum_up = sum_up };
