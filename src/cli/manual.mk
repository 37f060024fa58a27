# moecheck.1 and the shells' completion. A built program prints them, so a cross build needs EMULATOR.
EXTRA_DIST += src/cli/completion.bash src/cli/completion.zsh

if CAN_RUN_PROGRAMS
noinst_PROGRAMS = print-manual
print_manual_SOURCES = tests/suites/manual.c src/cli/completion.c src/cli/completion.h
print_manual_LDADD = $(moecheck_LDADD)
run_print_manual = $(EMULATOR) ./print-manual$(EXEEXT)

bashcompletiondir = $(datadir)/bash-completion/completions
zshcompletiondir = $(datadir)/zsh/site-functions
nodist_man1_MANS = moecheck.1
nodist_bashcompletion_DATA = completion/moecheck
nodist_zshcompletion_DATA = completion/_moecheck
CLEANFILES += $(nodist_man1_MANS) $(nodist_bashcompletion_DATA) $(nodist_zshcompletion_DATA)

moecheck.1: print-manual$(EXEEXT)
	$(AM_V_GEN)$(run_print_manual) >$@.part && mv $@.part $@

completion/moecheck: src/cli/completion.bash print-manual$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) completion && cat '$(srcdir)/src/cli/completion.bash' >$@.part && \
		$(run_print_manual) bash >>$@.part && mv $@.part $@

completion/_moecheck: src/cli/completion.zsh print-manual$(EXEEXT)
	$(AM_V_GEN)$(MKDIR_P) completion && cat '$(srcdir)/src/cli/completion.zsh' >$@.part && \
		$(run_print_manual) zsh >>$@.part && mv $@.part $@
endif
