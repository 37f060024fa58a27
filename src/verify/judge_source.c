/* Turns what the scan saw of the checkpoint itself into findings: digests, numbers, duplicates. */
#include "base/path.h"
#include "verify/pass.h"

/* Scales that are zero and no fault, summed up for a note. */
struct zero_scales {
	uint64_t count;
	size_t first_step;
};

static void judge_digest(struct mck_pass *pass, size_t step)
{
	const struct mck_digest *digest = pass->job_digests[step];
	const bool wrong = pass->results[step].wrong_hash;

	if (!wrong && !digest->contradicted) {
		pass->verdict->proved_files++;
		return;
	}
	mck_faults_add(
		&pass->faults,
		(struct mck_fault){ MCK_CHECK_SOURCE, "a wrong SHA-256", .file = digest->file },
		"%s does not have the SHA-256 that %s gives: it is damaged or was changed; "
		"fetch it again or, if you changed it, pass --digests off",
		digest->file->path, wrong && digest->line ? "the digest list" : digest->origin);
}

static void remark_on_digests(const struct mck_pass *pass)
{
	const struct mck_verify *verify = pass->verify;
	struct mck_findings *findings = &pass->verdict->findings;
	const struct mck_file *example = NULL;
	size_t unproved = 0;

	if (!verify->digests) {
		mck_finding_note(findings, MCK_CHECK_SOURCE,
				 "the content is not proved: --digests is off");
		return;
	}
	if (verify->digests->passed_over > 0)
		mck_finding_note(
			findings, MCK_CHECK_SOURCE,
			"passed over %zu of the digest list's entries, from line %zu on: they "
			"are for other GGUF models, or for folders that the model does not have",
			verify->digests->passed_over, verify->digests->first_passed_over_line);
	for (size_t i = verify->model->file_count; i-- > 0;) {
		if (!verify->digests->items[i].known) {
			example = verify->model->files[i];
			unproved++;
		}
	}
	if (unproved == verify->model->file_count)
		mck_finding_note(
			findings, MCK_CHECK_SOURCE,
			"the content is not proved: no SHA-256 is known for it; pass --digests "
			"FILE");
	else if (example)
		mck_finding_note(
			findings, MCK_CHECK_SOURCE,
			"the content is not proved: %zu of %zu files, such as %s, have no known "
			"SHA-256; pass --digests FILE",
			unproved, verify->model->file_count, mck_path_base(example->path));
}

/* A fault at byte @at of the checkpoint's side of @step. */
static struct mck_fault fault_at(const struct mck_pass *pass, const char *cause, size_t step,
				 uint64_t at)
{
	const struct mck_step *place = &pass->plan.steps[step];
	struct mck_fault fault =
		mck_tensor_fault(pass, MCK_CHECK_SOURCE, cause, pass->plan.jobs[place->job].source,
				 place->source->tensor);

	fault.file = place->source->range.file;
	fault.offset = place->source->range.offset + at;
	return fault;
}

static void report(struct mck_pass *pass, size_t step, struct mck_fault fault,
		   struct mck_text detail, const char *cure)
{
	fault.detail = detail.text;
	mck_faults_add(&pass->faults, fault, "%s, %s, at offset %" PRIu64 " of %s%s",
		       mck_pass_place(pass, step).text, detail.text, fault.offset, fault.file->path,
		       cure);
}

static void judge_not_finite(struct mck_pass *pass, size_t step, const struct mck_facts *facts)
{
	const struct mck_health *health = pass->results[step].health;
	struct mck_text detail = { "has " };

	if (health->nans > 0)
		mck_text_add(&detail, "%" PRIu64 " NaN%s%s", health->nans, mck_plural(health->nans),
			     health->infinities ? " and " : "");
	if (health->infinities > 0)
		mck_text_add(&detail, "%" PRIu64 " infinit%s", health->infinities,
			     health->infinities == 1 ? "y" : "ies");
	if (facts->coding.block_bytes)
		mck_text_add(&detail, " among its block scales");
	report(pass, step,
	       fault_at(pass, health->nans ? "NaN" : "infinity", step, health->first_not_finite),
	       detail, "; for a fixture of random bytes, pass --allow-nan");
}

#define PRUNED "; for a pruned model, pass --allow-zero"

