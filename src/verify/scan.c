/* The reading stage of verify: compares, hashes and counts numbers, all on the same bytes. */
#include "machine/cache.h"
#include "support/hasher.h"
#include "verify/reads.h"

/* Each lane of the walk has one of these for each pass. */
struct lane {
	/* This hashes an expert's stored payload, or a whole file. */
	struct mck_hasher job_hasher;
	/* This hashes a stored part that is wrong from its start. */
	struct mck_hasher part_hasher;
	struct mck_byte_sample sample;
	/* This hashes each part of the checkpoint, to find duplicates and misplaced bytes. */
	struct mck_hasher source_hasher;
	bool checks_health;
	struct mck_health_scan health;
};

struct scan {
	struct mck_passes *passes;
	struct mck_reads reads;
	struct lane *lanes[MCK_MAX_LANES];
	/* Each lane keeps the checkpoint's bytes here until its mirrors' have come. */
	uint8_t *lent[MCK_MAX_LANES];
};

static struct mck_portion *portion_of(const struct mck_pass *pass, size_t step)
{
	return &pass->portions[pass->plan.steps[step].job];
}

static void note_difference(struct mck_step_result *result, const uint8_t *source,
			    const uint8_t *stored, uint64_t at, uint64_t length)
{
	/* Stops once more bytes could not change the diagnosis. */
	for (uint64_t i = 0;
	     i < length && !(result->differing_bits > 1 && result->differs_by_more_than_zeros);
	     i++) {
		if (source[i] == stored[i])
			continue;
		if (!result->differs)
			result->first_difference = at + i;
		result->differs = true;
		result->differing_bits = (uint8_t)mck_min(
			2, result->differing_bits +
				   (uint64_t)__builtin_popcount(source[i] ^ stored[i]));
		result->differs_by_more_than_zeros |= stored[i] != 0;
	}
}

static void compare(const struct mck_pass *pass, struct lane *lane, size_t step,
		    const uint8_t *source, const uint8_t *stored, uint64_t at, uint64_t length)
{
	struct mck_step_result *result = &pass->results[step];
	const struct mck_part *part = pass->plan.steps[step].source;

	if (memcmp(source, stored, length) != 0)
		note_difference(result, source, stored, at, length);
	if (at == 0 && result->differs && portion_of(pass, step)->length == 0) {
		result->has_stored_hash = true;
		mck_hasher_start(&lane->part_hasher, MCK_HASH_XXH3);
		mck_byte_sample_start(&lane->sample, part,
				      mck_pass_facts(pass, part->tensor).half_bytes);
	}
	if (result->has_stored_hash) {
		mck_hasher_add(&lane->part_hasher, stored, length);
		mck_byte_sample_add(&lane->sample, source, stored, at, length);
	}
}

static void check_padding(struct mck_step_result *result, const struct mck_piece *piece)
{
	if (result->differs || mck_all_zero(piece->stored, piece->length))
		return;
	result->differs = true;
	for (result->first_difference = piece->at;
	     piece->stored[result->first_difference - piece->at] == 0;)
		result->first_difference++;
}

static void begin_source_part(const struct mck_pass *pass, struct lane *lane, size_t step)
{
	const struct mck_part *part = pass->plan.steps[step].source;
	const struct mck_expert *expert = pass->plan.jobs[pass->plan.steps[step].job].source;

	mck_hasher_start(&lane->source_hasher, MCK_HASH_XXH3);
	/* A layer's scalar that a store copies into each expert has a job of its own too. */
	lane->checks_health =
		pass->verify->check_source && (!expert || mck_expert_part(expert, part->tensor));
	if (lane->checks_health)
		mck_health_start(&lane->health, part, mck_pass_facts(pass, part->tensor));
}

