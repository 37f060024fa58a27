/* Every byte of a store against its checkpoint. The first case reads; all of them judge. */
#include <strings.h>

#include "bench/disk/case_steps.h"
#include "harness/out_folder.h"
#include "pipeline/choice.h"
#include "pipeline/map_writer.h"
#include "suites/suites.h"
#include "suites/verify_values.h"
#include "verify/fingerprint.h"
#include "verify/part_file.h"
#include "verify/part_limits.h"

static struct {
	struct mck_words ignore_parts;
	struct mck_words ignore_keys;
	bool allow_zero;
	bool allow_nan;
	bool allow_duplicates;
	/* A path, or "off". */
	const char *digests;
	const char *manifest;
} options;

/* The model's, and those of the source of a conversion. */
static struct mck_digests digests;
static struct mck_digests source_digests;

enum { FAULTS_FILE, SOURCE_FAULTS_FILE, VALUES_FILE, PART_FILE, FILE_COUNT };

static const struct mck_suite_file files[] = {
	[FAULTS_FILE] = { MCK_FAULTS_FILE, { MCK_MARK_FAULTS, MCK_MARK_EMPTY } },
	[SOURCE_FAULTS_FILE] = { "source-" MCK_FAULTS_FILE, { MCK_MARK_FAULTS, MCK_MARK_EMPTY } },
	[VALUES_FILE] = { "values.csv", { MCK_VALUES_HEADER "*", MCK_MARK_EMPTY } },
	[PART_FILE] = { MCK_PART_FILE, { MCK_MARK_PART, MCK_MARK_EMPTY } },
	{ 0 },
};

static bool uses_digests(void)
{
	return !options.digests || strcmp(options.digests, "off") != 0;
}

static struct mck_path path_of_file(size_t file)
{
	return mck_path_join(mck_settings.out, files[file].name);
}

/* What the first case found, for all to judge. */
struct findings {
	struct mck_conversion_verdict verdict;
	struct mck_verdict mirrors[MCK_MAX_MIRRORS];
};

struct outputs {
	struct mck_destination files[FILE_COUNT];
	struct mck_destination manifest;
	struct mck_verdict *mirror_verdicts;
};

static struct mck_verify pass_over_model(const struct outputs *outputs)
{
	const struct mck_inputs *inputs = mck_inputs();

	return (struct mck_verify){
		.model = inputs->model,
		.store = inputs->store,
		.mirrors = inputs->mirrors,
		.mirror_verdicts = outputs->mirror_verdicts,
		.mirror_count = inputs->mirror_count,
		.share = &mck_share_of_run,
		.stage = MCK_STAGE_MODEL,
		.scope = &mck_settings.layers,
		.ignored = options.ignore_parts.items,
		.ignored_count = options.ignore_parts.count,
		.ignored_keys = options.ignore_keys.items,
		.ignored_key_count = options.ignore_keys.count,
		.in_place = mck_settings.in_place,
		.model_is_conversion = inputs->source != NULL,
		.check_source = mck_selection_has(&inputs->selection, "verify.source"),
		.allow_zero = options.allow_zero,
		.allow_nan = options.allow_nan,
		.allow_duplicates = options.allow_duplicates,
		.manifest = options.manifest ? &outputs->manifest : NULL,
		.fault_list = &outputs->files[FAULTS_FILE],
		.digests = digests.count > 0 ? &digests : NULL,
		.reader = mck_settings.reader,
		.stall_seconds = mck_settings.stall_seconds,
		.allow_busy = mck_settings.allow_busy,
		.io = mck_chosen_io.io,
		.progress = mck_progress(),
	};
}

static struct mck_verify pass_over_source(const struct outputs *outputs)
{
	struct mck_verify pass = pass_over_model(outputs);

	pass.model = pass.check_source ? mck_inputs()->source : NULL;
	pass.digests = source_digests.count > 0 ? &source_digests : NULL;
	pass.fault_list = &outputs->files[SOURCE_FAULTS_FILE];
	pass.manifest = NULL;
	pass.stage = MCK_STAGE_SOURCE;
	pass.store = NULL;
	pass.mirror_count = 0;
	pass.reader = NULL;
	return pass;
}

