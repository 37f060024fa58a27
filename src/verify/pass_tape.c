/* Saves what a part's scan saw, and loads what all parts saw for a merge. */
#include "verify/pass.h"

#define SEEN_TWICE "read what another part read too; run all parts again"

static int transfer_health(struct mck_tape *tape, struct mck_health **health, struct mck_error *err)
{
	bool is_there = *health != NULL;

	mck_tape_flag(tape, &is_there);
	if (!is_there)
		return 0;
	if (!*health && !(*health = calloc(1, sizeof(**health))))
		return mck_fail_memory(err);
	mck_tape_bytes(tape, *health, sizeof(**health));
	return 0;
}

static int transfer_step(struct mck_tape *tape, const struct mck_step *step,
			 struct mck_step_result *result, struct mck_error *err)
{
	mck_tape_number(tape, &result->source_hash);
	mck_tape_number(tape, &result->payload_hash);
	mck_tape_flag(tape, &result->wrong_hash);
	mck_tape_flag(tape, &result->tells_experts_apart);
	mck_tape_flag(tape, &result->differs);
	if (result->differs) {
		mck_tape_number(tape, &result->first_difference);
		mck_tape_number(tape, &result->stored_hash);
		mck_tape_flag(tape, &result->has_stored_hash);
		mck_tape_flag(tape, &result->differs_by_more_than_zeros);
		result->differing_bits = (uint8_t)mck_tape_bounded(tape, result->differing_bits, 2);
		result->rearrangement = (enum mck_rearrangement)mck_tape_bounded(
			tape, result->rearrangement, MCK_REARRANGEMENTS - 1);
	}
	return step->source ? transfer_health(tape, &result->health, err) : 0;
}

static int transfer_steps(struct mck_tape *tape, struct mck_pass *pass, const struct mck_job *job,
			  struct mck_error *err)
{
	for (size_t i = job->first_step; i < job->first_step + job->step_count; i++)
		MCK_TRY(transfer_step(tape, &pass->plan.steps[i], &pass->results[i], err));
	return 0;
}

/* A piece of a tensor is saved as its place, and whether it is plain and equal. */
static void transfer_piece(struct mck_tape *tape, struct mck_portion *piece)
{
	mck_tape_number(tape, &piece->length);
	if (piece->length > 0) {
		mck_tape_number(tape, &piece->at);
		mck_tape_flag(tape, &piece->is_plain);
	}
}

static bool transfer_size(struct mck_tape *tape, const struct mck_plan *plan)
{
	return mck_tape_agrees(tape, plan->job_count) && mck_tape_agrees(tape, plan->step_count);
}

/* Each job starts with its index, and the number of jobs ends the list. */
static int save_pass(struct mck_tape *tape, struct mck_pass *pass, struct mck_error *err)
{
	transfer_size(tape, &pass->plan);
	for (size_t i = 0; i < pass->plan.job_count; i++) {
		const struct mck_job *job = &pass->plan.jobs[i];
		struct mck_portion *portion = &pass->portions[i];

		if (!portion->is_seen)
			continue;
		mck_tape_agrees(tape, i);
		transfer_piece(tape, portion);
		if (portion->length == 0)
			MCK_TRY(transfer_steps(tape, pass, job, err));
		else if (job->step_count > 0)
			mck_tape_flag(tape, &pass->results[job->first_step].differs);
	}
	mck_tape_agrees(tape, pass->plan.job_count);
	return 0;
}

static int save(void *context, struct mck_tape *tape, struct mck_error *err)
{
	const struct mck_passes *passes = context;

	for (size_t i = 0; i < passes->count; i++)
		MCK_TRY(save_pass(tape, &passes->items[i], err));
	return 0;
}

int mck_passes_save(struct mck_passes *passes, struct mck_error *err)
{
	const struct mck_verify *verify = passes->items[0].verify;

	return mck_share_save(verify->share, verify->stage, save, passes, err);
}

