AM_CPPFLAGS = -I$(srcdir)/src -I$(srcdir)/tests $(DEPENDENCIES_CFLAGS) $(CURL_CFLAGS) $(CUDA_CFLAGS)
# Position-independent, so that libmoecheck can go into an engine's shared library.
# Where it can, as on Arm, clang would fuse a multiply and an add, and decode other last bits.
AM_CFLAGS = -std=c11 -ffp-contract=off -pthread -fPIC -fno-semantic-interposition \
	$(WARNING_CFLAGS)
ARFLAGS = cr

bin_PROGRAMS = moecheck
moecheck_SOURCES = tests/suites/main.c
moecheck_LDADD = $(command_libs) $(CUDA_LIBS)
command_libs = libcommand.a libmoecheck.a $(DEPENDENCIES_LIBS) $(CURL_LIBS) $(CSV_LIBS) -ldl -lm -lrt

lib_LIBRARIES = libmoecheck.a
noinst_LIBRARIES = libcommand.a

# For ci/bundle: moecheck, with its libraries in ../lib. Unlike RUNPATH, RPATH also finds theirs.
EXTRA_PROGRAMS = moecheck-relocatable
moecheck_relocatable_SOURCES = $(moecheck_SOURCES)
moecheck_relocatable_LDADD = $(moecheck_LDADD)
moecheck_relocatable_LDFLAGS = -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'

# Each folder's local.mk adds its files to one of these: what a case of any project needs, or the
# rest of the moecheck command.
libmoecheck_a_SOURCES =
libcommand_a_SOURCES =

if WITH_CUDA
libcommand_a_SOURCES += src/bench/gpu/runtime_cuda.c
else
libcommand_a_SOURCES += src/bench/gpu/runtime_absent.c
endif

if WITH_LLAMA
bin_PROGRAMS += moecheck-trace
moecheck_trace_SOURCES = src/cli/trace_main.c
moecheck_trace_CPPFLAGS = $(AM_CPPFLAGS) $(LLAMA_CFLAGS)
moecheck_trace_LDADD = libcommand.a libmoecheck.a $(DEPENDENCIES_LIBS) -lm $(LLAMA_LIBS)
moecheck_trace_LDFLAGS = -Wl,-rpath,$(LLAMA_LIBDIR)
endif

CLEANFILES = $(EXTRA_PROGRAMS) gather_ptx.h
src/bench/gpu/runtime_cuda.$(OBJEXT): gather_ptx.h
gather_ptx.h: src/bench/gpu/gather.ptx
	$(AM_V_GEN)sed 's/.*/"&\\n"/' '$(srcdir)/src/bench/gpu/gather.ptx' >$@

EXTRA_DIST = src/bench/gpu/gather.ptx .ci .clang-format .clang-tidy .github LICENSE README.md \
	action.yml ci debian docs fixtures tests/cli tests/suites/shipped.test tests/vm

# Tests. Each unit test is a program; the unit tests' main() is in their support library.
EXTRA_LIBRARIES = libsupport.a
libsupport_a_SOURCES = tests/unit/support.c tests/unit/support.h
LDADD = libsupport.a $(command_libs) $(CUDA_LIBS)
unit_tests =
test_programs = $(unit_tests)
EXTRA_PROGRAMS += $(test_programs)
CLEANFILES += $(EXTRA_LIBRARIES)
# These take the longest. make check CLI_TESTS= leaves them out, as does make distcheck CLI_TESTS=
CLI_TESTS = tests/cli/all.test

# Given weights, make check is a user's merge gate, and neither builds nor runs moecheck's own tests.
is_gate = $(filter-out undefined,$(origin MODEL) $(origin STORE) $(origin CONVERTED))
check_DATA = $(if $(is_gate),,$(test_programs))
AM_MAKEFLAGS = $(if $(is_gate),TESTS=tests/suites/shipped.test unit_tests= CLI_TESTS=)
TESTS = $(unit_tests) $(CLI_TESTS) tests/suites/shipped.test

TEST_LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
AM_TEST_LOG_DRIVER_FLAGS = --comments
AM_TESTS_ENVIRONMENT = export MOECHECK='$(abs_builddir)/moecheck' PYTHON='$(PYTHON)' \
	FIXTURES='$(abs_srcdir)/fixtures' PYTHONDONTWRITEBYTECODE=1;

# Timed cases run alone, also under make -j.
tests/cli/all.log: $(unit_tests:.test=.log)
tests/suites/shipped.log: $(unit_tests:.test=.log) $(CLI_TESTS:.test=.log)

# The whole command on a double of the CUDA Runtime. Only tests run it, and it is not installed.
if WITH_CUDA
test_programs += tests/doubles/moecheck-double
tests_doubles_moecheck_double_SOURCES = tests/suites/main.c tests/doubles/cuda.c \
	tests/doubles/fault.h tests/doubles/machine.c tests/doubles/nvml.c
tests_doubles_moecheck_double_LDADD = $(command_libs)
tests_doubles_moecheck_double_LDFLAGS = \
	-Wl,--wrap=mck_bank_make,--wrap=mck_bank_release,--wrap=mck_numa_nodes,--wrap=mck_numa_node_of \
	-Wl,--wrap=set_mempolicy,--wrap=numa_node_of_cpu,--wrap=mincore,--wrap=dlopen,--wrap=dlsym
endif

include src/base/local.mk
include src/machine/local.mk
include src/io/local.mk
include src/weights/local.mk
include src/weights/formats/local.mk
include src/results/local.mk
include src/harness/local.mk
include src/support/local.mk
include src/hub/local.mk
include src/pipeline/local.mk
include src/values/local.mk
include src/verify/local.mk
include src/verify/conversion/local.mk
include src/synth/local.mk
include src/bench/disk/local.mk
include src/bench/memory/local.mk
include src/bench/gpu/local.mk
include src/bench/replay/local.mk
include src/bench/plan/local.mk
include src/bench/serve/local.mk
include src/tools/runs/local.mk
include src/tools/answer/local.mk
include src/tools/compare/local.mk
include src/tools/report/local.mk
include src/tools/evidence/local.mk
include src/cli/local.mk
include src/cli/manual.mk
include src/harness/install.mk
include schemas/local.mk
include tests/suites/local.mk
include tests/fuzz/local.mk
include tests/unit/data.mk
include tests/unit/drives.mk
include tests/unit/parts.mk
include tests/unit/harness.mk

clean-local:
	rm -rf moecheck-results

dist-hook:
	find '$(distdir)' -name __pycache__ -prune -exec rm -rf {} +