/* Without --converted, the model's own pass is under MCK_SOURCE_SIDE. */
static enum mck_side side_of_model(void)
{
	return mck_inputs()->source ? MCK_CONVERTED_SIDE : MCK_SOURCE_SIDE;
}

static void compare_values(const struct outputs *outputs, struct mck_conversion_verdict *verdict)
{
	struct mck_conversion conversion = mck_values_conversion(&outputs->files[VALUES_FILE]);
	struct mck_verify passes[MCK_SIDES] = { pass_over_source(outputs) };

	conversion.progress = mck_progress();
	conversion.share = &mck_share_of_run;
	passes[side_of_model()] = pass_over_model(outputs);
	if (conversion.reader)
		passes[side_of_model()].reader = NULL;
	mck_verify_conversion(&conversion, passes, verdict);
}

static bool any_copy_is_wrong(const struct findings *found)
{
	for (size_t i = 0; i < mck_inputs()->mirror_count; i++)
		if (mck_first_fault(&found->mirrors[i].findings))
			return true;
	return mck_first_fault(&found->verdict.passes[side_of_model()].findings);
}

static void run_pass(void *shared)
{
	const struct mck_inputs *inputs = mck_inputs();
	struct findings *found = shared;
	struct mck_conversion_verdict *verdict = &found->verdict;
	struct outputs outputs = { .manifest = mck_inputs_destination(inputs, options.manifest,
								      mck_manifest_marks),
				   .mirror_verdicts = found->mirrors };
	struct mck_path paths[FILE_COUNT];
	struct mck_error err;

	for (size_t i = 0; i < FILE_COUNT; i++) {
		paths[i] = path_of_file(i);
		outputs.files[i] = mck_inputs_destination(inputs, paths[i].text, files[i].marks);
	}
	/* A synthetic model is made only after the suite has opened. */
	if (inputs->synthetic && uses_digests())
		mck_must(mck_digests_find(inputs->model, NULL, &digests, &err), &err);

	const struct mck_verify alone = pass_over_model(&outputs);

	/* The weights count as unsound until the pass ends, in case it crashes. */
	mck_doubt_weights(true);
	if (mck_values_wanted())
		compare_values(&outputs, verdict);
	else
		mck_verify_run(&alone, &verdict->passes[MCK_SOURCE_SIDE]);
	mck_doubt_weights(any_copy_is_wrong(found) ||
			  (mck_values_wanted() && verdict->values.status == MCK_VALUES_WRONG));
	if (mck_share_is_part(&mck_share_of_run))
		mck_must(mck_part_file_write(&mck_share_of_run, &outputs.files[PART_FILE], &err),
			 &err);
}

static const struct findings *findings(void)
{
	return mck_once(run_pass);
}

/* The verdict on the model and its store. */
static const struct mck_verdict *main_verdict(void)
{
	return &findings()->verdict.passes[side_of_model()];
}

/* A check that could not be made may still have a fault, from opening the store. */
static bool has_outcome(const struct mck_verdict *verdict, enum mck_check check)
{
	const struct mck_finding *finding = &verdict->findings.of[check];

	return finding->standing == MCK_STANDING_CHECKED || finding->fault_count > 0;
}

/* Gives the verdict on the next mirror after @copy that has an outcome of @check, or NULL. */
static const struct mck_verdict *next_copy(const struct mck_verdict *copy, enum mck_check check)
{
	for (size_t i = copy->mirror; i < mck_inputs()->mirror_count; i++)
		if (has_outcome(&findings()->mirrors[i], check))
			return &findings()->mirrors[i];
	return NULL;
}

/* What a part saw is judged again, but it may have failed otherwise, as by a limit on its speed. */
static void fail_if_a_part_did(const char *id)
{
	const struct mck_text failure = mck_share_failure(&mck_share_of_run, id);

	if (failure.text[0])
		mck_test_fail("%s", failure.text);
}

