/* How fast the cores read host memory, and whether the allocator matters. */
#include "tools/answer/answers.h"
#include "tools/answer/leads.h"

static const struct mck_lead LEADS[] = {
	{ "memory.gather", "gathering experts" },
	{ "memory.copy", "copying on one core" },
	{ 0 },
};

/* Whether the two figures are of the same work, on banks of different allocators. */
static bool are_rivals(const struct mck_metric *a, const struct mck_metric *b)
{
	return mck_have_same_param(a, b, "quant") && mck_have_same_param(a, b, "numa_node") &&
	       mck_have_same_param(a, b, "cpu_node") &&
	       !mck_have_same_param(a, b, "bank_allocator");
}

/* A difference counts only if the ranges of the two figures do not overlap. */
static void compare_allocators(struct mck_brief *brief)
{
	const struct mck_metric *best = brief->metric;
	const struct mck_metric *slowest = NULL;
	bool has_rival = false;

	for (const struct mck_metric *other = NULL;
	     (other = mck_next_metric(brief->source, "throughput", other));) {
		if (!are_rivals(best, other))
			continue;
		has_rival = true;
		if (other->high < best->low && (!slowest || other->value < slowest->value))
			slowest = other;
	}
	if (has_rival && !slowest)
		mck_text_add(&brief->words, "; the allocators do not differ beyond the noise");
	else if (mck_param_of(best, "bank_allocator")[0])
		mck_text_add(&brief->words, ", with %s", mck_param_of(best, "bank_allocator"));
	if (slowest && best->value > 0)
		mck_text_add(&brief->words, "; %s is %.0f%% slower",
			     mck_param_of(slowest, "bank_allocator"),
			     100 * (1 - slowest->value / best->value));
}

static void sum_up(struct mck_brief *brief)
{
	if (mck_lead_with_throughput(brief, LEADS))
		compare_allocators(brief);
}

/* The notes of these two say whether banks are pinned, and which checks this kernel hides. */
const struct mck_answer mck_memory_answer = { .title = "Host memory",
					      .sum_up = sum_up,
					      .all_notes_of = MCK_WORDS("memory.routing",
									"memory.release") };
