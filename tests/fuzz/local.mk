# Fuzz targets. make check replays their seeds, and ci/fuzz builds and runs the fuzzer.
fuzz_sources = tests/fuzz/fuzz.c tests/fuzz/fuzz.h tests/fuzz/files.c tests/fuzz/files.h \
	tests/fuzz/weights.c tests/fuzz/weights.h tests/fuzz/stores.c tests/fuzz/stores.h \
	tests/fuzz/config.c tests/fuzz/description.c tests/fuzz/gguf.c tests/fuzz/native.c \
	tests/fuzz/picchioflat.c tests/fuzz/results.c tests/fuzz/safetensors.c tests/fuzz/stream.c \
	tests/fuzz/part.c tests/fuzz/trace.c tests/fuzz/view.c
fuzz_ldflags = -Wl,--wrap=mck_file_open,--wrap=mck_bank_huge_share

unit_tests += tests/fuzz/replay.test
tests_fuzz_replay_test_SOURCES = tests/fuzz/replay.c $(fuzz_sources)
tests_fuzz_replay_test_LDFLAGS = $(fuzz_ldflags) -Wl,--wrap=cJSON_GetObjectItemCaseSensitive

EXTRA_PROGRAMS += tests/fuzz/fuzzer
tests_fuzz_fuzzer_SOURCES = tests/fuzz/libfuzzer.c $(fuzz_sources)
tests_fuzz_fuzzer_LDADD = $(command_libs) $(CUDA_LIBS)
tests_fuzz_fuzzer_LDFLAGS = -fsanitize=fuzzer $(fuzz_ldflags)
