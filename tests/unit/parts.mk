# Unit tests of verifying in parts.
unit_tests += tests/unit/parts.test
tests_unit_parts_test_SOURCES = tests/unit/parts.c