static void judge_dead(struct mck_pass *pass, size_t step, const struct mck_facts *facts,
		       size_t half)
{
	const double zeros = pass->results[step].health->dead_share[half];
	struct mck_fault fault = fault_at(pass, zeros < 1 ? "almost all zeros" : "all zeros", step,
					  half * facts->half_bytes);
	/* Rounding down keeps a matrix that has some weights from showing 100%. */
	struct mck_text detail = zeros < 1 ? mck_text_of("is almost all zeros (%.1f%%)",
							 (double)(uint64_t)(1000 * zeros) / 10)
					   : mck_text_of("is all zeros");

	if (facts->half_bytes) {
		fault.role = mck_matrix_role_name(half ? MCK_UP : MCK_GATE);
		mck_text_add(&detail, " in its %s half", fault.role);
	}
	report(pass, step, fault, detail, PRUNED);
}

/* Follows a run at the end of a part into its neighbours: a lost page may lie across several. */
static int measure_in_file(struct mck_range run, uint64_t *length, struct mck_error *err)
{
	const uint64_t end = run.offset + run.length;
	const uint64_t before = mck_min(run.offset, MCK_LONG_RUN_BYTES);
	const uint64_t after = mck_min(run.file->size - end, MCK_LONG_RUN_BYTES);
	uint8_t bytes[MCK_LONG_RUN_BYTES];

	MCK_TRY(mck_file_read((struct mck_range){ run.file, run.offset - before, before }, bytes,
			      err));
	*length = mck_trailing_zeros(bytes, before) + run.length;
	MCK_TRY(mck_file_read((struct mck_range){ run.file, end, after }, bytes, err));
	*length += mck_leading_zeros(bytes, after);
	return 0;
}

static int judge_lost(struct mck_pass *pass, size_t step, struct mck_error *err)
{
	const struct mck_zero_run run = pass->results[step].health->lost;
	const struct mck_range part = pass->plan.steps[step].source->range;
	uint64_t length = run.length;

	mck_progress_add(pass->verify->progress, 0);
	if (length < MCK_LONG_RUN_BYTES)
		MCK_TRY(measure_in_file(mck_range_slice(part, run.at, run.length), &length, err));
	if (length >= MCK_LONG_RUN_BYTES)
		report(pass, step, fault_at(pass, "a lost piece", step, run.at),
		       mck_text_of("has %" PRIu64
				   " zero bytes%s that no dead rows or columns explain",
				   run.length, length > run.length ? " of a longer run" : ""),
		       ": a piece of a download or a copy was lost; fetch the file again");
	return 0;
}

static void count_zero_scales(struct zero_scales *scales, size_t step, uint64_t count)
{
	if (scales->count == 0)
		scales->first_step = step;
	scales->count += count;
}

static int judge_numbers(struct mck_pass *pass, size_t step, struct zero_scales *of_blocks,
			 struct zero_scales *of_inputs, struct mck_error *err)
{
	const struct mck_health *health = pass->results[step].health;
	const struct mck_facts facts = mck_pass_facts(pass, pass->plan.steps[step].source->tensor);

	if ((health->nans || health->infinities) && !pass->verify->allow_nan)
		judge_not_finite(pass, step, &facts);
	if (facts.content != MCK_CONTENT_GLOBAL_SCALE)
		count_zero_scales(facts.content == MCK_CONTENT_INPUT_SCALE ? of_inputs : of_blocks,
				  step, health->zero_scales);
	if (pass->verify->allow_zero)
		return 0;
	if (facts.content == MCK_CONTENT_GLOBAL_SCALE && health->zero_scales > 0)
		report(pass, step, fault_at(pass, "a global scale of zero", step, 0),
		       mck_text_of("is a global scale of zero"), PRUNED);
	for (size_t half = 0; half < 2; half++)
		if (health->dead_share[half] > 0)
			judge_dead(pass, step, &facts, half);
	return health->lost.length > 0 ? judge_lost(pass, step, err) : 0;
}

static void remark_on_zero_scales(const struct mck_pass *pass, const struct zero_scales *scales,
				  const char *kind, const char *meaning)
{
	if (scales->count > 0)
		mck_finding_note(&pass->verdict->findings, MCK_CHECK_SOURCE,
				 "%" PRIu64 " %s scale%s zero, %s; first: %s", scales->count, kind,
				 scales->count == 1 ? " is" : "s are", meaning,
				 mck_pass_place(pass, scales->first_step).text);
}

struct fingerprint {
	const struct mck_expert *expert;
	uint64_t hash;
	/* The first expert of its layer that has the same hash, if that is another. */
	const struct mck_expert *original;
};

