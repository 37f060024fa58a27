/* Opens the copies that --mirror names, and refuses one that has no drive of its own. */
#include "harness/inputs.h"

#include "io/proof.h"

/* This is where one copy lies. */
struct place {
	const struct mck_map *map;
	struct mck_files files;
	struct mck_disk disk;
};

const struct mck_map *mck_inputs_copy(const struct mck_inputs *inputs, size_t index)
{
	if (index > 0)
		return inputs->mirrors[index - 1]->map;
	return inputs->store ? inputs->store->map : inputs->model;
}

static int find_place(const struct mck_map *map, struct place *place, struct mck_error *err)
{
	place->map = map;
	MCK_TRY(mck_map_files(map, &place->files, err));
	mck_proof_find_disk(&place->files, &place->disk);
	/* A copy that is too damaged to open has no files, but still has a name. */
	if (place->files.count == 0)
		mck_disk_add_path(&place->disk, map->path);
	return 0;
}

/* The namespaces of one NVMe drive have names of their own, and share a device. */
static bool is_same_drive(const struct mck_drive *a, const struct mck_drive *b)
{
	return strcmp(a->name, b->name) == 0 ||
	       mck_path_same_file(mck_path_join(a->folder, "device").text,
				  mck_path_join(b->folder, "device").text);
}

const char *mck_shared_drive(const struct mck_disk *a, const struct mck_disk *b)
{
	for (size_t i = 0; i < a->drive_count; i++)
		for (size_t j = 0; j < b->drive_count; j++)
			if (is_same_drive(&a->drives[i], &b->drives[j]))
				return a->drives[i].name;
	return NULL;
}

static bool share_a_file(const struct place *a, const struct place *b)
{
	for (size_t i = 0; i < a->files.count; i++)
		if (mck_files_contain(&b->files, a->files.items[i]->device,
				      a->files.items[i]->inode))
			return true;
	return false;
}

/* Where the drives cannot be seen, as on ZFS and NFS, one filesystem counts as one drive. */
static bool share_hidden_drives(const struct place *a, const struct place *b)
{
	return (a->disk.untraced[0] || a->disk.network[0]) && a->files.count > 0 &&
	       b->files.count > 0 && a->files.items[0]->device == b->files.items[0]->device;
}

static int check_apart(const struct place *mirror, const struct place *other, struct mck_error *err)
{
	const char *drive = mck_shared_drive(&mirror->disk, &other->disk);

	if (share_a_file(mirror, other))
		return mck_fail(err, -EINVAL,
				"--mirror: %s is the same file as %s, and not a copy of it",
				mirror->map->path, other->map->path);
	if (drive || share_hidden_drives(mirror, other))
		return mck_fail(
			err, -EINVAL,
			"--mirror: %s is on the same %s (%s) as %s; put each copy on a drive "
			"of its own, or verify this one as a store",
			mirror->map->path, drive ? "drive" : "filesystem",
			drive ? drive : mirror->disk.filesystem, other->map->path);
	return 0;
}

static int check_drives(const struct mck_inputs *inputs, struct mck_error *err)
{
	const size_t count = 1 + inputs->mirror_count;
	struct place *places = calloc(count, sizeof(*places));
	int code = 0;

	if (!places)
		return mck_fail_memory(err);
	for (size_t i = 0; code == 0 && i < count; i++) {
		code = find_place(mck_inputs_copy(inputs, i), &places[i], err);
		for (size_t earlier = 0; code == 0 && earlier < i; earlier++)
			code = check_apart(&places[i], &places[earlier], err);
	}
	for (size_t i = 0; i < count; i++)
		mck_files_free(&places[i].files);
	free(places);
	return code;
}

struct mck_text mck_inputs_describe_mirrors(const struct mck_inputs *inputs)
{
	struct mck_text text = { "" };

	for (size_t i = 0; i < inputs->mirror_count; i++) {
		const struct mck_map *map = inputs->mirrors[i]->map;
		struct mck_disk disk = { 0 };

		mck_disk_add_path(&disk, map->file_count ? map->files[0]->path : map->path);
		mck_text_add(&text, "%s%s", i ? "; " : "", disk.filesystem);
		/* A model is preferred, since the kernel may name drives anew at each boot. */
		for (const struct mck_drive *drive = disk.drives;
		     drive < disk.drives + disk.drive_count; drive++)
			mck_text_add(&text, "%s%s", drive == disk.drives ? " on " : ", ",
				     drive->model[0] ? drive->model : drive->name);
	}
	return text;
}

/* A profile describes a whole runner, of whose cases one job may run only some. */
static bool mirrors_may_go_unused(void)
{
	return mck_setting_set_find(&mck_settings.from_profile, "mirror") != NULL;
}

static int check_setting(const struct mck_inputs *inputs, struct mck_error *err)
{
	if (mck_settings.mirrors.count > MCK_MAX_MIRRORS)
		return mck_fail(err, -E2BIG, "--mirror: is given %zu times, and the limit is %d",
				mck_settings.mirrors.count, MCK_MAX_MIRRORS);
	if (!(inputs->needs & MCK_NEEDS_MIRRORS))
		return mck_fail(err, -EINVAL,
				"--mirror: none of the cases to run reads a mirror; those that do "
				"are in verify, storage.depth and replay.decode");
	if (!inputs->store && !inputs->model)
		return mck_fail(err, -EINVAL,
				"--mirror: name what it is a copy of, with --store or --model");
	return 0;
}

int mck_inputs_open_mirrors(struct mck_inputs *inputs, struct mck_error *err)
{
	/* With no store, check_drives() is what says that a mirror is the model itself. */
	struct mck_store_request request = { .model = inputs->model,
					     .scope = &mck_settings.layers,
					     .in_place = mck_settings.in_place || !inputs->store };

	if (mck_settings.mirrors.count == 0 ||
	    (!(inputs->needs & MCK_NEEDS_MIRRORS) && mirrors_may_go_unused()))
		return 0;
	MCK_TRY(check_setting(inputs, err));
	for (size_t i = 0; i < mck_settings.mirrors.count; i++) {
		request.path = mck_settings.mirrors.items[i];

		const int code = mck_store_open(&request, &inputs->mirrors[i], err);

		if (code < 0)
			return mck_fail(err, code, "--mirror: %s", err->message);
		inputs->mirror_count++;
	}
	return check_drives(inputs, err);
}
