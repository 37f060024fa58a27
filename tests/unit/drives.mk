# Unit tests of reading from several drives.
unit_tests += tests/unit/drives.test
tests_unit_drives_test_SOURCES = tests/unit/drives.c tests/unit/fake_machine.c \
	tests/unit/fake_machine.h tests/unit/forked_run.c tests/unit/forked_run.h
tests_unit_drives_test_LDFLAGS = -Wl,--wrap=mck_proof_find_disk
