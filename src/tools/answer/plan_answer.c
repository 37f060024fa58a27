#include "tools/answer/plan_answer.h"

#include <math.h>

#include "base/size.h"
#include "tools/answer/leads.h"

/* A smaller gain is within the error of the replay itself. */
#define LEAST_GAIN 1.3

const char *const mck_plan_engine_titles[MCK_PLAN_ENGINES] = {
	[MCK_PLAN_MAPPED] = "Engine maps the file (llama.cpp)",
	[MCK_PLAN_DIRECT] = "Engine reads experts directly",
};

const char *const mck_plan_engine_words[MCK_PLAN_ENGINES] = {
	[MCK_PLAN_MAPPED] = "a mapped file",
	[MCK_PLAN_DIRECT] = "direct reads",
};

static const struct {
	const char *case_id;
	/* This is the value of the param "reader". */
	const char *reader;
	const char *name;
} ENGINES[MCK_PLAN_ENGINES] = {
	[MCK_PLAN_MAPPED] = { "plan.mmap", "mmap", "Mapped" },
	[MCK_PLAN_DIRECT] = { "plan.direct", "direct", "Direct" },
};

static const struct mck_metric *fact(const struct mck_results *results, const char *name)
{
	return mck_next_metric(mck_find_case(results, "plan.fit"), name, NULL);
}

static uint64_t bytes_of(const struct mck_results *results, const char *name)
{
	return fact(results, name) ? (uint64_t)fact(results, name)->value : 0;
}

static struct mck_text size_of(const struct mck_results *results, const char *name)
{
	const struct mck_metric *metric = fact(results, name);

	return mck_text_of("%s%s", metric && metric->basis == MCK_BASIS_ESTIMATED ? "about " : "",
			   mck_size_text(bytes_of(results, name)).text);
}

static struct mck_text describe_disk(const struct mck_results *results)
{
	const uint64_t needed = bytes_of(results, "download_bytes");
	const uint64_t free_bytes = bytes_of(results, "free_bytes");

	if (needed == 0)
		return mck_text_of("The model is here already (%s), so it needs no more room.",
				   size_of(results, "model_bytes").text);
	if (needed <= free_bytes)
		return mck_text_of("It fits on this disk: it takes %s, and %s is free.",
				   size_of(results, "download_bytes").text,
				   mck_size_text(free_bytes).text);
	return mck_text_of("It does NOT fit on this disk: it takes %s, and %s is free. Make room "
			   "for %s more, or name another disk with --dir.",
			   size_of(results, "download_bytes").text, mck_size_text(free_bytes).text,
			   mck_size_text(needed - free_bytes).text);
}

static struct mck_text describe_memory(const struct mck_results *results)
{
	const uint64_t available = bytes_of(results, "available_memory");
	const bool fits = bytes_of(results, "resident_bytes") <= available;
	struct mck_text text = mck_text_of(
		"It %s in RAM: that takes %s, and %s is available.", fits ? "fits" : "does not fit",
		size_of(results, "resident_bytes").text, mck_size_text(available).text);

	if (bytes_of(results, "dense_bytes") > available)
		mck_text_add(&text, " Even the %s that every token uses do not fit.",
			     size_of(results, "dense_bytes").text);
	return text;
}

static uint64_t memory_of(const struct mck_metric *metric)
{
	const struct mck_param *memory = mck_params_find(&metric->params, "memory_bytes");

	return memory ? strtoull(memory->text, NULL, 10) : 0;
}

static const struct mck_metric *find_rate(const struct mck_case_result *result, const char *reader,
					  uint64_t memory_bytes)
{
	struct mck_metric wanted = { 0 };

	mck_params_text(&wanted.params, "reader", reader);
	mck_params_number(&wanted.params, "memory_bytes", memory_bytes);
	return mck_metric_beside(result, "tokens_per_s", &wanted);
}

/* A plan is good for two digits at best. */
static struct mck_text rate_text(double rate)
{
	if (rate >= 9.95)
		return mck_text_of("%.0f", rate);
	return mck_text_of(rate >= 0.00995 ? "%#.2g" : "%.1g", rate);
}

static struct mck_text number_text(const struct mck_metric *rate)
{
	return mck_text_of("%s%s", rate->basis == MCK_BASIS_ESTIMATED ? "~" : "",
			   rate_text(rate->value).text);
}

static struct mck_text figure_text(const struct mck_metric *rate)
{
	const struct mck_text low = rate_text(rate->low);
	const struct mck_text high = rate_text(rate->high);
	struct mck_text text = number_text(rate);

	if (strcmp(low.text, high.text) != 0)
		mck_text_add(&text, " (%s-%s)", low.text, high.text);
	return text;
}

static struct mck_plan_cell make_cell(const struct mck_results *results,
				      enum mck_plan_engine engine, uint64_t memory_bytes)
{
	const struct mck_case_result *result = mck_find_case(results, ENGINES[engine].case_id);
	const struct mck_metric *rate = find_rate(result, ENGINES[engine].reader, memory_bytes);
	const struct mck_metric *share = mck_metric_beside(result, "disk_share", rate);
	const struct mck_metric *read = mck_metric_beside(result, "bytes_per_token", rate);

