/* Pairs a store's parts with the checkpoint's, by tensor name. */
#include <fnmatch.h>

#include "base/text.h"
#include "verify/pass.h"
#include "weights/formats/template.h"

#define MISSING_FROM_STORE "a tensor missing from the store"
#define ONLY_IN_STORE "a tensor only in the store"

/* Parts that are left out for a good reason, summed up for a note. */
struct tally {
	uint64_t count;
	char names[640];
};

struct pairing {
	struct mck_pass *pass;
	const struct mck_verify *verify;
	struct mck_findings *findings;
	const struct mck_store_bytes *store_bytes;
	/* The map of those bytes, or NULL. */
	const struct mck_map *stored;
	struct tally ignored;
	struct tally omitted;
	/* The expert being paired, or NULL. */
	const struct mck_expert *expert;
	/* This says, for each part of that expert, whether the store has it. */
	bool *paired;
	/* The bytes of that expert that have been paired so far. */
	uint64_t payload_offset;
	struct mck_error *err;
};

static void add_to_tally(struct tally *tally, const struct mck_part *part)
{
	const struct mck_path name = mck_template_of(part);

	if (!strstr(tally->names, name.text))
		mck_text_append(tally->names, sizeof(tally->names), "%s%s",
				tally->count ? ", " : "", name.text);
	tally->count++;
}

static bool is_excused(struct pairing *pairing, const struct mck_part *part)
{
	const struct mck_verify *verify = pairing->verify;

	if (verify->store && verify->store->omits && verify->store->omits(part->tensor)) {
		add_to_tally(&pairing->omitted, part);
		return true;
	}
	for (size_t i = 0; i < verify->ignored_count; i++) {
		if (fnmatch(verify->ignored[i], part->tensor, 0) == 0) {
			add_to_tally(&pairing->ignored, part);
			return true;
		}
	}
	return false;
}

static int add_step(struct pairing *pairing, const struct mck_part *source,
		    const struct mck_part *stored)
{
	const struct mck_verify *verify = pairing->verify;

	if (!stored && !verify->check_source)
		return 0;
	/* Alone, a stored part is read only for its expert's hash. */
	if (!source && pairing->store_bytes->hash == MCK_HASH_NONE)
		return 0;
	return mck_plan_add_step(&pairing->pass->plan, source, stored, pairing->err);
}

static bool same_form(const struct mck_part *source, const struct mck_part *stored)
{
	return !stored->type ||
	       (strcmp(source->type, stored->type) == 0 && source->rank == stored->rank &&
		memcmp(source->shape, stored->shape, source->rank * sizeof(*source->shape)) == 0);
}

static bool has_swapped_axes(const struct mck_part *source, const struct mck_part *stored)
{
	return source->rank == 2 && stored->rank == 2 && strcmp(source->type, stored->type) == 0 &&
	       source->shape[0] == stored->shape[1] && source->shape[1] == stored->shape[0];
}

/* A fault in @part of the expert being paired, or of none. */
static struct mck_fault fault_in(const struct pairing *pairing, enum mck_check check,
				 const char *cause, const struct mck_part *part)
{
	return mck_tensor_fault(pairing->pass, check, cause, pairing->expert, part->tensor);
}

static int add_comparison(struct pairing *pairing, const struct mck_part *source,
			  const struct mck_part *stored)
{
	const struct mck_range range =
		pairing->store_bytes->ops->locate(stored, pairing->payload_offset);

	pairing->payload_offset += range.length;
	if (range.file == stored->range.file && range.offset == stored->range.offset)
		return add_step(pairing, source, stored);

	struct mck_part *located = mck_arena_alloc(&pairing->pass->arena, 1, sizeof(*located));

	if (!located)
		return mck_fail_memory(pairing->err);
	*located = (struct mck_part){ .tensor = source->tensor, .range = range };
	return add_step(pairing, source, located);
}

