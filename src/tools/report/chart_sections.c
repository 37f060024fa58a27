/* Which charts a page has, and which metrics go into each. */
#include "tools/answer/figures.h"
#include "tools/report/chart.h"
#include "tools/report/html.h"

struct recipe {
	const char *section;
	const char *title;
	mck_draw_fn *draw;
	/* Ends with NULL. */
	const char *cases[4];
	const char *metric;
	/* The param along the axis. A metric without it is left out. */
	const char *along;
	const char *axis_title;
	/* If set, a param and the one value of it that is wanted. */
	const char *only[2];
	/* With fewer metrics than this, the chart would say nothing new. */
	size_t least;
	/* If set, the metric that has the 99th percentile. */
	const char *tail;
};

static const char READS[] = "Throughput by block and depth";
static const char LATENCY[] = "Latency";
static const char ALLOCATORS[] = "Allocators";
static const char CACHE[] = "Cache";
static const char PLAN[] = "By memory size";
static const char SERVER[] = "Server";

/* clang-format off */
static const struct recipe RECIPES[] = {
	{ PLAN, "Tokens a second, at most", mck_draw_lines, { "plan.mmap", "plan.direct" }, "tokens_per_s",
	  .along = "memory_bytes", .axis_title = "memory" },
	{ PLAN, "Disk reads a token", mck_draw_lines, { "plan.mmap", "plan.direct" }, "bytes_per_token",
	  .along = "memory_bytes", .axis_title = "memory" },
	{ READS, "Experts", mck_draw_lines, { "storage.depth" }, "throughput",
	  .along = "depth", .axis_title = "reads in flight" },
	{ READS, "Blocks, queued", mck_draw_lines, { "storage.sweep" }, "throughput",
	  .along = "depth", .axis_title = "reads in flight" },
	{ READS, "Blocks, by threads", mck_draw_lines, { "storage.sweep" }, "throughput",
	  .along = "threads", .axis_title = "threads" },
	{ LATENCY, "One expert", mck_draw_spreads,
	  { "storage.warm", "storage.direct", "storage.cold" }, "latency_p50", .tail = "latency_p99" },
	{ LATENCY, "One expert, by depth", mck_draw_spreads, { "storage.depth" }, "latency_p50",
	  .tail = "latency_p99" },
	{ LATENCY, "One token", mck_draw_spreads, { "replay.decode" }, "latency_p50",
	  .tail = "latency_p99" },
	{ LATENCY, "The server's first token", mck_draw_spreads, { "serve.speed" }, .metric = "ttft" },
	{ ALLOCATORS, "Gather on all cores", mck_draw_bars, { "memory.gather" }, "throughput",
	  .along = "bank_allocator" },
	{ ALLOCATORS, "Copy on one core", mck_draw_bars, { "memory.copy" }, "throughput",
	  .along = "bank_allocator" },
	{ ALLOCATORS, "Time to fill a bank", mck_draw_bars, { "memory.copy" }, "fill_time",
	  .along = "bank_allocator" },
	{ ALLOCATORS, "Copies to the GPU", mck_draw_lines, { "gpu.h2d" }, "throughput",
	  .along = "block_bytes", .axis_title = "size of a copy" },
	{ ALLOCATORS, "Copies from the GPU", mck_draw_lines, { "gpu.d2h" }, "throughput",
	  .along = "block_bytes", .axis_title = "size of a copy" },
	{ ALLOCATORS, "Gather to the GPU", mck_draw_bars, { "gpu.gather" }, "throughput",
	  .along = "bank_allocator", .only = { "method", "copies" } },
	{ ALLOCATORS, "Gather by a GPU kernel", mck_draw_bars, { "gpu.gather" }, "throughput",
	  .along = "bank_allocator", .only = { "method", "kernel" } },
	{ CACHE, "Hit rate by cache size", mck_draw_lines, { "replay.cache" }, "hit_rate",
	  .along = "cache_bytes", .axis_title = "cache size", .only = { "phase", "decode" } },
	{ CACHE, "Misses a token", mck_draw_lines, { "replay.cache" }, "bytes_per_token",
	  .along = "cache_bytes", .axis_title = "cache size", .only = { "phase", "decode" } },
	{ CACHE, "Ceiling by cache size", mck_draw_bars, { "replay.decode" }, "tokens_per_s",
	  .along = "cache_bytes", .least = 2 },
	{ SERVER, "Decode rate, by prompts", mck_draw_bars, { "serve.speed" }, "decode_tps",
	  .along = "prompts" },
	{ SERVER, "Disk reads a token, by prompts", mck_draw_bars, { "serve.disk" }, "bytes_per_token",
	  .along = "prompts" },
};
/* clang-format on */

static bool suits(const struct recipe *recipe, const struct mck_metric *metric)
{
	const struct mck_param *along = mck_params_find(&metric->params, recipe->along);
	const struct mck_param *filtered = mck_params_find(&metric->params, recipe->only[0]);
	const char *unit = metric->quantity.unit;

	if (filtered && strcmp(filtered->text, recipe->only[1]) != 0)
		return false;
	if (recipe->draw == mck_draw_spreads)
		return metric->has_percentiles &&
		       (strcmp(unit, "us") == 0 || strcmp(unit, "ms") == 0);
	return along && (along->is_number || recipe->draw != mck_draw_lines);
}

