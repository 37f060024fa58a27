/* Runs the stages of a verify pass. */
#include "harness/inputs.h"
#include "pipeline/map_writer.h"
#include "support/unchanged.h"
#include "verify/conversion/conversion.h"
#include "verify/keys.h"
#include "verify/mirrors.h"

static void excuse_inapplicable(const struct mck_pass *pass)
{
	const struct mck_store_bytes *store_bytes = &pass->store_bytes;
	struct mck_findings *findings = &pass->verdict->findings;

	if (!store_bytes->map) {
		for (enum mck_check check = 0; check < MCK_CHECK_SOURCE; check++)
			mck_finding_skip(
				findings, check, MCK_STANDING_NOT_RUN,
				"there is no store; make one with moecheck pack MODEL STORE, "
				"and name it with --store");
		return;
	}
	if (store_bytes->hash == MCK_HASH_NONE)
		mck_finding_skip(findings, MCK_CHECK_HASH, MCK_STANDING_NOT_APPLICABLE,
				 store_bytes->why_no_hashes);
	if (store_bytes->align == 1)
		mck_finding_skip(findings, MCK_CHECK_ALIGNMENT, MCK_STANDING_NOT_APPLICABLE,
				 store_bytes->why_no_alignment);
	if (!pass->verify->model) {
		static const char why[] = "there is no checkpoint; name it with --model";

		mck_finding_skip(findings, MCK_CHECK_IDENTITY, MCK_STANDING_NOT_RUN, why);
		mck_finding_skip(findings, MCK_CHECK_COVERAGE, MCK_STANDING_NOT_RUN, why);
		mck_finding_skip(findings, MCK_CHECK_SOURCE, MCK_STANDING_NOT_RUN, why);
	}
}

static int check_unchanged(const struct mck_verify *verify, struct mck_error *err)
{
	MCK_TRY(mck_map_check_unchanged(verify->model, err));
	MCK_TRY(mck_map_check_unchanged(verify->store ? verify->store->map : NULL, err));
	return mck_map_check_unchanged(verify->digests ? verify->digests->beside : NULL, err);
}

/* Finds what the headers show, and plans the reading. */
static int prepare(struct mck_pass *pass, struct mck_error *err)
{
	const struct mck_verify *verify = pass->verify;
	const struct mck_map *model = verify->model;
	struct mck_verdict *verdict = pass->verdict;
	const uint64_t stored_top_k = verify->store ? verify->store->map->top_k : 0;

	if (model) {
		MCK_TRY(mck_map_files(model, &pass->model_files, err));
		MCK_TRY(mck_view_open(model, NULL, &pass->view, err));
	}
	if (model && pass->store_bytes.is_checkpoint)
		MCK_TRY(mck_compare_keys(verify, &pass->faults, err));
	else if (model && model->top_k && stored_top_k && model->top_k != stored_top_k)
		mck_fault(&verdict->findings, MCK_CHECK_IDENTITY,
			  "the store's top-k is %" PRIu64 ", and the checkpoint's %" PRIu64,
			  stored_top_k, model->top_k);
	if (model && verify->check_source) {
		MCK_TRY(mck_check_missing(pass, err));
		mck_check_shapes(pass);
		mck_check_outline(pass);
	}
	MCK_TRY(mck_pass_pair(pass, err));
	pass->results =
		mck_arena_alloc(&pass->arena, pass->plan.step_count, sizeof(*pass->results));
	pass->portions =
		mck_arena_alloc(&pass->arena, pass->plan.job_count, sizeof(*pass->portions));
	return pass->results && pass->portions ? 0 : mck_fail_memory(err);
}

static int choose_jobs(struct mck_passes *passes, struct mck_error *err)
{
	const struct mck_share *share = passes->items[0].verify->share;

	if (mck_share_is_part(share))
		return mck_passes_divide(passes, err);
	if (mck_share_is_merge(share))
		return mck_passes_load(passes, err);
	for (struct mck_pass *pass = passes->items; pass < passes->items + passes->count; pass++)
		for (size_t i = 0; i < pass->plan.job_count; i++)
			pass->portions[i].is_due = pass->portions[i].is_seen = true;
	return 0;
}

static int read_everything(struct mck_passes *passes, struct mck_error *err)
{
	for (size_t i = 0; i < passes->count; i++)
		if (!passes->items[i].is_refused)
			MCK_TRY(prepare(&passes->items[i], err));
	MCK_TRY(mck_passes_match(passes, err));
	MCK_TRY(choose_jobs(passes, err));
	return mck_passes_scan(passes, err);
}

