/* A plan on a terminal. */
#include "harness/console.h"
#include "tools/answer/plan_answer.h"

enum { LABEL_WIDTH = 16, FIGURE_WIDTH = 21, LIMIT_WIDTH = 22 };

/* The first line starts with @lead, and the others line up under the text. */
static void print_wrapped(const char *lead, const char *text, FILE *out)
{
	if (!text[0])
		return;
	fputs(lead, out);
	mck_print_wrapped(
		text, (struct mck_margins){ strlen(lead), strlen(lead), MCK_CONSOLE_WIDTH }, out);
}

static void print_table(const struct mck_plan_answer *answer, FILE *out)
{
	print_wrapped("", MCK_PLAN_CAPTION, out);
	fprintf(out, "\n%-*s%-*s%s\n", LABEL_WIDTH, "Memory", FIGURE_WIDTH + LIMIT_WIDTH,
		mck_plan_engine_titles[MCK_PLAN_MAPPED], mck_plan_engine_titles[MCK_PLAN_DIRECT]);
	for (const struct mck_plan_row *row = answer->rows; row < answer->rows + answer->row_count;
	     row++) {
		struct mck_text line = mck_text_of("%-*s", LABEL_WIDTH, row->label.text);

		for (size_t engine = 0; engine < MCK_PLAN_ENGINES; engine++)
			mck_text_add(&line, "%-*s %-*s", FIGURE_WIDTH - 1,
				     row->cells[engine].figure.text, LIMIT_WIDTH,
				     row->cells[engine].limit.text);
		print_wrapped("", mck_text_trim(line.text), out);
	}
	fputc('\n', out);
}

void mck_plan_print(const struct mck_results *results, FILE *out)
{
	struct mck_plan_answer answer;

	if (!mck_plan_answer_of(results, &answer)) {
		for (size_t i = 0; i < results->case_count; i++)
			print_wrapped("",
				      mck_text_of("%s: %s", results->cases[i].id,
						  results->cases[i].reason)
					      .text,
				      out);
		return;
	}
	print_wrapped("", answer.model.text, out);
	fputc('\n', out);
	print_wrapped("", answer.disk.text, out);
	print_wrapped("", answer.memory.text, out);
	fputc('\n', out);
	if (answer.row_count > 0)
		print_table(&answer, out);
	print_wrapped("", answer.best_change.text, out);
	if (answer.best_change.text[0])
		fputc('\n', out);
	if (answer.row_count > 0)
		print_wrapped("", MCK_PLAN_LEGEND, out);
	for (size_t i = 0; i < answer.remark_count; i++)
		print_wrapped("- ", answer.remarks[i].text, out);
}
