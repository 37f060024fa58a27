#ifndef MCK_CLI_VERIFY_H
#define MCK_CLI_VERIFY_H

#include "cli/command.h"

extern const struct mck_cli_command mck_cli_merge;

/* Runs the verify cases that the settings call for. */
enum mck_exit mck_cli_run_verify(const struct mck_program *program);

#endif
