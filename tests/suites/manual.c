/* Prints moecheck.1, or the tables of a shell's completion. Only the build runs it. */
#include "cli/cli.h"
#include "cli/completion.h"
#include "suites/suites.h"

int main(int argc, char **argv)
{
	if (argc == 1)
		return mck_cli_manual(mck_shipped_suites);
	if (strcmp(argv[1], "bash") == 0)
		mck_cli_bash_tables(mck_shipped_suites);
	else if (strcmp(argv[1], "zsh") == 0)
		mck_cli_zsh_tables(mck_shipped_suites);
	else
		return EXIT_FAILURE;
	return fflush(stdout) != 0 || ferror(stdout) ? EXIT_FAILURE : EXIT_SUCCESS;
}
