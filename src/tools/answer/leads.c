#include "tools/answer/leads.h"

const struct mck_case_result *mck_passed_case(const struct mck_brief *brief, const char *id)
{
	const struct mck_case_result *result = mck_brief_case(brief, id);

	return result && result->status == MCK_STATUS_PASS ? result : NULL;
}

bool mck_passed_in_run(const struct mck_brief *brief, const char *id)
{
	const struct mck_case_result *result = mck_find_case(brief->results, id);

	return result && result->status == MCK_STATUS_PASS;
}

void mck_lead_with(struct mck_brief *brief, const struct mck_case_result *source,
		   const struct mck_metric *metric)
{
	brief->source = source;
	brief->metric = metric;
	brief->figure = mck_amount_of(metric);
}

bool mck_lead_with_throughput(struct mck_brief *brief, const struct mck_lead *leads)
{
	for (; leads->case_id; leads++) {
		const struct mck_case_result *result = mck_brief_case(brief, leads->case_id);
		const struct mck_metric *best = mck_highest_metric(result, "throughput");

		if (!best)
			continue;
		mck_lead_with(brief, result, best);
		brief->words = mck_text_of("%s", leads->words);
		return true;
	}
	return false;
}

const char *mck_disk_caveat(const struct mck_results *results, const struct mck_metric *rate)
{
	if (mck_params_find(&rate->params, "source"))
		return MCK_NETWORK_CAVEAT;
	if (cJSON_IsTrue(mck_json_get(results->machine, "virtual_machine")))
		return "in a virtual machine, the host may cache the disk";
	return NULL;
}

void mck_remark_on_disk(struct mck_brief *brief)
{
	const char *caveat = mck_disk_caveat(brief->results, brief->metric);

	if (caveat)
		mck_brief_remark(brief, "%s", caveat);
}

void mck_remark_if_synthetic(struct mck_brief *brief)
{
	if (cJSON_IsTrue(mck_json_get(brief->results->run, "synthetic")) &&
	    !mck_passed_in_run(brief, "verify.identity"))
		mck_brief_remark(brief,
				 "the model is synthetic; name yours with --model and --store");
}
