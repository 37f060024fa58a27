#include "harness/run.h"

#include <time.h>

#include "harness/out_folder.h"
#include "harness/runner.h"
#include "harness/watchdog.h"
#include "io/output.h"
#include "results/machine.h"

/* Room for 4,096 metrics in each of several cases. Only the pages in use cost memory. */
#define RESULTS_BYTES (128 * MCK_MIB)

struct run {
	const struct mck_program *program;
	struct mck_inputs inputs;
	struct mck_results results;
	struct mck_arena arena;
	/* Holds the objects that the results borrow. */
	cJSON *facts;
};

static enum mck_exit bail_out(const struct mck_error *err)
{
	if (mck_settings.tap)
		printf("Bail out! %s\n", err->message);
	return mck_give_up(err);
}

enum mck_exit mck_run_refuse(const struct mck_program *program, const struct mck_error *err)
{
	const struct mck_inputs none = { 0 };
	struct mck_error ignored;

	mck_out_folder_take(program, &none, &ignored);
	mck_out_folder_remove_stale_links(&none);
	mck_out_folder_release();
	return bail_out(err);
}

static int open_suites(struct run *run, struct mck_error *err)
{
	for (mck_suites suite = run->program->suites; *suite; suite++)
		if ((*suite)->open && mck_selection_has(&run->inputs.selection, (*suite)->name))
			MCK_TRY((*suite)->open(&run->inputs, err));
	return 0;
}

static void close_suites(const struct run *run)
{
	for (mck_suites suite = run->program->suites; *suite; suite++)
		if ((*suite)->close && mck_selection_has(&run->inputs.selection, (*suite)->name))
			(*suite)->close();
}

static int describe_run(struct run *run, time_t started, struct mck_error *err)
{
	struct mck_disk disk;
	struct tm calendar;
	char stamp[32];

	strftime(stamp, sizeof(stamp), "%Y-%m-%dT%H:%M:%SZ", gmtime_r(&started, &calendar));
	mck_inputs_find_disk(&run->inputs, &disk);
	run->facts = cJSON_CreateObject();

	cJSON *about = cJSON_AddObjectToObject(run->facts, "run");

	if (!cJSON_AddStringToObject(about, "version", PACKAGE_VERSION) ||
	    !cJSON_AddStringToObject(about, "started", stamp) ||
	    !cJSON_AddBoolToObject(about, "synthetic", run->inputs.synthetic) ||
	    !cJSON_AddItemToObjectCS(about, "settings",
				     mck_settings_describe(&mck_settings.known)) ||
	    !cJSON_AddItemToObjectCS(run->facts, "machine",
				     mck_machine_describe(&disk, run->inputs.gpu.text)))
		return mck_fail_memory(err);

	const struct mck_text mirrors = mck_inputs_describe_mirrors(&run->inputs);

	if (mirrors.text[0] && !cJSON_AddStringToObject(cJSON_GetObjectItem(run->facts, "machine"),
							"mirrors", mirrors.text))
		return mck_fail_memory(err);
	run->results = (struct mck_results){ .path = "results.json",
					     .part = run->program->part,
					     .run = about,
					     .settings = mck_json_get(about, "settings"),
					     .machine = mck_json_get(run->facts, "machine") };
	return 0;
}

/* One case that is named alone shows its tables, as --verbose shows those of all. */
static bool prints_long_form(const struct run *run)
{
	const struct mck_selection *selection = &run->inputs.selection;

	return mck_settings.tap || mck_settings.verbose ||
	       (run->program->lists_named_cases && selection->count == 1 &&
		selection->items[0].is_named_alone);
}

static void print_ended_case(const void *context, const struct mck_results *so_far)
{
	const struct run *run = context;
	const struct mck_selection *selection = &run->inputs.selection;
	const size_t count = so_far->case_count;
	const struct mck_selected_case *ended = &selection->items[count - 1];

	if (run->program->print_answer)
		return;
	if (prints_long_form(run))
		mck_console_case(so_far, count - 1, mck_settings.tap);
	else if (run->program->lists_named_cases && ended->is_named_alone)
		mck_console_brief(run->program->suites, so_far, ended->entry->id);
	else if (count == selection->count || selection->items[count].suite != ended->suite)
		mck_console_brief(run->program->suites, so_far, ended->suite->name);
}

static int run_selection(struct run *run, struct mck_error *err)
{
	const struct mck_program *program = run->program;
	const time_t started = time(NULL);

	MCK_TRY(mck_path_make_folders(mck_settings.out, err));
	MCK_TRY(mck_out_folder_take(program, &run->inputs, err));
	MCK_TRY(mck_output_check_folder(mck_settings.out, 0, err));
	MCK_TRY(mck_inputs_open(&run->inputs, err));
	MCK_TRY(open_suites(run, err));
	MCK_TRY(mck_out_folder_check(program, &run->inputs, err));
	if (program->make_inputs)
		MCK_TRY(program->make_inputs(&run->inputs, err));
	MCK_TRY(describe_run(run, started, err));
	MCK_TRY(mck_arena_share(&run->arena, RESULTS_BYTES, err));
	MCK_TRY(mck_runner_run(&run->inputs, (struct mck_case_watcher){ print_ended_case, run },
			       &run->arena, &run->results, err));
	return mck_out_folder_write(program, &run->inputs, &run->results, err);
}

static enum mck_exit conclude(const struct run *run)
{
	static const struct mck_error all_skipped = {
		"every case skipped, so nothing was checked"
	};
	const struct mck_program *program = run->program;
	const struct mck_results *results = &run->results;

	mck_console_clear();
	if (program->print_answer)
		program->print_answer(results);
	else if (prints_long_form(run))
		mck_console_summary(results, mck_settings.out, mck_settings.tap);
	else
		mck_console_tally(results, mck_settings.out,
				  program->write_report ? "report.html" : "summary.md");
	if (mck_results_cases_passed(results))
		return MCK_EXIT_PASSED;
	if (results->interrupted || mck_results_count(results, MCK_STATUS_FAIL) > 0)
		return MCK_EXIT_FAILED;
	return bail_out(&all_skipped);
}

enum mck_exit mck_run(const struct mck_program *program, const struct mck_words *names)
{
	struct run run = { .program = program };
	struct mck_error err;

	if (mck_select(&run.inputs.selection, program->suites, names, &err) < 0)
		return mck_run_refuse(program, &err);

	const int code = run_selection(&run, &err);
	const enum mck_exit status = code < 0 ? bail_out(&err) : conclude(&run);

	if (code < 0)
		mck_out_folder_remove_stale_links(&run.inputs);
	mck_arena_free(&run.arena);
	cJSON_Delete(run.facts);
	close_suites(&run);
	mck_inputs_close(&run.inputs);
	mck_out_folder_release();
	mck_watchdog_release();
	return status;
}
