#include "verify/tape.h"

void mck_tape_bytes(struct mck_tape *tape, void *bytes, size_t length)
{
	if (tape->out) {
		fwrite(bytes, 1, length, tape->out);
		return;
	}
	tape->is_broken |= length > tape->left;
	if (tape->is_broken) {
		memset(bytes, 0, length);
		return;
	}
	memcpy(bytes, tape->next, length);
	tape->next += length;
	tape->left -= length;
}

uint64_t mck_tape_bounded(struct mck_tape *tape, uint64_t value, uint64_t most)
{
	uint8_t bytes[sizeof(value)];

	mck_store_le(bytes, sizeof(bytes), value);
	mck_tape_bytes(tape, bytes, sizeof(bytes));
	value = mck_load_le(bytes, sizeof(bytes));
	tape->is_broken |= value > most;
	return tape->is_broken ? 0 : value;
}

void mck_tape_number(struct mck_tape *tape, uint64_t *value)
{
	*value = mck_tape_bounded(tape, *value, UINT64_MAX);
}

void mck_tape_flag(struct mck_tape *tape, bool *value)
{
	*value = mck_tape_bounded(tape, *value, 1);
}

bool mck_tape_agrees(struct mck_tape *tape, uint64_t value)
{
	return mck_tape_bounded(tape, value, UINT64_MAX) == value && !tape->is_broken;
}