/* The parts come in order, so each piece follows the last. The portion grows to hold them. */
static int load_piece(struct mck_tape *tape, struct mck_pass *pass, size_t index,
		      struct mck_portion piece, struct mck_error *err)
{
	const struct mck_job *job = &pass->plan.jobs[index];
	struct mck_portion *portion = &pass->portions[index];
	bool differs = false;

	if (job->step_count == 0)
		return 0;
	if (piece.at < portion->length)
		return mck_fail(err, -EINVAL, SEEN_TWICE);

	const struct mck_part *whole = pass->plan.steps[job->first_step].source;

	mck_tape_flag(tape, &differs);
	pass->results[job->first_step].differs |= differs;
	if (!whole || piece.at > portion->length)
		return 0;
	portion->is_plain = piece.is_plain && (portion->is_plain || piece.at == 0);
	portion->length += piece.length;
	portion->is_seen = portion->length == whole->range.length;
	return 0;
}

static int load_pass(struct mck_tape *tape, struct mck_pass *pass, struct mck_error *err)
{
	const size_t end = pass->plan.job_count;

	tape->is_broken |= !transfer_size(tape, &pass->plan);
	for (size_t i; (i = mck_tape_bounded(tape, 0, end)) < end && !tape->is_broken;) {
		struct mck_portion *portion = &pass->portions[i];
		struct mck_portion piece = { 0 };

		transfer_piece(tape, &piece);
		if (portion->is_seen || (piece.length == 0 && portion->length > 0))
			return mck_fail(err, -EINVAL, SEEN_TWICE);
		if (piece.length > 0) {
			MCK_TRY(load_piece(tape, pass, i, piece, err));
		} else {
			MCK_TRY(transfer_steps(tape, pass, &pass->plan.jobs[i], err));
			portion->is_seen = true;
		}
	}
	return 0;
}

static int load(void *context, struct mck_tape *tape, struct mck_error *err)
{
	const struct mck_passes *passes = context;

	for (size_t i = 0; i < passes->count; i++)
		MCK_TRY(load_pass(tape, &passes->items[i], err));
	return 0;
}

static bool any_differs(const struct mck_passes *passes)
{
	for (const struct mck_pass *pass = passes->items; pass < passes->items + passes->count;
	     pass++)
		for (size_t i = 0; i < pass->plan.step_count; i++)
			if (pass->results[i].differs)
				return true;
	return false;
}

/*
 * Pieces cannot tell dead rows from lost ones, or give the hash that finds misplaced bytes. Where
 * either is called for, the merge reads the tensor whole.
 */
static void settle_cut_tensors(struct mck_pass *pass, bool needs_hashes)
{
	for (size_t i = 0; i < pass->plan.job_count; i++) {
		struct mck_portion *portion = &pass->portions[i];

		if (portion->length == 0)
			continue;
		portion->is_due = portion->is_seen && (needs_hashes || !portion->is_plain);
		portion->length = 0;
		pass->results[pass->plan.jobs[i].first_step].differs = false;
	}
}

int mck_passes_load(struct mck_passes *passes, struct mck_error *err)
{
	const struct mck_verify *verify = passes->items[0].verify;

	MCK_TRY(mck_share_load(verify->share, verify->stage, load, passes, err));

	const bool needs_hashes = any_differs(passes);

	passes->is_partial = mck_share_gap(verify->share, verify->stage).text[0];
	for (struct mck_pass *pass = passes->items; pass < passes->items + passes->count; pass++) {
		settle_cut_tensors(pass, needs_hashes);
		for (size_t i = 0; i < pass->plan.job_count && !passes->is_partial; i++)
			if (!pass->portions[i].is_seen && pass->plan.jobs[i].step_count > 0)
				return mck_fail(
					err, -EINVAL, "no part read %s; run all parts again",
					mck_pass_place(pass, pass->plan.jobs[i].first_step).text);
	}
	return 0;
}
