/* How many tokens a second the machine can feed, and what limits that. */
#include "base/lists.h"
#include "tools/answer/answers.h"
#include "tools/answer/leads.h"

/* Of several cache sizes, the first leads. A rate that rests on one token is no ceiling. */
static const struct mck_metric *find_ceiling(const struct mck_case_result *replay)
{
	const struct mck_metric *rate = mck_next_metric(replay, "tokens_per_s", NULL);
	const struct mck_metric *tokens = mck_metric_beside(replay, "tokens", rate);

	return tokens && tokens->value < 2 ? NULL : rate;
}

static struct mck_text terms_of(const struct mck_metric *ceiling)
{
	return mck_text_of("at most%s%s", ceiling->holds_for ? ", " : "",
			   ceiling->holds_for ? ceiling->holds_for : "");
}

static void remark_on_ceiling(struct mck_brief *brief, const struct mck_metric *ceiling)
{
	if (ceiling && ceiling != brief->metric)
		mck_brief_remark(brief, "%s %s", mck_amount_text(mck_amount_of(ceiling)).text,
				 terms_of(ceiling).text);
}

/* Each cache size has a note on its bottleneck, and the first is the leading ceiling's. */
static void quote_first_bottleneck(struct mck_brief *brief)
{
	for (size_t i = 0; i < brief->source->note_count; i++) {
		if (brief->source->notes[i].topic == MCK_TOPIC_BOTTLENECK) {
			mck_brief_quote(brief, &brief->source->notes[i]);
			return;
		}
	}
}

/* The first policy is the one that a replay uses. Of its sizes, the middle one says the most. */
static void tell_hit_rate(struct mck_brief *brief)
{
	const struct mck_case_result *cache = mck_brief_case(brief, "replay.cache");
	const struct mck_metric *first = mck_next_metric(cache, "hit_rate", NULL);
	const struct mck_metric *by_size[MCK_MAX_LIST];
	size_t count = 0;

	for (const struct mck_metric *rate = first; rate && count < MCK_MAX_LIST;
	     rate = mck_next_metric(cache, "hit_rate", rate))
		if (mck_have_same_param(rate, first, "policy") && mck_have_same_param(rate, first, "phase"))
			by_size[count++] = rate;
	if (count == 0)
		return;
	brief->title = "Cache";
	brief->figure.number = mck_text_of("%s%%", mck_figure_text(by_size[count / 2]).text);
	brief->words = mck_text_of("of experts hit in a simulated cache (%s)%s",
				   mck_params_label(&by_size[count / 2]->params).text,
				   first->basis == MCK_BASIS_ESTIMATED ? ", with uniform routing" : "");
}

static void sum_up(struct mck_brief *brief)
{
	const struct mck_case_result *direct = mck_brief_case(brief, "replay.decode");
	const struct mck_case_result *mapped = mck_brief_case(brief, "replay.mmap");
	const struct mck_case_result *leading = find_ceiling(direct) ? direct : mapped;

	if (!find_ceiling(leading)) {
		if (mck_next_metric(direct, "tokens_per_s", NULL) ||
		    mck_next_metric(mapped, "tokens_per_s", NULL))
			brief->words = mck_text_of(
				"there is no ceiling: one token was replayed, which is too few");
		else
			tell_hit_rate(brief);
		return;
	}
	mck_lead_with(brief, leading, find_ceiling(leading));
	brief->words = terms_of(brief->metric);
	quote_first_bottleneck(brief);
	for (const struct mck_metric *rate = NULL;
	     leading == direct && (rate = mck_next_metric(direct, "tokens_per_s", rate));)
		remark_on_ceiling(brief, rate);
	remark_on_ceiling(brief, find_ceiling(mapped));
	mck_brief_quote_topic(brief, direct, MCK_TOPIC_ADVICE);
	mck_remark_on_disk(brief);
}

const struct mck_answer mck_replay_answer = { .title = "Ceiling", .sum_up = sum_up };
