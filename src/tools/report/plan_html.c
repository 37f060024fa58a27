/* A plan in report.html. */
#include "tools/answer/plan_answer.h"
#include "tools/report/html.h"

static void write_table(const struct mck_plan_answer *answer, FILE *out)
{
	mck_html(out,
		 "<p class='soft group'>%s</p><div class='scroll'><table "
		 "class='plan'><tr><th>Memory</th>",
		 MCK_PLAN_CAPTION);
	for (size_t engine = 0; engine < MCK_PLAN_ENGINES; engine++)
		mck_html(out, "<th>%s</th>", mck_plan_engine_titles[engine]);
	mck_html(out, "</tr>\n");
	for (size_t i = 0; i < answer->row_count; i++) {
		const struct mck_plan_row *row = &answer->rows[i];

		mck_html(out, "<tr><td>%s</td>", row->label.text);
		for (size_t engine = 0; engine < MCK_PLAN_ENGINES; engine++)
			mck_html(out, "<td>%s <small>%s</small></td>",
				 row->cells[engine].figure.text, row->cells[engine].limit.text);
		mck_html(out, "</tr>\n");
	}
	mck_html(out, "</table></div>\n");
}

void mck_plan_html(const struct mck_results *results, FILE *out)
{
	struct mck_plan_answer answer;

	if (!mck_plan_answer_of(results, &answer))
		return;
	mck_html(out, "<h2>Plan</h2><div class='card'><p><b>%s</b></p>\n", answer.best_change.text);
	if (answer.row_count > 0)
		write_table(&answer, out);
	mck_html(out, "<p class='soft group'>%s</p>\n", MCK_PLAN_LEGEND);
	for (size_t i = 0; i < answer.remark_count; i++)
		mck_html(out, "<p class='soft remark'>%s</p>\n", answer.remarks[i].text);
	mck_html(out, "</div>\n");
}
