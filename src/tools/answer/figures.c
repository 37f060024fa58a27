#include "tools/answer/figures.h"

#include "base/text.h"

const struct mck_case_result *mck_find_case(const struct mck_results *results, const char *id)
{
	for (size_t i = 0; i < results->case_count; i++)
		if (strcmp(results->cases[i].id, id) == 0)
			return &results->cases[i];
	return NULL;
}

const struct mck_metric *mck_next_metric(const struct mck_case_result *result, const char *name,
					 const struct mck_metric *previous)
{
	if (!result)
		return NULL;
	for (const struct mck_metric *metric = previous ? previous + 1 : result->metrics;
	     metric < result->metrics + result->metric_count; metric++)
		if (strcmp(metric->quantity.name, name) == 0)
			return metric;
	return NULL;
}

const struct mck_metric *mck_metric_beside(const struct mck_case_result *result, const char *name,
					   const struct mck_metric *metric)
{
	const struct mck_metric *first = NULL;

	for (const struct mck_metric *each = NULL; (each = mck_next_metric(result, name, each));) {
		if (!metric || mck_params_equal(&each->params, &metric->params))
			return each;
		if (!first && mck_params_include(&each->params, &metric->params))
			first = each;
	}
	return first;
}

const struct mck_metric *mck_highest_metric(const struct mck_case_result *result, const char *name)
{
	const struct mck_metric *best = NULL;

	for (const struct mck_metric *metric = NULL;
	     (metric = mck_next_metric(result, name, metric));)
		if (!best || metric->value > best->value)
			best = metric;
	return best;
}

const char *mck_param_of(const struct mck_metric *metric, const char *name)
{
	const struct mck_param *param = mck_params_find(&metric->params, name);

	return param ? param->text : "";
}

bool mck_have_same_param(const struct mck_metric *a, const struct mck_metric *b, const char *name)
{
	return strcmp(mck_param_of(a, name), mck_param_of(b, name)) == 0;
}

static bool needs_no_name(const char *name)
{
	static const char *const names[] = { "engine", "policy",         "layout", "quant",
					     "method", "bank_allocator", "reader" };

	for (size_t i = 0; i < MCK_COUNT(names); i++)
		if (strcmp(names[i], name) == 0)
			return true;
	return false;
}

struct mck_text mck_params_label(const struct mck_params *params)
{
	struct mck_text label = { "" };

	for (size_t i = 0; i < params->count; i++) {
		const char *name = params->items[i].name;
		const struct mck_text value = mck_param_text(&params->items[i]);
		const char *comma = i > 0 ? ", " : "";

		if (mck_text_ends(name, "_bytes"))
			mck_text_add(&label, "%s%s %.*s", comma, value.text,
				     (int)(strlen(name) - strlen("_bytes")), name);
		else if (needs_no_name(name))
			mck_text_add(&label, "%s%s", comma, value.text);
		else if (strcmp(value.text, "yes") == 0 || strcmp(value.text, "no") == 0)
			mck_text_add(&label, "%s%s%s", comma, value.text[0] == 'n' ? "not " : "",
				     name);
		else
			mck_text_add(&label, "%s%s %s", comma, name, value.text);
	}
	return label;
}
