/* The state of one verify pass, shared by its stages: pair, scan, then judge. */
#ifndef MCK_VERIFY_PASS_H
#define MCK_VERIFY_PASS_H

#include "verify/health.h"
#include "verify/rearrangement.h"
#include "verify/store_bytes.h"

/* This names the part that stands for an expert's padding. It is compared by address. */
extern const char mck_padding_name[];

/* What the scan saw of one step. */
struct mck_step_result {
	uint64_t source_hash;
	/* It is NULL for a sound part, and else the pass's to free. */
	struct mck_health *health;
	uint64_t first_difference;
	/* The whole stored part is hashed if it is wrong from its first slice on. */
	uint64_t stored_hash;
	bool has_stored_hash;
	/* The two sides differ, or padding is not zero. */
	bool differs;
	/* The count stops at 2, which stands for more than one. */
	uint8_t differing_bits;
	bool differs_by_more_than_zeros;
	/* A job's last step says whether the store's hash, or the file's digest, was missed. */
	bool wrong_hash;
	/* This is false for what calibration or the whole layer gave an expert. */
	bool tells_experts_apart;
	enum mck_rearrangement rearrangement;
	/* A job's last step has the hash of the stored expert, for a manifest. */
	uint64_t payload_hash;
};

#define MCK_NO_JOB SIZE_MAX

/* What a run does of one job. A whole run reads and sees all of each. */
struct mck_portion {
	/* The scan reads the job. */
	bool is_due;
	/* The job's results hold, whether they were read or loaded. */
	bool is_seen;
	/* Of a tensor that is cut between parts, only these bytes count. Else both are 0. */
	uint64_t at;
	uint64_t length;
	/* Such a piece shows nothing that could add up to a fault or a note of the whole tensor. */
	bool is_plain;
	/* This job of a mirror is read along with one of the store's. */
	bool follows;
};

struct mck_pass {
	const struct mck_verify *verify;
	struct mck_verdict *verdict;
	struct mck_faults faults;
	struct mck_store_bytes store_bytes;
	/* The store is a conversion, so nothing is planned or read. */
	bool is_refused;
	/* It is NULL if there is no model. */
	struct mck_view *view;
	/* Each of the view's layers has a bit for each projection that was reported missing by
	 * name. */
	uint8_t *missing_projections;
	struct mck_arena arena;
	struct mck_plan plan;
	/* The plan starts with one job for each file that has a digest. */
	size_t digest_jobs;
	const struct mck_digest **job_digests;
	/* There is one for each step of the plan. */
	struct mck_step_result *results;
	/* There is one for each job. */
	struct mck_portion *portions;
	/* For each job of the store's, a mirror has its own on that source, or MCK_NO_JOB. */
	size_t *followers;
	struct mck_files model_files;
	/* The parts that both sides have, and those of them that lie in the model's files. */
	uint64_t paired_parts;
	uint64_t own_parts;
};

/* The store's pass, and then one for each mirror. */
struct mck_passes {
	struct mck_pass *items;
	size_t count;
	/* Some job has not been seen, so a count of 0 is no fault. */
	bool is_partial;
};

/* Each finds what the checkpoint's headers alone show to be wrong with it. */
int mck_check_missing(struct mck_pass *pass, struct mck_error *err);
void mck_check_shapes(struct mck_pass *pass);
void mck_check_outline(struct mck_pass *pass);

/* Builds the plan, and finds what names, sizes and offsets alone show to be wrong. */
int mck_pass_pair(struct mck_pass *pass, struct mck_error *err);
/* Finds the jobs of each mirror that have the same source as one of the store's. */
int mck_passes_match(struct mck_passes *passes, struct mck_error *err);
/* A part finds which jobs are due, and saves what it saw of them. */
int mck_passes_divide(struct mck_passes *passes, struct mck_error *err);
int mck_passes_save(struct mck_passes *passes, struct mck_error *err);
/* A merge loads what the parts saw. Only a cut tensor that needs a closer look is then due. */
int mck_passes_load(struct mck_passes *passes, struct mck_error *err);
/* Reads every job that is due. */
int mck_passes_scan(struct mck_passes *passes, struct mck_error *err);
/* Each turns what the scan saw into findings: of the store, and of the checkpoint itself. */
int mck_pass_judge_store(struct mck_pass *pass, bool is_partial, struct mck_error *err);
int mck_pass_judge_source(struct mck_pass *pass, struct mck_error *err);

struct mck_diagnosis {
	const char *cause;
	/* It is empty if the bytes show no cause. */
	struct mck_text sentence;
};

/* A part of the checkpoint, as found by the hash of its bytes. */
struct mck_origin {
	uint64_t hash;
	size_t step;
};

/* Every part that the scan read from the checkpoint, in order of hash. Starts zeroed. */
struct mck_origins {
	struct mck_origin *items;
	size_t count;
};

/* The pass's arena holds the result. */
int mck_pass_find_origins(struct mck_pass *pass, struct mck_origins *origins,
			  struct mck_error *err);
/* The likely cause of a job's mismatch. */
struct mck_diagnosis mck_pass_diagnose(const struct mck_pass *pass,
				       const struct mck_origins *origins,
				       const struct mck_job *job);

/* The portion of the pass @index that goes with the store's @job, or NULL. */
struct mck_portion *mck_passes_portion(const struct mck_passes *passes, size_t index, size_t job);
/* The kind of hash that the scan takes of each stored expert. */
enum mck_hash_kind mck_pass_payload_hash(const struct mck_pass *pass);
/* @name is that of one of the model's tensors. */
struct mck_facts mck_pass_facts(const struct mck_pass *pass, const char *name);
/* A fault in the model's tensor of this @name, or in @expert's slice of it, with its role. */
struct mck_fault mck_tensor_fault(const struct mck_pass *pass, enum mck_check check,
				  const char *cause, const struct mck_expert *expert,
				  const char *name);
/* "layer 3 expert 7, tensor NAME", or for a tensor of no expert "tensor NAME". */
struct mck_text mck_pass_place(const struct mck_pass *pass, size_t step);

#endif
