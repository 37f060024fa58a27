/* The output of --verbose and of --tap: every case, with its tables and notes. */
#include "harness/answer.h"
#include "harness/console.h"
#include "results/table.h"

#define INDENT "      "

static const char *heading(const struct mck_table *table, size_t column, bool unit)
{
	return unit ? table->units[column] : table->names[column];
}

static void print_grid(const struct mck_table *table, const char *lead)
{
	int widths[MCK_MAX_COLUMNS] = { 0 };
	bool has_units = false;

	if (table->common.count > 0)
		printf("%s%s\n", lead, mck_params_describe(&table->common).text);
	for (size_t column = 0; column < table->column_count; column++) {
		size_t width = mck_max(strlen(table->names[column]), strlen(table->units[column]));

		for (size_t row = 0; row < table->row_count; row++)
			width = mck_max(width, strlen(mck_table_cell(table, row, column).text));
		widths[column] = (int)width + (column ? 2 : 0);
		has_units |= table->units[column][0] != '\0';
	}
	for (size_t line = 0; line < 2 + table->row_count; line++) {
		if (line == 1 && !has_units)
			continue;
		fputs(lead, stdout);
		for (size_t column = 0; column < table->column_count; column++)
			printf("%*s", widths[column],
			       line < 2 ? heading(table, column, line == 1)
					: mck_table_cell(table, line - 2, column).text);
		putchar('\n');
	}
}

static void print_row(const struct mck_table *table, const char *lead)
{
	fputs(lead, stdout);
	for (size_t column = 0; column < table->column_count; column++)
		printf("%s%s %s%s%s", column ? ", " : "", table->names[column],
		       mck_table_cell(table, 0, column).text, table->units[column][0] ? " " : "",
		       table->units[column]);
	if (table->common.count > 0)
		printf(" (%s)", mck_params_describe(&table->common).text);
	putchar('\n');
}

static void print_verdict(const struct mck_results *results, size_t index, bool tap)
{
	const struct mck_case_result *result = &results->cases[index];
	const struct mck_text share =
		results->part.count > 0
			? mck_text_of(" (only %s)", mck_run_part_name(results->part).text)
			: (struct mck_text){ "" };
	const bool failed = result->status == MCK_STATUS_FAIL;

	if (tap) {
		/* A failure's reason goes in a comment, where "# TODO" in a name cannot excuse it.
		 */
		printf("%s %zu - %s%s%s%s\n", failed ? "not ok" : "ok", index + 1, result->id,
		       share.text,
		       failed                              ? "\n# " INDENT
		       : result->status == MCK_STATUS_SKIP ? " # SKIP "
							   : "",
		       result->reason);
		return;
	}
	mck_console_status(results, result->status);
	printf("  %s%s%s\n", result->id, result->reason[0] ? ": " : "", result->reason);
}

static bool ends_the_run(const struct mck_note *note)
{
	return note->topic == MCK_TOPIC_ADVICE || note->topic == MCK_TOPIC_SPEED;
}

void mck_console_case(const struct mck_results *results, size_t index, bool tap)
{
	const struct mck_case_result *result = &results->cases[index];
	const char *lead = tap ? "# " INDENT : INDENT;
	struct mck_table table;

	mck_console_clear();
	print_verdict(results, index, tap);
	for (size_t with_params = 0; with_params < 2; with_params++) {
		mck_table_make(&table, result, with_params);
		if (table.row_count > 0)
			(table.row_count == 1 ? print_row : print_grid)(&table, lead);
	}
	for (size_t i = 0; i < result->note_count; i++)
		if (!ends_the_run(&result->notes[i]))
			printf("%s- %s\n", lead, mck_note_line(&result->notes[i]).text);
	fflush(stdout);
}

void mck_console_summary(const struct mck_results *results, const char *out_folder, bool tap)
{
	const char *lead = tap ? "# " : "";

	fputs(tap ? "" : "\n", stdout);
	for (const struct mck_case_result *result = results->cases;
	     result < results->cases + results->case_count; result++)
		for (size_t i = 0; i < result->note_count; i++)
			if (ends_the_run(&result->notes[i]))
				printf("%s%s %s\n", lead, result->id,
				       mck_note_line(&result->notes[i]).text);
	printf("%sResults are in %s\n", lead, mck_text_of("%s", out_folder).text);
	printf("%s%s\n", lead, mck_results_tally(results).text);
	if (tap)
		printf("1..%zu\n", results->case_count);
	fflush(stdout);
}