/* Returns false for an expert that is empty or zeroed: all such are alike, and are no copies. */
static bool hash_expert(const struct mck_pass *pass, const struct mck_job *job, uint64_t *hash)
{
	*hash = 0;
	for (size_t i = job->first_step; i < job->first_step + job->step_count; i++) {
		const struct mck_part *part = pass->plan.steps[i].source;
		const struct mck_step_result *result = &pass->results[i];

		if (!result->tells_experts_apart)
			continue;
		if (result->health &&
		    result->health->dead_share[0] + result->health->dead_share[1] > 0)
			return false;

		const uint64_t placed[] = { (uint64_t)(part - job->source->parts),
					    result->source_hash };

		/* A sum does not depend on the order in which a store has the parts. */
		*hash += mck_xxh3(placed, sizeof(placed));
	}
	return job->source->length > 0;
}

static int by_expert(const void *left, const void *right)
{
	return mck_compare_u64((uintptr_t)((const struct fingerprint *)left)->expert,
			       (uintptr_t)((const struct fingerprint *)right)->expert);
}

static int by_hash(const void *left, const void *right)
{
	const int order = mck_compare_u64(((const struct fingerprint *)left)->hash,
					  ((const struct fingerprint *)right)->hash);

	return order ? order : by_expert(left, right);
}

static void report_duplicate(struct mck_pass *pass, const struct fingerprint *copy)
{
	const struct mck_part *longest = copy->expert->parts;
	const struct mck_text detail =
		mck_text_of("has the same bytes as expert %" PRIu32, copy->original->number);

	for (size_t i = 0; i < copy->expert->part_count; i++)
		if (copy->expert->parts[i].range.length > longest->range.length)
			longest = &copy->expert->parts[i];
	mck_faults_add(
		&pass->faults,
		(struct mck_fault){ MCK_CHECK_SOURCE, "duplicate experts", copy->expert,
				    .tensor = longest->tensor, .detail = detail.text },
		"%s %s, in tensor %s and all its others; for a model that was just upcycled, "
		"pass --allow-duplicates",
		mck_expert_label(pass->verify->model, copy->expert).text, detail.text,
		longest->tensor);
}

static int judge_duplicates(struct mck_pass *pass, struct mck_error *err)
{
	struct fingerprint *prints = calloc(pass->plan.job_count + 1, sizeof(*prints));
	size_t count = 0;

	if (!prints)
		return mck_fail_memory(err);
	for (size_t i = 0; i < pass->plan.job_count; i++) {
		const struct mck_job *job = &pass->plan.jobs[i];

		if (job->source && pass->portions[i].is_seen &&
		    hash_expert(pass, job, &prints[count].hash))
			prints[count++].expert = job->source;
	}
	MCK_SORT(prints, count, by_hash);
	for (size_t i = 1; i < count; i++) {
		const struct fingerprint *before = &prints[i - 1];

		if (prints[i].hash == before->hash &&
		    mck_same_layer(prints[i].expert, before->expert))
			prints[i].original = before->original ? before->original : before->expert;
	}
	MCK_SORT(prints, count, by_expert);
	for (size_t i = 0; i < count; i++)
		if (prints[i].original)
			report_duplicate(pass, &prints[i]);
	free(prints);
	return 0;
}

int mck_pass_judge_source(struct mck_pass *pass, struct mck_error *err)
{
	const struct mck_verify *verify = pass->verify;
	struct zero_scales of_blocks = { 0 };
	struct zero_scales of_inputs = { 0 };

	for (size_t step = 0; step < pass->digest_jobs; step++)
		if (pass->portions[step].is_seen)
			judge_digest(pass, step);
	for (size_t step = pass->digest_jobs; step < pass->plan.step_count; step++)
		if (pass->results[step].health)
			MCK_TRY(judge_numbers(pass, step, &of_blocks, &of_inputs, err));
	for (size_t i = 0; i < verify->model->tensor_count; i++)
		pass->verdict->scanned_tensors +=
			mck_scope_has_tensor(verify->scope, &verify->model->tensors[i]);
	remark_on_digests(pass);
	remark_on_zero_scales(pass, &of_blocks, "block", "by underflow or in dead neurons");
	remark_on_zero_scales(pass, &of_inputs, "input",
			      "as where calibration never reached a matrix");
	return verify->allow_duplicates ? 0 : judge_duplicates(pass, err);
}
