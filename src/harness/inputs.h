/* What a run's cases work on. The parent opens and owns it; each forked case inherits it. */
#ifndef MCK_HARNESS_INPUTS_H
#define MCK_HARNESS_INPUTS_H

#include "harness/selection.h"
#include "harness/settings.h"
#include "io/destination.h"
#include "machine/disk.h"
#include "weights/store.h"

enum { MCK_MAX_MIRRORS = 7, MCK_MAX_COPIES = 1 + MCK_MAX_MIRRORS };

/* Starts zeroed. Close it even if opening failed. */
struct mck_inputs {
	struct mck_selection selection;
	/* MCK_NEEDS_* flags: the cases' own, and those that their suites added. */
	unsigned needs;
	/* Each may be NULL. */
	struct mck_map *model;
	struct mck_store *store;
	/*
	 * These are further copies of the store or, if there is none, of the model. No two copies
	 * share a drive. A mirror's damage is kept as a finding, as the store's is.
	 */
	struct mck_store *mirrors[MCK_MAX_MIRRORS];
	size_t mirror_count;
	/* If the model is a conversion, this is the checkpoint that it was made from. */
	struct mck_map *source;
	/* Further files that a suite reads, which no output may replace. */
	const struct mck_map *beside_model;
	const struct mck_map *beside_source;
	bool synthetic;
	struct mck_path scratch_folder;
	/* Has no path if it was not needed, or if its folder is on no disk. */
	struct mck_file scratch_file;
	/* This describes the GPU for the results. It is empty if none is in use. */
	struct mck_text gpu;
};

/* Opens what the settings name. */
int mck_inputs_open(struct mck_inputs *inputs, struct mck_error *err);
void mck_inputs_close(struct mck_inputs *inputs);

/* This is the last step of mck_inputs_open(). */
int mck_inputs_open_mirrors(struct mck_inputs *inputs, struct mck_error *err);
/* Returns the store's map, or else the model's, for @index 0. The mirrors' follow. */
const struct mck_map *mck_inputs_copy(const struct mck_inputs *inputs, size_t index);
/*
 * Describes the mirrors' hardware, in order and with no path: "xfs on Samsung SSD 990; ext4 on
 * vdb". It is empty if there is no mirror.
 */
struct mck_text mck_inputs_describe_mirrors(const struct mck_inputs *inputs);
/* Returns the name of a drive that lies under both disks, or NULL. */
const char *mck_shared_drive(const struct mck_disk *a, const struct mck_disk *b);

/* Refuses --layers that match nothing. */
int mck_inputs_check_layers(const struct mck_inputs *inputs, struct mck_error *err);

/* Returns the map that timed cases read: the store if it has files, else the model, or NULL. */
const struct mck_map *mck_inputs_timed_map(const struct mck_inputs *inputs);
/* Finds the disk that holds the experts or, if there are none, the scratch folder. */
void mck_inputs_find_disk(const struct mck_inputs *inputs, struct mck_disk *disk);

/* Describes an output of the run, which never replaces an input and heeds --force. */
struct mck_destination mck_inputs_destination(const struct mck_inputs *inputs, const char *path,
					      const char *const *marks);

#endif
