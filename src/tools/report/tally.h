/* The lines that say how many cases, runs and runners passed, and on what machine. */
#ifndef MCK_TOOLS_REPORT_TALLY_H
#define MCK_TOOLS_REPORT_TALLY_H

#include "tools/report/merge.h"

/* "18 passed, 1 failed, 11 skipped", and how many runs that stands for. */
struct mck_text mck_runner_tally(const struct mck_runner *runner,
				 const struct mck_results *results);
/* "1 of 3 runners failed, over 5 runs", and the names of those that are missing. */
struct mck_text mck_fleet_tally(const struct mck_fleet *fleet);
/* Its processor, memory, drive and GPU, in a line. */
struct mck_text mck_machine_text(const cJSON *machine);

#endif