static int run_stages(struct mck_passes *passes, struct mck_error *err)
{
	struct mck_pass *first = passes->items;
	const int code = read_everything(passes, err);

	/* A change comes first: it explains a failed read, and voids whatever was seen. */
	for (size_t i = 0; i < passes->count; i++)
		MCK_TRY(check_unchanged(passes->items[i].verify, err));
	MCK_TRY(code);
	if (mck_share_is_part(first->verify->share))
		MCK_TRY(mck_passes_save(passes, err));
	for (size_t i = 0; i < passes->count; i++)
		if (!passes->items[i].is_refused)
			MCK_TRY(mck_pass_judge_store(&passes->items[i], passes->is_partial, err));
	for (size_t i = 1; i < passes->count && !first->verify->model; i++)
		mck_mirror_compare_hashes(&passes->items[i], first->verify->store);
	return first->view && first->verify->check_source ? mck_pass_judge_source(first, err) : 0;
}

/* With no checkpoint to cover, experts that the store has lost are hashes that it does not meet. */
static void blame_losses_on_hashes(struct mck_findings *findings)
{
	const struct mck_finding *coverage = &findings->of[MCK_CHECK_COVERAGE];

	if (coverage->fault_count > 0 && findings->of[MCK_CHECK_HASH].fault_count == 0 &&
	    findings->of[MCK_CHECK_HASH].standing == MCK_STANDING_CHECKED)
		findings->of[MCK_CHECK_HASH] = *coverage;
}

static void list_store_damage(struct mck_pass *pass)
{
	const struct mck_store *store = pass->verify->store;
	struct mck_findings *findings = &pass->verdict->findings;
	/* A store that cannot be opened has a fault of the hashes already. */
	const bool hashes_take_blame =
		!pass->verify->model && !store->open_error.message[0] &&
		findings->of[MCK_CHECK_HASH].standing == MCK_STANDING_CHECKED;

	for (size_t i = 0; i < store->damaged_place_count; i++) {
		const struct mck_damage *place = &store->damaged_places[i];
		const bool is_loss = place->check == MCK_CHECK_COVERAGE;
		const struct mck_fault fault = {
			.check = is_loss && hashes_take_blame ? MCK_CHECK_HASH : place->check,
			.cause = place->cause,
			.expert = place->expert.stack ? &place->expert : NULL,
			.file = place->file,
			.offset = place->offset,
		};

		mck_faults_list(&pass->faults, fault);
	}
	if (store->places_are_partial)
		mck_finding_note(findings, MCK_CHECK_HASH,
				 "memory ran out, so " MCK_FAULTS_FILE " lacks some places");
}

static bool any_fault(const struct mck_passes *passes)
{
	for (size_t i = 0; i < passes->count; i++)
		for (enum mck_check check = 0; check < MCK_CHECK_COUNT; check++)
			if (mck_faults_any(&passes->items[i].faults, check))
				return true;
	return false;
}

static int describe_store(struct mck_pass *pass, struct mck_error *err)
{
	const struct mck_verify *verify = pass->verify;
	const struct mck_map *map = verify->store->map;
	uint64_t *hashes = mck_arena_alloc(&pass->arena, map->expert_count, sizeof(*hashes));
	const struct mck_manifest manifest = { .store = verify->store,
					       .scope = verify->scope,
					       .hash = mck_pass_payload_hash(pass),
					       .hashes = hashes };

	if (!hashes)
		return mck_fail_memory(err);
	for (size_t i = 0; i < pass->plan.job_count; i++) {
		const struct mck_job *job = &pass->plan.jobs[i];

		if (job->stored && job->step_count > 0)
			hashes[job->stored - map->experts] =
				pass->results[job->first_step + job->step_count - 1].payload_hash;
	}
	return mck_manifest_write(&manifest, verify->manifest, err);
}

/* A manifest vouches for the store, so a fault of any check rules it out. */
static void write_manifest(struct mck_passes *passes)
{
	const struct mck_verify *verify = passes->items[0].verify;
	struct mck_findings *findings = &passes->items[0].verdict->findings;
	struct mck_error err;

	if (any_fault(passes) || mck_share_failure(verify->share, NULL).text[0])
		mck_finding_note(findings, MCK_CHECK_IDENTITY,
				 "no manifest was written, since a check failed");
	else if (describe_store(passes->items, &err) < 0)
		mck_fault(findings, MCK_CHECK_IDENTITY,
			  "the store is right, but its manifest was not written: %s", err.message);
	else
		mck_finding_note(findings, MCK_CHECK_IDENTITY, "wrote the manifest %s",
				 verify->manifest->path);
}

static void tell_failures(struct mck_pass *pass)
{
	struct mck_verdict *verdict = pass->verdict;
	const struct mck_text differing =
		mck_text_of("%" PRIu64 " of %" PRIu64 " experts differ",
			    verdict->mismatched_experts, verdict->compared_experts);
	const char *counts[MCK_CHECK_COUNT] = { 0 };

	if (verdict->finished && verdict->mismatched_experts > 0)
		counts[MCK_CHECK_IDENTITY] = differing.text;
	mck_faults_close(&pass->faults, counts, verdict->summaries);
}