/* Only NaN and infinity are faults whatever the rest of the tensor holds. */
static bool finish_piece(struct mck_health_scan *scan, struct mck_portion *portion,
			 struct mck_health *health)
{
	portion->is_plain =
		!mck_health_finish(scan, health) && scan->runs.total < MCK_CHANCE_ZERO_BYTES;
	*health = (struct mck_health){ .nans = health->nans,
				       .infinities = health->infinities,
				       .first_not_finite = portion->at + health->first_not_finite };
	return health->nans || health->infinities;
}

static int end_source_part(const struct mck_pass *pass, struct lane *lane, size_t step,
			   struct mck_error *err)
{
	struct mck_step_result *result = &pass->results[step];
	struct mck_portion *portion = portion_of(pass, step);
	struct mck_health health;

	result->source_hash = mck_hasher_finish(&lane->source_hasher);
	if (result->has_stored_hash) {
		result->stored_hash = mck_hasher_finish(&lane->part_hasher);
		result->rearrangement = mck_byte_sample_finish(&lane->sample);
	}
	portion->is_plain = true;
	if (!lane->checks_health)
		return 0;
	result->tells_experts_apart = lane->health.facts.content != MCK_CONTENT_INPUT_SCALE;
	if (portion->length > 0 ? !finish_piece(&lane->health, portion, &health)
				: !mck_health_finish(&lane->health, &health))
		return 0;
	result->health = malloc(sizeof(health));
	if (!result->health)
		return mck_fail_memory(err);
	*result->health = health;
	return 0;
}

static int check_part(struct mck_pass *pass, struct lane *lane, const struct mck_piece *piece,
		      struct mck_error *err)
{
	const struct mck_step *step = &pass->plan.steps[piece->step];
	struct mck_store_bytes *store_bytes = &pass->store_bytes;

	if (step->source && piece->at == portion_of(pass, piece->step)->at)
		begin_source_part(pass, lane, piece->step);
	/* Slices let each check find in the processor's cache what the one before has read. */
	for (uint64_t at = 0; at < piece->length; at += MCK_SLICE_BYTES) {
		const uint64_t length = mck_min(piece->length - at, MCK_SLICE_BYTES);
		const uint8_t *stored = NULL;

		if (step->stored)
			MCK_TRY(store_bytes->ops->take(store_bytes, piece, at, length, &stored,
						       err));
		if (step->stored && step->source)
			compare(pass, lane, piece->step, piece->source + at, stored, piece->at + at,
				length);
		if (step->stored)
			mck_hasher_add(&lane->job_hasher, stored, length);
		if (step->source)
			mck_hasher_add(&lane->source_hasher, piece->source + at, length);
		if (step->source && lane->checks_health)
			mck_health_add(&lane->health, piece->source + at, length);
	}
	return step->source && piece->ends_step ? end_source_part(pass, lane, piece->step, err) : 0;
}

static void check_file(const struct mck_pass *pass, struct lane *lane,
		       const struct mck_piece *piece)
{
	uint8_t digest[MCK_SHA256_BYTES];

	if (piece->starts_job)
		mck_hasher_start(&lane->job_hasher, MCK_HASH_SHA256);
	mck_hasher_add(&lane->job_hasher, piece->source, piece->length);
	if (piece->ends_job) {
		mck_hasher_finish_sha256(&lane->job_hasher, digest);
		pass->results[piece->step].wrong_hash =
			memcmp(digest, pass->job_digests[piece->step]->sha256, sizeof(digest)) != 0;
	}
}

static int begin_job(struct mck_pass *pass, struct lane *lane, const struct mck_job *job,
		     struct mck_error *err)
{
	struct mck_store_bytes *store_bytes = &pass->store_bytes;
	const struct mck_step *steps = pass->plan.steps + job->first_step;
	uint64_t payload_bytes = 0;

	mck_hasher_start(&lane->job_hasher,
			 job->stored ? mck_pass_payload_hash(pass) : MCK_HASH_NONE);
	if (!job->stored || !store_bytes->ops->begin_expert)
		return 0;
	for (size_t i = 0; i < job->step_count; i++)
		payload_bytes += steps[i].stored ? steps[i].stored->range.length : 0;
	return store_bytes->ops->begin_expert(store_bytes, payload_bytes, err);
}

