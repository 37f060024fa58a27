/*
 * How a suite describes itself. The harness names no suite: it runs what these say, and help,
 * compare, report and evidence read them too.
 */
#ifndef MCK_HARNESS_SUITE_H
#define MCK_HARNESS_SUITE_H

#include <check.h>

#include "harness/setting.h"
#include "results/results.h"

struct mck_answer;
struct mck_inputs;

/* What must be there before a case starts. */
enum {
	/* A model or a store. The moecheck command makes a synthetic pair if none is named. */
	MCK_NEEDS_WEIGHTS = 1 << 0,
	MCK_NEEDS_SCRATCH_FILE = 1 << 1,
	/* The case reads each --mirror. */
	MCK_NEEDS_MIRRORS = 1 << 2,
};

struct mck_case {
	/* "suite.case" */
	const char *id;
	const char *summary;
	/* The address of the name that START_TEST defines. */
	const TTest *const *test;
	unsigned needs;
};

struct mck_metric_description {
	struct mck_quantity quantity;
	/* Reports show this title to people. */
	const char *title;
};

struct mck_param_description {
	const char *name;
	/* The words that it may be, besides a number. Evidence publishes no others. */
	struct mck_choices choices;
	/*
	 * In the case with the id @machine_chosen_in_case, the machine's state chooses the param's
	 * value, unless the setting @fixed_by_setting is given. Such a value is ignored when
	 * metrics are matched between runs.
	 */
	const char *machine_chosen_in_case;
	const char *fixed_by_setting;
};

/* A file that the suite leaves in the out folder. */
struct mck_suite_file {
	const char *name;
	/* These globs recognise an earlier run's file: see struct mck_destination. */
	const char *marks[3];
};

#define MCK_SETTING_TABLES(...) ((const struct mck_setting *const[]){ __VA_ARGS__, NULL })

/* Each list ends with a zeroed entry. All but the name and the cases may be left out. */
struct mck_suite {
	const char *name;
	const struct mck_case *cases;
	/* Its own table, and those that it shares with other suites. */
	const struct mck_setting *const *settings;
	const struct mck_metric_description *metrics;
	const struct mck_param_description *params;
	const struct mck_suite_file *files;
	/* How the suite sums up its results for people. */
	const struct mck_answer *answer;
	/* This is the size of the block that mck_once() shares among the suite's cases. */
	size_t shared_size;
	/* A run that names no suite leaves this one out. */
	bool only_when_named;

	/* This runs after the model is opened and before the store is, and may put another in its
	 * place. */
	int (*choose_model)(struct mck_inputs *inputs, struct mck_error *err);
	/*
	 * These run in the parent, if a case of the suite is selected. @open runs after the inputs
	 * are open and before anything is written: it refuses bad settings, and may add to what the
	 * run needs and requires. @after_case gets the block of mck_once(). @close runs even if
	 * @open failed or was not reached.
	 */
	int (*open)(struct mck_inputs *inputs, struct mck_error *err);
	void (*after_case)(void *shared);
	void (*close)(void);
};

/* Ends with NULL. */
typedef const struct mck_suite *const *mck_suites;

/* Each returns NULL if the suite describes none of that name. */
const struct mck_metric_description *mck_suite_metric(const struct mck_suite *suite,
						      const char *name);
const struct mck_param_description *mck_suite_param(const struct mck_suite *suite,
						    const char *name);
/* The suite that has the case @id, or NULL. */
const struct mck_suite *mck_suite_of_case(mck_suites suites, const char *id);

void mck_suite_add_settings(const struct mck_suite *suite, struct mck_setting_set *set);
/* The settings of every run, and then those of each of @suites. */
struct mck_setting_set mck_suites_settings(mck_suites suites);

#endif
