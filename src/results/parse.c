#include "results/parse.h"

#include <math.h>

#include "base/choices.h"
#include "base/index.h"

enum { MOST_CASES = 1024, MOST_KEYS = 256 };
#define LARGEST_FIGURE 1e18

struct parser {
	struct mck_arena *arena;
	struct mck_index case_ids;
	/* The place in the file, for errors. */
	struct mck_text where;
	struct mck_error *err;
};

static int refuse(const struct parser *parser, const char *key, const char *demand)
{
	return mck_fail(parser->err, -EINVAL, "%s: \"%s\" must be %s", parser->where.text, key,
			demand);
}

/* cJSON keeps a repeated key and finds the first, where other readers find the last. */
static int check_keys(const struct parser *parser, const cJSON *json)
{
	const cJSON *member;
	size_t count = 0;

	cJSON_ArrayForEach(member, json) {
		if (cJSON_IsObject(json) && ++count > MOST_KEYS)
			return mck_fail(parser->err, -E2BIG,
					"%s: an object has more keys than the limit of %d",
					parser->where.text, MOST_KEYS);
		if (cJSON_IsObject(json) && mck_json_get(json, member->string) != member)
			return mck_fail(parser->err, -EINVAL, "%s: the key \"%s\" appears twice",
					parser->where.text, member->string);
		MCK_TRY(check_keys(parser, member));
	}
	return 0;
}

static bool is_name(const char *text, size_t size)
{
	char shown[MCK_NAME_BYTES];

	if (!text)
		return false;
	mck_text_line(shown, mck_min(size, sizeof(shown)), "%s", text);
	return strcmp(shown, text) == 0;
}

static cJSON_bool is_figure(const cJSON *item)
{
	return item && cJSON_IsNumber(item) && fabs(item->valuedouble) <= LARGEST_FIGURE;
}

static bool is_list_of(const cJSON *list, cJSON_bool (*fits)(const cJSON *item))
{
	const cJSON *item;

	cJSON_ArrayForEach(item, list)
		if (!fits(item))
			return false;
	return cJSON_IsArray(list);
}

static int read_name(const struct parser *parser, const cJSON *json, const char *key,
		     const char **name)
{
	*name = mck_json_text(json, key);
	if (!is_name(*name, MCK_NAME_BYTES))
		return refuse(parser, key, "printable text of at most 63 bytes");
	return 0;
}

/* Returns the word's position among @words, or @fallback if the key is absent. */
static int read_choice(const struct parser *parser, const cJSON *json, const char *key,
		       const char *const *words, int fallback)
{
	const char *text = mck_json_text(json, key);

	if (fallback >= 0 && !mck_json_get(json, key))
		return fallback;
	for (int position = 0; text && words[position]; position++)
		if (strcmp(text, words[position]) == 0)
			return position;
	return refuse(parser, key, mck_choices_text((struct mck_choices){ .words = words }).text);
}

static int read_objects(const struct parser *parser, const cJSON *json, const char *key, int most,
			const cJSON **list)
{
	*list = mck_json_get(json, key);
	if (!is_list_of(*list, cJSON_IsObject))
		return refuse(parser, key, "a list of objects");
	if (cJSON_GetArraySize(*list) > most)
		return mck_fail(parser->err, -E2BIG, "%s: more %s than the limit of %d",
				parser->where.text, key, most);
	return 0;
}

bool mck_param_parse(struct mck_params *params, const cJSON *member)
{
	uint64_t number;

	if (!is_name(member->string, sizeof(params->items[0].name)))
		return false;
	if (mck_json_u64(member, &number))
		mck_params_number(params, member->string, number);
	else if (is_name(cJSON_GetStringValue(member), sizeof(params->items[0].text)))
		mck_params_text(params, member->string, member->valuestring);
	else
		return false;
	return true;
}

static int read_params(const struct parser *parser, const cJSON *json, struct mck_params *params)
{
	const cJSON *item;

	if (json && (!cJSON_IsObject(json) || cJSON_GetArraySize(json) > MCK_MAX_PARAMS))
		return refuse(parser, "params", "an object with at most 8 keys");
	cJSON_ArrayForEach(item, json) {
		if (!is_name(item->string, sizeof(params->items[0].name)))
			return refuse(parser, "params", "named in at most 31 printable bytes");
		if (!mck_param_parse(params, item))
			return refuse(parser, item->string,
				      "a whole number, or printable text of at most 47 bytes");
	}
	return 0;
}

