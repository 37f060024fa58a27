/*
 * Carries what a part saw to merge. The same calls write a tape and read it back, so one function
 * lists the fields of a record for both.
 */
#ifndef MCK_VERIFY_TAPE_H
#define MCK_VERIFY_TAPE_H

#include "base/common.h"

struct mck_tape {
	/* A tape is written to @out or, if that is NULL, read from the @left bytes at @next. */
	FILE *out;
	const uint8_t *next;
	size_t left;
	/* The tape ran out, or held a number that is out of range. Each later read gives zeros. */
	bool is_broken;
};

/* Writes @value and returns it, or returns the next number, which may not exceed @most. */
uint64_t mck_tape_bounded(struct mck_tape *tape, uint64_t value, uint64_t most);

/* Each writes the value, or replaces it with the next one. */
void mck_tape_bytes(struct mck_tape *tape, void *bytes, size_t length);
void mck_tape_number(struct mck_tape *tape, uint64_t *value);
void mck_tape_flag(struct mck_tape *tape, bool *value);

/* Writes @value, or returns whether the next number equals it. */
bool mck_tape_agrees(struct mck_tape *tape, uint64_t value);

#endif
