/* Shares the groups of a comparison among the parts of a run, and gathers their outcomes. */
#include "verify/conversion/comparison.h"
#include "verify/division.h"

static void leave_out(struct mck_group *group)
{
	group->is_left_out = true;
	memset(group->outcomes, 0, sizeof(group->outcomes));
}

static void add_matrix(struct mck_work *work, const struct mck_pair *pair)
{
	const struct mck_tile whole = { 0, pair->shape.out, 0, pair->shape.in };
	struct mck_stripes needs[MCK_PLANES];

	for (enum mck_side side = 0; side < MCK_SIDES; side++) {
		const struct mck_matrix *matrix = &pair->sides[side];

		if (!mck_is_stored(matrix))
			continue;
		work->bytes += mck_tile_needs(matrix, whole, needs) / matrix->row_step;
		if (!work->start.file && side == MCK_SOURCE_SIDE)
			work->start = needs[MCK_PLANE_WEIGHTS].first;
	}
}

/* Tells the taps who reads the matrix, so that the same part checks its health. */
static void assign_matrix(const struct mck_conversion *conversion, const struct mck_group *group,
			  const struct mck_pair *pair, uint64_t owner)
{
	for (enum mck_side side = 0; side < MCK_SIDES; side++) {
		const struct mck_tap *tap = &conversion->taps[side];

		for (size_t plane = 0; tap->assign && plane < MCK_PLANES; plane++)
			if (pair->sides[side].planes[plane].part.tensor)
				tap->assign(tap->context, group->experts[side],
					    pair->sides[side].planes[plane].part.tensor, owner);
	}
}

/* Weighs the group's matrices or, once the work has an owner, assigns them. */
static void visit_matrices(const struct mck_comparison *comparison, struct mck_work *work)
{
	const struct mck_group *group = &comparison->groups[work->item];
	struct mck_pair pair;

	for (enum mck_matrix_role role = mck_first_role(group); role < mck_end_role(group);
	     role++) {
		if (!group->outcomes[mck_slot(role)].comparable)
			continue;
		mck_pair_of(comparison->conversion, group, role, &pair);
		if (work->owner)
			assign_matrix(comparison->conversion, group, &pair, work->owner);
		else
			add_matrix(work, &pair);
	}
}

int mck_comparison_divide(struct mck_comparison *comparison, uint64_t *bytes, struct mck_error *err)
{
	struct mck_share *share = comparison->conversion->share;
	const size_t count = comparison->group_count;
	struct mck_work *work = mck_arena_alloc(&comparison->arena, count, sizeof(*work));

	if (!work)
		return mck_fail_memory(err);
	for (size_t i = 0; i < count; i++) {
		work[i].item = i;
		visit_matrices(comparison, &work[i]);
	}
	mck_divide(work, count, share->part, share->loads);
	*bytes = share->loads[share->part.number - 1];
	for (size_t i = 0; i < count; i++) {
		visit_matrices(comparison, &work[i]);
		if (work[i].owner != share->part.number)
			leave_out(&comparison->groups[work[i].item]);
	}
	return 0;
}

static void transfer_outcome(struct mck_tape *tape, struct mck_outcome *outcome)
{
	float *const figures[] = { &outcome->error, &outcome->gain, &outcome->measured,
				   &outcome->limit, &outcome->amount };

	outcome->cause =
		(enum mck_value_cause)mck_tape_bounded(tape, outcome->cause, MCK_CAUSES - 1);
	outcome->failed_test =
		(enum mck_rule_test)mck_tape_bounded(tape, outcome->failed_test, MCK_TEST_BLOCK);
	outcome->row = (uint32_t)mck_tape_bounded(tape, outcome->row, UINT32_MAX);
	outcome->wrong_rows = (uint32_t)mck_tape_bounded(tape, outcome->wrong_rows, UINT32_MAX);
	for (size_t i = 0; i < MCK_COUNT(figures); i++)
		mck_tape_bytes(tape, figures[i], sizeof(float));
}

static int transfer_group(struct mck_tape *tape, struct mck_group *group, struct mck_error *err)
{
	for (struct mck_outcome *outcome = group->outcomes;
	     outcome < group->outcomes + MCK_GROUP_ROLES; outcome++) {
		if (!mck_tape_agrees(tape, outcome->comparable) && !tape->is_broken)
			return mck_fail(err, -EINVAL,
					"decoded other matrices than merge can; give every part "
					"and merge the same --ggml");
		if (outcome->comparable)
			transfer_outcome(tape, outcome);
	}
	mck_tape_flag(tape, &group->rescaled);
	mck_tape_bytes(tape, group->signatures, sizeof(group->signatures));
	return 0;
}

/* Each group starts with its index, and the number of groups both starts and ends the list. */
static int save(void *context, struct mck_tape *tape, struct mck_error *err)
{
	const struct mck_comparison *comparison = context;

	mck_tape_agrees(tape, comparison->group_count);
	for (size_t i = 0; i < comparison->group_count; i++) {
		if (comparison->groups[i].is_left_out)
			continue;
		mck_tape_agrees(tape, i);
		MCK_TRY(transfer_group(tape, &comparison->groups[i], err));
	}
	mck_tape_agrees(tape, comparison->group_count);
	return 0;
}

int mck_comparison_save(struct mck_comparison *comparison, struct mck_error *err)
{
	return mck_share_save(comparison->conversion->share, MCK_STAGE_VALUES, save, comparison,
			      err);
}

static int load(void *context, struct mck_tape *tape, struct mck_error *err)
{
	const struct mck_comparison *comparison = context;
	const size_t end = comparison->group_count;

	tape->is_broken |= !mck_tape_agrees(tape, end);
	for (size_t i; (i = mck_tape_bounded(tape, 0, end)) < end && !tape->is_broken;) {
		if (!comparison->groups[i].is_left_out)
			return mck_fail(err, -EINVAL,
					"compared what another part did too; run all parts again");
		comparison->groups[i].is_left_out = false;
		MCK_TRY(transfer_group(tape, &comparison->groups[i], err));
	}
	return 0;
}

int mck_comparison_load(struct mck_comparison *comparison, struct mck_error *err)
{
	const struct mck_share *share = comparison->conversion->share;
	const bool has_gap = mck_share_gap(share, MCK_STAGE_VALUES).text[0];
	struct mck_group *const end = comparison->groups + comparison->group_count;

	for (struct mck_group *group = comparison->groups; group < end; group++)
		group->is_left_out = true;
	MCK_TRY(mck_share_load(share, MCK_STAGE_VALUES, load, comparison, err));
	for (struct mck_group *group = comparison->groups; group < end; group++) {
		if (group->is_left_out && !has_gap)
			return mck_fail(err, -EINVAL,
					"no part compared all of layer %s; run all parts again",
					mck_layer_name(comparison->conversion, group->layer).text);
		if (group->is_left_out)
			leave_out(group);
	}
	return 0;
}
