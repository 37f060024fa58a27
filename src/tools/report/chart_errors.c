/* A conversion's error by layer and expert, as a heat map. */
#include "tools/report/chart.h"
#include "tools/report/html.h"

/* In the units of the picture. */
enum { LEFT = 90, TOP = 18, WIDTH = 980, MOST_HEIGHT = 420, LARGEST_CELL = 28, LABEL_HEIGHT = 13 };

/* From pale yellow to dark blue, which reads in either scheme and leaves red for what is wrong. */
static const char *const LEVEL_COLOURS[MCK_ERROR_LEVELS] = {
	"#f3f6c4", "#dcefb4", "#bbe3b4", "#8fd3b9", "#62c2bf",
	"#3aadc3", "#248fbe", "#226db0", "#25499e", "#1f2f88",
};

static const char *colour_of(char cell)
{
	if (cell == MCK_CELL_WRONG)
		return "#e5282f";
	return cell == MCK_CELL_UNCHECKED ? "#99a1ab" : LEVEL_COLOURS[cell - '0'];
}

/* One path strokes every run of one kind of cell, which keeps a large model's page small. */
static void draw_cells(const struct mck_error_map *map, char cell, FILE *out)
{
	const char wanted[] = { cell, '\0' };
	bool begun = false;

	for (size_t row = 0; row < map->row_count; row++) {
		const char *cells = map->rows[row].cells;

		for (size_t at = 0, gap; cells[at + (gap = strcspn(cells + at, wanted))];) {
			const size_t run = strspn(cells + at + gap, wanted);

			if (!begun)
				mck_html(out, "<path stroke='%s' d='", colour_of(cell));
			begun = true;
			if (at == 0)
				mck_html(out, "M%zu %zuh%zu", gap, row, run);
			else
				mck_html(out, "m%zu 0h%zu", gap, run);
			at += gap + run;
		}
	}
	if (begun)
		mck_html(out, "'/>\n");
}

static void draw_labels(const struct mck_error_map *map, size_t columns, double width,
			double height, FILE *out)
{
	const size_t row_step = (size_t)(LABEL_HEIGHT / height) + 1;
	size_t column_step = 1;

	while ((double)column_step * width < 2 * LABEL_HEIGHT)
		column_step *= 2;
	mck_html(out, "<text x='0' y='12'>layer \\ expert</text>\n");
	for (size_t i = 0; i < columns; i += column_step)
		mck_html(out, "<text x='%.1f' y='12' text-anchor='middle'>%zu</text>",
			 LEFT + ((double)i + 0.5) * width, (size_t)(i * map->experts_per_cell));
	for (size_t i = 0; i < map->row_count; i += row_step)
		mck_html(out, "<text x='%.1f' y='%.1f' text-anchor='end'>%s</text>", LEFT - 6.0,
			 TOP + ((double)i + 0.5) * height + 4, map->rows[i].layer);
}

static void draw_swatch(char cell, FILE *out)
{
	mck_html(out, "<i style='background:%s'></i>", colour_of(cell));
}

static void draw_legend(const struct mck_error_map *map, FILE *out)
{
	mck_html(out, "<p class='legend swatches'><b>%s ", mck_text_of("%.3g", map->least).text);
	for (int level = 0; level < MCK_ERROR_LEVELS; level++)
		draw_swatch((char)('0' + level), out);
	mck_html(out, " %s</b><b>", mck_text_of("%.3g", map->most).text);
	draw_swatch(MCK_CELL_WRONG, out);
	mck_html(out, " wrong</b><b>");
	draw_swatch(MCK_CELL_UNCHECKED, out);
	mck_html(out, " not checked</b></p>\n");
}

void mck_draw_error_map(const struct mck_error_map *map, FILE *out)
{
	size_t columns = 1;

	for (size_t i = 0; i < map->row_count; i++)
		columns = mck_max(columns, strlen(map->rows[i].cells));

	const size_t width = mck_min(WIDTH, columns * 2 * LARGEST_CELL);
	const size_t height = mck_min(MOST_HEIGHT, map->row_count * LARGEST_CELL);

	mck_html(out,
		 "<svg viewBox='0 0 %zu %zu' role='img' aria-label='Error by layer and expert'>\n",
		 (size_t)LEFT + WIDTH + 10, TOP + height);
	draw_labels(map, columns, (double)width / (double)columns,
		    (double)height / (double)map->row_count, out);
	mck_html(out,
		 "\n<svg x='%zu' y='%zu' width='%zu' height='%zu' viewBox='0 -.5 %zu %zu' "
		 "preserveAspectRatio='none' shape-rendering='crispEdges'>\n",
		 (size_t)LEFT, (size_t)TOP, width, height, columns, map->row_count);
	for (const char *cell = MCK_CELLS; *cell; cell++)
		if (*cell != MCK_CELL_ABSENT)
			draw_cells(map, *cell, out);
	mck_html(out, "</svg></svg>\n");
	draw_legend(map, out);
}