/* Returns 1 if the two cannot be equal. */
static int pair_part(struct pairing *pairing, const char *owner, const struct mck_part *source,
		     const struct mck_part *stored)
{
	const bool same_length = source->range.length == stored->range.length;

	if (same_length && same_form(source, stored))
		return add_comparison(pairing, source, stored);
	if (stored->type)
		mck_faults_add(&pairing->pass->faults,
			       fault_in(pairing, MCK_CHECK_IDENTITY,
					has_swapped_axes(source, stored) ? "transposed"
									 : "another type or shape",
					source),
			       "%stensor %s is %s in the checkpoint, but %s in the store%s", owner,
			       source->tensor, mck_part_type_and_shape(source).text,
			       mck_part_type_and_shape(stored).text,
			       has_swapped_axes(source, stored) ? ": transposed" : "");
	else
		mck_faults_add(&pairing->pass->faults,
			       fault_in(pairing, MCK_CHECK_IDENTITY, "another length", source),
			       "%stensor %s has %" PRIu64 " bytes in the checkpoint, but %" PRIu64
			       " in the store, at offset %" PRIu64,
			       owner, source->tensor, source->range.length, stored->range.length,
			       stored->range.offset);
	MCK_TRY(add_step(pairing, source, NULL));
	MCK_TRY(add_step(pairing, NULL, stored));
	return 1;
}

static bool follows(struct mck_range range, struct mck_range before)
{
	return range.file == before.file && range.offset == before.offset + before.length;
}

static void check_alignment(const struct pairing *pairing, const struct mck_expert *stored)
{
	const uint64_t align = pairing->store_bytes->align;

	for (size_t i = 0; i < stored->part_count; i++) {
		const struct mck_range range = stored->parts[i].range;

		/* Parts that follow each other are one read. */
		if (!(i > 0 && follows(range, stored->parts[i - 1].range)) &&
		    range.offset % align != 0) {
			mck_faults_add(
				&pairing->pass->faults,
				(struct mck_fault){ MCK_CHECK_ALIGNMENT, "off the boundary", stored,
						    .tensor = stored->parts[i].tensor,
						    .file = range.file, .offset = range.offset },
				"%s, tensor %s, starts at offset %" PRIu64
				" of %s, not on a multiple of %" PRIu64,
				mck_expert_label(pairing->stored, stored).text,
				stored->parts[i].tensor, range.offset, range.file->path, align);
			return;
		}
	}
}

static int add_padding(struct pairing *pairing, const struct mck_expert *stored)
{
	if (!pairing->store_bytes->has_padding || stored->padding.length == 0)
		return 0;

	struct mck_part *padding = mck_arena_alloc(&pairing->pass->arena, 1, sizeof(*padding));

	if (!padding)
		return mck_fail_memory(pairing->err);
	*padding = (struct mck_part){ .tensor = mck_padding_name, .range = stored->padding };
	return mck_plan_add_step(&pairing->pass->plan, NULL, padding, pairing->err);
}

static int add_stored_parts(struct pairing *pairing, const struct mck_expert *source,
			    const struct mck_expert *stored)
{
	const struct mck_map *model = pairing->verify->model;
	const struct mck_text owner =
		mck_text_of("%s, ", mck_expert_label(pairing->stored, stored).text);
	bool mismatched = false;

	pairing->payload_offset = 0;
	for (size_t i = 0; i < stored->part_count; i++) {
		const struct mck_part *part = &stored->parts[i];
		const struct mck_part *twin =
			source ? mck_source_part(model, source, part->tensor) : NULL;

		if (!twin) {
			if (source)
				mck_faults_add(
					&pairing->pass->faults,
					fault_in(pairing, MCK_CHECK_COVERAGE, ONLY_IN_STORE, part),
					"%stensor %s, is in the store but not in the checkpoint",
					owner.text, part->tensor);
			MCK_TRY(add_step(pairing, NULL, part));
			continue;
		}
		if (mck_expert_part(source, part->tensor))
			pairing->paired[twin - source->parts] = true;

		const int unequal = pair_part(pairing, owner.text, twin, part);

		MCK_TRY(unequal);
		mismatched |= unequal;
	}
	pairing->pass->plan.jobs[pairing->pass->plan.job_count - 1].mismatched = mismatched;
	check_alignment(pairing, stored);
	return add_padding(pairing, stored);
}