static int read_figure(const struct parser *parser, const cJSON *json, struct mck_metric *metric)
{
	const cJSON *value = mck_json_get(json, "value");
	const int basis = read_choice(parser, json, "basis", mck_basis_names, MCK_BASIS_MEASURED);

	MCK_TRY(basis);
	MCK_TRY(read_name(parser, json, "name", &metric->quantity.name));
	MCK_TRY(read_name(parser, json, "unit", &metric->quantity.unit));
	if (!is_figure(value))
		return refuse(parser, "value", "a number from -1e18 to 1e18");
	metric->basis = (enum mck_basis)basis;
	metric->value = value->valuedouble;
	return 0;
}

bool mck_metric_parse_figure(struct mck_metric *metric, const cJSON *json)
{
	struct mck_error ignored;

	return read_figure(&(struct parser){ .err = &ignored }, json, metric) == 0;
}

static int read_better_and_kind(const struct parser *parser, const cJSON *json,
				struct mck_quantity *quantity)
{
	const int better = read_choice(parser, json, "better", mck_better_names, -1);

	MCK_TRY(better);

	const int kind =
		read_choice(parser, json, "kind", mck_kind_names,
			    strcmp(quantity->unit, "count") == 0 ? MCK_KIND_EXACT : MCK_KIND_TIMED);

	MCK_TRY(kind);
	quantity->better = (enum mck_better)better;
	quantity->kind = (enum mck_kind)kind;
	return 0;
}

static int read_error_row(const struct parser *parser, const cJSON *json, struct mck_error_row *row)
{
	const char *layer = mck_json_text(json, "layer");
	const char *cells = mck_json_text(json, "cells");

	if (!is_name(layer, sizeof(row->layer)))
		return refuse(parser, "layer", "printable text of at most 47 bytes");
	if (!cells || cells[strspn(cells, MCK_CELLS)] ||
	    !mck_text_format(row->cells, sizeof(row->cells), "%s", cells))
		return refuse(parser, "cells", "at most 512 of the characters " MCK_CELLS);
	mck_text_format(row->layer, sizeof(row->layer), "%s", layer);
	return 0;
}

static int read_error_map(const struct parser *parser, const cJSON *json, struct mck_metric *metric)
{
	const cJSON *least = mck_json_get(json, "least");
	const cJSON *most = mck_json_get(json, "most");
	const cJSON *rows;
	const cJSON *row;

	if (!json)
		return 0;

	struct mck_error_map *map = mck_arena_alloc(parser->arena, 1, sizeof(*map));

	if (!map)
		return mck_fail_memory(parser->err);
	if (!is_figure(least) || !is_figure(most) ||
	    !mck_json_u64(mck_json_get(json, "experts_per_cell"), &map->experts_per_cell))
		return refuse(parser, "error_map",
			      "an object with \"least\", \"most\" and \"experts_per_cell\"");
	map->least = least->valuedouble;
	map->most = most->valuedouble;
	MCK_TRY(read_objects(parser, json, "rows", MCK_MAX_MAP_ROWS, &rows));
	cJSON_ArrayForEach(row, rows)
		MCK_TRY(read_error_row(parser, row, &map->rows[map->row_count++]));
	metric->error_map = map->row_count > 0 ? map : NULL;
	return 0;
}

static int read_percentiles(const struct parser *parser, const cJSON *json,
			    struct mck_metric *metric)
{
	size_t found = 0;

	if (json && !cJSON_IsObject(json))
		return refuse(parser, "percentiles", "an object");
	for (size_t i = 0; json && i < MCK_QUANTILES; i++) {
		char key[8];

		mck_text_format(key, sizeof(key), "%u", mck_quantile_percents[i]);

		const cJSON *item = mck_json_get(json, key);

		if (item && !is_figure(item))
			return refuse(parser, "percentiles", "numbers from -1e18 to 1e18");
		if (item)
			metric->percentiles[found++] = item->valuedouble;
	}
	metric->has_percentiles = found == MCK_QUANTILES;
	return 0;
}

static int read_timeline(const struct parser *parser, const cJSON *json,
			 struct mck_case_result *result)
{
	const cJSON *limit = mck_json_get(json, "limit_bytes");
	const cJSON *moments = mck_json_get(json, "moments");
	struct mck_moment moment = { 0 };
	const cJSON *item;

	if (!json || cJSON_IsNull(json))
		return 0;

	struct mck_timeline *timeline = mck_arena_alloc(parser->arena, 1, sizeof(*timeline));

