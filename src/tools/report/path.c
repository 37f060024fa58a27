#include "tools/report/path.h"

#include "tools/answer/answers.h"
#include "tools/answer/leads.h"

static const struct stage_rule {
	const char *suite;
	const struct mck_answer *answer;
	/* These two name metrics of the replay. */
	const char *share;
	const char *replayed;
} STAGES[MCK_PATH_STAGES] = {
	{ "storage", &mck_storage_answer, "disk_share", "throughput" },
	{ "memory", &mck_memory_answer, "memory_share", "memory_throughput" },
	{ "gpu", &mck_gpu_answer, "gpu_share", NULL },
};

static void find_stage(struct mck_path_stage *stage, const struct stage_rule *rule,
		       mck_suites suites, const struct mck_brief *replay)
{
	struct mck_brief *brief = &stage->brief;

	mck_brief_make(brief, suites, replay->results, rule->suite);
	if (!brief->title)
		brief->title = rule->answer->title;
	/* Another cache size's figure must not stand in for one that the ceiling's lacks. */
	stage->replayed =
		rule->replayed ? mck_metric_beside(replay->source, rule->replayed, replay->metric)
			       : NULL;
	stage->share = mck_metric_beside(replay->source, rule->share, replay->metric);
	stage->is_bottleneck = false;
	if (brief->words.text[0] || !stage->replayed)
		return;
	mck_lead_with(brief, replay->source, stage->replayed);
	brief->words = mck_text_of("in the replay");
	if (rule->answer == &mck_storage_answer &&
	    mck_params_find(&stage->replayed->params, "source"))
		brief->title = "Network";
	stage->replayed = NULL;
}

static void find_bottleneck(struct mck_stages *path, const struct mck_brief *replay)
{
	const struct mck_metric *largest =
		mck_metric_beside(replay->source, "compute_share", replay->metric);
	struct mck_path_stage *slowest = NULL;

	for (size_t i = 0; i < MCK_PATH_STAGES; i++) {
		const struct mck_metric *share = path->stages[i].share;

		if (share && (!largest || share->value > largest->value)) {
			largest = share;
			slowest = &path->stages[i];
		}
	}
	if (slowest)
		slowest->is_bottleneck = true;
	path->bottleneck = slowest ? slowest->brief.title : largest ? "Compute" : NULL;
}

void mck_stages_find(struct mck_stages *path, mck_suites suites, const struct mck_results *results)
{
	struct mck_brief replay;
	size_t measured = 0;

	mck_brief_make(&replay, suites, results, "replay");
	for (size_t i = 0; i < MCK_PATH_STAGES; i++) {
		find_stage(&path->stages[i], &STAGES[i], suites, &replay);
		measured += path->stages[i].brief.metric != NULL;
	}
	find_bottleneck(path, &replay);
	path->is_worth_showing = measured > 1 || path->bottleneck;
}

bool mck_stages_show(const struct mck_stages *path, const struct mck_brief *brief)
{
	for (size_t i = 0; path->is_worth_showing && i < MCK_PATH_STAGES; i++)
		if (brief->answer == STAGES[i].answer)
			return true;
	return false;
}