/* Gives the verdict on the first copy that has an outcome of @check, and skips if none has. */
static const struct mck_verdict *require_check(enum mck_check check)
{
	const struct mck_verdict *verdict = main_verdict();
	const struct mck_verdict *first =
		has_outcome(verdict, check) ? verdict : next_copy(verdict, check);

	if (first)
		return first;
	fail_if_a_part_did(mck_case_of_check(check));
	/* With no store, it is the mirrors that the check does not apply to. */
	if (!mck_inputs()->store && mck_inputs()->mirror_count > 0)
		verdict = findings()->mirrors;

	const struct mck_finding *finding = &verdict->findings.of[check];

	if (finding->standing == MCK_STANDING_NOT_APPLICABLE)
		mck_test_not_applicable("%s", finding->why_not_checked.text);
	if (mck_values_wanted() && !mck_settings.store)
		mck_test_not_applicable("there is no store, and verify.values is the comparison");
	mck_test_skip("%s", finding->why_not_checked.text);
}

static void record_count(const struct mck_verdict *verdict, const char *name, uint64_t count)
{
	struct mck_params params = { 0 };

	if (verdict->mirror > 0)
		mck_params_number(&params, "mirror", verdict->mirror);
	if (verdict->finished)
		mck_record_value(name, &params, (double)count);
}

/* The speed is that of reading all the copies together. A merge has read none of them. */
static void record_speed(void)
{
	const struct mck_verdict *verdict = main_verdict();
	struct mck_params params = { 0 };

	if (!verdict->finished || any_copy_is_wrong(findings()))
		return;
	if (mck_share_is_merge(&mck_share_of_run)) {
		mck_test_note("merged from %" PRIu64 " part%s, each with its own speed",
			      mck_share_of_run.part.count, mck_plural(mck_share_of_run.part.count));
		return;
	}
	mck_note_engine();
	if (verdict->withheld.message[0]) {
		mck_test_note("the bytes were judged, but the speed is withheld: %s",
			      verdict->withheld.message);
		return;
	}
	mck_params_text(&params, "engine", verdict->proof.engine);
	mck_params_source(&params, &verdict->proof);
	mck_record_proof(mck_record_value("throughput", &params,
					  mck_mb_per_s(verdict->bytes, verdict->proof.elapsed_ns)),
			 &verdict->proof);
}

/* A fault names merge's own file, so a failure needs this note as much as a pass does. */
static void note_other_copy(void)
{
	if (mck_share_of_run.copied_input)
		mck_test_note(
			"a part read another copy of the %s than merge has, and what it found "
			"holds only for its share of that copy",
			mck_share_of_run.copied_input);
}

/* Each note starts with @side, which may be empty. */
static void add_notes(const struct mck_verdict *verdict, enum mck_check check, const char *side)
{
	const struct mck_finding *finding = &verdict->findings.of[check];
	const struct mck_fault_summary *summary = &verdict->summaries[check];

	for (size_t i = 0; i < summary->more_count; i++)
		mck_test_note("%s%s", side, summary->more[i].text);
	for (size_t i = 0; i < finding->note_count; i++)
		mck_test_note("%s%s", side, finding->notes[i].text);
}

/* "mirror 1: ", "the store: ", or nothing where there is only one copy. */
static struct mck_text name_copy(const struct mck_verdict *copy, enum mck_check check)
{
	if (copy->mirror > 0)
		return mck_text_of("mirror %zu: ", copy->mirror);
	return mck_text_of("%s", next_copy(copy, check) ? "the store: " : "");
}

/* Whether something stopped the one pass over all copies, and nothing else is wrong with them. */
static bool all_stopped_alike(const struct mck_verdict *first, enum mck_check check)
{
	for (const struct mck_verdict *copy = first; copy; copy = next_copy(copy, check))
		if (copy->finished || strcmp(copy->summaries[check].headline.text,
					     first->summaries[check].headline.text) != 0)
			return false;
	return first->mirror == 0;
}