static const char *advice_on_conversion(const struct mck_verify *verify)
{
	if (verify->model_is_conversion)
		return "the store must be packed from the conversion";
	return verify->store->is_checkpoint
		       ? "to compare a conversion by value, pass it as --converted"
		       : "name the checkpoint that it was packed from with --converted";
}

/* No byte of a conversion could match, so none is read. Returns whether the store is one. */
static bool refuse_conversion(struct mck_pass *pass)
{
	const struct mck_verify *verify = pass->verify;
	struct mck_findings *findings = &pass->verdict->findings;
	bool converted = false;
	struct mck_error err;

	if (!verify->model || !verify->store || verify->reader ||
	    mck_holds_conversion(verify->model, verify->store, &converted, &err) < 0 || !converted)
		return false;
	for (enum mck_check check = 0; check < MCK_CHECK_COUNT; check++) {
		if (check == MCK_CHECK_IDENTITY || check == MCK_CHECK_COVERAGE)
			mck_fault(
				findings, check,
				"%s holds the experts under other names or in other types, so its "
				"bytes cannot match; %s",
				verify->store->map->path, advice_on_conversion(verify));
		else if (findings->of[check].standing == MCK_STANDING_CHECKED)
			mck_finding_skip(findings, check, MCK_STANDING_NOT_RUN,
					 "nothing was read, since the store is a conversion");
	}
	return true;
}

static void fail_unfinished(struct mck_verdict *verdict, const char *why)
{
	for (enum mck_check check = 0; check < MCK_CHECK_COUNT; check++)
		if (verdict->findings.of[check].standing == MCK_STANDING_CHECKED)
			mck_fault(&verdict->findings, check, "%s", why);
}

static void run_to_the_end(struct mck_passes *passes)
{
	const struct mck_verify *verify = passes->items[0].verify;
	struct mck_error err;
	const struct mck_text unfinished =
		run_stages(passes, &err) < 0
			? mck_text_of("the pass did not finish: %s", err.message)
			: mck_share_gap(verify->share, verify->stage);

	for (struct mck_pass *pass = passes->items; pass < passes->items + passes->count; pass++) {
		pass->verdict->finished = !pass->is_refused && !unfinished.text[0];
		if (!pass->is_refused && unfinished.text[0])
			fail_unfinished(pass->verdict, unfinished.text);
	}
}

static void begin_pass(struct mck_pass *pass, const struct mck_verify *verify,
		       struct mck_verdict *verdict)
{
	pass->verify = verify;
	pass->verdict = verdict;
	pass->faults.findings = &verdict->findings;
	if (verify->store)
		verdict->findings = verify->store->damage;
	pass->store_bytes = verify->reader ? mck_store_bytes_of_reader(verify)
					   : mck_store_bytes_of_files(verify);
	excuse_inapplicable(pass);
	if (verify->store)
		list_store_damage(pass);
	if (!verify->model)
		blame_losses_on_hashes(&verdict->findings);
	pass->is_refused = refuse_conversion(pass);
}

static void begin_mirror(struct mck_passes *passes, size_t number, struct mck_verify *of_mirror)
{
	const struct mck_verify *verify = passes->items[0].verify;
	struct mck_verdict *verdict = &verify->mirror_verdicts[number - 1];
	struct mck_pass *pass = &passes->items[number];

	*of_mirror = *verify;
	of_mirror->store = verify->mirrors[number - 1];
	of_mirror->check_source = false;
	of_mirror->reader = NULL;
	of_mirror->scanned = NULL;
	pass->faults =
		(struct mck_faults){ .mirror = number, .of_store = &passes->items[0].faults };
	verdict->mirror = number;
	begin_pass(pass, of_mirror, verdict);
	mck_finding_skip(&verdict->findings, MCK_CHECK_SOURCE, MCK_STANDING_NOT_APPLICABLE,
			 "the store's pass checks the checkpoint");
}

static void end_pass(struct mck_pass *pass)
{
	tell_failures(pass);
	for (size_t i = 0; pass->results && i < pass->plan.step_count; i++)
		free(pass->results[i].health);
	mck_view_free(pass->view);
	mck_files_free(&pass->model_files);
	mck_plan_free(&pass->plan);
	mck_arena_free(&pass->arena);
}

void mck_verify_run(const struct mck_verify *verify, struct mck_verdict *verdict)
{
	struct mck_pass items[MCK_MAX_COPIES] = { { .faults.destination = verify->fault_list } };
	struct mck_verify of_mirrors[MCK_MAX_MIRRORS];
	struct mck_passes passes = { .items = items, .count = 1 + verify->mirror_count };

	begin_pass(&items[0], verify, verdict);
	for (size_t number = 1; number < passes.count; number++)
		begin_mirror(&passes, number, &of_mirrors[number - 1]);
	if (!items[0].is_refused || verify->mirror_count > 0)
		run_to_the_end(&passes);
	if (verify->manifest)
		write_manifest(&passes);
	for (size_t i = 0; i < passes.count; i++)
		end_pass(&items[i]);
}
