#include "bench/disk/reading.h"

#include "bench/disk/copies.h"

void mck_reading_begin(struct mck_reading *reading, const struct mck_workload *workload)
{
	*reading =
		(struct mck_reading){ .workload = workload, .drives.count = workload->copy_count };
	for (size_t copy = 0; copy < workload->copy_count; copy++)
		mck_proof_begin(&reading->drives.items[copy], &workload->copies[copy].files);
}

void mck_reading_select(struct mck_reading *reading, size_t first, size_t end)
{
	for (size_t copy = 0; copy < mck_workload_drives(reading->workload); copy++)
		reading->next[copy] = first;
	reading->end = end;
}

void mck_reading_fill(struct mck_reading *reading, size_t lane, struct mck_batch *batch)
{
	const size_t copy = lane % mck_workload_drives(reading->workload);

	for (size_t position; (position = reading->next[copy]++) < reading->end;) {
		if (mck_workload_read(reading->workload, position)->copy == copy) {
			mck_workload_fill(reading->workload, position, batch);
			return;
		}
	}
}

void mck_reading_count(struct mck_reading *reading, const struct mck_batch *batch)
{
	const struct mck_read *read = mck_workload_read(reading->workload, batch->spans[0].tag);

	reading->requested_bytes[read->copy] += batch->requested_bytes;
}

static int prove_drive(struct mck_proof *proof, const struct mck_files *files,
		       const struct mck_proof *whole, struct mck_error *err)
{
	const double share =
		(double)proof->requested_bytes / (double)mck_max(whole->requested_bytes, 1);
	struct mck_disk disk;

	proof->engine = whole->engine;
	proof->elapsed_ns = whole->elapsed_ns;
	proof->cpu_ns = (uint64_t)(share * (double)whole->cpu_ns);
	mck_proof_find_disk(files, &disk);
	/* A drive may be so slow that it was given nothing. */
	if (proof->requested_bytes > 0)
		MCK_TRY(mck_proof_check_from_disk(proof, &disk, err));
	/* The kernel counts a process's reads for all drives together. */
	proof->device_bytes = MCK_UNKNOWN;
	return 0;
}

int mck_reading_prove_drives(struct mck_reading *reading, const struct mck_proof *whole,
			     struct mck_error *err)
{
	for (size_t copy = 0; copy < reading->drives.count; copy++) {
		const struct mck_files *files = &reading->workload->copies[copy].files;
		struct mck_proof *proof = &reading->drives.items[copy];

		mck_proof_end(proof, files, reading->requested_bytes[copy]);
		MCK_TRY(mck_on_drive(copy, prove_drive(proof, files, whole, err), err));
	}
	return 0;
}
