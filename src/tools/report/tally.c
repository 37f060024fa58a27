#include "tools/report/tally.h"

#include "base/size.h"
#include "harness/answer.h"

struct mck_text mck_runner_tally(const struct mck_runner *runner, const struct mck_results *results)
{
	const size_t failures = mck_results_count(results, MCK_STATUS_FAIL);
	const size_t passes = mck_results_count(results, MCK_STATUS_PASS);
	struct mck_text tally = mck_results_tally(results);

	if (results->part.count > 0)
		return mck_results_tally(runner->runs[0]);
	if (runner->run_count > 1 && runner->failed_runs > 0)
		mck_text_add(&tally, "; %zu of %zu runs failed", runner->failed_runs,
			     runner->run_count);
	else if (runner->run_count > 1)
		mck_text_add(&tally, ", over %zu runs", runner->run_count);
	if (runner->failed_runs > 0 && failures == 0)
		mck_text_add(&tally, "; %s",
			     passes == 0 ? "nothing ran" : "a run was interrupted, or ran nothing");
	return tally;
}

struct mck_text mck_fleet_tally(const struct mck_fleet *fleet)
{
	const size_t due = fleet->runner_count + fleet->missing.count;
	size_t failed = fleet->missing.count;
	struct mck_text tally;

	for (size_t i = 0; i < fleet->runner_count; i++)
		failed += fleet->runners[i].failed_runs > 0;
	tally = mck_text_of("%zu of %zu runner%s %s, over %zu run%s", failed ? failed : due, due,
			    mck_plural(due), failed ? "failed" : "passed", fleet->run_count,
			    mck_plural(fleet->run_count));
	for (size_t i = 0; i < fleet->missing.count; i++)
		mck_text_add(&tally, "%s%s", i ? ", " : "; missing: ", fleet->missing.items[i]);
	return tally;
}

static void add_fact(struct mck_text *text, const char *fact, const char *suffix)
{
	if (fact)
		mck_text_add(text, "%s%s%s", text->text[0] ? ", " : "", fact, suffix);
}

struct mck_text mck_machine_text(const cJSON *machine)
{
	struct mck_text text = { "" };
	uint64_t number;

	add_fact(&text, mck_json_text(machine, "cpu"), "");
	if (mck_json_u64(mck_json_get(machine, "cores"), &number))
		add_fact(&text, mck_count_text(number).text, number == 1 ? " core" : " cores");
	if (mck_json_u64(mck_json_get(machine, "memory_bytes"), &number))
		add_fact(&text, mck_size_text(number).text, " of RAM");
	add_fact(&text, mck_json_text(machine, "drive"), "");
	add_fact(&text, mck_json_text(machine, "filesystem"), "");
	add_fact(&text, mck_json_text(machine, "gpu"), "");
	if (cJSON_IsTrue(mck_json_get(machine, "virtual_machine")))
		add_fact(&text, "virtual machine", "");
	return text;
}
