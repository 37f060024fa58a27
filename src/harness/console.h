/* What a person sees. Results go to standard output; progress and errors to standard error. */
#ifndef MCK_HARNESS_CONSOLE_H
#define MCK_HARNESS_CONSOLE_H

#include "base/progress.h"
#include "harness/suite.h"

enum mck_exit { MCK_EXIT_PASSED, MCK_EXIT_FAILED, MCK_EXIT_CANNOT_RUN };

/* One line on standard error. */
void mck_say(const char *format, ...) MCK_PRINTF(1, 2);
/* Prints the error, and returns MCK_EXIT_CANNOT_RUN. */
enum mck_exit mck_give_up(const struct mck_error *err);

/*
 * Returns the stream for a command's summary: standard output, unless the file @output went there.
 */
FILE *mck_summary_stream(const char *output);

/* For mck_progress.moved: a bar on a terminal, else a line for every ten seconds of a case. */
void mck_console_progress(struct mck_progress *progress);
/* Takes the bar off the screen. */
void mck_console_clear(void);

/* Prints PASS, FAIL or SKIP, in colour on a terminal. What passes in a part gets PART. */
void mck_console_status(const struct mck_results *results, enum mck_status status);

enum { MCK_CONSOLE_WIDTH = 100 };

/* These count columns. The first line has @start taken already, and the others get @indent. */
struct mck_margins {
	size_t start;
	size_t indent;
	size_t width;
};

/* Breaks @text at spaces only, so that a long path can still be copied. It ends the last line. */
void mck_print_wrapped(const char *text, struct mck_margins margins, FILE *out);

/*
 * These two print the short output: the lines of the suite or case @name, and the run's last line.
 * @details names the file in @out_folder that has the rest.
 */
void mck_console_brief(mck_suites suites, const struct mck_results *results, const char *name);
void mck_console_tally(const struct mck_results *results, const char *out_folder,
		       const char *details);

/* These two print the long output. */
void mck_console_case(const struct mck_results *results, size_t index, bool tap);
void mck_console_summary(const struct mck_results *results, const char *out_folder, bool tap);

#endif
