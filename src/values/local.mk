libcommand_a_SOURCES += \
	src/values/decoder.h \
	src/values/facts.c \
	src/values/facts.h \
	src/values/ggml.c \
	src/values/kernels.h \
	src/values/libggml.c \
	src/values/libggml.h \
	src/values/matrix.h \
	src/values/modules.c \
	src/values/modules.h \
	src/values/numbers.c \
	src/values/numbers.h \
	src/values/planes.c \
	src/values/planes.h \
	src/values/roles.c \
	src/values/runs.c \
	src/values/runs.h \
	src/values/schemes.c \
	src/values/storage.c \
	src/values/storage.h \
	src/values/tally.c \
	src/values/tally.h \
	src/values/tiles.c \
	src/values/view.c \
	src/values/view.h \
	src/values/words.c \
	src/values/words.h

# For libggml-base. Before glibc 2.34, dlopen has a library of its own.
command_libs += -ldl

unit_tests += tests/unit/values.test
tests_unit_values_test_SOURCES = tests/unit/values.c tests/unit/small_matrix.c \
	tests/unit/small_matrix.h
unit_tests += tests/unit/view.test
tests_unit_view_test_SOURCES = tests/unit/view.c tests/unit/small_matrix.c \
	tests/unit/small_matrix.h

# Prints a checkpoint's view, or how fast it decodes and tallies in cache.
test_programs += tests/tools/show-view
tests_tools_show_view_SOURCES = tests/tools/show_view.c
tests_tools_show_view_LDADD = $(command_libs) $(CUDA_LIBS)