/* Returns whether there was room for all. */
static bool pick(struct mck_chart *chart, const struct recipe *recipe,
		 const struct mck_results *results)
{
	chart->title = recipe->title;
	chart->axis_title = recipe->axis_title;
	chart->count = 0;
	for (const char *const *id = recipe->cases; *id; id++) {
		const struct mck_case_result *result = mck_find_case(results, *id);

		for (const struct mck_metric *metric = NULL;
		     (metric = mck_next_metric(result, recipe->metric, metric));) {
			if (!suits(recipe, metric))
				continue;
			if (chart->count == MCK_MAX_PICKS)
				return false;
			chart->picks[chart->count++] = (struct mck_pick){
				.case_id = *id,
				.metric = metric,
				.tail = recipe->tail
						? mck_metric_beside(result, recipe->tail, metric)
						: NULL,
				.along = mck_params_find(&metric->params, recipe->along)
			};
		}
	}
	return true;
}

static bool all_have(const struct mck_chart *chart, const struct mck_param *param)
{
	const struct mck_params alone = { 1, { *param } };

	for (size_t i = 0; i < chart->count; i++)
		if (!mck_params_include(&chart->picks[i].metric->params, &alone))
			return false;
	return true;
}

/* Fills in each pick's series, and returns the params that all have alike. */
static struct mck_params sort_params(struct mck_chart *chart)
{
	struct mck_params common = { 0 };

	for (struct mck_pick *each = chart->picks; each < chart->picks + chart->count; each++) {
		const struct mck_params *params = &each->metric->params;

		for (const struct mck_param *param = params->items;
		     param < params->items + params->count; param++) {
			if (param == each->along)
				continue;

			const bool alike = all_have(chart, param);

			if (alike && each == chart->picks)
				common.items[common.count++] = *param;
			/* Pinning follows from the allocator, and must not set it apart. */
			else if (!alike && strcmp(param->name, "pinned") != 0)
				each->series.items[each->series.count++] = *param;
		}
	}
	return common;
}

/* Closes the section that was @open, unless it is @wanted. Either may be NULL. */
static void enter_section(const char **open, const char *wanted, FILE *out)
{
	if (*open == wanted)
		return;
	if (*open)
		mck_html(out, "</div>\n");
	if (*open == LATENCY)
		mck_html(out,
			 "<p class='soft group'>The stroke is the median, and the dot the 99th "
			 "percentile. The boxes hold the middle 50%% and 80%%, and the line "
			 "all.</p>\n");
	if (wanted)
		mck_html(out, "<h2>%s</h2><div class='grid'>\n", wanted);
	*open = wanted;
}

static void draw_figure(mck_suites suites, struct mck_chart *chart, const struct recipe *recipe,
			bool whole, FILE *out)
{
	const struct mck_params common = sort_params(chart);
	const struct mck_metric *first = chart->picks[0].metric;
	const char *unit = recipe->draw == mck_draw_spreads ? "" : first->quantity.unit;

	mck_html(out, "<figure class='card'><figcaption");
	mck_html_metric_tooltip(out, suites, chart->picks[0].case_id, recipe->metric);
	mck_html(out, "><h3>%s <small>%s</small> ", recipe->title,
		 strcmp(unit, "bytes") == 0 ? "" : unit);
	mck_html_basis(out, first);
	mck_html(out, "</h3><p class='soft'>%s%s%s</p></figcaption>\n",
		 recipe->cases[1] ? "" : recipe->cases[0],
		 !recipe->cases[1] && common.count > 0 ? ": " : "", mck_params_label(&common).text);
	if (!recipe->draw(chart, out) || !whole)
		mck_html(out, "<p class='soft'>The case's table has the rest.</p>\n");
	mck_html(out, "</figure>\n");
}

static void draw_timelines(const struct mck_results *results, const char *scope, const char **open,
			   FILE *out)
{
	for (size_t i = 0; i < results->case_count; i++) {
		if (!results->cases[i].timeline || results->cases[i].timeline->count == 0)
			continue;
		enter_section(open, SERVER, out);
		mck_html(out,
			 "<figure class='card'><figcaption><h3>Memory over time</h3>"
			 "<p class='soft'>%s%s</p></figcaption>\n",
			 scope, results->cases[i].id);
		mck_draw_timeline(results->cases[i].timeline, out);
		mck_html(out, "</figure>\n");
	}
}

static void draw_error_map(const struct mck_results *results, const char *scope, FILE *out)
{
	const struct mck_metric *metric = mck_next_metric(mck_find_case(results, "verify.values"),
							  "mismatched_experts", NULL);

	if (!metric || !metric->error_map)
		return;
	mck_html(out,
		 "<h2>Conversion</h2><figure class='card'><figcaption><h3>Error by layer and "
		 "expert</h3><p class='soft'>%sverify.values: the relative RMS error of each "
		 "expert's worst matrix. values.csv has every matrix.</p></figcaption>\n",
		 scope);
	mck_draw_error_map(metric->error_map, out);
	mck_html(out, "</figure>\n");
}

int mck_draw_sections(mck_suites suites, const struct mck_results *results, const char *scope,
		      FILE *out, struct mck_error *err)
{
	struct mck_chart *chart = malloc(sizeof(*chart));
	const char *open = NULL;

	if (!chart)
		return mck_fail_memory(err);
	draw_error_map(results, scope, out);
	for (const struct recipe *recipe = RECIPES; recipe < RECIPES + MCK_COUNT(RECIPES);
	     recipe++) {
		const bool whole = pick(chart, recipe, results);

		if (recipe->section == SERVER && recipe[-1].section != SERVER)
			draw_timelines(results, scope, &open, out);
		if (chart->count > 0 && chart->count >= recipe->least) {
			enter_section(&open, recipe->section, out);
			draw_figure(suites, chart, recipe, whole, out);
		}
	}
	enter_section(&open, NULL, out);
	free(chart);
	return 0;
}