static void judge(const struct mck_verdict *first, enum mck_check check)
{
	const bool as_one = all_stopped_alike(first, check);
	struct mck_text failure = { "" };

	for (const struct mck_verdict *copy = first; copy;
	     copy = as_one ? NULL : next_copy(copy, check)) {
		const struct mck_text name =
			as_one ? (struct mck_text){ "" } : name_copy(copy, check);

		add_notes(copy, check, name.text);
		if (copy->findings.of[check].fault_count > 0)
			mck_text_add(&failure, "%s%s%s", failure.text[0] ? "; and " : "", name.text,
				     copy->summaries[check].headline.text);
	}
	note_other_copy();
	if (failure.text[0])
		mck_test_fail("%s", failure.text);
	fail_if_a_part_did(mck_case_of_check(check));
}

static void judge_both_sides(const struct mck_verdict passes[MCK_SIDES])
{
	static const char *const sides[] = { "the source: ", "the conversion: " };
	struct mck_text failure = { "" };

	for (enum mck_side side = 0; side < MCK_SIDES; side++) {
		add_notes(&passes[side], MCK_CHECK_SOURCE, sides[side]);
		if (passes[side].findings.of[MCK_CHECK_SOURCE].fault_count > 0)
			mck_text_add(&failure, "%s%s%s", failure.text[0] ? "; and " : "",
				     sides[side],
				     passes[side].summaries[MCK_CHECK_SOURCE].headline.text);
	}
	note_other_copy();
	if (failure.text[0])
		mck_test_fail("%s", failure.text);
	fail_if_a_part_did("verify.source");
}

/* Fails if any byte of the store differs from the checkpoint's. */
START_TEST(identity)
{
	const struct mck_verdict *verdict = require_check(MCK_CHECK_IDENTITY);

	for (const struct mck_verdict *copy = verdict; copy;
	     copy = next_copy(copy, MCK_CHECK_IDENTITY)) {
		record_count(copy, "experts", copy->compared_experts);
		record_count(copy, "mismatched_experts", copy->mismatched_experts);
		if (copy->compared_tensors > 0)
			record_count(copy, "other_tensors", copy->compared_tensors);
	}
	if (mck_inputs()->synthetic)
		mck_test_note(
			"this is a synthetic model and its store; name yours with --model and "
			"--store");
	record_speed();
	judge(verdict, MCK_CHECK_IDENTITY);
}
END_TEST

/* Fails if the store's header or an expert does not match the hash that the store records. */
START_TEST(hash)
{
	const struct mck_verdict *verdict = require_check(MCK_CHECK_HASH);

	for (const struct mck_verdict *copy = verdict; copy; copy = next_copy(copy, MCK_CHECK_HASH))
		record_count(copy, "experts", copy->stored_experts);
	judge(verdict, MCK_CHECK_HASH);
}
END_TEST

/* Fails if an expert starts off the promised boundary, or padding is not zeros. */
START_TEST(alignment)
{
	const struct mck_verdict *verdict = require_check(MCK_CHECK_ALIGNMENT);

	for (const struct mck_verdict *copy = verdict; copy;
	     copy = next_copy(copy, MCK_CHECK_ALIGNMENT))
		record_count(copy, "experts", copy->stored_experts);
	judge(verdict, MCK_CHECK_ALIGNMENT);
}
END_TEST

/* Fails if the store lacks a part of the checkpoint's experts, or holds one more. */
START_TEST(coverage)
{
	const struct mck_verdict *verdict = require_check(MCK_CHECK_COVERAGE);

	for (const struct mck_verdict *copy = verdict; copy;
	     copy = next_copy(copy, MCK_CHECK_COVERAGE))
		record_count(copy, "experts", copy->model_experts);
	if (mck_settings.layers.count > 0 && verdict->finished &&
	    !mck_share_is_part(&mck_share_of_run))
		mck_test_note("--layers left %" PRIu64 " of the checkpoint's experts unchecked",
			      mck_inputs()->model->expert_count - verdict->model_experts);
	judge(verdict, MCK_CHECK_COVERAGE);
}
END_TEST

