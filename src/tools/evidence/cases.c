#include "tools/evidence/cases.h"

#include "results/parse.h"
#include "tools/evidence/parse.h"

struct reading {
	struct mck_evidence *evidence;
	mck_suites suites;
	const struct mck_evidence_file *file;
};

static struct mck_origin origin_of(const struct reading *reading, const cJSON *item)
{
	return (struct mck_origin){ reading->file, mck_parsed_line(item) };
}

/* Returns the suite's own copy of @id, or NULL. */
static const char *described_id(mck_suites suites, const char *id)
{
	const struct mck_suite *suite = id ? mck_suite_of_case(suites, id) : NULL;

	for (const struct mck_case *each = suite ? suite->cases : NULL; each && each->id; each++)
		if (strcmp(each->id, id) == 0)
			return each->id;
	return NULL;
}

/* Puts the suites' own words in place of the name and the unit. Returns whether both are known. */
static bool use_described_words(mck_suites suites, struct mck_quantity *quantity)
{
	struct mck_quantity own = { 0 };

	for (; *suites; suites++) {
		for (const struct mck_metric_description *each = (*suites)->metrics;
		     each && each->quantity.name; each++) {
			if (strcmp(each->quantity.name, quantity->name) == 0)
				own.name = each->quantity.name;
			if (strcmp(each->quantity.unit, quantity->unit) == 0)
				own.unit = each->quantity.unit;
		}
	}
	*quantity = own;
	return own.name && own.unit;
}

/* Results have a type in lower case, as iq4_xs, where the table of types has capitals. */
static bool is_choice(struct mck_choices choices, const char *text)
{
	return mck_own_word(choices, text) ||
	       (mck_choice_find(choices, text) && !strpbrk(text, "ABCDEFGHIJKLMNOPQRSTUVWXYZ"));
}

static bool is_described_param(mck_suites suites, const cJSON *member)
{
	for (; member->string && *suites; suites++) {
		const struct mck_param_description *param =
			mck_suite_param(*suites, member->string);

		if (param && (cJSON_IsNumber(member) ||
			      is_choice(param->choices, cJSON_GetStringValue(member))))
			return true;
	}
	return false;
}

static void add_params(const struct reading *reading, const cJSON *json,
		       struct mck_published_metric *published)
{
	struct mck_params *params = &published->metric.params;
	const cJSON *member;

	cJSON_ArrayForEach(member, json) {
		const bool fits =
			params->count < MCK_MAX_PARAMS && !mck_params_find(params, member->string);

		if (fits && is_described_param(reading->suites, member) &&
		    mck_param_parse(params, member))
			continue;
		published->dropped_params++;
		mck_evidence_drop(reading->evidence, MCK_DROP_PARAM, origin_of(reading, member));
	}
}

static int add_metric(const struct reading *reading, const cJSON *json, struct mck_error *err)
{
	struct mck_evidence *evidence = reading->evidence;
	const cJSON *value = mck_json_get(json, "value");
	const cJSON *samples = mck_json_get(json, "samples");
	struct mck_published_metric published = {
		.origin = origin_of(reading, value ? value : json),
		.case_number = evidence->case_count - 1,
	};
	const cJSON *sample;

	/* A figure is published as measured only if its file says so. */
	if (!mck_json_get(json, "basis") || !mck_metric_parse_figure(&published.metric, json) ||
	    !use_described_words(reading->suites, &published.metric.quantity)) {
		mck_evidence_drop(evidence, MCK_DROP_METRIC, published.origin);
		return 0;
	}
	cJSON_ArrayForEach(sample, samples)
		mck_spread_add(&published.samples, cJSON_GetNumberValue(sample));
	add_params(reading, mck_json_get(json, "params"), &published);
	if (!MCK_PUSH(evidence->metrics, evidence->metric_count))
		return mck_fail_memory(err);
	evidence->metrics[evidence->metric_count - 1] = published;
	return 0;
}

static int add_case(const struct reading *reading, const cJSON *json, struct mck_error *err)
{
	struct mck_evidence *evidence = reading->evidence;
	const cJSON *proof = mck_json_get(json, "proof");
	const struct mck_published_case published = {
		.origin = origin_of(reading, json),
		.id = described_id(reading->suites, mck_json_text(json, "id")),
		.verdict = mck_own_word((struct mck_choices){ .words = mck_status_names },
					mck_json_text(json, "status")),
		.requested_bytes = cJSON_GetNumberValue(mck_json_get(proof, "requested_bytes")),
		.device_bytes = cJSON_GetNumberValue(mck_json_get(proof, "device_bytes")),
	};
	const cJSON *metrics = mck_json_get(json, "metrics");
	const cJSON *metric;

	if (!published.id) {
		mck_evidence_drop(evidence, MCK_DROP_CASE, published.origin);
		return 0;
	}
	if (!MCK_PUSH(evidence->cases, evidence->case_count))
		return mck_fail_memory(err);
	evidence->cases[evidence->case_count - 1] = published;
	cJSON_ArrayForEach(metric, metrics)
		MCK_TRY(add_metric(reading, metric, err));
	return 0;
}

int mck_cases_add(struct mck_evidence *evidence, mck_suites suites,
		  const struct mck_evidence_file *file, const cJSON *document,
		  struct mck_error *err)
{
	const struct reading reading = { evidence, suites, file };
	const cJSON *cases = mck_json_get(document, "cases");
	const cJSON *each;

	MCK_TRY(mck_json_check_version(document, MCK_RESULTS_KEY, file->path, err));
	if (!cJSON_IsArray(cases))
		return mck_fail(err, -EINVAL, "%s: line %" PRIu64 ": \"cases\" must be a list",
				file->path, mck_parsed_line(cases ? cases : document));
	cJSON_ArrayForEach(each, cases) {
		/* A part's pass would read as that of the whole model. */
		if (mck_json_get(document, "part"))
			mck_evidence_drop(evidence, MCK_DROP_CASE, origin_of(&reading, each));
		else
			MCK_TRY(add_case(&reading, each, err));
	}
	return 0;
}