	if (!timeline)
		return mck_fail_memory(parser->err);
	if (!cJSON_IsArray(moments))
		return refuse(parser, "timeline", "an object with a list of \"moments\"");
	if (limit && !cJSON_IsNull(limit) && !mck_json_u64(limit, &timeline->limit_bytes))
		return refuse(parser, "limit_bytes", "a whole number or null");
	cJSON_ArrayForEach(item, moments) {
		const cJSON *seconds = mck_json_get(item, "seconds");

		if (!is_figure(seconds) || seconds->valuedouble < moment.seconds)
			return refuse(parser, "seconds", "0 or more, and in order");
		moment.seconds = seconds->valuedouble;
		MCK_TRY(mck_json_member_u64(item, "own_bytes", true, &moment.own_bytes,
					    parser->where.text, parser->err));
		MCK_TRY(mck_json_member_u64(item, "cached_bytes", true, &moment.cached_bytes,
					    parser->where.text, parser->err));
		mck_timeline_add(timeline, moment);
	}
	result->timeline = timeline;
	return 0;
}

/* The range is that of all the samples, even of more than a metric keeps. */
static int read_samples(const struct parser *parser, const cJSON *json, struct mck_metric *metric)
{
	const cJSON *sample;

	if (json && !is_list_of(json, is_figure))
		return refuse(parser, "samples", "a list of numbers from -1e18 to 1e18");
	metric->low = metric->high = metric->value;
	cJSON_ArrayForEach(sample, json) {
		metric->low = fmin(metric->low, sample->valuedouble);
		metric->high = fmax(metric->high, sample->valuedouble);
		mck_samples_add(&metric->samples, sample->valuedouble);
	}
	return 0;
}

static int read_metric(const struct parser *parser, const cJSON *json, struct mck_metric *metric)
{
	const char *holds_for = mck_json_text(json, "holds_for");

	if (holds_for && !(metric->holds_for = mck_arena_format(parser->arena, "%s",
								mck_text_of("%s", holds_for).text)))
		return mck_fail_memory(parser->err);
	MCK_TRY(read_figure(parser, json, metric));
	MCK_TRY(read_better_and_kind(parser, json, &metric->quantity));
	MCK_TRY(read_params(parser, mck_json_get(json, "params"), &metric->params));
	if (metric->value < 0 && metric->quantity.kind == MCK_KIND_TIMED)
		return refuse(parser, "value", "0 or more in a timed metric");
	MCK_TRY(read_samples(parser, mck_json_get(json, "samples"), metric));
	MCK_TRY(read_error_map(parser, mck_json_get(json, "error_map"), metric));
	return read_percentiles(parser, mck_json_get(json, "percentiles"), metric);
}

static int read_notes(const struct parser *parser, const cJSON *json,
		      struct mck_case_result *result)
{
	const cJSON *line;

	if (json && !is_list_of(json, cJSON_IsString))
		return refuse(parser, "notes", "a list of strings");
	cJSON_ArrayForEach(line, json) {
		enum mck_topic topic = MCK_TOPIC_NONE;

		for (enum mck_topic each = MCK_TOPIC_ADVICE; mck_topic_headings[each]; each++)
			if (mck_text_starts(line->valuestring, mck_topic_headings[each]))
				topic = each;
		MCK_TRY(mck_case_add_note(result, parser->arena, topic,
					  line->valuestring + strlen(mck_topic_headings[topic]),
					  parser->err));
	}
	return 0;
}

/* Release 0.1.0 had no holds_for. Its first ceiling note has those words, after the figure. */
static void migrate_holds_for(struct mck_case_result *result)
{
	const struct mck_note *note = result->notes;

	while (note < result->notes + result->note_count && note->topic != MCK_TOPIC_CEILING)
		note++;
	for (size_t i = 0; note < result->notes + result->note_count && i < result->metric_count;
	     i++) {
		const char *words = strstr(note->text, " for ");

		if (strcmp(result->metrics[i].quantity.name, "tokens_per_s") != 0)
			continue;
		if (!result->metrics[i].holds_for)
			result->metrics[i].holds_for = words ? words + 1 : note->text;
		return;
	}
}

