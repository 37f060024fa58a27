#include "harness/inputs.h"

#include <unistd.h>

#include "base/process.h"
#include "weights/checkpoint.h"

const struct mck_map *mck_inputs_timed_map(const struct mck_inputs *inputs)
{
	return inputs->store && inputs->store->map->file_count > 0 ? inputs->store->map
								   : inputs->model;
}

static struct mck_path choose_scratch_folder(const struct mck_map *map)
{
	struct mck_path real;

	/* By its real name: a link may lead to another disk. */
	if (!mck_settings.dir && map && realpath(map->files[0]->path, real.text) &&
	    eaccess(mck_path_folder(real.text).text, W_OK | X_OK) == 0)
		return mck_path_folder(real.text);
	return mck_path_absolute(mck_settings.dir ? mck_settings.dir : ".");
}

int mck_inputs_check_layers(const struct mck_inputs *inputs, struct mck_error *err)
{
	const struct mck_store *store = inputs->store;
	const bool any_tensor = store ? store->is_checkpoint : !mck_settings.reader;

	if (inputs->model)
		return mck_scope_check(&mck_settings.layers, inputs->model, any_tensor, err);
	return store && !mck_first_fault(&store->damage)
		       ? mck_scope_check(&mck_settings.layers, store->map, false, err)
		       : 0;
}

static int let_suites_choose_model(struct mck_inputs *inputs, struct mck_error *err)
{
	const struct mck_suite *previous = NULL;

	for (size_t i = 0; i < inputs->selection.count; i++) {
		const struct mck_suite *suite = inputs->selection.items[i].suite;

		if (suite != previous && suite->choose_model)
			MCK_TRY(suite->choose_model(inputs, err));
		previous = suite;
	}
	return 0;
}

int mck_inputs_open(struct mck_inputs *inputs, struct mck_error *err)
{
	for (size_t i = 0; i < inputs->selection.count; i++)
		inputs->needs |= inputs->selection.items[i].entry->needs;
	if (mck_settings.reader)
		MCK_TRY(mck_process_check(mck_settings.reader[0], err));
	if (mck_settings.model)
		MCK_TRY(mck_checkpoint_open(mck_settings.model, &inputs->model, err));
	MCK_TRY(let_suites_choose_model(inputs, err));

	const struct mck_store_request request = { .path = mck_settings.store,
						   .model = inputs->model,
						   .scope = &mck_settings.layers,
						   .order_only = mck_settings.reader != NULL,
						   .in_place = mck_settings.in_place };

	if (mck_settings.store)
		MCK_TRY(mck_store_open(&request, &inputs->store, err));
	inputs->scratch_folder = choose_scratch_folder(mck_inputs_timed_map(inputs));
	if (mck_settings.dir && !mck_path_is_folder(mck_settings.dir))
		return mck_fail(err, -ENOTDIR, "--dir: %s is not a folder", mck_settings.dir);
	MCK_TRY(mck_inputs_check_layers(inputs, err));
	return mck_inputs_open_mirrors(inputs, err);
}

void mck_inputs_close(struct mck_inputs *inputs)
{
	if (inputs->scratch_file.path)
		mck_file_close(&inputs->scratch_file);
	for (size_t i = 0; i < inputs->mirror_count; i++)
		mck_store_free(inputs->mirrors[i]);
	mck_store_free(inputs->store);
	mck_map_free(inputs->model);
	mck_map_free(inputs->source);
}

static bool is_named_input(const struct mck_setting *setting, const char *path)
{
	const char *named;

	for (size_t i = 0;
	     setting->kind != MCK_SETTING_OUTPUT && (named = mck_setting_path(setting, i)); i++)
		if (mck_path_same_file(named, path))
			return true;
	return false;
}

static bool is_input(const void *context, const char *path)
{
	const struct mck_inputs *inputs = context;
	const struct mck_map *const maps[] = { inputs->model, inputs->source, inputs->beside_model,
					       inputs->beside_source,
					       inputs->store ? inputs->store->map : NULL };

	for (size_t i = 0; i < mck_settings.known.count; i++)
		if (is_named_input(mck_settings.known.items[i], path))
			return true;
	for (size_t i = 0; i < MCK_COUNT(maps); i++)
		if (maps[i] && mck_map_reads(maps[i], path))
			return true;
	for (size_t i = 0; i < inputs->mirror_count; i++)
		if (mck_map_reads(inputs->mirrors[i]->map, path))
			return true;
	return false;
}

struct mck_destination mck_inputs_destination(const struct mck_inputs *inputs, const char *path,
					      const char *const *marks)
{
	return (struct mck_destination){ .path = path,
					 .marks = marks,
					 .force = mck_settings.force,
					 .is_input = is_input,
					 .inputs = inputs };
}

void mck_inputs_find_disk(const struct mck_inputs *inputs, struct mck_disk *disk)
{
	const struct mck_map *map = mck_inputs_timed_map(inputs);

	memset(disk, 0, sizeof(*disk));
	if (map && (inputs->needs & MCK_NEEDS_WEIGHTS))
		mck_disk_add(disk, map->files[0]->fd);
	else
		mck_disk_add_path(disk, inputs->scratch_folder.text);
}
