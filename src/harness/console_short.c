/* The default output: a line for each suite, every failure in full, and skips folded by cause. */
#include "harness/answer.h"
#include "harness/console.h"

/* A line has a status, a name and words. The last two start in these columns. */
enum { NAME_COLUMN = 6, WORDS_COLUMN = 17 };

/* A failure may be long, so its further lines are indented less. */
static void print_line(const struct mck_results *results, enum mck_status status, const char *name,
		       const char *words)
{
	const size_t indent = status == MCK_STATUS_FAIL ? NAME_COLUMN : WORDS_COLUMN;
	const struct mck_margins margins = { NAME_COLUMN, indent, MCK_CONSOLE_WIDTH };
	char line[2 * MCK_MESSAGE_BYTES + WORDS_COLUMN];

	mck_text_line(line, sizeof(line), "%-*s  %s", WORDS_COLUMN - NAME_COLUMN - 2, name, words);
	mck_console_status(results, status);
	fputs("  ", stdout);
	mck_print_wrapped(line, margins, stdout);
}

static void print_item(struct mck_text text, size_t indent)
{
	printf("%*s- ", (int)indent, "");
	mck_print_wrapped(text.text,
			  (struct mck_margins){ indent + 2, indent + 2, MCK_CONSOLE_WIDTH },
			  stdout);
}

static void print_answer(const struct mck_brief *brief)
{
	print_line(brief->results, MCK_STATUS_PASS, brief->name.text,
		   mck_brief_sentence(brief).text);
	for (const struct mck_remark *remark = brief->remarks;
	     remark < brief->remarks + brief->remark_count; remark++)
		print_item(mck_note_line(&(struct mck_note){ remark->topic, remark->text.text }),
			   WORDS_COLUMN);
	if (brief->remarks_left_out > 0)
		print_item(
			mck_text_of("and %zu more, which --verbose shows", brief->remarks_left_out),
			WORDS_COLUMN);
}

/* A failure's notes say where the faults are, so it is folded only into one with the same notes. */
static bool end_alike(const struct mck_case_result *a, const struct mck_case_result *b)
{
	if (a->status != b->status || strcmp(a->reason, b->reason) != 0)
		return false;
	if (a->status == MCK_STATUS_SKIP)
		return true;
	for (size_t i = 0; i < mck_min(a->note_count, b->note_count); i++)
		if (strcmp(a->notes[i].text, b->notes[i].text) != 0)
			return false;
	return a->note_count == b->note_count;
}

/*
 * Names the cases that ended as @first did, or the suite if several did and no other is left. It
 * returns nothing if an earlier case has spoken for them.
 */
static struct mck_text name_alike(const struct mck_brief *brief,
				  const struct mck_case_result *first)
{
	struct mck_text names = { "" };
	size_t alike = 0;
	size_t all = 0;

	for (const struct mck_case_result *each = NULL; (each = mck_brief_next_case(brief, each));
	     all++) {
		if (!end_alike(each, first))
			continue;
		if (each < first)
			return (struct mck_text){ "" };
		mck_text_add(&names, "%s%s", alike++ ? ", " : "", each->id);
	}
	return alike > 1 && alike == all ? brief->name : names;
}

static void print_reasons(const struct mck_brief *brief, enum mck_status status)
{
	const bool failed = status == MCK_STATUS_FAIL;

	for (const struct mck_case_result *result = NULL;
	     (result = mck_brief_next_case(brief, result));) {
		const struct mck_text names = name_alike(brief, result);

		if (result->status != status || !names.text[0])
			continue;
		print_line(brief->results, status, names.text, result->reason);
		for (size_t i = 0; failed && i < result->note_count; i++)
			print_item(mck_note_line(&result->notes[i]), NAME_COLUMN);
	}
}

void mck_console_brief(mck_suites suites, const struct mck_results *results, const char *name)
{
	struct mck_brief brief;

	mck_brief_make(&brief, suites, results, name);
	mck_console_clear();
	if (brief.status == MCK_STATUS_PASS)
		print_answer(&brief);
	print_reasons(&brief, MCK_STATUS_FAIL);
	print_reasons(&brief, MCK_STATUS_SKIP);
	fflush(stdout);
}

/* Leaves out the current folder, if @path lies inside it. */
static const char *shorten(const char *path)
{
	const struct mck_path here = mck_path_absolute(".");
	const size_t length = strlen(here.text);

	return mck_text_starts(path, here.text) && path[length] == '/' ? path + length + 1 : path;
}

void mck_console_tally(const struct mck_results *results, const char *out_folder,
		       const char *details)
{
	char line[PATH_MAX + MCK_MESSAGE_BYTES];

	mck_text_line(line, sizeof(line), "%s%s. Details: %s, or --verbose",
		      results->interrupted ? "The run was interrupted. " : "",
		      mck_results_tally(results).text,
		      shorten(mck_path_join(out_folder, details).text));
	/* It stays one line, so that a script can take it with tail. */
	printf("\n%s\n", line);
	fflush(stdout);
}
