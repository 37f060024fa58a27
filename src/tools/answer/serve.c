/* How fast a real server decodes, and what it takes of memory and disk. */
#include "tools/answer/answers.h"
#include "tools/answer/leads.h"

static void tell_speed(struct mck_brief *brief)
{
	const struct mck_case_result *speed = mck_brief_case(brief, "serve.speed");
	/* The first rate is that of new prompts, at the first concurrency. */
	const struct mck_metric *rate = mck_next_metric(speed, "decode_tps", NULL);
	const struct mck_metric *on_cpu = mck_next_metric(speed, "cpu_share", NULL);
	const struct mck_metric *on_disk = mck_next_metric(speed, "disk_wait_share", NULL);

	if (!rate)
		return;
	mck_lead_with(brief, speed, rate);
	brief->words = mck_text_of("in decode (%s)", mck_params_label(&rate->params).text);
	if (on_cpu && on_disk)
		mck_text_add(&brief->words,
			     "; %.0f%% of the time on the CPU, and %.0f%% waiting for the disk",
			     on_cpu->value, on_disk->value);
}

/* The first figure that there is leads, and the others become remarks. */
static void tell_bytes(struct mck_brief *brief, const char *id, const char *name, const char *words)
{
	const struct mck_case_result *result = mck_brief_case(brief, id);
	const struct mck_metric *bytes = mck_next_metric(result, name, NULL);

	if (bytes && brief->metric) {
		mck_brief_remark(brief, "%s %s", mck_figure_text(bytes).text, words);
	} else if (bytes) {
		mck_lead_with(brief, result, bytes);
		brief->words = mck_text_of("%s", words);
	}
}

static void sum_up(struct mck_brief *brief)
{
	tell_speed(brief);
	tell_bytes(brief, "serve.memory", "peak_memory", "of memory at the peak");
	tell_bytes(brief, "serve.disk", "bytes_per_token", "read from disk for each token");
}

const struct mck_answer mck_serve_answer = { .title = "Server",
					     .sum_up = sum_up,
					     .all_notes_of = MCK_WORDS("serve") };
