/* Latency distributions, as boxes and whiskers. */
#include <math.h>

#include "base/text.h"
#include "tools/answer/figures.h"
#include "tools/report/axis.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"
#include "tools/report/merge.h"

enum { MOST_ROWS = 16, MOST_TICKS = 5 };
/* Positions in mck_quantile_percents. */
enum { P0, P10, P25, P50, P75, P90, P95, P99, P100 };

/* A logarithmic scale has no 0. */
#define LEAST_MICROSECONDS 0.1

/* What the case's table shows too comes from the same metric, so that the two cannot differ. */
static double microseconds(const struct mck_pick *pick, size_t percentile)
{
	const struct mck_metric *tabled = percentile == P50   ? pick->metric
					  : percentile == P99 ? pick->tail
							      : NULL;
	const double scale = strcmp(pick->metric->quantity.unit, "ms") == 0 ? 1e3 : 1;

	return scale * (tabled ? tabled->value : pick->metric->percentiles[percentile]);
}

static double on_scale(const struct mck_pick *pick, size_t percentile)
{
	return fmax(microseconds(pick, percentile), LEAST_MICROSECONDS);
}

static struct mck_text time_text(double us)
{
	const double scale = us >= 1e6 ? 1e6 : us >= 1e3 ? 1e3 : 1;
	struct mck_text time;

	mck_text_format(time.text, sizeof(time.text), "%s %s", mck_value_text(us / scale, "").text,
			us >= 1e6   ? "s"
			: us >= 1e3 ? "ms"
				    : "\u00b5s");
	return time;
}

static void draw_span(const char *class, const double *x, size_t from, size_t to, FILE *out)
{
	mck_html(out, "<line class='%s' x1='%.1f%%' x2='%.1f%%' y1='7' y2='7'/>", class, x[from],
		 x[to]);
}

static void draw_row(const struct mck_pick *pick, bool name_case, const struct mck_axis *axis,
		     FILE *out)
{
	const struct mck_metric *metric = pick->metric;
	const char *mark = metric->basis == MCK_BASIS_ESTIMATED ? "~" : "";
	const struct mck_text label = mck_params_label(&pick->series);
	double x[MCK_QUANTILES];

	for (size_t i = 0; i < MCK_QUANTILES; i++)
		x[i] = mck_axis_place(axis, on_scale(pick, i));
	mck_html(out,
		 "<div class='%s'><p class='row'><span>%s <small>%s</small></span> "
		 "<b>%s%s <small>p99 %s%s</small></b></p><svg height='14' aria-hidden='true'>",
		 mck_basis_class(metric), name_case ? pick->case_id : label.text,
		 name_case ? label.text : "", mark, time_text(microseconds(pick, P50)).text, mark,
		 time_text(microseconds(pick, P99)).text);
	mck_html(out, "<rect class='track' y='1' width='100%%' height='12' rx='2'/>");
	draw_span("thin", x, P0, P100, out);
	draw_span("wide", x, P10, P90, out);
	draw_span("box", x, P25, P75, out);
	mck_html(out,
		 "<circle class='solid' cx='%.1f%%' cy='7' r='2.5'/>"
		 "<line class='median' x1='%.1f%%' x2='%.1f%%' y2='14'/></svg></div>\n",
		 x[P99], x[P50], x[P50]);
}

static void draw_scale(const struct mck_axis *axis, FILE *out)
{
	const long decades = lround(log10(axis->high / axis->low));

	mck_html(out, "<svg height='22' aria-hidden='true'><line class='rule' x2='100%%'/>");
	for (long i = 0; i <= decades; i += 1 + decades / MOST_TICKS) {
		const double us = pow(10, round(log10(axis->low)) + (double)i);
		const double x = mck_axis_place(axis, us);

		mck_html(out,
			 "<line class='rule' x1='%.1f%%' x2='%.1f%%' y2='5'/>"
			 "<text x='%.1f%%' y='17' text-anchor='%s'>%s</text>",
			 x, x, x,
			 i == 0         ? "start"
			 : i == decades ? "end"
					: "middle",
			 time_text(us).text);
	}
	mck_html(out, "</svg>\n");
}

bool mck_draw_spreads(const struct mck_chart *chart, FILE *out)
{
	const size_t rows = mck_min(chart->count, MOST_ROWS);
	const bool name_case = chart->picks[0].case_id != chart->picks[rows - 1].case_id ||
			       chart->picks[0].series.count == 0;
	double low = HUGE_VAL;
	double high = 0;

	for (size_t i = 0; i < rows; i++) {
		for (size_t percentile = 0; percentile < MCK_QUANTILES; percentile++) {
			low = fmin(low, on_scale(&chart->picks[i], percentile));
			high = fmax(high, on_scale(&chart->picks[i], percentile));
		}
	}

	const struct mck_axis axis = { .low = pow(10, floor(log10(low))),
				       .high = pow(10, floor(log10(high)) + 1),
				       .end = 100 };

	for (size_t i = 0; i < rows; i++)
		draw_row(&chart->picks[i], name_case, &axis, out);
	draw_scale(&axis, out);
	return rows == chart->count;
}