static int add_unpaired_parts(struct pairing *pairing, const struct mck_expert *source,
			      const struct mck_expert *stored)
{
	const struct mck_map *model = pairing->verify->model;
	const struct mck_store *store = pairing->verify->store;
	bool lacking = false;

	for (size_t i = 0; i < source->part_count; i++) {
		const struct mck_part *part = &source->parts[i];

		if (pairing->paired[i])
			continue;
		MCK_TRY(add_step(pairing, part, NULL));
		if (!pairing->stored || is_excused(pairing, part))
			continue;
		if (stored)
			mck_faults_add(
				&pairing->pass->faults,
				fault_in(pairing, MCK_CHECK_COVERAGE, MISSING_FROM_STORE, part),
				"%s, tensor %s, is missing from the store; if that is meant, "
				"name it in --ignore-parts",
				mck_expert_label(model, source).text, part->tensor);
		lacking = true;
	}
	/* What a store holds is unknown if it cannot be opened, which is a fault already. */
	if (lacking && !stored && !(store && store->open_error.message[0]))
		mck_faults_add(
			&pairing->pass->faults,
			(struct mck_fault){ MCK_CHECK_COVERAGE, "an expert missing from the store",
					    .expert = source },
			"%s is missing from the store; if it is partial on purpose, pass --layers",
			mck_expert_label(model, source).text);
	return 0;
}

static int pair_expert(struct pairing *pairing, const struct mck_expert *source,
		       const struct mck_expert *stored)
{
	if (!mck_scope_has_layer(pairing->verify->scope, (source ? source : stored)->layer))
		return 0;
	pairing->expert = source ? source : stored;
	if (!source && pairing->verify->model) {
		mck_faults_add(&pairing->pass->faults,
			       (struct mck_fault){ MCK_CHECK_COVERAGE,
						   "an expert only in the store",
						   .expert = stored },
			       "%s is in the store but not in the checkpoint",
			       mck_expert_label(pairing->stored, stored).text);
		if (pairing->store_bytes->on_request)
			return 0;
	}
	MCK_TRY(mck_plan_add_job(&pairing->pass->plan, source, stored, pairing->err));
	if (source)
		memset(pairing->paired, 0, source->part_count * sizeof(bool));
	if (stored)
		MCK_TRY(add_stored_parts(pairing, source, stored));
	return source ? add_unpaired_parts(pairing, source, stored) : 0;
}

static int pair_experts(struct pairing *pairing)
{
	const struct mck_map *model = pairing->verify->model;
	const struct mck_map *stored = pairing->stored;
	size_t most_parts = 0;

	for (size_t i = 0; model && i < model->expert_count; i++)
		most_parts = mck_max(most_parts, model->experts[i].part_count);
	pairing->paired = mck_arena_alloc(&pairing->pass->arena, most_parts, sizeof(bool));
	if (!pairing->paired)
		return mck_fail_memory(pairing->err);
	for (size_t i = 0; model && i < model->expert_count; i++)
		MCK_TRY(pair_expert(pairing, &model->experts[i],
				    stored ? mck_map_expert(stored, &model->experts[i]) : NULL));
	for (size_t i = 0; stored && i < stored->expert_count; i++)
		if (!model || !mck_map_expert(model, &stored->experts[i]))
			MCK_TRY(pair_expert(pairing, NULL, &stored->experts[i]));
	return 0;
}

static bool is_outside_experts(const struct pairing *pairing, const struct mck_tensor *tensor)
{
	return !mck_role_is_routed(tensor->name.role) &&
	       mck_scope_has_tensor(pairing->verify->scope, tensor);
}

