/* Figures side by side. The labels are HTML, so that they wrap. */
#include <math.h>

#include "tools/answer/figures.h"
#include "tools/report/axis.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"
#include "tools/report/merge.h"

enum { MOST_BARS = 30 };

void mck_draw_bar(const struct mck_metric *metric, double most, FILE *out)
{
	const struct mck_axis axis = { .high = fmax(most, 1e-9), .step = 1, .end = 100 };

	mck_html(out,
		 "<svg class='%s' height='10' aria-hidden='true'>"
		 "<rect class='track' width='100%%' height='10' rx='2'/>"
		 "<rect class='solid' width='%.1f%%' height='10' rx='2'/>"
		 "<line class='range' x1='%.1f%%' x2='%.1f%%' y1='5' y2='5'/></svg>\n",
		 mck_basis_class(metric), mck_axis_place(&axis, metric->value),
		 mck_axis_place(&axis, metric->low), mck_axis_place(&axis, metric->high));
}

/* Returns how many bars it drew. */
static size_t draw_group(const struct mck_chart *chart, const struct mck_pick *first, double most,
			 FILE *out)
{
	size_t bars = 0;

	if (first->series.count > 0)
		mck_html(out, "<p class='label group'>%s</p>\n",
			 mck_params_label(&first->series).text);
	for (const struct mck_pick *pick = first; pick < chart->picks + chart->count; pick++) {
		if (!mck_same_series(pick, first))
			continue;
		mck_html(out, "<div class='c%zu'><p class='row'>%s <b class='%s'>%s</b></p>",
			 bars++ % MCK_COLOURS, mck_param_text(pick->along).text,
			 mck_basis_class(pick->metric), mck_figure_text(pick->metric).text);
		mck_draw_bar(pick->metric, most, out);
		mck_html(out, "</div>\n");
	}
	return bars;
}

bool mck_draw_bars(const struct mck_chart *chart, FILE *out)
{
	size_t bars = 0;
	double most = 0;

	for (size_t i = 0; i < chart->count; i++)
		most = fmax(most, chart->picks[i].metric->high);
	for (size_t i = 0; i < chart->count && bars < MOST_BARS; i++)
		if (mck_starts_series(chart, i))
			bars += draw_group(chart, &chart->picks[i], most, out);
	return bars == chart->count;
}
