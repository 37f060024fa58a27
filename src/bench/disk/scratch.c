#include "bench/disk/scratch.h"

#include "base/size.h"
#include "harness/console.h"
#include "io/output.h"
#include "pipeline/bank.h"
#include "pipeline/choice.h"
#include "pipeline/pack.h"
#include "pipeline/parallel.h"
#include "support/random.h"
#include "synth/preset.h"
#include "synth/synth.h"
#include "weights/checkpoint.h"

/* Three layers have 384 experts, which is the default sample and about 1 GB. */
enum { SYNTHETIC_LAYERS = 3 };

uint64_t mck_scratch_file_size;

const struct mck_setting mck_scratch_settings[] = {
	{ "file-size", "SIZE", MCK_SETTING_SIZE, &mck_scratch_file_size,
	  .help = "The size of the scratch file.", .default_text = "1G",
	  .full_effort_default = "8G", .min = MCK_BLOCK, .max = MCK_MOST_BYTES },
	{ 0 },
};

/* Threads take turns to wait for the drive, so it stays busy while they make more bytes. */
enum { WRITING_THREADS = 4 };
#define PIECE_BYTES (4 * MCK_MIB)

struct scratch_writing {
	const struct mck_output *output;
	uint64_t size;
	uint64_t seed;
	struct mck_progress *progress;
	/* Each thread has one piece of it. */
	struct mck_bank bank;
};

static int write_piece(void *context, size_t thread, size_t piece, struct mck_error *err)
{
	const struct scratch_writing *writing = context;
	uint8_t *bytes = writing->bank.bytes + thread * PIECE_BYTES;
	const uint64_t at = piece * PIECE_BYTES;
	const uint64_t length = mck_min(writing->size - at, PIECE_BYTES);

	mck_random_fill(writing->seed, at, bytes, mck_round_up(length, MCK_BLOCK));
	MCK_TRY(mck_output_write(writing->output, bytes, mck_round_up(length, MCK_BLOCK), at, err));
	mck_progress_add(writing->progress, length);
	return 0;
}

static int fill_output(struct mck_output *output, uint64_t size, uint64_t seed,
		       struct mck_progress *progress, struct mck_error *err)
{
	struct scratch_writing writing = {
		.output = output, .size = size, .seed = seed, .progress = progress
	};
	struct mck_parallel work = { .job_count = mck_divide_up(size, PIECE_BYTES),
				     .context = &writing,
				     .job = write_piece };

	work.thread_count = mck_min(work.job_count, WRITING_THREADS);
	MCK_TRY(mck_cpus_allowed(MCK_ANY_NODE, &work.cpus, err));
	MCK_TRY(mck_output_reserve(output, size, err));
	MCK_TRY(mck_bank_open(&writing.bank, work.thread_count * PIECE_BYTES, true, err));
	mck_progress_start(progress, "writing the scratch file", size);

	const int code = mck_parallel_run(&work, err);

	mck_bank_close(&writing.bank);
	return code < 0 ? code : mck_output_finish(output, size, err);
}

int mck_scratch_write(const char *folder, uint64_t size, uint64_t seed,
		      struct mck_progress *progress, struct mck_file *file, struct mck_error *err)
{
	static const char label[] = "the scratch file";
	struct mck_output output;
	int code = mck_output_scratch(&output, folder, label, err);

	if (code == 0)
		code = fill_output(&output, size, seed, progress, err);
	if (code == 0)
		code = mck_file_reopen(file, output.fd, label, err);
	mck_output_close(&output);
	return code;
}

static int make_model(struct mck_inputs *inputs, const struct mck_synth *synth,
		      struct mck_error *err)
{
	static const char label[] = "the synthetic model";
	struct mck_output output;
	int code = mck_output_scratch(&output, inputs->scratch_folder.text, label, err);

	if (code == 0)
		code = mck_synth_write_file(synth, &output, err);
	if (code == 0)
		code = mck_checkpoint_open_scratch(output.fd, label, &inputs->model, err);
	mck_output_close(&output);
	return code;
}

static int make_store(struct mck_inputs *inputs, struct mck_progress *progress,
		      struct mck_error *err)
{
	static const char label[] = "the synthetic store";
	struct mck_pack pack = { .model = inputs->model,
				 .packer = &mck_packer_native,
				 .io = mck_chosen_io.io,
				 .progress = progress };
	struct mck_output output;
	int code = mck_output_scratch(&output, inputs->scratch_folder.text, label, err);

	if (code == 0)
		code = mck_pack_to_output(&pack, &output, err);
	if (code == 0)
		code = mck_store_open_scratch(output.fd, label, &inputs->store, err);
	mck_output_close(&output);
	return code;
}

static int make_files(struct mck_inputs *inputs, const struct mck_blueprint *blueprint,
		      struct mck_error *err)
{
	struct mck_progress progress = { .moved = mck_console_progress };
	const struct mck_synth synth = { .blueprint = blueprint,
					 .seed = mck_settings.seed,
					 .progress = &progress };
	const char *folder = inputs->scratch_folder.text;
	struct mck_disk disk = { 0 };

	mck_disk_add_path(&disk, folder);

	const bool can_be_timed = !disk.not_a_disk && !disk.untraced[0];
	const uint64_t file_bytes = (inputs->needs & MCK_NEEDS_SCRATCH_FILE) && can_be_timed
					    ? mck_scratch_file_size
					    : 0;
	const uint64_t bytes =
		file_bytes + (inputs->synthetic ? 2 * mck_blueprint_bytes(blueprint) : 0);

	if (bytes == 0)
		return 0;
	MCK_TRY(mck_output_check_folder(folder, bytes, err));
	mck_say("writing %s of scratch files in %s; they go when the run ends",
		mck_size_text(bytes).text, folder);
	if (inputs->synthetic) {
		MCK_TRY(make_model(inputs, &synth, err));
		MCK_TRY(make_store(inputs, &progress, err));
		MCK_TRY(mck_inputs_check_layers(inputs, err));
	}
	return file_bytes ? mck_scratch_write(folder, file_bytes, mck_settings.seed, &progress,
					      &inputs->scratch_file, err)
			  : 0;
}

int mck_scratch_make(struct mck_inputs *inputs, struct mck_error *err)
{
	struct mck_blueprint blueprint = { 0 };
	int code = 0;

	inputs->synthetic = !inputs->model && !inputs->store && (inputs->needs & MCK_NEEDS_WEIGHTS);
	if (inputs->synthetic)
		code = mck_preset_draw(&mck_presets[0], true, SYNTHETIC_LAYERS, 0, &blueprint, err);
	if (code == 0)
		code = make_files(inputs, &blueprint, err);
	mck_blueprint_close(&blueprint);
	return code;
}
