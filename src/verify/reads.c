#include "verify/reads.h"

#include "verify/conversion/scans.h"

/* The steps of a mirror's job that have yet to be planned. */
struct cursor {
	size_t step;
	size_t end;
	/* Its next step has the same source as the store's step at hand. */
	bool borrows;
};

struct planner {
	struct mck_reads *reads;
	struct mck_passes *passes;
	/* There is one for each pass. The first is not used. */
	struct cursor *cursors;
	struct mck_error *err;
};

uint64_t mck_portion_end(const struct mck_pass *pass, size_t step)
{
	const struct mck_step *whole = &pass->plan.steps[step];
	const struct mck_portion *portion = &pass->portions[whole->job];

	if (portion->length > 0)
		return portion->at + portion->length;
	return (whole->source ? whole->source : whole->stored)->range.length;
}

static int cut(struct planner *planner, const struct mck_part **part, uint64_t at, uint64_t length)
{
	if (!*part || length == (*part)->range.length)
		return 0;

	struct mck_part *piece = mck_arena_alloc(&planner->reads->arena, 1, sizeof(*piece));

	if (!piece)
		return mck_fail_memory(planner->err);
	piece->range = mck_range_slice((*part)->range, at, length);
	*part = piece;
	return 0;
}

static int add_read(struct planner *planner, struct mck_read read, uint64_t length)
{
	struct mck_reads *reads = planner->reads;
	struct mck_step step = planner->passes->items[read.pass].plan.steps[read.step];
	struct mck_read *added = MCK_PUSH(reads->items, reads->count);

	if (!added)
		return mck_fail_memory(planner->err);
	*added = read;
	if (read.borrows_source)
		step.source = NULL;
	MCK_TRY(cut(planner, &step.source, read.at, length));
	MCK_TRY(cut(planner, &step.stored, read.at, length));
	return mck_plan_add_step(&reads->plan, step.source, step.stored, planner->err);
}

static int add_alone(struct planner *planner, size_t index, size_t step)
{
	const struct mck_pass *pass = &planner->passes->items[index];
	const uint64_t at = pass->portions[pass->plan.steps[step].job].at;

	return add_read(planner, (struct mck_read){ .pass = index, .step = step, .at = at },
			mck_portion_end(pass, step) - at);
}

/* Plans each mirror's steps that need no source, and finds the mirrors that need @source next. */
static int find_borrowers(struct planner *planner, const struct mck_part *source, bool *found)
{
	for (size_t i = 1; i < planner->passes->count; i++) {
		const struct mck_step *steps = planner->passes->items[i].plan.steps;
		struct cursor *cursor = &planner->cursors[i];

		while (cursor->step < cursor->end && !steps[cursor->step].source)
			MCK_TRY(add_alone(planner, i, cursor->step++));
		cursor->borrows =
			cursor->step < cursor->end && steps[cursor->step].source == source;
		*found |= cursor->borrows;
	}
	return 0;
}

static int add_with_borrowers(struct planner *planner, size_t step)
{
	const struct mck_pass *first = planner->passes->items;
	const uint64_t end = mck_portion_end(first, step);
	uint64_t at = first->portions[first->plan.steps[step].job].at;

	do {
		const uint64_t length = mck_min(end - at, MCK_LENT_BYTES);

		MCK_TRY(add_read(planner, (struct mck_read){ 0, step, at, .lends_source = true },
				 length));
		for (size_t i = 1; i < planner->passes->count; i++)
			if (planner->cursors[i].borrows)
				MCK_TRY(add_read(planner,
						 (struct mck_read){ i, planner->cursors[i].step, at,
								    .borrows_source = true },
						 length));
		at += length;
	} while (at < end);
	for (size_t i = 1; i < planner->passes->count; i++)
		planner->cursors[i].step += planner->cursors[i].borrows;
	return 0;
}

/* Returns whether a comparison by value has seen all that the scan would see of @index. */
static bool take_over_scanned(struct mck_pass *pass, size_t index)
{
	const struct mck_step *step = &pass->plan.steps[index];
	struct mck_step_result *result = &pass->results[index];

	if (!pass->verify->scanned || step->job < pass->digest_jobs || step->stored)
		return false;

	struct mck_scanned_part *part = mck_scans_find(
		pass->verify->scanned, pass->plan.jobs[step->job].source, step->source->tensor);

	if (!part)
		return false;
	result->source_hash = part->hash;
	result->tells_experts_apart = part->tells_experts_apart;
	result->health = part->health;
	part->health = NULL;
	return true;
}

static int add_step(struct planner *planner, size_t step)
{
	struct mck_pass *first = planner->passes->items;
	bool has_borrowers = false;

	if (take_over_scanned(first, step))
		return 0;
	MCK_TRY(find_borrowers(planner, first->plan.steps[step].source, &has_borrowers));
	return has_borrowers ? add_with_borrowers(planner, step) : add_alone(planner, 0, step);
}

static struct cursor cursor_of(const struct mck_pass *mirror, size_t index)
{
	if (index == MCK_NO_JOB)
		return (struct cursor){ 0 };

	const struct mck_job *job = &mirror->plan.jobs[index];

	return (struct cursor){ .step = job->first_step, .end = job->first_step + job->step_count };
}

static int add_rest(struct planner *planner, size_t index, struct cursor cursor)
{
	for (; cursor.step < cursor.end; cursor.step++)
		MCK_TRY(add_alone(planner, index, cursor.step));
	return 0;
}

static int add_store_job(struct planner *planner, size_t index)
{
	const struct mck_passes *passes = planner->passes;
	const struct mck_job *job = &passes->items[0].plan.jobs[index];

	MCK_TRY(mck_plan_add_job(&planner->reads->plan, job->source, job->stored, planner->err));
	for (size_t i = 1; i < passes->count; i++)
		planner->cursors[i] =
			cursor_of(&passes->items[i], passes->items[i].followers[index]);
	for (size_t step = job->first_step; step < job->first_step + job->step_count; step++)
		MCK_TRY(add_step(planner, step));
	/* A mirror that has the parts in another order reads the checkpoint again for some. */
	for (size_t i = 1; i < passes->count; i++)
		MCK_TRY(add_rest(planner, i, planner->cursors[i]));
	return 0;
}

int mck_reads_plan(struct mck_reads *reads, struct mck_passes *passes, struct mck_error *err)
{
	struct planner planner = {
		.reads = reads,
		.passes = passes,
		.cursors = mck_arena_alloc(&reads->arena, passes->count, sizeof(struct cursor)),
		.err = err,
	};

	if (!planner.cursors)
		return mck_fail_memory(err);
	for (size_t i = 0; i < passes->count; i++) {
		const struct mck_pass *pass = &passes->items[i];

		for (size_t job = 0; job < pass->plan.job_count; job++) {
			if (!pass->portions[job].is_due || pass->portions[job].follows)
				continue;
			if (i > 0)
				MCK_TRY(mck_plan_add_job(&reads->plan, NULL, NULL, err));
			MCK_TRY(i > 0 ? add_rest(&planner, i, cursor_of(pass, job))
				      : add_store_job(&planner, job));
		}
	}
	return 0;
}

void mck_reads_free(struct mck_reads *reads)
{
	mck_plan_free(&reads->plan);
	free(reads->items);
	mck_arena_free(&reads->arena);
}
