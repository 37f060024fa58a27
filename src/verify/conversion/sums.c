#include "verify/conversion/sums.h"

#include "support/vector.h"

/* Partial sums are kept in this many lanes, which is the widest vector. */
enum { LANES = 16, RUN = 2 * LANES, BLOCK_RUNS = MCK_BLOCK_WEIGHTS / RUN };
/* The blocks whose lanes are added up together, which fills a vector with totals. */
enum { BUNCH = 16 };

MCK_INLINE void add_neighbours(const float *restrict from, size_t count, float *restrict to)
{
	for (size_t i = 0; i < count; i++)
		to[i] = from[2 * i] + from[2 * i + 1];
}

/* Adds up each of @count sets of lanes. Adding neighbours vectorises, and adding across does not.
 */
MCK_INLINE void total_lanes(float *restrict lanes, size_t count, float *restrict totals)
{
	_Alignas(64) float spare[BUNCH * BLOCK_RUNS * LANES / 2];

	add_neighbours(lanes, count * 8, spare);
	add_neighbours(spare, count * 4, lanes);
	add_neighbours(lanes, count * 2, spare);
	add_neighbours(spare, count, totals);
}

struct lanes {
	_Alignas(64) float xx[BUNCH * LANES];
	float xe[BUNCH * LANES];
	float ee[BUNCH * LANES];
	float runs[BUNCH * BLOCK_RUNS * LANES];
};

MCK_INLINE void sum_block(const float *restrict x, const float *restrict y, size_t block,
			  struct lanes *restrict lanes)
{
#pragma GCC unroll 1
	for (size_t i = 0; i < LANES; i++) {
		float xx = 0;
		float xe = 0;
		float ee = 0;

#pragma GCC unroll 8
		for (size_t run = 0; run < BLOCK_RUNS; run++) {
			const float x0 = x[run * RUN + i];
			const float x1 = x[run * RUN + LANES + i];
			const float e0 = y[run * RUN + i] - x0;
			const float e1 = y[run * RUN + LANES + i] - x1;

			xx += x0 * x0 + x1 * x1;
			xe += x0 * e0 + x1 * e1;
			ee += e0 * e0 + e1 * e1;
			lanes->runs[(block * BLOCK_RUNS + run) * LANES + i] = e0 + e1;
		}
		lanes->xx[block * LANES + i] = xx;
		lanes->xe[block * LANES + i] = xe;
		lanes->ee[block * LANES + i] = ee;
	}
}

MCK_VECTORISED(sum_blocks,
	       (const float *x, const float *y, size_t blocks, struct mck_block_sums *sums),
	       (x, y, blocks, sums))
{
	_Alignas(64) float runs[BUNCH * BLOCK_RUNS];
	_Alignas(64) float squares[BUNCH * BLOCK_RUNS] = { 0 };
	float totals[BLOCK_RUNS];
	struct lanes lanes;

	for (size_t first = 0; first < blocks; first += BUNCH) {
		const size_t count = mck_min(BUNCH, blocks - first);

		if (count < BUNCH)
			memset(&lanes, 0, sizeof(lanes));
		for (size_t i = 0; i < count; i++)
			sum_block(x + (first + i) * MCK_BLOCK_WEIGHTS,
				  y + (first + i) * MCK_BLOCK_WEIGHTS, i, &lanes);
		total_lanes(lanes.xx, BUNCH, sums->xx + first);
		total_lanes(lanes.xe, BUNCH, sums->xe + first);
		total_lanes(lanes.ee, BUNCH, sums->ee + first);
		total_lanes(lanes.runs, MCK_COUNT(runs), runs);
		for (size_t i = 0; i < MCK_COUNT(runs); i++)
			squares[i] += runs[i] * runs[i];
	}
	total_lanes(squares, BLOCK_RUNS, totals);
	sums->offsets = 0;
	for (size_t i = 0; i < BLOCK_RUNS; i++)
		sums->offsets += (double)totals[i] / RUN;
}

void mck_sum_blocks(const float *source, const float *converted, size_t blocks,
		    struct mck_block_sums *sums)
{
	sum_blocks(source, converted, blocks, sums);
}

MCK_VECTORISED(multiply, (float *values, const float *factors, float common, size_t count),
	       (values, factors, common, count))
{
	for (size_t i = 0; factors && i < count; i++)
		values[i] *= factors[i] * common;
	for (size_t i = 0; !factors && i < count; i++)
		values[i] *= common;
}

void mck_multiply(float *values, const float *factors, float common, size_t count)
{
	multiply(values, factors, common, count);
}
