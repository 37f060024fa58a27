#include "tools/evidence/evidence.h"

#include <math.h>

const struct mck_drop_kind mck_drop_kinds[MCK_DROP_COUNT] = {
	[MCK_DROP_TRANSCRIPT] = { "transcript_rows", "transcript rows" },
	[MCK_DROP_ROW] = { "other_rows", "rows that are neither a request nor a run" },
	[MCK_DROP_VALUE] = { "row_values", "values that do not have their key's form" },
	[MCK_DROP_STATS_VALUE] = { "stats_values",
				   "stats values that are text or not named by --counters" },
	[MCK_DROP_INTEGER_ARRAY] = { "integer_arrays",
				     "long integer arrays, which may be token ids" },
	[MCK_DROP_CASE] = { "cases", "cases with an unknown id, or of only one part of a run" },
	[MCK_DROP_METRIC] = { "metrics", "metrics with an unknown name, unit, basis or value" },
	[MCK_DROP_PARAM] = { "params", "params with an unknown name or value" },
};

void mck_spread_add(struct mck_spread *spread, double value)
{
	if (!isfinite(value))
		return;
	if (spread->count == 0 || value < spread->min)
		spread->min = value;
	if (spread->count == 0 || value > spread->max)
		spread->max = value;
	spread->sum += value;
	spread->count++;
}

double mck_spread_mean(const struct mck_spread *spread)
{
	if (spread->count == 0)
		return NAN;
	/* Rounding could leave the mean of equal values just outside them. */
	return fmin(fmax((double)(spread->sum / spread->count), spread->min), spread->max);
}

const char *mck_own_word(struct mck_choices choices, const char *text)
{
	const char *word = mck_choice_find(choices, text);

	return word && strcmp(word, text) == 0 ? word : NULL;
}

void mck_evidence_drop(struct mck_evidence *evidence, enum mck_drop kind, struct mck_origin origin)
{
	if (evidence->dropped[kind].count++ == 0)
		evidence->dropped[kind].first = origin;
}

void mck_evidence_free(struct mck_evidence *evidence)
{
	for (size_t i = 0; i < evidence->stats_count; i++)
		cJSON_Delete(evidence->stats[i].numbers);
	free(evidence->files);
	free(evidence->summaries);
	free(evidence->stats);
	free(evidence->cases);
	free(evidence->metrics);
	mck_arena_free(&evidence->arena);
	*evidence = (struct mck_evidence){ 0 };
}
