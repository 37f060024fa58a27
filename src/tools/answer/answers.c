#include "tools/answer/answers.h"

const struct mck_answer mck_verify_answer = { "Are the weights whole?" };
const struct mck_answer mck_storage_answer = { "What does the disk give?" };
const struct mck_answer mck_memory_answer = { "What does the memory give?" };
const struct mck_answer mck_gpu_answer = { "What does the link to the GPU give?" };
const struct mck_answer mck_replay_answer = { "How fast can an engine stream?" };
const struct mck_answer mck_plan_answer = { "Does the model suit this machine?" };
const struct mck_answer mck_serve_answer = { "Does the server run from disk?" };
