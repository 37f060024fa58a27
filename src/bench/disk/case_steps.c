#include "bench/disk/case_steps.h"

#include "base/text.h"
#include "bench/disk/disk_report.h"
#include "machine/host.h"
#include "pipeline/choice.h"

static uint64_t sample_size;

const struct mck_setting mck_sample_settings[] = {
	{ "sample", "N", MCK_SETTING_NUMBER, &sample_size,
	  .help = "How many experts the storage cases read. Default: 384, or as many as make 1 "
		  "GiB.",
	  .min = 1, .max = MCK_MAX_PARTS },
	{ 0 },
};

const struct mck_map *mck_require_experts(void)
{
	const struct mck_inputs *inputs = mck_inputs();
	const struct mck_map *map = inputs->store ? inputs->store->map : inputs->model;

	if (mck_weights_in_doubt())
		mck_test_skip(
			"verify failed, and wrong bytes are not worth timing; mend them first");
	if (inputs->store && mck_first_fault(&inputs->store->damage))
		mck_test_fail("%s", mck_first_fault(&inputs->store->damage));
	if (map->expert_count == 0)
		mck_test_not_applicable("a dense model has no experts to read");
	return map;
}

void mck_note_engine(void)
{
	if (mck_chosen_io.trouble.message[0])
		mck_test_note("read by %s, since %s", mck_chosen_io.io.engine->name,
			      mck_chosen_io.trouble.message);
}

struct mck_io mck_require_io(void)
{
	if (mck_chosen_io.engine_was_named && mck_chosen_io.trouble.message[0])
		mck_test_skip("%s", mck_chosen_io.trouble.message);
	mck_note_engine();
	return mck_chosen_io.io;
}

void mck_note_device(const char *what, const struct mck_files *files)
{
	struct mck_disk disk;
	struct mck_host host;
	char device[256];

	mck_proof_find_disk(files, &disk);
	mck_disk_describe(&disk, device, sizeof(device));
	mck_host_read(&host);
	mck_test_note("%s, on %s%s", what, device,
		      host.virtual_machine && !disk.network[0]
			      ? "; in a virtual machine, the host may cache the disk"
			      : "");
}

const struct mck_file *mck_require_scratch_file(void)
{
	const struct mck_file *file = &mck_inputs()->scratch_file;
	struct mck_disk disk = { 0 };
	struct mck_error err;

	mck_disk_add_path(&disk, mck_inputs()->scratch_folder.text);
	mck_must(mck_proof_check_disk(&disk, &err), &err);
	mck_note_device(mck_text_of("a scratch file of %s", mck_size_text(file->size).text).text,
			&(struct mck_files){ &file, 1 });
	return file;
}

static void require_honest_files(const struct mck_workload *workload, const char *what,
				 enum mck_cache_use cache)
{
	struct mck_error err;

	if (what)
		mck_note_device(what, &workload->files);
	mck_must(mck_cell_check_files(workload, cache, mck_settings.allow_busy, &err), &err);
}

void mck_prepare_workload(struct mck_workload *workload, const char *what, enum mck_cache_use cache)
{
	struct mck_error err;

	require_honest_files(workload, what, cache);
	mck_must(mck_workload_learn_expected(workload, mck_progress(), &err), &err);
}

struct mck_workload mck_choose_sample(enum mck_sample_source source)
{
	const struct mck_inputs *inputs = mck_inputs();
	const struct mck_expert_sample sample = { .model = inputs->model,
						  .store = inputs->store,
						  .scope = &mck_settings.layers,
						  .count = sample_size,
						  .seed = mck_settings.seed,
						  .in_place = source == MCK_FROM_CHECKPOINT };
	struct mck_workload workload = { 0 };
	struct mck_error err;

	mck_require_experts();
	mck_must(mck_workload_experts(&workload, &sample, &err), &err);
	if (workload.read_count == 0)
		mck_test_not_applicable("there is nothing to read: the experts are empty");
	return workload;
}

static void learn_sample(void *block)
{
	struct mck_sample_findings *findings = block;
	struct mck_workload sample = mck_choose_sample(MCK_PREFER_STORE);

	if (sample.range_count <= MCK_MAX_LEARNED_RANGES) {
		findings->code =
			mck_workload_learn_expected(&sample, mck_progress(), &findings->err);
		mck_workload_remember(&sample, &findings->learned);
	}
	mck_workload_free(&sample);
}

void mck_prepare_sample(struct mck_workload *sample, const char *what, enum mck_cache_use cache)
{
	struct mck_error err;

	require_honest_files(sample, what, cache);

	const struct mck_sample_findings *findings = mck_once(learn_sample);

	mck_must(findings->code, &findings->err);
	if (!mck_workload_recall(sample, &findings->learned))
		mck_must(mck_workload_learn_expected(sample, mck_progress(), &err), &err);
}
