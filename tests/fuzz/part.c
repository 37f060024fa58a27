/*
 * The file that a part of a verify leaves, and the merge that reads it. An input is the first of
 * two parts' files, without its hash.
 */
#include "fuzz/weights.h"
#include "verify/conversion/conversion.h"
#include "verify/fingerprint.h"
#include "verify/part_file.h"
#include "weights/checkpoint.h"

enum { PARTS = 2, HASH_BYTES = 8 };

static struct mck_inputs inputs;
static struct mck_view *view;
static struct mck_path part_paths[PARTS];

/* Runs the stages as a part does, or as a merge does. The model stands for its own conversion. */
static bool run_stages(struct mck_share *share)
{
	static const struct mck_digests no_digests;
	static struct mck_values_verdict values;
	const struct mck_conversion conversion = { .views = { view, view },
						   .scope = &fuzz_every_layer,
						   .share = share,
						   .io.engine = &mck_engine_pread };
	const struct mck_verify verify = { .model = inputs.model,
					   .store = inputs.store,
					   .share = share,
					   .stage = MCK_STAGE_MODEL,
					   .scope = &fuzz_every_layer,
					   .check_source = true };

	if (!fuzz_accepted(
		    mck_share_fingerprint(share, &inputs, &no_digests, &no_digests, &fuzz_err)))
		return false;
	memset(&values, 0, sizeof(values));
	mck_conversion_run(&conversion, &values);
	if (values.status == MCK_VALUES_WRONG)
		fuzz_require_message(values.summary.text);
	return fuzz_passes(verify) && values.status == MCK_VALUES_RIGHT;
}

static void run_part(uint64_t number, const char *path)
{
	struct mck_share share = { .part = { number, PARTS } };

	FUZZ_OK(mck_part_file_begin(&share, NULL, &fuzz_err));
	FUZZ_REQUIRE(run_stages(&share));
	FUZZ_OK(mck_part_file_write(&share, &(struct mck_destination){ .path = path }, &fuzz_err));
	mck_share_free(&share);
}

static void prepare(void)
{
	const struct mck_path model = mck_path_join(fuzz_fixtures.text, "checkpoints/mixtral");
	const struct mck_path store = mck_path_join(fuzz_fixtures.text, "released/mixtral.store");
	const struct mck_store_request request = { .path = store.text, .scope = &fuzz_every_layer };

	FUZZ_OK(mck_checkpoint_open(model.text, &inputs.model, &fuzz_err));
	FUZZ_OK(mck_store_open(&request, &inputs.store, &fuzz_err));
	FUZZ_OK(mck_view_open(inputs.model, NULL, &view, &fuzz_err));
	for (size_t i = 0; i < PARTS; i++) {
		part_paths[i] =
			mck_path_join(fuzz_scratch.text, mck_text_of("part-%zu", i + 1).text);
		run_part(i + 1, part_paths[i].text);
	}
}

/* The file gets its right hash, so that the reader behind the hash is reached. */
static void write_first_part(struct fuzz_bytes input)
{
	uint8_t *file = malloc(input.length + HASH_BYTES);

	FUZZ_REQUIRE(file);
	mck_store_le(mempcpy(file, input.at, input.length), HASH_BYTES,
		     mck_xxh3(input.at, input.length));
	fuzz_write("part-1", (struct fuzz_bytes){ (const char *)file, input.length + HASH_BYTES });
	free(file);
}

static bool run(struct fuzz_bytes input)
{
	struct mck_saved_part saved[PARTS] = { 0 };
	struct mck_share share = { .part.count = PARTS, .saved = saved };
	bool accepted = true;

	write_first_part(input);
	for (size_t i = 0; accepted && i < PARTS; i++) {
		saved[i].folder = fuzz_scratch.text;
		saved[i].results.part = (struct mck_run_part){ i + 1, PARTS };
		accepted = fuzz_accepted(
			mck_part_file_read(part_paths[i].text, &saved[i], &share.arena, &fuzz_err));
	}
	accepted = accepted && run_stages(&share);
	mck_share_free(&share);
	return accepted;
}

/* The spaces that pad the first line would take up most of the mutations. */
static void make_seeds(fuzz_seed_fn *take)
{
	const struct mck_buffer file = fuzz_read(part_paths[0].text);
	struct fuzz_bytes rest = { file.bytes, file.length - HASH_BYTES };
	const struct fuzz_bytes heading = fuzz_cut(&rest, "   ");
	struct mck_buffer seed;

	fuzz_cut(&rest, "\n");
	FUZZ_OK(mck_buffer_open(&seed, &fuzz_err));
	fprintf(seed.stream, "%.*s\n", (int)heading.length, heading.at);
	fwrite(rest.at, 1, rest.length, seed.stream);
	fuzz_seed_buffer("the first part", &seed, take);
	free(file.bytes);
}

const struct fuzz_target fuzz_part = {
	.name = "part",
	.prepare = prepare,
	.make_seeds = make_seeds,
	.run = run,
};