static int read_case(struct parser *parser, const cJSON *json, struct mck_case_result *result)
{
	const struct mck_text where = parser->where;
	const cJSON *reason = mck_json_get(json, "reason");
	const int status = read_choice(parser, json, "status", mck_status_names, -1);
	const cJSON *metrics;
	const cJSON *item;

	MCK_TRY(status);
	*result = (struct mck_case_result){ .status = (enum mck_status)status,
					    .reason = "",
					    .seconds = cJSON_GetNumberValue(
						    mck_json_get(json, "seconds")) };
	MCK_TRY(read_name(parser, json, "id", &result->id));
	if (mck_index_find(&parser->case_ids, result->id) != MCK_ABSENT)
		return mck_fail(parser->err, -EINVAL, "%s: %s appears twice", where.text,
				result->id);
	MCK_TRY(mck_index_add(&parser->case_ids, result->id, 0, parser->err));
	if (reason && cJSON_IsString(reason))
		result->reason = reason->valuestring;
	else if (reason && !cJSON_IsNull(reason))
		return refuse(parser, "reason", "text or null");
	MCK_TRY(read_notes(parser, mck_json_get(json, "notes"), result));
	MCK_TRY(read_timeline(parser, mck_json_get(json, "timeline"), result));
	MCK_TRY(read_objects(parser, json, "metrics", MCK_MAX_METRICS, &metrics));
	result->metrics = mck_arena_alloc(parser->arena, (size_t)cJSON_GetArraySize(metrics),
					  sizeof(*result->metrics));
	if (!result->metrics)
		return mck_fail_memory(parser->err);
	cJSON_ArrayForEach(item, metrics) {
		parser->where = mck_text_of("%s.metrics[%zu]", where.text, result->metric_count);
		MCK_TRY(read_metric(parser, item, &result->metrics[result->metric_count++]));
	}
	if (result->note_count > 0)
		migrate_holds_for(result);
	return 0;
}

static int read_heading(const struct parser *parser, const cJSON *document,
			struct mck_results *results)
{
	if (!mck_json_get(document, MCK_RESULTS_KEY))
		return mck_fail(parser->err, -EINVAL,
				"%s: not a results file: it has no \"moecheck_results\"",
				results->path);
	MCK_TRY(mck_json_check_version(document, MCK_RESULTS_KEY, results->path, parser->err));
	MCK_TRY(check_keys(parser, document));
	results->run = mck_json_get(document, "run");
	results->settings = mck_json_get(results->run, "settings");
	results->machine = mck_json_get(document, "machine");
	if (!cJSON_IsBool(mck_json_get(document, "passed")))
		return refuse(parser, "passed", "true or false");
	if (!cJSON_IsObject(results->settings))
		return refuse(parser, "run", "an object whose \"settings\" is an object");
	return cJSON_IsObject(results->machine) ? 0 : refuse(parser, "machine", "an object");
}

static int read_part(const struct parser *parser, const cJSON *json, struct mck_run_part *part)
{
	if (json && (!mck_json_u64(mck_json_get(json, "number"), &part->number) ||
		     !mck_json_u64(mck_json_get(json, "count"), &part->count) || part->number < 1 ||
		     part->number > part->count || part->count > MCK_MAX_RUN_PARTS))
		return refuse(parser, "part",
			      "an object with a \"number\" from 1 to its \"count\"");
	return 0;
}

static int read_results(struct parser *parser, const cJSON *document, struct mck_results *results)
{
	const cJSON *part = mck_json_get(document, "part");
	const bool passed = cJSON_IsTrue(part ? mck_json_get(part, "cases_passed")
					      : mck_json_get(document, "passed"));
	const cJSON *cases;
	const cJSON *item;

	MCK_TRY(read_heading(parser, document, results));
	MCK_TRY(read_part(parser, part, &results->part));
	MCK_TRY(read_objects(parser, document, "cases", MOST_CASES, &cases));
	results->cases = mck_arena_alloc(parser->arena, (size_t)cJSON_GetArraySize(cases),
					 sizeof(*results->cases));
	if (!results->cases)
		return mck_fail_memory(parser->err);
	cJSON_ArrayForEach(item, cases) {
		struct mck_case_result *result = &results->cases[results->case_count];

		parser->where = mck_text_of("%s: cases[%zu]", results->path, results->case_count++);
		MCK_TRY(read_case(parser, item, result));
		if (passed && result->status == MCK_STATUS_FAIL)
			return mck_fail(parser->err, -EINVAL,
					"%s: \"passed\" is true, but %s failed", results->path,
					result->id);
	}
	results->interrupted = !passed && mck_results_count(results, MCK_STATUS_FAIL) == 0;
	return 0;
}

int mck_results_parse(struct mck_results *results, const cJSON *document, const char *path,
		      struct mck_arena *arena, struct mck_error *err)
{
	struct parser parser = { .arena = arena, .where = mck_text_of("%s", path), .err = err };

	*results = (struct mck_results){ .path = path };

	const int code = read_results(&parser, document, results);

	mck_index_free(&parser.case_ids);
	return code;
}
