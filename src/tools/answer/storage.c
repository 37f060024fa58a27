/* How fast the disk gives experts, at its best. */
#include "tools/answer/answers.h"
#include "tools/answer/leads.h"

/* The first of these cases that has a throughput speaks for the disk. */
static const struct mck_lead LEADS[] = {
	{ "storage.depth", "for experts" },
	{ "storage.direct", "for experts, read directly" },
	{ "storage.cold", "for experts, through an empty page cache" },
	{ "storage.sweep", "for random blocks" },
	{ "storage.sequential", "for blocks in order" },
	{ "storage.layout", "for experts" },
	{ "storage.warm", "for experts in the page cache, which is the speed of RAM" },
	{ 0 },
};

static const struct mck_metric *best_of_drive(const struct mck_case_result *result,
					      const char *drive)
{
	const struct mck_metric *best = NULL;

	for (const struct mck_metric *rate = NULL;
	     (rate = mck_next_metric(result, "throughput", rate));)
		if (strcmp(mck_param_of(rate, "drive"), drive) == 0 &&
		    (!best || rate->value > best->value))
			best = rate;
	return best;
}

/* With mirrors, all the drives together lead, even if one alone was faster. */
static void tell_drives(struct mck_brief *brief)
{
	const struct mck_metric *together = best_of_drive(brief->source, "all");
	const struct mck_metric *alone;
	struct mck_text rates = { "" };
	size_t count = 0;

	if (!together)
		return;
	for (; (alone = best_of_drive(brief->source, mck_text_of("%zu", count + 1).text)); count++)
		mck_text_add(&rates, "%s%s", count ? ", " : "",
			     mck_amount_text(mck_amount_of(alone)).text);
	mck_lead_with(brief, brief->source, together);
	mck_text_add(&brief->words, " from %zu drives together", count);
	mck_brief_remark(brief, "each drive alone: %s", rates.text);
}

static void tell_how(struct mck_brief *brief)
{
	const struct mck_params *params = &brief->metric->params;
	const struct mck_param *layout = mck_params_find(params, "layout");
	const struct mck_param *block = mck_params_find(params, "block_bytes");
	const struct mck_param *engine = mck_params_find(params, "engine");
	const struct mck_param *depth = mck_params_find(params, "depth");
	const struct mck_param *threads = mck_params_find(params, "threads");

	if (layout)
		mck_text_add(&brief->words, " in the %s", layout->text);
	if (block)
		mck_text_add(&brief->words, " (%s)", mck_param_text(block).text);
	if (engine)
		mck_text_add(&brief->words, ", with %s", engine->text);
	if (depth)
		mck_text_add(&brief->words, " at depth %s%s", depth->text,
			     mck_params_find(params, "drive") ? " on each" : "");
	if (threads)
		mck_text_add(&brief->words, " on %s thread%s", threads->text,
			     strcmp(threads->text, "1") == 0 ? "" : "s");
}

static void remark_on_layout(struct mck_brief *brief)
{
	const struct mck_metric *ratio =
		mck_next_metric(mck_brief_case(brief, "storage.layout"), "ratio", NULL);

	if (ratio && ratio->low <= 1 && ratio->high >= 1)
		mck_brief_remark(
			brief, "the store and the checkpoint read equally fast, within the noise");
	else if (ratio)
		mck_brief_remark(brief, "the store reads %.2f x as fast as the checkpoint",
				 ratio->value);
}

static void sum_up(struct mck_brief *brief)
{
	if (!mck_lead_with_throughput(brief, LEADS))
		return;
	tell_drives(brief);
	tell_how(brief);
	if (mck_params_find(&brief->metric->params, "source"))
		brief->title = "Network";
	remark_on_layout(brief);
	mck_remark_on_disk(brief);
	mck_remark_if_synthetic(brief);
}

const struct mck_answer mck_storage_answer = { .title = "Disk", .sum_up = sum_up };