/* Fails if the checkpoint itself is cut, has unsound numbers or shapes, or misses its digest. */
START_TEST(source)
{
	const struct mck_verdict *verdict = require_check(MCK_CHECK_SOURCE);

	record_count(verdict, "experts", verdict->model_experts);
	if (!mck_share_is_part(&mck_share_of_run))
		record_count(verdict, "tensors", verdict->scanned_tensors);
	record_count(verdict, "proved_files", verdict->proved_files);
	if (verdict->findings.of[MCK_CHECK_IDENTITY].standing != MCK_STANDING_CHECKED &&
	    mck_inputs()->mirror_count == 0 && !mck_values_wanted())
		record_speed();
	if (mck_inputs()->source)
		judge_both_sides(findings()->verdict.passes);
	else
		judge(verdict, MCK_CHECK_SOURCE);
}
END_TEST

START_TEST(values)
{
	if (!mck_values_wanted())
		mck_test_not_applicable("there is no conversion; name one with --converted");

	const struct mck_values_verdict *verdict = &findings()->verdict.values;

	mck_values_record(verdict);
	if (verdict->status == MCK_VALUES_WRONG)
		mck_test_fail("%s", verdict->summary.text);
	if (verdict->status == MCK_VALUES_ROTATED)
		mck_test_skip("%s", verdict->summary.text);
	fail_if_a_part_did("verify.values");
}
END_TEST

static bool option_requires_suite(void)
{
	for (size_t i = 0; i < mck_settings.require.count; i++)
		if (strcasecmp(mck_settings.require.items[i], "verify") == 0)
			return true;
	return false;
}

/* Returns "--require" or the profile's path, if that names the whole suite; else NULL. */
static const char *suite_required_by(void)
{
	const cJSON *name;

	if (option_requires_suite())
		return "--require";
	cJSON_ArrayForEach(name, mck_settings.profile.require)
		if (strcasecmp(name->valuestring, "verify") == 0)
			return mck_settings.profile.path;
	return NULL;
}

/* Refuses a run that requires the suite, but would not compare a store with a model. */
static int require_comparison(const struct mck_selection *selection, struct mck_error *err)
{
	const bool has_model = mck_settings.model != NULL;
	const bool has_store =
		mck_settings.store || mck_settings.reader || mck_settings.mirrors.count > 0;
	const bool lacks_side = has_model != has_store;
	const char *required_by = suite_required_by();
	/* A profile describes a whole runner, of whose cases one job may run only some. */
	const bool may_run_part = !lacks_side && !option_requires_suite();

	if (!required_by || may_run_part || (mck_values_wanted() && !mck_settings.store) ||
	    mck_selection_has(selection, "verify.identity"))
		return 0;
	return mck_fail(err, -EINVAL, "%s: requiring verify requires a comparison, but %s",
			required_by,
			!lacks_side          ? "verify.identity is not among the cases to run"
			: mck_settings.model ? "there is no store (an unset variable?); to check a "
					       "model alone, require verify.source"
					     : "there is no model (an unset variable?)");
}

/* Refuses now what would otherwise fail only after the whole pass. */
static int check_manifest(const struct mck_inputs *inputs, struct mck_error *err)
{
	const struct mck_destination manifest =
		mck_inputs_destination(inputs, options.manifest, mck_manifest_marks);
	struct mck_target target;

	if (!inputs->model || !inputs->store || mck_settings.reader ||
	    inputs->model->expert_count == 0)
		return mck_fail(err, -EINVAL,
				"--manifest: describes the experts in a store's files, so it needs "
				"a MoE model and a store, and no reader");
	MCK_TRY(mck_destination_check(&manifest, &target, err));
	if (mck_out_folder_claims(options.manifest) || mck_out_folder_claims(target.path.text))
		return mck_fail(err, -EINVAL, "--manifest: %s is where the results go",
				options.manifest);
	return target.is_stream
		       ? 0
		       : mck_output_check_folder(mck_path_folder(target.path.text).text, 0, err);
}

/* With no model, a store is only as proved as its hashes. */
static int require_hashes(const struct mck_inputs *inputs, struct mck_error *err)
{
	const struct mck_store *store = inputs->store;

	if (!store || inputs->model || store->hash != MCK_HASH_NONE ||
	    mck_first_fault(&store->damage) ||
	    !mck_selection_has(&inputs->selection, "verify.hash") ||
	    mck_selection_has(&inputs->selection, "verify.identity"))
		return 0;
	return mck_fail(err, -EINVAL,
			"%s: has no hashes to be checked against; name its checkpoint too, and "
			"--manifest FILE then writes them",
			store->map->path);
}

