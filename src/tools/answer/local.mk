libcommand_a_SOURCES += \
	src/tools/answer/answers.c \
	src/tools/answer/answers.h
