/* Finds the jobs that fall to one part of a run. */
#include "verify/conversion/scans.h"
#include "verify/division.h"
#include "verify/pass.h"

#define LEAST_CUT_BYTES (64 * MCK_KIB)

/* An expert is never cut, because its hash is taken over all of it. */
static uint64_t rows_to_cut_at(const struct mck_pass *pass, const struct mck_job *job)
{
	if (job->source || job->stored || job->step_count != 1)
		return 0;

	const struct mck_part *whole = pass->plan.steps[job->first_step].source;

	if (!whole || whole->range.length < LEAST_CUT_BYTES)
		return 0;

	const struct mck_facts facts = mck_pass_facts(pass, whole->tensor);

	if (facts.row_bytes == 0 || facts.half_bytes > 0 ||
	    facts.row_bytes % mck_max(1, mck_coding_unit(facts.coding)) != 0 ||
	    whole->range.length % facts.row_bytes != 0)
		return 0;
	return whole->range.length / facts.row_bytes;
}

static uint64_t bytes_of(const struct mck_pass *pass, const struct mck_job *job, bool with_source)
{
	uint64_t bytes = 0;

	for (size_t i = job->first_step; i < job->first_step + job->step_count; i++) {
		const struct mck_step *step = &pass->plan.steps[i];

		bytes += step->source && with_source ? step->source->range.length : 0;
		bytes += step->stored ? step->stored->range.length : 0;
	}
	return bytes;
}

/* The work's input is twice the number of its pass, and one more if it lies only in the store. */
static struct mck_work work_of(const struct mck_passes *passes, size_t index, size_t job_index)
{
	const struct mck_pass *pass = &passes->items[index];
	const struct mck_job *job = &pass->plan.jobs[job_index];
	struct mck_work work = { .item = job_index,
				 .input = 2 * index,
				 .bytes = bytes_of(pass, job, true),
				 .rows = rows_to_cut_at(pass, job) };

	if (job->step_count > 0) {
		const struct mck_step *step = &pass->plan.steps[job->first_step];

		work.start = (step->source ? step->source : step->stored)->range;
		work.input += !step->source;
	}
	for (size_t i = 1; index == 0 && i < passes->count; i++) {
		const struct mck_pass *mirror = &passes->items[i];

		if (mirror->followers[job_index] != MCK_NO_JOB)
			work.bytes += bytes_of(
				mirror, &mirror->plan.jobs[mirror->followers[job_index]], false);
	}
	return work;
}

static void take(const struct mck_passes *passes, const struct mck_work *work)
{
	const size_t index = work->input / 2;
	const struct mck_pass *pass = &passes->items[index];
	const uint64_t row_bytes =
		work->row_count < work->rows ? work->start.length / work->rows : 0;

	for (size_t i = 0; i < (index == 0 ? passes->count : 1); i++) {
		struct mck_portion *portion = i == 0 ? &pass->portions[work->item]
						     : mck_passes_portion(passes, i, work->item);

		if (!portion)
			continue;
		portion->is_due = portion->is_seen = true;
		portion->at = work->first_row * row_bytes;
		portion->length = work->row_count * row_bytes;
	}
}

static void divide(const struct mck_passes *passes, struct mck_work *work, size_t count,
		   uint64_t *loads)
{
	mck_divide(work, count, passes->items[0].verify->share->part, loads);
	for (size_t i = 0; i < count; i++)
		if (work[i].row_count > 0)
			take(passes, &work[i]);
}

/* Returns the part that reads the job to compare it by value, or 0. */
static uint64_t compared_by(const struct mck_pass *pass, const struct mck_job *job)
{
	uint64_t owner = 0;

	for (size_t i = 0; pass->verify->scanned && !owner && i < job->step_count; i++) {
		const struct mck_part *source = pass->plan.steps[job->first_step + i].source;

		owner = source ? mck_scans_owner(pass->verify->scanned, job->source, source->tensor)
			       : 0;
	}
	return owner;
}

/* It divides either the experts or the other tensors. */
static void divide_jobs(const struct mck_passes *passes, bool of_experts, struct mck_work *work)
{
	struct mck_share *share = passes->items[0].verify->share;
	size_t count = 0;

	for (size_t i = 0; i < passes->count; i++) {
		const struct mck_pass *pass = &passes->items[i];

		for (size_t job = pass->digest_jobs; job < pass->plan.job_count; job++) {
			const struct mck_job *each = &pass->plan.jobs[job];

			if (of_experts != (each->source || each->stored))
				continue;

			const uint64_t owner = compared_by(pass, each);

			if (owner == share->part.number)
				take(passes, &(struct mck_work){ .item = job });
			else if (!owner && !pass->portions[job].follows)
				work[count++] = work_of(passes, i, job);
		}
	}
	divide(passes, work, count, share->loads);
}

/* One machine takes a file's SHA-256 from end to end, so the files are shared out by themselves. */
static void divide_digests(const struct mck_passes *passes, struct mck_work *work)
{
	const struct mck_pass *pass = passes->items;

	for (size_t job = 0; job < pass->digest_jobs; job++)
		work[job] = (struct mck_work){ .item = job,
					       .bytes = pass->job_digests[job]->file->size };
	divide(passes, work, pass->digest_jobs, pass->verify->share->digest_loads);
}

int mck_passes_divide(struct mck_passes *passes, struct mck_error *err)
{
	size_t jobs = 0;

	for (size_t i = 0; i < passes->count; i++)
		jobs += passes->items[i].plan.job_count;

	struct mck_work *work = calloc(jobs + 1, sizeof(*work));

	if (!work)
		return mck_fail_memory(err);
	/* The other tensors come second: they can be cut, to even out the shares. */
	divide_jobs(passes, true, work);
	divide_jobs(passes, false, work);
	divide_digests(passes, work);
	free(work);
	passes->is_partial = true;
	return 0;
}