static int open_digests(struct mck_inputs *inputs, struct mck_error *err)
{
	if (!uses_digests())
		return 0;
	if (options.digests && !inputs->model &&
	    mck_selection_has(&inputs->selection, "verify.source"))
		return mck_fail(err, -EINVAL,
				"--digests: there is no checkpoint to check against %s; name it "
				"with --model",
				options.digests);
	if (inputs->model)
		MCK_TRY(mck_digests_find(inputs->model, options.digests, &digests, err));
	inputs->beside_model = digests.beside;
	return 0;
}

/* --digests FILE is the source's, so the conversion has only those that lie beside it. */
static int open_both_sides(struct mck_inputs *inputs, struct mck_error *err)
{
	if (!uses_digests())
		return 0;
	MCK_TRY(mck_digests_find(inputs->source, options.digests, &source_digests, err));
	inputs->beside_source = source_digests.beside;
	MCK_TRY(mck_digests_find(inputs->model, NULL, &digests, err));
	inputs->beside_model = digests.beside;
	return 0;
}

/* The file is written only after every byte has been read, so what is in its way is refused now. */
static int check_late_file(const struct mck_inputs *inputs, size_t file, struct mck_error *err)
{
	const struct mck_path path = path_of_file(file);
	const struct mck_destination destination =
		mck_inputs_destination(inputs, path.text, files[file].marks);
	struct mck_target target;

	return mck_destination_check(&destination, &target, err);
}

static int open_suite(struct mck_inputs *inputs, struct mck_error *err)
{
	MCK_TRY(require_comparison(&inputs->selection, err));
	MCK_TRY(mck_values_open(inputs, err));
	MCK_TRY(require_hashes(inputs, err));
	if (inputs->store || inputs->mirror_count > 0) {
		mck_selection_require(&inputs->selection, "verify.identity", NULL);
		mck_selection_require(&inputs->selection, "verify.coverage", NULL);
	}
	if (mck_settings.reader && inputs->model && inputs->model->expert_count == 0)
		return mck_fail(err, -EINVAL,
				"%s: a dense model has no experts to ask a reader for",
				inputs->model->path);
	MCK_TRY(inputs->source ? open_both_sides(inputs, err) : open_digests(inputs, err));
	if (mck_values_wanted())
		MCK_TRY(check_late_file(inputs, VALUES_FILE, err));
	if (mck_share_is_part(&mck_share_of_run))
		MCK_TRY(check_late_file(inputs, PART_FILE, err));
	if (mck_share_of_run.part.count > 0) {
		MCK_TRY(mck_share_fingerprint(&mck_share_of_run, inputs, &digests, &source_digests,
					      err));
		MCK_TRY(mck_share_limits(&mck_share_of_run, &mck_settings.profile, err));
	}
	return options.manifest ? check_manifest(inputs, err) : 0;
}

static void close_suite(void)
{
	mck_digests_free(&digests);
	mck_digests_free(&source_digests);
	mck_values_close();
}

static const struct mck_case cases[] = {
	{ "verify.identity", "Every byte of every expert in the store equals the checkpoint's.",
	  &identity, MCK_NEEDS_WEIGHTS | MCK_NEEDS_MIRRORS },
	{ "verify.hash",
	  "The store's header and each of its experts match the hashes that it records.", &hash,
	  MCK_NEEDS_WEIGHTS | MCK_NEEDS_MIRRORS },
	{ "verify.alignment",
	  "Each expert starts on the promised boundary, and all padding is zeros.", &alignment,
	  MCK_NEEDS_WEIGHTS | MCK_NEEDS_MIRRORS },
	{ "verify.coverage", "The store holds every part of every expert, and nothing else.",
	  &coverage, MCK_NEEDS_WEIGHTS | MCK_NEEDS_MIRRORS },
	{ "verify.source",
	  "The checkpoint is whole, has sound numbers and shapes, and matches its SHA-256.",
	  &source, MCK_NEEDS_WEIGHTS },
	{ "verify.values",
	  "Every expert and router of a conversion is as near to its source as its type allows.",
	  &values, MCK_NEEDS_WEIGHTS },
	{ 0 },
};

