/* What a program hands to the harness. */
#ifndef MCK_HARNESS_PROGRAM_H
#define MCK_HARNESS_PROGRAM_H

#include "harness/inputs.h"

struct mck_program {
	mck_suites suites;
	/* Makes what the cases need and the user did not name. May be NULL. */
	int (*make_inputs)(struct mck_inputs *inputs, struct mck_error *err);
	/* Writes report.html. May be NULL. */
	int (*write_report)(const struct mck_results *results, mck_suites suites, FILE *out,
			    struct mck_error *err);
	/* If this is set, it prints the run's outcome in place of each case and the summary. */
	void (*print_answer)(const struct mck_results *results);
	/* This says which part of the work the run does. It is zeroed for a whole run. */
	struct mck_run_part part;
};

#endif
