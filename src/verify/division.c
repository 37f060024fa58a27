#include "verify/division.h"

/* Work that is smaller than this fraction of a share is not worth cutting. */
enum { UNCUT_FRACTION = 32 };

static int by_position(const void *left, const void *right)
{
	const struct mck_work *a = left;
	const struct mck_work *b = right;
	const int by_file = strcmp(a->start.file ? a->start.file->path : "",
				   b->start.file ? b->start.file->path : "");

	if (a->input != b->input)
		return mck_compare_u64(a->input, b->input);
	if (by_file != 0)
		return by_file;
	return a->start.offset != b->start.offset
		       ? mck_compare_u64(a->start.offset, b->start.offset)
		       : mck_compare_u64(a->item, b->item);
}

static uint64_t room_below(uint64_t level, uint64_t load)
{
	return level - mck_min(level, load);
}

/* Returns the load that the parts reach if @bytes go to those that have least. */
static uint64_t find_level(const uint64_t *loads, uint64_t parts, uint64_t bytes)
{
	uint64_t low = 0;

	for (uint64_t high = loads[0] + bytes; low < high;) {
		const uint64_t middle = low + (high - low) / 2;
		uint64_t room = 0;

		for (uint64_t i = 0; i < parts && room < bytes; i++)
			room += room_below(middle, loads[i]);
		if (room < bytes)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/* Empty work weighs something too, so that it falls to exactly one part. */
static uint64_t row_weight(const struct mck_work *work)
{
	return mck_max(1, mck_divide_up(work->bytes, work->rows));
}

/* Decides what may be cut, and returns the weight of all. */
static uint64_t weigh(struct mck_work *work, size_t count, const uint64_t *loads, uint64_t parts)
{
	uint64_t bytes = 0;
	uint64_t weight = 0;

	for (size_t i = 0; i < count; i++)
		bytes += work[i].bytes;

	const uint64_t level = find_level(loads, parts, bytes);

	for (size_t i = 0; i < count; i++) {
		if (work[i].rows == 0 || work[i].bytes < level / UNCUT_FRACTION)
			work[i].rows = 1;
		weight += work[i].rows * row_weight(&work[i]);
	}
	return weight;
}

void mck_divide(struct mck_work *work, size_t count, struct mck_run_part part, uint64_t *loads)
{
	const uint64_t level = find_level(loads, part.count, weigh(work, count, loads, part.count));
	/* The share of the part @taker ends once the weight that was given out reaches @end. */
	uint64_t taker = 1;
	uint64_t end = room_below(level, loads[0]);
	uint64_t given = 0;

	MCK_SORT(work, count, by_position);
	for (struct mck_work *each = work; each < work + count; each++) {
		const uint64_t weight = row_weight(each);

		for (uint64_t row = 0; row < each->rows;) {
			/* A row goes to the part whose share holds its middle. */
			const uint64_t fitting = (room_below(end, given) + weight / 2) / weight;
			const uint64_t left = each->rows - row;
			const uint64_t taken = taker == part.count ? left : mck_min(left, fitting);

			if (taken == 0) {
				end += room_below(level, loads[taker++]);
				continue;
			}
			if (row == 0)
				each->owner = taker;
			if (taker == part.number) {
				each->first_row = row;
				each->row_count = taken;
			}
			row += taken;
			given += taken * weight;
			loads[taker - 1] += taken * weight;
		}
	}
}
