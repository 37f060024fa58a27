libcommand_a_SOURCES += \
	src/cli/about.h \
	src/cli/calibrate.c \
	src/cli/cli.c \
	src/cli/cli.h \
	src/cli/command.c \
	src/cli/command.h \
	src/cli/compare.c \
	src/cli/doctor.c \
	src/cli/evidence.c \
	src/cli/help.c \
	src/cli/inspect.c \
	src/cli/list.c \
	src/cli/manual.c \
	src/cli/merge.c \
	src/cli/pack.c \
	src/cli/plan.c \
	src/cli/report.c \
	src/cli/run.c \
	src/cli/synth.c \
	src/cli/verify.c \
	src/cli/verify.h
