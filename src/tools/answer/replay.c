/* How many tokens a second the machine can feed, and what limits that. */
#include "base/lists.h"
#include "tools/answer/answers.h"
#include "tools/answer/leads.h"

/* A rate that rests on one token is no ceiling. */
static bool is_ceiling(const struct mck_case_result *replay, const struct mck_metric *rate)
{
	const struct mck_metric *tokens = mck_metric_beside(replay, "tokens", rate);

	return rate && (!tokens || tokens->value >= 2);
}

/* Of several rates, the first leads. */
static const struct mck_metric *find_ceiling(const struct mck_case_result *replay)
{
	const struct mck_metric *rate = mck_next_metric(replay, "tokens_per_s", NULL);

	return is_ceiling(replay, rate) ? rate : NULL;
}

static struct mck_text name_drives(const struct mck_metric *ceiling)
{
	const char *drive = mck_param_of(ceiling, "drive");

	if (strcmp(drive, "all") == 0)
		return mck_text_of(" from all drives together");
	return drive[0] ? mck_text_of(" from drive %s alone", drive) : (struct mck_text){ "" };
}

static struct mck_text terms_of(const struct mck_metric *ceiling)
{
	return mck_text_of("at most%s%s%s", name_drives(ceiling).text,
			   ceiling->holds_for ? ", " : "",
			   ceiling->holds_for ? ceiling->holds_for : "");
}

/* These differ from the leading ceiling only in their cache or their drives. */
static void remark_on_further_ceilings(struct mck_brief *brief)
{
	for (const struct mck_metric *rate = brief->metric;
	     (rate = mck_next_metric(brief->source, "tokens_per_s", rate));) {
		const struct mck_param *cache = mck_params_find(&rate->params, "cache_bytes");
		const struct mck_metric *hits = mck_metric_beside(brief->source, "hit_rate", rate);

		if (!cache || !is_ceiling(brief->source, rate))
			continue;
		mck_brief_remark(brief, "%s%s with %s of cache%s",
				 mck_amount_text(mck_amount_of(rate)).text, name_drives(rate).text,
				 mck_param_text(cache).text,
				 hits && hits->value >= 100 ? ", which never misses" : "");
	}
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
		if (mck_have_same_param(rate, first, "policy") &&
		    mck_have_same_param(rate, first, "phase"))
			by_size[count++] = rate;
	if (count == 0)
		return;
	brief->title = "Cache";
	brief->figure.number = mck_text_of("%s%%", mck_figure_text(by_size[count / 2]).text);
	brief->words =
		mck_text_of("of experts hit in a simulated cache (%s)%s",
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
	/* replay.decode has this param only where it chose less memory than the machine has. */
	if (leading == direct && mck_params_find(&brief->metric->params, "memory_bytes"))
		mck_brief_remark(brief, "it fits in RAM here, so less memory was assumed; choose "
					"with --memory-limit");
	remark_on_further_ceilings(brief);
	if (leading != mapped && find_ceiling(mapped))
		mck_brief_remark(brief, "%s %s",
				 mck_amount_text(mck_amount_of(find_ceiling(mapped))).text,
				 terms_of(find_ceiling(mapped)).text);
	mck_brief_quote_topic(brief, direct, MCK_TOPIC_ADVICE);
	mck_remark_on_disk(brief);
}

const struct mck_answer mck_replay_answer = { .title = "Ceiling", .sum_up = sum_up };
