/* Runs the selected cases under Check, each in its own process, and settles each one's status. */
#ifndef MCK_HARNESS_RUNNER_H
#define MCK_HARNESS_RUNNER_H

#include "harness/inputs.h"

/* It gets the results up to the case that has just ended, while they still have whole paths. */
struct mck_case_watcher {
	void (*ended)(const void *context, const struct mck_results *so_far);
	const void *context;
};

/*
 * Builds the cases of @results in @arena, which must be shared.
 * Interrupts stay blocked afterwards, until mck_watchdog_release().
 */
int mck_runner_run(const struct mck_inputs *inputs, struct mck_case_watcher watcher,
		   struct mck_arena *arena, struct mck_results *results, struct mck_error *err);

#endif
