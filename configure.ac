AC_INIT([radond], [0.1.0])
AC_CONFIG_SRCDIR([operators/base/error.h])
AC_CONFIG_AUX_DIR([.autotools])
AC_CONFIG_MACRO_DIRS([.autotools])
AM_INIT_AUTOMAKE([foreign subdir-objects tar-ustar -Wall])
AM_SILENT_RULES([yes])

AC_PROG_CC
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
LT_INIT([disable-static])

dnl RD_REQUIRE(VARIABLE, pkg-config modules, Debian packages)
AC_DEFUN([RD_REQUIRE], [PKG_CHECK_MODULES([$1], [$2], [],
    [AC_MSG_ERROR([$2 not found; on Debian or Ubuntu, install $3])])])

RD_REQUIRE([OPERATORS], [OpenCL nettle libcjson libpng zlib libdeflate libtiff-4 hdf5 libzip],
    [ocl-icd-opencl-dev nettle-dev libcjson-dev libpng-dev zlib1g-dev libdeflate-dev libtiff-dev libhdf5-dev libzip-dev])
RD_REQUIRE([SERVER], [libmicrohttpd sqlite3 libseccomp],
    [libmicrohttpd-dev libsqlite3-dev libseccomp-dev])
PKG_CHECK_MODULES([CUNIT], [cunit], [],
    [AC_MSG_WARN([CUnit not found; make check needs libcunit1-dev])])
AC_PREPROC_IFELSE([AC_LANG_SOURCE([[#if !__has_include(<vkFFT.h>)
#error
#endif]])], [], [AC_MSG_ERROR([vkFFT.h not found; on Debian or Ubuntu, install libvkfft-dev])])

AC_ARG_VAR([PYTHON], [the Python that runs the black-box tests; it needs pytest and NumPy])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])
AC_ARG_VAR([UNIT_TESTS], [words that pick the unit tests of make check; by default all])
AC_ARG_VAR([PYTEST_FLAGS], [flags that pick the black-box tests of make check; by default all])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
