/* The shipped cases. */
#ifndef MCK_TESTS_SUITES_SUITES_H
#define MCK_TESTS_SUITES_SUITES_H

#include "harness/case.h"
#include "tools/answer/answers.h"

extern const struct mck_suite mck_verify_suite;
extern const struct mck_suite mck_storage_suite;
extern const struct mck_suite mck_memory_suite;
extern const struct mck_suite mck_gpu_suite;
extern const struct mck_suite mck_replay_suite;
extern const struct mck_suite mck_plan_suite;
extern const struct mck_suite mck_serve_suite;

/* In the order that they run. Ends with NULL. */
extern const struct mck_suite *const mck_shipped_suites[];

#endif
