/* Reads --part: I/N, or what a scheduler's variables say. */
#ifndef MCK_VERIFY_PART_CHOICE_H
#define MCK_VERIFY_PART_CHOICE_H

#include "results/results.h"

struct mck_part_choice {
	struct mck_run_part part;
	bool is_automatic;
	/* This is the scheduler's id of the job that all the parts belong to, or NULL. */
	const char *job;
};

int mck_part_choose(const char *text, struct mck_part_choice *choice, struct mck_error *err);

#endif
