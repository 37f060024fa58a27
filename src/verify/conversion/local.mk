libcommand_a_SOURCES += \
	src/verify/conversion/both_sides.c \
	src/verify/conversion/both_sides.h \
	src/verify/conversion/causes.c \
	src/verify/conversion/comparison.h \
	src/verify/conversion/comparison_share.c \
	src/verify/conversion/conversion.c \
	src/verify/conversion/conversion.h \
	src/verify/conversion/figures.c \
	src/verify/conversion/float_reader.c \
	src/verify/conversion/float_reader.h \
	src/verify/conversion/headers.c \
	src/verify/conversion/measure.c \
	src/verify/conversion/measure.h \
	src/verify/conversion/outcome.h \
	src/verify/conversion/pairing.c \
	src/verify/conversion/rescaling.c \
	src/verify/conversion/rescaling.h \
	src/verify/conversion/rule.c \
	src/verify/conversion/rule.h \
	src/verify/conversion/sample.c \
	src/verify/conversion/sample.h \
	src/verify/conversion/scans.c \
	src/verify/conversion/scans.h \
	src/verify/conversion/siblings.c \
	src/verify/conversion/signature.c \
	src/verify/conversion/signature.h \
	src/verify/conversion/stream.c \
	src/verify/conversion/summary.c \
	src/verify/conversion/sums.c \
	src/verify/conversion/sums.h \
	src/verify/conversion/tiling.c \
	src/verify/conversion/tiling.h

unit_tests += tests/unit/conversion.test
tests_unit_conversion_test_SOURCES = tests/unit/conversion.c
