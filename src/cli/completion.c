#include "cli/completion.h"

#include <strings.h>

#include "synth/preset.h"

enum paths { NO_PATHS, FILES, FOLDERS };

/* What a shell offers for an option's value, or for an operand. */
struct offer {
	struct mck_choices choices;
	/* It offers the suites and the cases that the command can run. */
	bool has_cases;
	enum paths paths;
	/* Commas may join several words. */
	bool is_list;
};

/* These settings take any text, so their descriptions do not list the usual words. */
static const struct {
	const char *setting;
	struct offer offer;
} usual_words[] = {
	{ "require", { .has_cases = true, .is_list = true } },
	{ "like", { .choices.name_at = mck_preset_name_at, .paths = FILES } },
	{ "quant", { .choices.name_at = mck_quant_name_at } },
};

static struct offer value_offer(const struct mck_setting *setting)
{
	for (size_t i = 0; i < MCK_COUNT(usual_words); i++)
		if (strcmp(usual_words[i].setting, setting->name) == 0)
			return usual_words[i].offer;
	if (!mck_setting_is_path(setting))
		return (struct offer){ .choices = setting->choices,
				       .is_list = setting->kind == MCK_SETTING_CHOICES };

	const bool is_folder = strcmp(mck_setting_placeholder(setting).text, "FOLDER") == 0;

	return (struct offer){ .choices = setting->choices, .paths = is_folder ? FOLDERS : FILES };
}

static struct offer operand_offer(const struct mck_cli_command *command,
				  const struct mck_setting_set *settings)
{
	for (size_t i = 0; command->operand_settings && i < settings->count; i++)
		if (strcasecmp(settings->items[i]->name, command->operand_settings[0]) == 0)
			return value_offer(settings->items[i]);
	if (command->runs_cases)
		return (struct offer){ .has_cases = true };
	return (struct offer){ .paths = command->most_operands > 0 ? FILES : NO_PATHS };
}

/* Each word follows a space. The words are the program's own names, which need no quotes. */
static void put_words(struct offer offer, const struct mck_cli_command *command, mck_suites suites)
{
	const char *word;

	for (size_t i = 0; (word = mck_choice_at(offer.choices, i)); i++)
		printf(" %s", word);
	for (; offer.has_cases && *suites; suites++) {
		if (command->only_suite && strcmp(command->only_suite, (*suites)->name) != 0)
			continue;
		printf(" %s", (*suites)->name);
		for (const struct mck_case *entry = (*suites)->cases; entry->id; entry++)
			printf(" %s", entry->id);
	}
}

/* Prints the arguments that each shell's _moecheck_offer takes. */
static void put_offer(struct offer offer, const struct mck_cli_command *command, mck_suites suites)
{
	static const char *const paths[] = {
		[NO_PATHS] = "none", [FILES] = "files", [FOLDERS] = "folders"
	};

	printf("_moecheck_offer %s %s", paths[offer.paths], offer.is_list ? "list" : "one");
	put_words(offer, command, suites);
}

static void put_bash_command(const struct mck_cli_command *command, mck_suites suites)
{
	const struct mck_setting_set settings = mck_cli_settings(command, suites);

	printf("\t'%s options') _moecheck_offer none one", command->name);
	for (size_t i = 0; i < settings.count; i++)
		printf(" --%s", settings.items[i]->name);
	printf(" ;;\n\t'%s operand') ", command->name);
	put_offer(operand_offer(command, &settings), command, suites);
	puts(" ;;");
	if (command->after_dashes != MCK_DASHES_OPERANDS)
		printf("\t'%s --') _moecheck_program ;;\n", command->name);
	for (size_t i = 0; i < settings.count; i++) {
		if (settings.items[i]->kind == MCK_SETTING_SWITCH)
			continue;
		printf("\t'%s --%s') ", command->name, settings.items[i]->name);
		put_offer(value_offer(settings.items[i]), command, suites);
		puts(" ;;");
	}
}

void mck_cli_bash_tables(mck_suites suites)
{
	fputs("\n_moecheck_table() {\n\tcase $1 in\n\tcommands) _moecheck_offer none one", stdout);
	for (const struct mck_cli_command *const *command = mck_cli_commands; *command; command++)
		printf(" %s", (*command)->name);
	puts(" ;;");
	for (const struct mck_cli_command *const *command = mck_cli_commands; *command; command++)
		put_bash_command(*command, suites);
	puts("\t*) return 1 ;;\n\tesac\n}");
}

/* The text stands in single quotes, inside a specification that gives brackets a meaning. */
static void put_zsh_text(const char *text)
{
	for (; *text; text++) {
		if (strchr("[]:\\", *text))
			putchar('\\');
		if (*text == '\'')
			fputs("'\\''", stdout);
		else
			putchar(*text);
	}
}

static void put_zsh_option(const struct mck_setting *setting, const struct mck_cli_command *command,
			   mck_suites suites)
{
	const bool has_value = setting->kind != MCK_SETTING_SWITCH;

	printf("\t\t'%s--%s%s[", mck_setting_is_list(setting) ? "*" : "", setting->name,
	       has_value ? "=" : "");
	put_zsh_text(setting->help);
	putchar(']');
	if (has_value) {
		putchar(':');
		put_zsh_text(mck_setting_placeholder(setting).text);
		/* After a space, _arguments calls the function with no arguments of its own. */
		fputs(": ", stdout);
		put_offer(value_offer(setting), command, suites);
	}
	puts("'");
}

static void put_zsh_command(const struct mck_cli_command *command, mck_suites suites)
{
	const struct mck_setting_set settings = mck_cli_settings(command, suites);

	printf("\t%s) takes_program=%s specs=(\n", command->name,
	       command->after_dashes == MCK_DASHES_OPERANDS ? "false" : "true");
	for (size_t i = 0; i < settings.count; i++)
		put_zsh_option(settings.items[i], command, suites);
	if (command->most_operands > 0) {
		fputs("\t\t'*:argument: ", stdout);
		put_offer(operand_offer(command, &settings), command, suites);
		puts("'");
	}
	puts("\t) ;;");
}

void mck_cli_zsh_tables(mck_suites suites)
{
	puts("\n_moecheck_table() {\n\tcase $1 in\n\t'') specs=(");
	for (const struct mck_cli_command *const *command = mck_cli_commands; *command; command++) {
		printf("\t\t'%s:", (*command)->name);
		put_zsh_text((*command)->summary);
		puts("'");
	}
	puts("\t) ;;");
	for (const struct mck_cli_command *const *command = mck_cli_commands; *command; command++)
		put_zsh_command(*command, suites);
	/* This file is the body of a function that zsh loads, so it ends by doing that one's work.
	 */
	puts("\tesac\n}\n\n_moecheck \"$@\"");
}