static void end_job(const struct mck_pass *pass, struct lane *lane, const struct mck_expert *stored,
		    struct mck_step_result *last)
{
	last->payload_hash = mck_hasher_finish(&lane->job_hasher);
	last->wrong_hash =
		pass->store_bytes.hash != MCK_HASH_NONE && last->payload_hash != stored->hash;
}

static int check_piece(struct mck_pass *pass, struct lane *lane, const struct mck_piece *piece,
		       struct mck_error *err)
{
	const struct mck_step *step = &pass->plan.steps[piece->step];
	const struct mck_job *job = &pass->plan.jobs[step->job];

	if (step->job < pass->digest_jobs) {
		check_file(pass, lane, piece);
		return 0;
	}
	if (piece->starts_job)
		MCK_TRY(begin_job(pass, lane, job, err));
	if (step->stored && step->stored->tensor == mck_padding_name)
		check_padding(&pass->results[piece->step], piece);
	else
		MCK_TRY(check_part(pass, lane, piece, err));
	if (piece->ends_job && job->stored)
		end_job(pass, lane, job->stored, &pass->results[piece->step]);
	return 0;
}

/* Gives a piece of the walk's plan its place in the plan of the pass that it was read for. */
static struct mck_piece place_in_pass(const struct mck_pass *pass, const struct mck_read *read,
				      struct mck_piece piece)
{
	const struct mck_job *job = &pass->plan.jobs[pass->plan.steps[read->step].job];

	piece.step = read->step;
	piece.at += read->at;
	piece.starts_job =
		piece.step == job->first_step && piece.at == portion_of(pass, piece.step)->at;
	piece.ends_step = piece.at + piece.length == mck_portion_end(pass, piece.step);
	piece.ends_job = piece.ends_step && piece.step + 1 == job->first_step + job->step_count;
	return piece;
}

static int fail_at(const struct scan *scan, const struct mck_read *read, int code,
		   struct mck_error *err)
{
	const struct mck_text place = mck_pass_place(&scan->passes->items[read->pass], read->step);

	if (read->pass > 0)
		return mck_fail(err, code, "mirror %zu, %s: %s", read->pass, place.text,
				err->message);
	return mck_fail(err, code, "%s: %s", place.text, err->message);
}

static int visit(void *context, size_t lane, const struct mck_piece *walked, struct mck_error *err)
{
	struct scan *scan = context;
	const struct mck_read *read = &scan->reads.items[walked->step];
	struct mck_pass *pass = &scan->passes->items[read->pass];
	struct mck_piece piece = place_in_pass(pass, read, *walked);

	if (read->lends_source)
		memcpy(scan->lent[lane] + walked->at, piece.source, piece.length);
	if (read->borrows_source)
		piece.source = scan->lent[lane] + walked->at;

	const int code = check_piece(pass, &scan->lanes[lane][read->pass], &piece, err);

	return code < 0 ? fail_at(scan, read, code, err) : 0;
}

/* Where direct reads are refused, eviction is the only way to read the disk. */
static void evict_buffered_files(const struct mck_verify *verify, const struct mck_files *files)
{
	struct mck_error busy;
	bool asked = verify->allow_busy;

	for (size_t i = 0; i < files->count; i++) {
		if (files->items[i]->direct_fd >= 0)
			continue;
		if (!asked && mck_proof_check_idle(files, &busy) < 0)
			return;
		asked = true;
		mck_cache_evict(files->items[i]->fd);
	}
}

