libcommand_a_SOURCES += \
	src/tools/answer/answers.h \
	src/tools/answer/figures.c \
	src/tools/answer/figures.h \
	src/tools/answer/gpu.c \
	src/tools/answer/leads.c \
	src/tools/answer/leads.h \
	src/tools/answer/memory.c \
	src/tools/answer/plan.c \
	src/tools/answer/plan_answer.c \
	src/tools/answer/plan_answer.h \
	src/tools/answer/replay.c \
	src/tools/answer/serve.c \
	src/tools/answer/storage.c \
	src/tools/answer/verify.c
