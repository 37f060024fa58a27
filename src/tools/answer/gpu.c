/* How fast experts reach the GPU, and whether they arrive whole. */
#include "tools/answer/answers.h"
#include "tools/answer/leads.h"

static const struct mck_lead LEADS[] = {
	{ "gpu.h2d", "copying to the GPU" },
	{ "gpu.floor", "copying to the GPU" },
	{ "gpu.gather", "gathering experts to the GPU" },
	{ "gpu.d2h", "copying from the GPU" },
	{ 0 },
};

static void sum_up(struct mck_brief *brief)
{
	const char *device = mck_json_text(brief->results->machine, "gpu");
	const struct mck_metric *experts =
		mck_next_metric(mck_passed_case(brief, "gpu.roundtrip"), "experts", NULL);

	if (mck_lead_with_throughput(brief, LEADS))
		mck_text_add(&brief->words, " (%s)", mck_params_label(&brief->metric->params).text);
	if (experts && brief->metric) {
		mck_text_add(&brief->words, "; %s experts came back the same",
			     mck_figure_text(experts).text);
	} else if (experts) {
		brief->figure = (struct mck_amount){ mck_figure_text(experts), { "experts" } };
		brief->words = mck_text_of("went to the GPU, and came back the same");
	}
	if (device && brief->status != MCK_STATUS_SKIP)
		mck_brief_remark(brief, "GPU: %s", device);
}

const struct mck_answer mck_gpu_answer = { .title = "Link to the GPU",
					   .sum_up = sum_up,
					   .all_notes_of = MCK_WORDS("gpu.roundtrip", "gpu.link",
								     "gpu.floor") };
