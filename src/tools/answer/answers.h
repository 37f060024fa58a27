/* How each shipped suite sums up its results. */
#ifndef MCK_TOOLS_ANSWER_ANSWERS_H
#define MCK_TOOLS_ANSWER_ANSWERS_H

#include "harness/answer.h"

extern const struct mck_answer mck_verify_answer;
extern const struct mck_answer mck_storage_answer;
extern const struct mck_answer mck_memory_answer;
extern const struct mck_answer mck_gpu_answer;
extern const struct mck_answer mck_replay_answer;
extern const struct mck_answer mck_plan_answer;
extern const struct mck_answer mck_serve_answer;

#endif
