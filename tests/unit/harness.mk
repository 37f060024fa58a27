# Unit tests of what measures, of the runner, and of the tools.
fake_machine = tests/unit/fake_machine.c tests/unit/fake_machine.h
forked_run = tests/unit/forked_run.c tests/unit/forked_run.h

unit_tests += tests/unit/machine.test
tests_unit_machine_test_SOURCES = tests/unit/machine.c $(fake_machine)

unit_tests += tests/unit/storage.test
tests_unit_storage_test_SOURCES = tests/unit/storage.c $(fake_machine) $(forked_run)

unit_tests += tests/unit/results.test
tests_unit_results_test_SOURCES = tests/unit/results.c

unit_tests += tests/unit/runner.test
tests_unit_runner_test_SOURCES = tests/unit/runner.c $(forked_run)

unit_tests += tests/unit/console.test
tests_unit_console_test_SOURCES = tests/unit/console.c $(forked_run)
tests_unit_console_test_LDFLAGS = -Wl,--wrap=mck_now_ns

unit_tests += tests/unit/memory.test
tests_unit_memory_test_SOURCES = tests/unit/memory.c

unit_tests += tests/unit/plan.test
tests_unit_plan_test_SOURCES = tests/unit/plan.c

unit_tests += tests/unit/serve.test
tests_unit_serve_test_SOURCES = tests/unit/serve.c

unit_tests += tests/unit/history.test
tests_unit_history_test_SOURCES = tests/unit/history.c

unit_tests += tests/unit/evidence.test
tests_unit_evidence_test_SOURCES = tests/unit/evidence.c
