/* Completion for bash and zsh, made from the descriptions of the commands and the settings. */
#ifndef MCK_CLI_COMPLETION_H
#define MCK_CLI_COMPLETION_H

#include "cli/command.h"

/* Each prints the tables that the shell's own file, completion.bash or completion.zsh, reads. */
void mck_cli_bash_tables(mck_suites suites);
void mck_cli_zsh_tables(mck_suites suites);

#endif
