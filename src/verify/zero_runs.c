#include "verify/zero_runs.h"

#include "support/vector.h"

size_t mck_leading_zeros(const uint8_t *bytes, size_t length)
{
	size_t count = 0;

	while (count + 8 <= length && mck_load_64(bytes + count) == 0)
		count += 8;
	while (count < length && bytes[count] == 0)
		count++;
	return count;
}

size_t mck_trailing_zeros(const uint8_t *bytes, size_t length)
{
	size_t left = length;

	while (left >= 8 && mck_load_64(bytes + left - 8) == 0)
		left -= 8;
	while (left > 0 && bytes[left - 1] == 0)
		left--;
	return length - left;
}

/* The ends of a run in rows that are too short could never show more than chance does. */
static bool tracks_columns(const struct mck_zero_runs *runs)
{
	return runs->row_bytes >= MCK_CHANCE_ZERO_BYTES && runs->row_bytes <= MCK_MAX_ROW_BYTES;
}

void mck_zero_runs_start(struct mck_zero_runs *runs, uint64_t row_bytes)
{
	memset(runs, 0, offsetof(struct mck_zero_runs, columns));
	runs->row_bytes = row_bytes;
	if (tracks_columns(runs))
		memset(runs->columns, 0, row_bytes);
}

MCK_VECTORISED(merge_row, (uint8_t *restrict columns, const uint8_t *restrict bytes, size_t length),
	       (columns, bytes, length))
{
	for (size_t i = 0; i < length; i++)
		columns[i] |= bytes[i];
}

/* In most matrices the first few rows show that no column is zero, and the work ends there. */
static void mark_columns(struct mck_zero_runs *runs, const uint8_t *bytes, size_t length)
{
	uint64_t column = runs->position % runs->row_bytes;

	for (size_t at = 0, count; at < length && runs->first_zero_column < runs->row_bytes;
	     at += count, column = 0) {
		count = mck_min(length - at, runs->row_bytes - column);
		merge_row(runs->columns + column, bytes + at, count);
		while (runs->first_zero_column < runs->row_bytes &&
		       runs->columns[runs->first_zero_column] != 0)
			runs->first_zero_column++;
	}
}

static uint64_t live_columns(const struct mck_zero_runs *runs, uint64_t first, uint64_t count)
{
	uint64_t live = 0;

	for (uint64_t column = first; column < first + count; column++)
		live += runs->columns[column] != 0;
	return live;
}

/* Only the run's two ends can lie in rows that are not wholly zero. */
static uint64_t count_unexplained(const struct mck_zero_runs *runs, struct mck_zero_run run)
{
	if (!tracks_columns(runs))
		return runs->row_bytes == 0 ? run.length : 0;

	const uint64_t column = run.at % runs->row_bytes;
	const uint64_t head = column ? mck_min(run.length, runs->row_bytes - column) : 0;

	return live_columns(runs, column, head) +
	       live_columns(runs, 0, (run.length - head) % runs->row_bytes);
}

static bool ends_inside_rows(const struct mck_zero_runs *runs, struct mck_zero_run run)
{
	const uint64_t row = runs->row_bytes;

	return row == 0 ||
	       (row - run.at % row) % row + (run.at + run.length) % row >= MCK_CHANCE_ZERO_BYTES;
}

static void keep(struct mck_zero_runs *runs, uint64_t end, uint64_t length)
{
	struct mck_zero_run run = { .at = end - length, .length = length };
	struct mck_zero_run *last = &runs->kept[MCK_COUNT(runs->kept) - 1];

	runs->total += length;
	if (length < MCK_CHANCE_ZERO_BYTES || !ends_inside_rows(runs, run))
		return;
	run.unexplained = count_unexplained(runs, run);
	if (runs->kept_count < MCK_COUNT(runs->kept))
		runs->kept[runs->kept_count++] = run;
	else if (run.unexplained > last->unexplained)
		*last = run;
}

static void end_run(struct mck_zero_runs *runs, uint64_t end, uint64_t length)
{
	if (length >= MCK_LONG_RUN_BYTES || length == end)
		keep(runs, end, length);
}

void mck_zero_runs_add(struct mck_zero_runs *runs, const uint8_t *bytes, size_t length)
{
	const size_t leading = mck_leading_zeros(bytes, length);
	const uint64_t start = runs->position;

	if (leading < length && tracks_columns(runs))
		mark_columns(runs, bytes, length);
	runs->position += length;
	runs->trailing_zeros += leading;
	if (leading == length)
		return;
	end_run(runs, start + leading, runs->trailing_zeros);
	runs->trailing_zeros = mck_trailing_zeros(bytes, length);

	const size_t end = length - runs->trailing_zeros;

	/* Every long run covers one of these probes, so most bytes need no look. */
	for (size_t probe = leading; probe < end; probe += MCK_LONG_RUN_BYTES) {
		if (bytes[probe] != 0)
			continue;

		const size_t before = mck_trailing_zeros(bytes, probe);
		const size_t after = mck_leading_zeros(bytes + probe, end - probe);

		probe += after;
		end_run(runs, start + probe, before + after);
	}
}

static bool is_worse(struct mck_zero_run run, struct mck_zero_run other)
{
	const bool is_long = run.length >= MCK_LONG_RUN_BYTES;

	if (run.unexplained < MCK_CHANCE_ZERO_BYTES)
		return false;
	return is_long == (other.length >= MCK_LONG_RUN_BYTES) ? run.unexplained > other.unexplained
							       : is_long;
}

struct mck_zero_run mck_zero_runs_finish(struct mck_zero_runs *runs)
{
	struct mck_zero_run worst = { 0 };

	keep(runs, runs->position, runs->trailing_zeros);
	for (size_t i = 0; i < runs->kept_count; i++) {
		/* Later rows may have shown that a column is not zero. */
		runs->kept[i].unexplained = count_unexplained(runs, runs->kept[i]);
		if (is_worse(runs->kept[i], worst))
			worst = runs->kept[i];
	}
	return worst;
}
