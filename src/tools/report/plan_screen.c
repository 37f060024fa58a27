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

static void print_reasons(const struct mck_results *results, enum mck_status status,
			  const char *lead, FILE *out)
{
	for (const struct mck_case_result *result = results->cases;
	     result < results->cases + results->case_count; result++)
		if (result->status == status)
			print_wrapped(lead, mck_text_of("%s  %s", result->id, result->reason).text,
				      out);
}

void mck_plan_print(const struct mck_results *results, FILE *out)
{
	struct mck_plan_answer answer;

	if (!mck_plan_answer_of(results, &answer)) {
		print_reasons(results, MCK_STATUS_FAIL, "FAIL  ", out);
		print_reasons(results, MCK_STATUS_SKIP, "SKIP  ", out);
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
	if (mck_results_count(results, MCK_STATUS_FAIL) > 0)
		fputc('\n', out);
	print_reasons(results, MCK_STATUS_FAIL, "FAIL  ", out);
}
