/* Runs the stages of a comparison. */
#include "support/unchanged.h"
#include "verify/conversion/comparison.h"
#include "verify/conversion/float_reader.h"

/* In a model that is wrong throughout, the first few hundred matrices show why. */
enum { MOST_SEARCHES = 256 };

/* Rotated weights look like another model's, so only a matrix that passes says anything. */
static void excuse_rotated(struct mck_comparison *comparison, const struct mck_layer_pair *layer)
{
	for (size_t i = 0; i < layer->group_count; i++) {
		struct mck_outcome *outcomes = comparison->groups[layer->first_group + i].outcomes;

		for (size_t slot = 0; slot < MCK_GROUP_ROLES; slot++)
			if (outcomes[slot].cause >= MCK_CAUSE_SCALE &&
			    outcomes[slot].cause <= MCK_CAUSE_UNRELATED)
				outcomes[slot].cause = MCK_CAUSE_ROTATED;
	}
}

static int look_closer(struct mck_comparison *comparison, const struct mck_layer_pair *layer,
		       struct mck_error *err)
{
	const struct mck_view *const *views = comparison->conversion->views;

	if (views[MCK_CONVERTED_SIDE] &&
	    views[MCK_CONVERTED_SIDE]->rotated != views[MCK_SOURCE_SIDE]->rotated)
		excuse_rotated(comparison, layer);
	/* Siblings may fall to other parts, so merge checks them. */
	if (!mck_share_is_part(comparison->conversion->share))
		MCK_TRY(mck_check_siblings(comparison, layer, err));
	return mck_find_causes(comparison, layer, err);
}

static bool is_left_out(const struct mck_comparison *comparison, const struct mck_layer_pair *layer)
{
	for (size_t i = 0; i < layer->group_count; i++)
		if (!comparison->groups[layer->first_group + i].is_left_out)
			return false;
	return true;
}

static int measure_groups(struct mck_comparison *comparison, struct mck_error *err)
{
	const struct mck_share *share = comparison->conversion->share;

	if (mck_share_is_merge(share))
		return mck_comparison_load(comparison, err);
	MCK_TRY(mck_compare_groups(comparison, 0, comparison->group_count, err));
	return mck_share_is_part(share) ? mck_comparison_save(comparison, err) : 0;
}

static int compare_checkpoints(struct mck_comparison *comparison, struct mck_error *err)
{
	for (size_t i = 0; i < comparison->layer_count; i++)
		if (!is_left_out(comparison, &comparison->layers[i]))
			MCK_TRY(mck_find_input_factors(comparison, &comparison->layers[i], err));
	MCK_TRY(measure_groups(comparison, err));
	for (size_t i = 0; i < comparison->layer_count; i++)
		MCK_TRY(look_closer(comparison, &comparison->layers[i], err));
	return 0;
}

/* Layer by layer, since only one layer's samples of the answers are kept. */
static int compare_with_reader(struct mck_comparison *comparison, struct mck_error *err)
{
	MCK_TRY(mck_float_reader_start(comparison, err));
	for (size_t i = 0; i < comparison->layer_count; i++) {
		const struct mck_layer_pair *layer = &comparison->layers[i];

		MCK_TRY(mck_compare_groups(comparison, layer->first_group, layer->group_count,
					   err));
		MCK_TRY(look_closer(comparison, layer, err));
	}
	return mck_float_reader_finish(comparison, err);
}

static int run_stages(struct mck_comparison *comparison, struct mck_values_verdict *verdict,
		      struct mck_error *err)
{
	const struct mck_conversion *conversion = comparison->conversion;

	MCK_TRY(mck_comparison_pair(comparison, err));
	if (comparison->layer_count == 0)
		return mck_fail(err, -EINVAL, "no layer of experts is there to compare");

	uint64_t bytes = comparison->total_bytes;

	if (mck_share_is_part(conversion->share))
		MCK_TRY(mck_comparison_divide(comparison, &bytes, err));
	mck_progress_start(conversion->progress, "comparing values", bytes);

	const int code = conversion->reader ? compare_with_reader(comparison, err)
					    : compare_checkpoints(comparison, err);

	/* A change comes first: it explains a failed read, and voids whatever was seen. */
	for (enum mck_side side = 0; side < MCK_SIDES && conversion->views[side]; side++)
		MCK_TRY(mck_map_check_unchanged(conversion->views[side]->map, err));
	MCK_TRY(code);
	mck_summarise(comparison, verdict);
	return mck_gather_figures(comparison, verdict, err);
}

static void fail_on_gap(const struct mck_share *share, struct mck_values_verdict *verdict)
{
	struct mck_text gap = mck_share_gap(share, MCK_STAGE_VALUES);

	if (!gap.text[0])
		return;
	if (verdict->status == MCK_VALUES_WRONG)
		mck_text_add(&gap, "; in the other parts, %s", verdict->summary.text);
	verdict->finished = false;
	verdict->status = MCK_VALUES_WRONG;
	verdict->summary = gap;
}

void mck_conversion_run(const struct mck_conversion *conversion, struct mck_values_verdict *verdict)
{
	struct mck_comparison comparison = { .conversion = conversion,
					     .searches_left = MOST_SEARCHES };
	struct mck_error err;

	verdict->finished = run_stages(&comparison, verdict, &err) == 0;
	if (!verdict->finished) {
		verdict->status = MCK_VALUES_WRONG;
		verdict->summary = mck_text_of("the comparison did not finish: %s", err.message);
	}
	fail_on_gap(conversion->share, verdict);
	mck_float_reader_stop(&comparison);
	mck_arena_free(&comparison.arena);
}