static const struct mck_setting settings[] = {
	{ "ignore-parts", "GLOB,...", MCK_SETTING_WORDS, &options.ignore_parts,
	  .help = "Tensors that the store may lack." },
	{ "ignore-keys", "GLOB,...", MCK_SETTING_WORDS, &options.ignore_keys,
	  .help = "Config or GGUF keys that may differ between a checkpoint and its copy.",
	  .bearing = MCK_BEARS_ON_VERDICT },
	{ "allow-zero", NULL, MCK_SETTING_SWITCH, &options.allow_zero,
	  .help = "Accept matrices and scales that are zero, in whole or in part, as a pruned "
		  "model has." },
	{ "allow-nan", NULL, MCK_SETTING_SWITCH, &options.allow_nan,
	  .help = "Accept NaN and infinity, as a fixture of random bytes has.",
	  .bearing = MCK_BEARS_ON_VERDICT },
	{ "allow-duplicates", NULL, MCK_SETTING_SWITCH, &options.allow_duplicates,
	  .help = "Accept experts of a layer that have the same bytes, as a model just upcycled "
		  "has.",
	  .bearing = MCK_BEARS_ON_VERDICT },
	{ "digests", "FILE|off", MCK_SETTING_INPUT, &options.digests,
	  .help = "The model's SHA-256 digests, as sha256sum writes them. Default: those in the "
		  "names of Hugging Face and Ollama blobs, and those that hf download has noted.",
	  .choices.words = MCK_WORDS("off"), .needs_case = "verify.source" },
	{ "manifest", "FILE", MCK_SETTING_OUTPUT, &options.manifest,
	  .help = "If the store passes, describe it here with each expert's hash. moecheck verify "
		  "FILE then checks it without the model.",
	  .bearing = MCK_BEARS_ON_NOTHING, .needs_case = "verify.identity" },
	{ 0 },
};

static const struct mck_metric_description metrics[] = {
	{ { "experts", "count", MCK_BETTER_HIGHER, MCK_KIND_EXACT }, "Experts" },
	{ { "mismatched_experts", "count", MCK_BETTER_LOWER, MCK_KIND_EXACT },
	  "Experts that differ" },
	{ { "other_tensors", "count", MCK_BETTER_HIGHER, MCK_KIND_EXACT },
	  "Other tensors compared" },
	{ { "tensors", "count", MCK_BETTER_HIGHER, MCK_KIND_EXACT }, "Tensors read" },
	{ { "proved_files", "count", MCK_BETTER_HIGHER, MCK_KIND_EXACT },
	  "Files that match their SHA-256" },
	{ { "relative_error", "ratio", MCK_BETTER_LOWER, MCK_KIND_EXACT }, "Relative error" },
	{ { "throughput", "MB/s", MCK_BETTER_HIGHER, MCK_KIND_TIMED }, "Throughput" },
	{ { 0 }, NULL },
};

static const struct mck_param_description params[] = {
	{ .name = "engine", .choices.name_at = mck_engine_name_at },
	{ .name = "type", .choices.name_at = mck_values_type_at },
	{ .name = "statistic", .choices.words = MCK_WORDS("median", "worst") },
	{ .name = "mirror" },
	{ .name = "source", .choices.words = MCK_WORDS("network") },
	{ 0 },
};

const struct mck_suite mck_verify_suite = {
	.name = "verify",
	.cases = cases,
	.answer = &mck_verify_answer,
	.metrics = metrics,
	.params = params,
	.files = files,
	.settings = MCK_SETTING_TABLES(mck_io_settings, settings, mck_values_settings),
	.shared_size = sizeof(struct findings),
	.choose_model = mck_values_choose_model,
	.open = open_suite,
	.close = close_suite,
};
