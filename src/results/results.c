#include "results/results.h"

const char *const mck_status_names[] = {
	[MCK_STATUS_FAIL] = "fail", [MCK_STATUS_PASS] = "pass", [MCK_STATUS_SKIP] = "skip", NULL
};
const char *const mck_better_names[] = {
	[MCK_BETTER_HIGHER] = "higher", [MCK_BETTER_LOWER] = "lower", NULL
};
const char *const mck_basis_names[] = {
	[MCK_BASIS_MEASURED] = "measured", [MCK_BASIS_ESTIMATED] = "estimated", NULL
};
const char *const mck_kind_names[] = {
	[MCK_KIND_TIMED] = "timed", [MCK_KIND_EXACT] = "exact", [MCK_KIND_CONTEXT] = "context", NULL
};
const char *const mck_topic_headings[] = { [MCK_TOPIC_NONE] = "",
					   [MCK_TOPIC_ADVICE] = "advice: ",
					   [MCK_TOPIC_CEILING] = "ceiling: ",
					   [MCK_TOPIC_BOTTLENECK] = "bottleneck: ",
					   [MCK_TOPIC_SPEED] = "speed: ",
					   [MCK_TOPIC_WARNING] = "warning: ",
					   NULL };

int mck_case_add_note(struct mck_case_result *result, struct mck_arena *arena, enum mck_topic topic,
		      const char *text, struct mck_error *err)
{
	const struct mck_text line = mck_text_of("%s", text);

	for (size_t i = 0; i < result->note_count; i++)
		if (result->notes[i].topic == topic &&
		    strcmp(result->notes[i].text, line.text) == 0)
			return 0;
	if (result->note_count == MCK_MAX_NOTES)
		return 0;

	const struct mck_note note = { topic, mck_arena_text(arena, line.text, strlen(line.text)) };

	if (!note.text || !MCK_ARENA_ADD(arena, result->notes, result->note_count, note))
		return mck_fail_memory(err);
	return 0;
}

struct mck_text mck_note_line(const struct mck_note *note)
{
	return mck_text_of("%s%s", mck_topic_headings[note->topic], note->text);
}

size_t mck_results_count(const struct mck_results *results, enum mck_status status)
{
	size_t count = 0;

	for (size_t i = 0; i < results->case_count; i++)
		count += results->cases[i].status == status;
	return count;
}

struct mck_text mck_run_part_name(struct mck_run_part part)
{
	return mck_text_of("part %" PRIu64 " of %" PRIu64, part.number, part.count);
}

bool mck_results_cases_passed(const struct mck_results *results)
{
	return !results->interrupted && mck_results_count(results, MCK_STATUS_FAIL) == 0 &&
	       mck_results_count(results, MCK_STATUS_PASS) > 0;
}

bool mck_results_passed(const struct mck_results *results)
{
	return results->part.count == 0 && mck_results_cases_passed(results);
}
