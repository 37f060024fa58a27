/* One pass over a checkpoint and its store that settles every verify case. */
#ifndef MCK_VERIFY_VERIFY_H
#define MCK_VERIFY_VERIFY_H

#include "base/progress.h"
#include "pipeline/pipeline.h"
#include "verify/digests.h"
#include "verify/faults.h"
#include "verify/share.h"
#include "weights/store.h"

struct mck_scans;
struct mck_verdict;

struct mck_verify {
	/* One of the two may be NULL. */
	const struct mck_map *model;
	const struct mck_store *store;
	/* Each mirror is checked as the store is, in the same reads, with its own verdict. */
	struct mck_store *const *mirrors;
	struct mck_verdict *mirror_verdicts;
	size_t mirror_count;
	/* It says whether the run is a part or a merge, and may be NULL. */
	struct mck_share *share;
	const struct mck_scope *scope;
	/* Globs of parts that the store may lack. */
	const char *const *ignored;
	size_t ignored_count;
	/* Globs of the keys that may differ in a copy of the checkpoint. */
	const char *const *ignored_keys;
	size_t ignored_key_count;
	/* In a part or a merge, this names the pass among the others of the run. */
	enum mck_stage stage;
	/* Count as compared the parts that lie in the model's own files. */
	bool in_place;
	/* The user has named the model as a conversion of another. */
	bool model_is_conversion;
	/* Also check the checkpoint itself, which reads its other tensors too. */
	bool check_source;
	bool allow_zero;
	bool allow_nan;
	bool allow_duplicates;
	bool allow_busy;
	/* Where to describe the store if it passes, or NULL. It needs both sides, and no reader. */
	const struct mck_destination *manifest;
	/* Where to list every fault, or NULL. */
	const struct mck_destination *fault_list;
	/* This is NULL if digests are turned off. */
	const struct mck_digests *digests;
	/* The engine's reader, or NULL. With one, the store gives only the order of the parts. */
	char *const *reader;
	/* The parts whose health a comparison by value has already checked, or NULL. */
	struct mck_scans *scanned;
	uint64_t stall_seconds;
	struct mck_io io;
	struct mck_progress *progress;
};

/* A verdict is plain data, like its findings, and starts zeroed. */
struct mck_verdict {
	/* It is about the mirror of this number, from 1, or else about the store. */
	size_t mirror;
	struct mck_findings findings;
	struct mck_fault_summary summaries[MCK_CHECK_COUNT];
	/* The counts below hold only for a pass that finished. A part counts only its share. */
	bool finished;
	uint64_t model_experts;
	uint64_t stored_experts;
	uint64_t compared_experts;
	uint64_t mismatched_experts;
	uint64_t compared_tensors;
	uint64_t scanned_tensors;
	uint64_t proved_files;
	/* The bytes that were read, from all files. */
	uint64_t bytes;
	struct mck_proof proof;
	/* Why no speed may be reported, if that is so. */
	struct mck_error withheld;
};

/* Whatever goes wrong is a fault in the verdict. */
void mck_verify_run(const struct mck_verify *verify, struct mck_verdict *verdict);

#endif
