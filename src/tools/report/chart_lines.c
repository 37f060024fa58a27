/* A figure against a param, such as throughput against depth. */
#include <math.h>

#include "base/arena.h"
#include "tools/answer/figures.h"
#include "tools/report/axis.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"
#include "tools/report/merge.h"

enum { LETTER_WIDTH = 6, LABEL_GAP = 8 };

struct point {
	double x;
	const struct mck_pick *pick;
};

struct plot {
	struct mck_axis x;
	struct mck_axis y;
	/* From left to right. */
	size_t count;
	struct point points[MCK_MAX_PICKS];
};

static int by_x(const void *left, const void *right)
{
	const struct point *a = left;
	const struct point *b = right;

	return a->x != b->x ? (a->x > b->x) - (a->x < b->x)
			    : (a->pick > b->pick) - (a->pick < b->pick);
}

/* Depths and blocks double from one to the next. Cache sizes are steps of a whole. */
static struct mck_axis horizontal_axis(const struct plot *plot)
{
	const double low = plot->points[0].x;
	const bool linear =
		low == 0 || strcmp(plot->points[0].pick->along->name, "cache_bytes") == 0;

	return (struct mck_axis){ .low = low,
				  .high = plot->points[plot->count - 1].x,
				  .step = linear ? 1 : 0,
				  .start = MCK_PLOT_LEFT + 6,
				  .end = MCK_PLOT_RIGHT - 6 };
}

/* From the right, so that the largest always has its label. */
static void draw_ticks(const struct plot *plot, FILE *out)
{
	double free_until = HUGE_VAL;

	for (size_t i = plot->count; i-- > 0;) {
		const struct mck_text label = mck_param_text(plot->points[i].pick->along);
		const double half = LETTER_WIDTH * (double)strlen(label.text) / 2;
		const double x = mck_axis_place(&plot->x, plot->points[i].x);

		if (x + half <= free_until) {
			mck_frame_tick(out, x, label.text);
			free_until = x - half - LABEL_GAP;
		}
	}
}

static void draw_line(const struct plot *plot, const struct mck_pick *first, size_t colour,
		      FILE *out)
{
	const struct point *end = plot->points + plot->count;

	mck_html(out, "<g class='c%zu %s'><polyline class='line' points='", colour,
		 mck_basis_class(first->metric));
	for (const struct point *point = plot->points; point < end; point++)
		if (mck_same_series(point->pick, first))
			mck_html(out, "%.1f,%.1f ", mck_axis_place(&plot->x, point->x),
				 mck_axis_place(&plot->y, point->pick->metric->value));
	mck_html(out, "'/>\n");
	for (const struct point *point = plot->points; point < end; point++) {
		const struct mck_metric *metric = point->pick->metric;

		if (mck_same_series(point->pick, first))
			mck_html(out,
				 "<g class='%s'><circle class='solid' cx='%.1f' cy='%.1f' r='2.5'>"
				 "<title>%s: %s %s</title></circle></g>\n",
				 mck_basis_class(metric), mck_axis_place(&plot->x, point->x),
				 mck_axis_place(&plot->y, metric->value),
				 mck_params_label(&metric->params).text,
				 mck_figure_text(metric).text, metric->quantity.unit);
	}
	mck_html(out, "</g>\n");
}

static void draw_legend(const struct mck_pick *const *firsts, size_t count, FILE *out)
{
	mck_html(out, "<p class='legend'>");
	for (size_t i = 0; i < count; i++)
		mck_html(out, "<span class='c%zu %s'>%s</span>", i,
			 mck_basis_class(firsts[i]->metric),
			 mck_params_label(&firsts[i]->series).text);
	mck_html(out, "</p>\n");
}

bool mck_draw_lines(const struct mck_chart *chart, FILE *out)
{
	const struct mck_pick *firsts[MCK_MAX_PICKS];
	struct plot plot = { 0 };
	size_t series = 0;
	double most = 0;

	for (size_t i = 0; i < chart->count; i++) {
		const struct mck_pick *pick = &chart->picks[i];

		plot.points[plot.count++] = (struct point){ strtod(pick->along->text, NULL), pick };
		most = fmax(most, pick->metric->value);
		if (mck_starts_series(chart, i))
			firsts[series++] = pick;
	}
	MCK_SORT(plot.points, plot.count, by_x);
	plot.x = horizontal_axis(&plot);
	plot.y = mck_frame_open(out, chart->title, most, chart->picks[0].metric->quantity.unit);
	draw_ticks(&plot, out);
	for (size_t i = 0; i < mck_min(series, MCK_COLOURS); i++)
		draw_line(&plot, firsts[i], i, out);
	mck_frame_close(out, chart->axis_title);
	if (series > 1)
		draw_legend(firsts, mck_min(series, MCK_COLOURS), out);
	return series <= MCK_COLOURS;
}
