/* The steps of a case that reads each --mirror. Each skips or fails the case if it must. */
#ifndef MCK_BENCH_DISK_MIRROR_STEPS_H
#define MCK_BENCH_DISK_MIRROR_STEPS_H

#include "bench/disk/copies.h"
#include "bench/disk/reading.h"
#include "harness/case.h"

/* A figure that was asked for with --mirror may not quietly go missing, so @id may not skip. */
void mck_require_for_mirrors(struct mck_inputs *inputs, const char *id);

/*
 * Finds the reads of @original, whose bytes are learned, in the store and in each mirror. It
 * demands that each can give an honest figure, and notes which drive has which number.
 */
void mck_prepare_copies(struct mck_copies *copies, const struct mck_workload *original);

/* These give the param "drive", which a figure has only in a run with mirrors. */
struct mck_params mck_params_of_drive(size_t copy);
struct mck_params mck_params_of_all_drives(void);

/*
 * Records each drive's read_share, with its own proof. @params and @whole are those of the figure
 * for all drives.
 */
void mck_record_read_shares(const struct mck_params *params, const struct mck_proof *whole,
			    const struct mck_drive_proofs *drives);

/* Notes what the drives gave together, against each one @alone. */
void mck_note_gain(double together, const double *alone, const char *unit);

#endif
