/* Which cases run, and which of them may not skip. */
#ifndef MCK_HARNESS_SELECTION_H
#define MCK_HARNESS_SELECTION_H

#include "harness/suite.h"

enum { MCK_MAX_CASES = 64 };

enum mck_requirement {
	MCK_OPTIONAL,
	/* The case may skip only if it does not apply to the inputs. */
	MCK_REQUIRED_BY_SUITE,
	MCK_REQUIRED_BY_NAME,
};

struct mck_selected_case {
	const struct mck_suite *suite;
	const struct mck_case *entry;
	enum mck_requirement requirement;
	/* This names the setting that made the case required, such as memory-limit, or is NULL. */
	const char *required_by;
	/* It was chosen by its own id, and its suite was not. */
	bool is_named_alone;
};

/* In the order that they run, a suite's cases together. */
struct mck_selection {
	size_t count;
	struct mck_selected_case items[MCK_MAX_CASES];
};

/*
 * An empty @wanted selects every case. This also checks the names in --require and in the profile.
 */
int mck_select(struct mck_selection *selection, mck_suites suites, const struct mck_words *wanted,
	       struct mck_error *err);

/* In these two, @name is a suite's or a case's. */
bool mck_selection_has(const struct mck_selection *selection, const char *name);
/* @by_setting may be NULL. */
void mck_selection_require(struct mck_selection *selection, const char *name,
			   const char *by_setting);

#endif
