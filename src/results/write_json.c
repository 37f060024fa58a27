/* results.json */
#include <math.h>

#include "results/documents.h"

static void put_if_known(struct mck_json_writer *json, const char *key, uint64_t bytes)
{
	if (bytes == MCK_UNKNOWN)
		mck_json_put_text(json, key, "unknown");
	else
		mck_json_put_whole(json, key, bytes);
}

static void put_proof(struct mck_json_writer *json, const struct mck_proof *proof)
{
	static const char *const sources[] = { [MCK_SOURCE_PAGE_CACHE] = "page_cache",
					       [MCK_SOURCE_DRIVES] = "drives",
					       [MCK_SOURCE_NETWORK] = "network" };

	mck_json_new_line(json);
	mck_json_begin_object(json, "proof");
	mck_json_put_whole(json, "requested_bytes", proof->requested_bytes);
	if (proof->source != MCK_SOURCE_UNKNOWN)
		mck_json_put_text(json, "source", sources[proof->source]);
	if (proof->source == MCK_SOURCE_DRIVES)
		mck_json_put_whole(json, "drive_bytes", proof->drives.bytes);
	put_if_known(json, "device_bytes", proof->device_bytes);
	put_if_known(json, "resident_bytes_before", proof->resident_before);
	put_if_known(json, "resident_bytes_after", proof->resident_after);
	mck_json_put_text(json, "engine", proof->engine);
	mck_json_put_whole(json, "buffer_bytes", proof->buffers.bytes);
	mck_json_put_bool(json, "registered_buffers", proof->buffers.registered);
	mck_json_put_number(json, "huge_page_share", round(100 * proof->buffers.huge_share) / 100);
	mck_json_put_number(json, "cpu_ms_per_gb",
			    mck_round_figure(mck_proof_cpu_ms_per_gb(proof)));
	mck_json_end(json);
}

static void put_percentiles(struct mck_json_writer *json, const double *percentiles)
{
	mck_json_new_line(json);
	mck_json_begin_object(json, "percentiles");
	for (size_t i = 0; i < MCK_QUANTILES; i++)
		mck_json_put_number(json, mck_text_of("%u", mck_quantile_percents[i]).text,
				    percentiles[i]);
	mck_json_end(json);
}

static void put_error_map(struct mck_json_writer *json, const struct mck_error_map *map)
{
	mck_json_new_line(json);
	mck_json_begin_object(json, "error_map");
	mck_json_put_number(json, "least", mck_round_figure(map->least));
	mck_json_put_number(json, "most", mck_round_figure(map->most));
	mck_json_put_whole(json, "experts_per_cell", map->experts_per_cell);
	mck_json_begin_list(json, "rows");
	for (size_t i = 0; i < map->row_count; i++) {
		mck_json_new_line(json);
		mck_json_begin_object(json, NULL);
		mck_json_put_text(json, "layer", map->rows[i].layer);
		mck_json_put_text(json, "cells", map->rows[i].cells);
		mck_json_end(json);
	}
	mck_json_end(json);
	mck_json_end(json);
}

static void put_metric(struct mck_json_writer *json, const struct mck_metric *metric)
{
	mck_json_new_line(json);
	mck_json_begin_object(json, NULL);
	mck_json_put_text(json, "name", metric->quantity.name);
	mck_json_put_text(json, "unit", metric->quantity.unit);
	mck_json_put_text(json, "kind", mck_kind_names[metric->quantity.kind]);
	mck_json_put_text(json, "better", mck_better_names[metric->quantity.better]);
	mck_json_put_text(json, "basis", mck_basis_names[metric->basis]);
	mck_params_json(json, &metric->params);
	mck_json_new_line(json);
	mck_json_put_number(json, "value", metric->value);
	mck_json_begin_list(json, "samples");
	for (size_t i = 0; i < metric->samples.count; i++)
		mck_json_put_number(json, NULL, metric->samples.values[i]);
	mck_json_end(json);
	if (metric->holds_for)
		mck_json_put_text(json, "holds_for", metric->holds_for);
	if (metric->has_percentiles)
		put_percentiles(json, metric->percentiles);
	if (metric->error_map)
		put_error_map(json, metric->error_map);
	if (metric->proof.engine)
		put_proof(json, &metric->proof);
	mck_json_end(json);
}

static void put_timeline(struct mck_json_writer *json, const struct mck_timeline *timeline)
{
	mck_json_new_line(json);
	mck_json_begin_object(json, "timeline");
	mck_json_put_number(json, "limit_bytes",
			    timeline->limit_bytes ? (double)timeline->limit_bytes : NAN);
	mck_json_begin_list(json, "moments");
	for (const struct mck_moment *moment = timeline->moments;
	     moment < timeline->moments + timeline->count; moment++) {
		mck_json_new_line(json);
		mck_json_begin_object(json, NULL);
		mck_json_put_number(json, "seconds", round(100 * moment->seconds) / 100);
		mck_json_put_whole(json, "own_bytes", moment->own_bytes);
		mck_json_put_whole(json, "cached_bytes", moment->cached_bytes);
		mck_json_end(json);
	}
	mck_json_end(json);
	mck_json_end(json);
}

static void put_case(struct mck_json_writer *json, const struct mck_case_result *result)
{
	mck_json_new_line(json);
	mck_json_begin_object(json, NULL);
	mck_json_put_text(json, "id", result->id);
	mck_json_put_text(json, "status", mck_status_names[result->status]);
	mck_json_put_number(json, "seconds", round(1000 * result->seconds) / 1000);
	mck_json_put_text(json, "reason",
			  result->status == MCK_STATUS_PASS ? NULL : result->reason);
	mck_json_new_line(json);
	mck_json_begin_list(json, "notes");
	for (size_t i = 0; i < result->note_count; i++) {
		mck_json_new_line(json);
		mck_json_put_text(json, NULL, mck_note_line(&result->notes[i]).text);
	}
	mck_json_end(json);
	if (result->proof.engine)
		put_proof(json, &result->proof);
	else
		mck_json_put_text(json, "proof", NULL);
	if (result->timeline && result->timeline->count > 0)
		put_timeline(json, result->timeline);
	mck_json_new_line(json);
	mck_json_begin_list(json, "metrics");
	for (size_t i = 0; i < result->metric_count; i++)
		put_metric(json, &result->metrics[i]);
	mck_json_end(json);
	mck_json_end(json);
}

static void put_part(struct mck_json_writer *json, const struct mck_results *results)
{
	mck_json_begin_object(json, "part");
	mck_json_put_whole(json, "number", results->part.number);
	mck_json_put_whole(json, "count", results->part.count);
	mck_json_put_bool(json, "cases_passed", mck_results_cases_passed(results));
	mck_json_end(json);
}

void mck_results_json(const struct mck_results *results, FILE *out)
{
	struct mck_json_writer json = { .out = out };

	mck_json_begin_object(&json, NULL);
	mck_json_put_whole(&json, "moecheck_results", 1);
	mck_json_put_bool(&json, "passed", mck_results_passed(results));
	if (results->part.count > 0)
		put_part(&json, results);
	mck_json_new_line(&json);
	mck_json_put_tree(&json, "run", results->run);
	mck_json_new_line(&json);
	mck_json_put_tree(&json, "machine", results->machine);
	mck_json_new_line(&json);
	mck_json_begin_list(&json, "cases");
	for (size_t i = 0; i < results->case_count; i++)
		put_case(&json, &results->cases[i]);
	mck_json_end(&json);
	mck_json_end(&json);
}