	if (!rate || !share || !read)
		return (struct mck_plan_cell){ .figure = { "not measured" } };
	struct mck_plan_cell cell = { .rate = rate,
				      .is_limited_by_disk = share->value >= 50,
				      .number = number_text(rate),
				      .figure = figure_text(rate),
				      .limit = { "RAM's speed" } };

	if (cell.is_limited_by_disk)
		cell.limit =
			mck_text_of("disk, %s/token", mck_size_text((uint64_t)read->value).text);
	return cell;
}

/* Returns the least memory size above @previous that has a figure, or 0. */
static uint64_t next_memory(const struct mck_results *results, uint64_t previous)
{
	uint64_t next = 0;

	for (size_t engine = 0; engine < MCK_PLAN_ENGINES; engine++) {
		const struct mck_case_result *result =
			mck_find_case(results, ENGINES[engine].case_id);

		for (const struct mck_metric *rate = NULL;
		     (rate = mck_next_metric(result, "tokens_per_s", rate));)
			if (memory_of(rate) > previous && (next == 0 || memory_of(rate) < next))
				next = memory_of(rate);
	}
	return next;
}

static void add_rows(const struct mck_results *results, struct mck_plan_answer *answer)
{
	for (uint64_t memory = 0;
	     answer->row_count < MCK_MAX_PLAN_ROWS && (memory = next_memory(results, memory));) {
		struct mck_plan_row *row = &answer->rows[answer->row_count++];

		row->memory_bytes = memory;
		row->label = mck_text_of("%s%s", mck_size_text(memory).text,
					 memory == bytes_of(results, "available_memory") ? " (here)"
											 : "");
		for (enum mck_plan_engine engine = 0; engine < MCK_PLAN_ENGINES; engine++)
			row->cells[engine] = make_cell(results, engine, memory);
		/* With the whole model in RAM, the way of reading it makes no difference. */
		if (!row->cells[MCK_PLAN_MAPPED].rate &&
		    memory >= bytes_of(results, "resident_bytes"))
			row->cells[MCK_PLAN_MAPPED] = row->cells[MCK_PLAN_DIRECT];
	}
}

struct change {
	struct mck_text what;
	const struct mck_metric *rate;
};

static void offer(struct change *best, struct mck_text what, const struct mck_metric *rate)
{
	if (rate && (!best->rate || rate->value > best->rate->value))
		*best = (struct change){ what, rate };
}

static struct change find_best_change(const struct mck_results *results,
				      const struct mck_plan_row *row,
				      const struct mck_plan_row *next, enum mck_plan_engine engine)
{
	const struct mck_case_result *mapped = mck_find_case(results, "plan.mmap");
	struct change best = { 0 };

	if (next)
		offer(&best, mck_text_of("%s of memory", mck_size_text(next->memory_bytes).text),
		      next->cells[engine].rate);
	if (engine == MCK_PLAN_DIRECT)
		return best;
	offer(&best, mck_text_of("half the disk's read_ahead_kb"),
	      find_rate(mapped, "mmap_half_read_ahead", row->memory_bytes));
	offer(&best, mck_text_of("an engine that maps the file but prefetches the chosen experts"),
	      find_rate(mapped, "mmap_prefetch", row->memory_bytes));
	offer(&best, mck_text_of("an engine that reads experts directly"),
	      row->cells[MCK_PLAN_DIRECT].rate);
	return best;
}

static bool gains_enough(const struct mck_metric *rate, const struct mck_metric *before)
{
	return rate && rate->value >= LEAST_GAIN * before->value;
}

/* Where no single step helps, this tells how much memory would. */
static struct mck_text describe_no_gain(const struct mck_plan_row *row,
					const struct mck_plan_row *end, enum mck_plan_engine engine)
{
	struct mck_text text = mck_text_of("none of the changes that were tried gains %.0f%%.",
					   100 * (LEAST_GAIN - 1));
	const struct mck_plan_row *larger = row + 1;

	while (larger < end && !gains_enough(larger->cells[engine].rate, row->cells[engine].rate))
		larger++;
	if (larger < end)
		mck_text_add(&text,
			     " The first size in the table that does is %s: at most %s tokens a "
			     "second, up from %s.",
			     mck_size_text(larger->memory_bytes).text,
			     larger->cells[engine].figure.text, row->cells[engine].figure.text);
	return text;
}

