#include "verify/mirrors.h"

/* Numbers the model's experts and then its tensors. Returns MCK_NO_JOB for a job on neither. */
static size_t source_of(const struct mck_pass *pass, size_t index)
{
	const struct mck_map *model = pass->verify->model;
	const struct mck_job *job = &pass->plan.jobs[index];

	if (job->source)
		return (size_t)(job->source - model->experts);
	if (job->stored || job->step_count == 0 || index < pass->digest_jobs)
		return MCK_NO_JOB;

	const struct mck_part *whole = pass->plan.steps[job->first_step].source;

	return whole ? model->expert_count +
			       (size_t)(mck_map_tensor(model, whole->tensor) - model->tensors)
		     : MCK_NO_JOB;
}

static int match(const struct mck_pass *first, struct mck_pass *mirror, struct mck_error *err)
{
	const struct mck_map *model = first->verify->model;
	const size_t count = model ? model->expert_count + model->tensor_count : 0;
	size_t *jobs = mck_arena_alloc(&mirror->arena, count, sizeof(*jobs));

	mirror->followers = mck_arena_alloc(&mirror->arena, first->plan.job_count, sizeof(size_t));
	if (!jobs || !mirror->followers)
		return mck_fail_memory(err);
	for (size_t source = 0; source < count; source++)
		jobs[source] = MCK_NO_JOB;
	for (size_t job = 0; job < mirror->plan.job_count; job++) {
		const size_t source = source_of(mirror, job);

		if (source != MCK_NO_JOB)
			jobs[source] = job;
	}
	for (size_t job = 0; job < first->plan.job_count; job++) {
		const size_t source = source_of(first, job);

		mirror->followers[job] = source == MCK_NO_JOB ? MCK_NO_JOB : jobs[source];
		if (mirror->followers[job] != MCK_NO_JOB)
			mirror->portions[mirror->followers[job]].follows = true;
	}
	return 0;
}

int mck_passes_match(struct mck_passes *passes, struct mck_error *err)
{
	for (size_t i = 1; i < passes->count; i++)
		MCK_TRY(match(&passes->items[0], &passes->items[i], err));
	return 0;
}

static void report(struct mck_pass *mirror, const struct mck_map *map,
		   const struct mck_expert *expert, const char *cause)
{
	if (mck_scope_has_layer(mirror->verify->scope, expert->layer))
		mck_faults_add(&mirror->faults,
			       (struct mck_fault){ MCK_CHECK_HASH, cause, .expert = expert },
			       "%s: %s", mck_expert_label(map, expert).text, cause);
}

void mck_mirror_compare_hashes(struct mck_pass *mirror, const struct mck_store *store)
{
	const struct mck_store *copy = mirror->verify->store;

	/* What a damaged index lists is no guide, and is a fault already. */
	if (mck_first_fault(&store->damage) || mck_first_fault(&copy->damage))
		return;
	if (copy->hash != store->hash) {
		mck_fault(&mirror->verdict->findings, MCK_CHECK_HASH,
			  "it does not have the store's kind of hashes, so it is no copy of it; to "
			  "check a store of another format, name the checkpoint too");
		return;
	}
	for (size_t i = 0; i < store->map->expert_count; i++) {
		const struct mck_expert *expert = &store->map->experts[i];
		const struct mck_expert *twin = mck_map_expert(copy->map, expert);

		if (!twin)
			report(mirror, store->map, expert, "missing from the mirror");
		else if (twin->hash != expert->hash)
			report(mirror, store->map, expert, "another hash than in the store");
	}
	for (size_t i = 0; i < copy->map->expert_count; i++)
		if (!mck_map_expert(store->map, &copy->map->experts[i]))
			report(mirror, copy->map, &copy->map->experts[i], "only in the mirror");
}
