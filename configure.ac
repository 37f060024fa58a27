AC_PREREQ([2.69])
AC_INIT([moecheck], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/cli.c])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([moecheck runs on Linux only])])

AC_PROG_CC
AC_USE_SYSTEM_EXTENSIONS
AC_SYS_LARGEFILE
AM_PROG_AR
AC_PROG_RANLIB
AC_PROG_AWK
AC_PROG_LN_S
AC_PATH_PROG([PYTHON], [python3])
AC_ARG_VAR([EMULATOR], [in a cross build, the command that runs a built program, such as qemu-aarch64])
AM_CONDITIONAL([CAN_RUN_PROGRAMS], [test "$cross_compiling" != yes || test -n "$EMULATOR"])
AM_COND_IF([CAN_RUN_PROGRAMS], [],
	[AC_MSG_WARN([without EMULATOR, a cross build has no manual page and no completion])])

AC_SUBST([LIBRARY_REQUIRES],
	['check >= 0.15 libcjson >= 1.7.13 libxxhash >= 0.8 libcrypto >= 1.1.1'])
PKG_CHECK_MODULES([DEPENDENCIES], [$LIBRARY_REQUIRES liburing >= 2.0 numa])
PKG_INSTALLDIR
MCK_XXH3_DISPATCH
PKG_CHECK_MODULES([CURL], [libcurl >= 7.68])
AC_CHECK_LIB([csv], [csv_parse], [AC_SUBST([CSV_LIBS], [-lcsv])], [AC_MSG_ERROR([libcsv is needed])])
MCK_CUDA
MCK_LLAMA
MCK_WARNINGS

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
