/* Turns what the scan saw of the store into findings. */
#include "verify/pass.h"

static void report_mismatch(struct mck_pass *pass, size_t step,
			    const struct mck_diagnosis *diagnosis)
{
	const struct mck_step *place = &pass->plan.steps[step];
	const struct mck_range stored = place->stored->range;
	const uint64_t at = pass->results[step].first_difference;
	const char *sentence = diagnosis->sentence.text;
	struct mck_fault fault =
		mck_tensor_fault(pass, MCK_CHECK_IDENTITY, diagnosis->cause,
				 pass->plan.jobs[place->job].source, place->source->tensor);

	fault.file = stored.file;
	fault.offset = stored.offset + at;
	fault.detail = sentence;
	mck_faults_add(&pass->faults, fault,
		       "%s, differs at its byte %" PRIu64 ", offset %" PRIu64 " of %s%s%s",
		       mck_pass_place(pass, step).text, at, fault.offset,
		       stored.file ? stored.file->path : "the reader's answer",
		       sentence[0] ? ": " : "", sentence);
}

static void report_padding(struct mck_pass *pass, const struct mck_expert *stored, uint64_t at)
{
	const struct mck_fault fault = { MCK_CHECK_ALIGNMENT, "padding that is not zero", stored,
					 .file = stored->padding.file,
					 .offset = stored->padding.offset + at };

	mck_faults_add(&pass->faults, fault,
		       "the padding of %s is not zero at offset %" PRIu64 " of %s",
		       mck_expert_label(pass->store_bytes.map, stored).text, fault.offset,
		       fault.file->path);
}

static void report_hash(struct mck_pass *pass, const struct mck_expert *stored)
{
	const struct mck_fault fault = { MCK_CHECK_HASH, "a wrong hash", stored,
					 .file = stored->parts[0].range.file,
					 .offset = stored->parts[0].range.offset };

	mck_faults_add(&pass->faults, fault,
		       "%s, at offset %" PRIu64 " of %s, does not match its stored hash",
		       mck_expert_label(pass->store_bytes.map, stored).text, fault.offset,
		       fault.file->path);
}

/* Counts the part, and returns whether its being equal shows anything. */
static bool count_pair(struct mck_pass *pass, const struct mck_step *step)
{
	const struct mck_file *file = step->stored->range.file;
	const bool own = file && mck_files_contain(&pass->model_files, file->device, file->inode);

	pass->paired_parts++;
	pass->own_parts += own;
	return step->source->range.length > 0 && (!own || pass->verify->in_place);
}

static int judge_job(struct mck_pass *pass, struct mck_origins *origins, const struct mck_job *job,
		     struct mck_error *err)
{
	struct mck_diagnosis diagnosis = { 0 };
	bool compared = false;

	for (size_t i = job->first_step; i < job->first_step + job->step_count; i++) {
		const struct mck_step *step = &pass->plan.steps[i];
		const struct mck_step_result *result = &pass->results[i];

		if (step->source && step->stored)
			compared |= count_pair(pass, step);
		if (result->differs && step->source && step->stored && !job->mismatched) {
			if (!origins->items)
				MCK_TRY(mck_pass_find_origins(pass, origins, err));
			if (!diagnosis.cause)
				diagnosis = mck_pass_diagnose(pass, origins, job);
			report_mismatch(pass, i, &diagnosis);
		}
		if (result->differs && !step->source && job->stored)
			report_padding(pass, job->stored, result->first_difference);
		if (result->wrong_hash && job->stored)
			report_hash(pass, job->stored);
	}

	const bool mismatched = job->mismatched || diagnosis.cause;

	pass->verdict->model_experts += job->source != NULL;
	pass->verdict->stored_experts += job->stored != NULL;
	pass->verdict->mismatched_experts += mismatched && job->source;
	pass->verdict->compared_experts += (compared || mismatched) && job->source;
	pass->verdict->compared_tensors += (compared || mismatched) && !job->source;
	return 0;
}

/* Neither is a fault: an engine may read some parts in place, or serve a store of its own. */
static void remark_on_unread(const struct mck_pass *pass)
{
	struct mck_findings *findings = &pass->verdict->findings;

	if (pass->store_bytes.note)
		mck_finding_note(findings, MCK_CHECK_IDENTITY, "%s", pass->store_bytes.note);
	if (pass->own_parts > 0 && !mck_faults_any(&pass->faults, MCK_CHECK_IDENTITY))
		mck_finding_note(
			findings, MCK_CHECK_IDENTITY,
			"%" PRIu64 " of %" PRIu64 " parts were compared with themselves: the "
			"store points into the checkpoint's own files, and holds no copy of them",
			pass->own_parts, pass->paired_parts);
}

/* A check that looked at nothing has shown nothing. Equal dense tensors vouch for no expert. */
static void fail_empty_checks(const struct mck_pass *pass)
{
	const struct mck_verify *verify = pass->verify;
	struct mck_verdict *verdict = pass->verdict;
	struct mck_findings *findings = &verdict->findings;
	const bool has_experts = verify->model && verify->model->expert_count > 0;

	if (!pass->store_bytes.map)
		return;
	if (verify->model &&
	    (has_experts ? verdict->compared_experts : verdict->compared_tensors) == 0 &&
	    !mck_faults_any(&pass->faults, MCK_CHECK_IDENTITY))
		mck_fault(findings, MCK_CHECK_IDENTITY,
			  "nothing was compared: no byte of any %s %s",
			  has_experts ? "expert" : "tensor",
			  pass->own_parts > 0 && !verify->in_place
				  ? "lies outside the checkpoint's own files; for an engine that "
				    "reads the checkpoint, pass --in-place"
			  : verify->scope->count > 0 ? "is both in the store and in --layers"
						     : "is in the store");
	for (enum mck_check check = MCK_CHECK_HASH; check <= MCK_CHECK_ALIGNMENT; check++)
		if (verdict->stored_experts == 0 &&
		    findings->of[check].standing == MCK_STANDING_CHECKED &&
		    !mck_faults_any(&pass->faults, check))
			mck_fault(findings, check,
				  "nothing was checked: the store holds no whole expert");
}

int mck_pass_judge_store(struct mck_pass *pass, bool is_partial, struct mck_error *err)
{
	struct mck_origins origins = { 0 };

	for (size_t i = 0; i < pass->plan.job_count; i++)
		if (pass->portions[i].is_seen)
			MCK_TRY(judge_job(pass, &origins, &pass->plan.jobs[i], err));
	remark_on_unread(pass);
	if (!is_partial)
		fail_empty_checks(pass);
	return 0;
}
