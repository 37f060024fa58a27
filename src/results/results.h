/*
 * The one model of results. A run fills it in, the parser reads it back from results.json, and
 * every document and tool is made from it. All that it points to lives in an arena of its maker's.
 */
#ifndef MCK_RESULTS_RESULTS_H
#define MCK_RESULTS_RESULTS_H

#include "base/arena.h"
#include "base/sampler.h"
#include "io/proof.h"
#include "results/error_map.h"
#include "results/params.h"
#include "results/timeline.h"

/* These limits apply to each case. */
enum { MCK_MAX_METRICS = 4096, MCK_MAX_NOTES = 128 };
/* This is the room for a case's id, a metric's name or a unit, with the NUL. */
enum { MCK_NAME_BYTES = 64 };

enum mck_status { MCK_STATUS_FAIL, MCK_STATUS_PASS, MCK_STATUS_SKIP };
enum mck_better { MCK_BETTER_HIGHER, MCK_BETTER_LOWER };
enum mck_basis { MCK_BASIS_MEASURED, MCK_BASIS_ESTIMATED };

/* What a difference between two runs means. */
enum mck_kind {
	/* It varies from run to run. */
	MCK_KIND_TIMED,
	/* It depends on the inputs alone. */
	MCK_KIND_EXACT,
	/* It explains other figures, and is not judged. */
	MCK_KIND_CONTEXT,
};

/* Indexed by those enums, these give the words that results.json uses. Each ends with NULL. */
extern const char *const mck_status_names[];
extern const char *const mck_better_names[];
extern const char *const mck_basis_names[];
extern const char *const mck_kind_names[];

struct mck_quantity {
	const char *name;
	const char *unit;
	enum mck_better better;
	enum mck_kind kind;
};

struct mck_metric {
	struct mck_quantity quantity;
	struct mck_params params;
	/* The median of the samples, and their range. In merged runs these are over the runs. */
	double value;
	double low;
	double high;
	/* One for each round. Merged runs have none. */
	struct mck_samples samples;
	enum mck_basis basis;
	/* A median latency may also keep the percentiles that mck_quantile_percents lists. */
	bool has_percentiles;
	double percentiles[MCK_QUANTILES];
	/* These words give the figure's conditions: "for tiny, with no cache". May be NULL. */
	const char *holds_for;
	/* A conversion's count of wrong experts has the error of each. It is NULL in the rest. */
	const struct mck_error_map *error_map;
	/* The metric has a disk proof only if proof.engine is not NULL. */
	struct mck_proof proof;
};

/* Where a note is shown. In results.json and on a terminal, it starts with its topic's heading. */
enum mck_topic {
	MCK_TOPIC_NONE,
	/* Advice is shown at the end of a run. */
	MCK_TOPIC_ADVICE,
	/* These two lead the report. */
	MCK_TOPIC_CEILING,
	MCK_TOPIC_BOTTLENECK,
	/* What a real server reached. It ends a run too. */
	MCK_TOPIC_SPEED,
	/* A warning limits what a pass means, so even the short output shows it. */
	MCK_TOPIC_WARNING,
};

/* The headings are indexed by topic, and end with NULL. */
extern const char *const mck_topic_headings[];

struct mck_note {
	enum mck_topic topic;
	const char *text;
};

struct mck_case_result {
	const char *id;
	enum mck_status status;
	/* Empty for a pass. */
	const char *reason;
	double seconds;
	struct mck_note *notes;
	size_t note_count;
	struct mck_metric *metrics;
	size_t metric_count;
	/* The sum of its metrics' proofs. */
	struct mck_proof proof;
	/* This is NULL unless the case recorded a server's memory over time. */
	const struct mck_timeline *timeline;
};

enum { MCK_MAX_RUN_PARTS = 4096 };

/* A run of verify --part is part @number of @count, from 1. Both are 0 in a whole run. */
struct mck_run_part {
	uint64_t number;
	uint64_t count;
};

/* "part 3 of 8" */
struct mck_text mck_run_part_name(struct mck_run_part part);

struct mck_results {
	/* The file that they were read from, or will be written to. */
	const char *path;
	/* Objects, as they appear in results.json. The settings are a member of the run. */
	const cJSON *run;
	const cJSON *settings;
	const cJSON *machine;
	struct mck_case_result *cases;
	size_t case_count;
	/* The run did not pass, whatever its cases say. */
	bool interrupted;
	struct mck_run_part part;
};

/* Copies @text as one printable line. A repeat, or a note past the limit, is dropped. */
int mck_case_add_note(struct mck_case_result *result, struct mck_arena *arena, enum mck_topic topic,
		      const char *text, struct mck_error *err);
/* Returns the note's text after its topic's heading. */
struct mck_text mck_note_line(const struct mck_note *note);

size_t mck_results_count(const struct mck_results *results, enum mck_status status);
/* Nothing failed, and something ran. In a part, that says nothing of the other parts. */
bool mck_results_cases_passed(const struct mck_results *results);
/* The cases passed, and the run is a whole one. A part never passes. */
bool mck_results_passed(const struct mck_results *results);

#endif