/* The tensors that belong to no expert. */
static int pair_other_tensors(struct pairing *pairing)
{
	const struct mck_map *model = pairing->verify->model;
	const struct mck_map *copy = pairing->store_bytes->is_checkpoint ? pairing->stored : NULL;
	struct mck_plan *plan = &pairing->pass->plan;

	for (size_t i = 0; i < model->tensor_count; i++) {
		const struct mck_part *source = &model->tensors[i].whole;
		const struct mck_tensor *twin = copy ? mck_map_tensor(copy, source->tensor) : NULL;

		if (!is_outside_experts(pairing, &model->tensors[i]))
			continue;
		MCK_TRY(mck_plan_add_job(plan, NULL, NULL, pairing->err));
		MCK_TRY(twin ? pair_part(pairing, "", source, &twin->whole)
			     : add_step(pairing, source, NULL));
		if (copy && !twin && !is_excused(pairing, source))
			mck_faults_add(
				&pairing->pass->faults,
				fault_in(pairing, MCK_CHECK_COVERAGE, MISSING_FROM_STORE, source),
				"tensor %s is missing from the store", source->tensor);
	}
	for (size_t i = 0; copy && i < copy->tensor_count; i++)
		if (is_outside_experts(pairing, &copy->tensors[i]) &&
		    !mck_map_tensor(model, copy->tensors[i].whole.tensor))
			mck_faults_add(&pairing->pass->faults,
				       fault_in(pairing, MCK_CHECK_COVERAGE, ONLY_IN_STORE,
						&copy->tensors[i].whole),
				       "tensor %s is in the store but not in the checkpoint",
				       copy->tensors[i].whole.tensor);
	return 0;
}

/* These come first in the plan, because a file's SHA-256 cannot be shared between lanes. */
static int add_digest_jobs(struct mck_pass *pass, struct mck_error *err)
{
	const struct mck_digests *digests = pass->verify->digests;
	struct mck_part *files = mck_arena_alloc(&pass->arena, digests->count, sizeof(*files));

	pass->job_digests =
		mck_arena_alloc(&pass->arena, digests->count, sizeof(const struct mck_digest *));
	if (!files || !pass->job_digests)
		return mck_fail_memory(err);
	for (size_t i = 0; i < digests->count; i++) {
		const struct mck_digest *digest = &digests->items[i];

		if (!digest->file)
			mck_faults_add(
				&pass->faults,
				(struct mck_fault){
					MCK_CHECK_SOURCE, "a listed file is missing",
					.detail = mck_text_of("line %zu of the digest list",
							      digest->line)
							  .text },
				"line %zu of the digest list names a file that is missing or "
				"unreadable: %s",
				digest->line, digest->unreadable);
		if (!digest->file || !digest->known)
			continue;
		files[i] = (struct mck_part){ .tensor = "(whole file)",
					      .range = { digest->file, 0, digest->file->size } };
		pass->job_digests[pass->digest_jobs++] = digest;
		MCK_TRY(mck_plan_add_job(&pass->plan, NULL, NULL, err));
		MCK_TRY(mck_plan_add_step(&pass->plan, &files[i], NULL, err));
	}
	return 0;
}

int mck_pass_pair(struct mck_pass *pass, struct mck_error *err)
{
	const struct mck_verify *verify = pass->verify;
	struct pairing pairing = {
		.pass = pass,
		.verify = verify,
		.findings = &pass->verdict->findings,
		.store_bytes = &pass->store_bytes,
		.stored = pass->store_bytes.map,
		.err = err,
	};

	if (verify->model && verify->check_source && verify->digests)
		MCK_TRY(add_digest_jobs(pass, err));
	if (verify->model)
		MCK_TRY(pair_other_tensors(&pairing));
	MCK_TRY(pair_experts(&pairing));
	if (pairing.omitted.count)
		mck_finding_note(pairing.findings, MCK_CHECK_COVERAGE,
				 "the format does not carry %" PRIu64
				 " parts, which stay in the checkpoint: %s",
				 pairing.omitted.count, pairing.omitted.names);
	if (pairing.ignored.count)
		mck_finding_note(pairing.findings, MCK_CHECK_COVERAGE,
				 "--ignore-parts excused %" PRIu64
				 " parts that the store lacks: %s",
				 pairing.ignored.count, pairing.ignored.names);
	return 0;
}