static int open_lane(struct scan *scan, size_t number, struct mck_error *err)
{
	const size_t count = scan->passes->count;
	struct lane *lanes = calloc(count, sizeof(*lanes));

	scan->lanes[number] = lanes;
	scan->lent[number] = count > 1 ? malloc(MCK_LENT_BYTES) : NULL;
	if (!lanes || (count > 1 && !scan->lent[number]))
		return mck_fail_memory(err);
	for (struct lane *lane = lanes; lane < lanes + count; lane++) {
		MCK_TRY(mck_hasher_open(&lane->job_hasher, err));
		MCK_TRY(mck_hasher_open(&lane->part_hasher, err));
		MCK_TRY(mck_hasher_open(&lane->source_hasher, err));
	}
	return 0;
}

static void close_lane(struct scan *scan, size_t number)
{
	struct lane *lanes = scan->lanes[number];

	for (size_t i = 0; lanes && i < scan->passes->count; i++) {
		mck_hasher_close(&lanes[i].job_hasher);
		mck_hasher_close(&lanes[i].part_hasher);
		mck_hasher_close(&lanes[i].source_hasher);
	}
	free(lanes);
	free(scan->lent[number]);
}

/* Returns NULL if the disk proof is to decide. */
static const char *why_no_speed(const struct mck_pass *pass, const struct mck_walk *walk)
{
	if (pass->verify->scanned)
		return "the experts were read for verify.values";
	if (mck_share_is_part(pass->verify->share) && walk->bytes == 0)
		return "this part's share is empty";
	return pass->store_bytes.why_no_speed;
}

static int walk_plan(struct scan *scan, const struct mck_files *files, struct mck_error *err)
{
	const struct mck_pass *pass = scan->passes->items;
	const struct mck_verify *verify = pass->verify;
	struct mck_verdict *verdict = pass->verdict;
	const bool sha256 = pass->digest_jobs > 0 || pass->store_bytes.hash == MCK_HASH_SHA256;
	struct mck_walk walk = { .plan = &scan->reads.plan,
				 .files = files,
				 .io = verify->io,
				 .stays_in_cache = true,
				 .context = scan,
				 .visit = visit,
				 .task = "verifying",
				 .progress = verify->progress };
	struct mck_disk disk;

	walk.lanes = pass->store_bytes.on_request ? 1 : mck_walk_lanes(walk.plan, walk.io, sha256);
	for (size_t i = 0; i < walk.lanes; i++)
		MCK_TRY(open_lane(scan, i, err));
	evict_buffered_files(verify, files);

	const int code = mck_walk_run(&walk, err);

	if (code < 0 && walk.failed_step != SIZE_MAX)
		return fail_at(scan, &scan->reads.items[walk.failed_step], code, err);
	MCK_TRY(code);
	verdict->bytes = walk.bytes;
	verdict->proof = walk.proof;
	mck_proof_find_disk(files, &disk);
	if (why_no_speed(pass, &walk))
		mck_error_format(&verdict->withheld, "%s", why_no_speed(pass, &walk));
	else
		mck_proof_check_from_disk(&walk.proof, &disk, &verdict->withheld);
	return 0;
}

int mck_passes_scan(struct mck_passes *passes, struct mck_error *err)
{
	struct scan scan = { .passes = passes };
	struct mck_store_bytes *store_bytes = &passes->items[0].store_bytes;
	const struct mck_store_bytes_ops *ops = store_bytes->ops;
	/* A merge reads no expert, so it starts no reader. */
	const bool asks = !mck_share_is_merge(store_bytes->verify->share);
	struct mck_files files = { 0 };
	int code = mck_reads_plan(&scan.reads, passes, err);

	if (code == 0)
		code = mck_plan_files(&scan.reads.plan, &files, err);
	if (code == 0 && asks && ops->start)
		code = ops->start(store_bytes, &scan.reads.plan, err);
	if (code == 0)
		code = walk_plan(&scan, &files, err);
	if (code == 0 && asks && ops->finish)
		code = ops->finish(store_bytes, err);
	if (ops->stop)
		ops->stop(store_bytes);
	for (size_t i = 0; i < MCK_MAX_LANES; i++)
		close_lane(&scan, i);
	mck_files_free(&files);
	mck_reads_free(&scan.reads);
	return code;
}