static struct mck_text advise(const struct mck_results *results, const struct mck_plan_row *row,
			      const struct mck_plan_row *end)
{
	const struct mck_plan_row *next = row + 1 < end ? row + 1 : NULL;
	const enum mck_plan_engine engine = mck_plan_leading_engine(row);
	const struct mck_plan_cell *now = &row->cells[engine];
	const struct change best = find_best_change(results, row, next, engine);
	const struct mck_text start =
		mck_text_of("With %s and %s", mck_size_text(row->memory_bytes).text,
			    mck_plan_engine_words[engine]);

	if (!now->rate)
		return (struct mck_text){ "" };
	if (row->memory_bytes >= bytes_of(results, "resident_bytes"))
		return mck_text_of("With %s the whole model is in RAM, so neither more memory nor "
				   "a faster disk would help.",
				   mck_size_text(row->memory_bytes).text);
	if (!gains_enough(best.rate, now->rate))
		return mck_text_of("%s, %s", start.text, describe_no_gain(row, end, engine).text);
	return mck_text_of(
		"%s, what would help most is %s: at most %s tokens a second, up from %s.",
		start.text, best.what.text, figure_text(best.rate).text, now->figure.text);
}

static void add_remark(struct mck_plan_answer *answer, struct mck_text remark)
{
	if (answer->remark_count < MCK_MAX_PLAN_REMARKS)
		answer->remarks[answer->remark_count++] = remark;
}

static const char *method_of(const struct mck_plan_row *row, enum mck_plan_engine engine)
{
	const struct mck_metric *rate = row->cells[engine].rate;

	return rate && rate->holds_for ? rate->holds_for : "";
}

/* Rows that follow each other and were found in the same way share a remark. */
static void explain_methods(struct mck_plan_answer *answer, enum mck_plan_engine engine,
			    size_t count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		const char *method = method_of(&answer->rows[first], engine);
		struct mck_text remark = mck_text_of("%s", ENGINES[engine].name);

		while (end < count && strcmp(method_of(&answer->rows[end], engine), method) == 0)
			end++;
		if (end - first < count)
			mck_text_add(&remark, ", %s",
				     mck_size_text(answer->rows[first].memory_bytes).text);
		if (end - first < count && end - first > 1)
			mck_text_add(&remark, " to %s",
				     mck_size_text(answer->rows[end - 1].memory_bytes).text);
		mck_text_add(&remark, ": %s.", method);
		if (method[0])
			add_remark(answer, remark);
	}
}

/* Only the first @count rows need the disk, and all of them read the same one. */
static struct mck_text qualify_disk(const struct mck_results *results,
				    const struct mck_plan_row *rows, size_t count)
{
	for (const struct mck_plan_row *row = rows; row < rows + count; row++) {
		const struct mck_metric *rate = row->cells[mck_plan_leading_engine(row)].rate;
		const char *caveat = rate ? mck_disk_caveat(results, rate) : NULL;

		if (caveat)
			return mck_text_of("Reads: %s.", caveat);
	}
	return (struct mck_text){ "" };
}

static void add_remarks(const struct mck_results *results, struct mck_plan_answer *answer)
{
	const struct mck_metric *routed = fact(results, "routed_bytes");
	size_t from_disk = 0;

	while (from_disk < answer->row_count &&
	       answer->rows[from_disk].memory_bytes < bytes_of(results, "resident_bytes"))
		from_disk++;
	for (enum mck_plan_engine engine = 0; engine < MCK_PLAN_ENGINES; engine++) {
		const struct mck_case_result *result =
			mck_find_case(results, ENGINES[engine].case_id);

		explain_methods(answer, engine, from_disk);
		for (size_t i = 0; result && i < result->note_count; i++)
			if (result->notes[i].topic == MCK_TOPIC_ADVICE)
				add_remark(answer, mck_text_of("%s: %s.", ENGINES[engine].name,
							       result->notes[i].text));
		if (result && result->status == MCK_STATUS_SKIP)
			add_remark(answer, mck_text_of("%s was not measured: %s.",
						       ENGINES[engine].name, result->reason));
	}
	if (from_disk < answer->row_count)
		add_remark(answer,
			   mck_text_of("From %s: %s.",
				       mck_size_text(answer->rows[from_disk].memory_bytes).text,
				       method_of(&answer->rows[from_disk], MCK_PLAN_MAPPED)));
	if (from_disk > 0 && routed && routed->holds_for) {
		answer->routing = mck_text_of("Experts: %s.", routed->holds_for);
		add_remark(answer, answer->routing);
	}
	answer->disk_caveat = qualify_disk(results, answer->rows, from_disk);
	if (answer->disk_caveat.text[0])
		add_remark(answer, answer->disk_caveat);
}

bool mck_plan_answer_of(const struct mck_results *results, struct mck_plan_answer *answer)
{
	const struct mck_metric *model = fact(results, "model_bytes");

	memset(answer, 0, sizeof(*answer));
	if (!model)
		return false;
	answer->model =
		mck_text_of("%s.", model->holds_for ? model->holds_for : "The model has no name");
	answer->disk = describe_disk(results);
	answer->memory = describe_memory(results);
	add_rows(results, answer);
	for (size_t i = 0; i < answer->row_count; i++)
		if (answer->rows[i].memory_bytes == bytes_of(results, "advised_memory"))
			answer->advised = &answer->rows[i];
	if (answer->advised)
		answer->best_change =
			advise(results, answer->advised, answer->rows + answer->row_count);
	add_remarks(results, answer);
	return true;
}
