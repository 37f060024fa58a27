#include "tools/compare/statistics.h"

#include <float.h>
#include <math.h>

#include "base/sampler.h"

struct mck_moments mck_moments_of(const double *values, size_t count, bool logarithms)
{
	struct mck_moments moments = { 0 };

	/* Welford's update, under which equal values have a variance of exactly 0. */
	for (size_t i = 0; i < count; i++) {
		const double value = logarithms ? log(values[i]) : values[i];
		const double step = value - moments.mean;

		moments.mean += step / ++moments.count;
		moments.variance += step * (value - moments.mean);
	}
	moments.variance /= fmax(moments.count - 1, 1);
	return moments;
}

/* The regularised incomplete beta function I_x(a, b), by its continued fraction. @y is 1 - x. */
static double incomplete_beta(double a, double b, double x, double y)
{
	/* Far more than the fraction needs, on its own side of the mode, for any number of runs. */
	enum { MOST_TERMS = 200 };
	const bool mirrored = x > (a + 1) / (a + b + 2);
	const double front = exp(lgamma(a + b) - lgamma(a) - lgamma(b) + a * log(x) + b * log(y));
	const double p = mirrored ? b : a;
	const double q = mirrored ? a : b;
	const double z = mirrored ? y : x;
	/* Lentz's method works from the first term on, and so can stop when nothing changes. */
	double fraction = 1;
	double numerators = 1;
	double denominators = 0;
	double change = 0;

	for (int term = 1; term <= MOST_TERMS && fabs(change - 1) > DBL_EPSILON; term++) {
		const int m = term / 2;
		const double coefficient = (term % 2 ? -(p + m) * (p + q + m) : m * (q - m)) * z /
					   ((p + term - 1) * (p + term));

		numerators = 1 + coefficient / numerators;
		denominators = 1 / (1 + coefficient * denominators);
		change = numerators * denominators;
		fraction *= change;
	}
	return mirrored ? 1 - front / (p * fraction) : front / (p * fraction);
}

double mck_student_tail(double t, double freedom)
{
	const double square = fmin(t * t, DBL_MAX);
	const double outside = incomplete_beta(freedom / 2, 0.5, freedom / (freedom + square),
					       square / (freedom + square));

	return t > 0 ? outside / 2 : 1 - outside / 2;
}

double mck_student_quantile(double tail, double freedom)
{
	double low = 0;
	double high = 1;

	while (mck_student_tail(high, freedom) > tail)
		high *= 2;
	for (int bit = 0; bit < DBL_MANT_DIG; bit++) {
		const double middle = (low + high) / 2;

		*(mck_student_tail(middle, freedom) > tail ? &low : &high) = middle;
	}
	return high;
}

double mck_welch(struct mck_moments a, struct mck_moments b, double margin)
{
	const double excess = b.mean - a.mean - margin;
	const double variance = a.variance / a.count + b.variance / b.count;

	if (variance <= 0)
		return excess > 0 ? 0 : 1;

	const double share = a.variance / a.count / variance;
	const double freedom =
		1 / (share * share / (a.count - 1) + (1 - share) * (1 - share) / (b.count - 1));

	return mck_student_tail(excess / sqrt(variance), freedom);
}

double mck_holm_cutoff(double *p_values, size_t count, double level)
{
	size_t rank = 0;

	mck_sort_doubles(p_values, count);
	while (rank + 1 < count && p_values[rank] < level / (double)(count - rank))
		rank++;
	return level / (double)mck_max(count - rank, 1);
}
