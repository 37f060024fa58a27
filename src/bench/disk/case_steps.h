/* The steps that every case which times a disk shares. Each skips or fails the case if it must. */
#ifndef MCK_BENCH_DISK_CASE_STEPS_H
#define MCK_BENCH_DISK_CASE_STEPS_H

#include "bench/disk/series.h"
#include "harness/case.h"

extern const struct mck_setting mck_sample_settings[];

/* Returns the map that experts are read from: a sound store's, or else the checkpoint's. */
const struct mck_map *mck_require_experts(void);

/* Returns the seeded scratch file in --dir. */
const struct mck_file *mck_require_scratch_file(void);

/* Returns the engine that was asked for. */
struct mck_io mck_require_io(void);

/* Notes it if the best engine does not work here, and another reads in its place. */
void mck_note_engine(void);

/* Notes @what, with the device that holds @files. */
void mck_note_device(const char *what, const struct mck_files *files);

/*
 * Demands that @workload can give an honest figure, then learns its right bytes. If @what is not
 * NULL, a note gives it with its device.
 */
void mck_prepare_workload(struct mck_workload *workload, const char *what,
			  enum mck_cache_use cache);

enum mck_sample_source { MCK_PREFER_STORE, MCK_FROM_CHECKPOINT };

/* Returns the seeded sample of experts, which the caller frees. */
struct mck_workload mck_choose_sample(enum mck_sample_source source);

/* This is the block that the storage cases share: see mck_once(). */
struct mck_sample_findings {
	int code;
	struct mck_error err;
	struct mck_learned learned;
};

/* Does for such a sample what mck_prepare_workload() does, but learns its bytes once in a run. */
void mck_prepare_sample(struct mck_workload *sample, const char *what, enum mck_cache_use cache);

#endif
