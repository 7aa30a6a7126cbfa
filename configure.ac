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

dnl RD_OPTIONAL(VARIABLE, pkg-config module, what is lost without it)
AC_DEFUN([RD_OPTIONAL], [PKG_CHECK_MODULES([$1], [$2],
    [AC_DEFINE([HAVE_$1])
     OPERATORS_CFLAGS="$OPERATORS_CFLAGS $$1_CFLAGS" OPERATORS_LIBS="$OPERATORS_LIBS $$1_LIBS"],
    [AC_MSG_WARN([$2 not found, so radond will lack $3])])])

RD_OPTIONAL([GSF], [libgsf-1], [Zeiss files])
RD_OPTIONAL([CFITSIO], [cfitsio], [FITS])
RD_OPTIONAL([BLOSC], [blosc], [OME-Zarr])

dnl ./run.sh puts a VkFFT into the build folder where the release's own is too old.
test -e vkfft/vkFFT.h && CPPFLAGS="$CPPFLAGS -isystem $PWD/vkfft"
AC_CACHE_CHECK([for VkFFT 1.2.26 or 1.3.4], [rd_cv_vkfft], [AC_EGREP_CPP([return 10(226|304);],
    [#define VKFFT_BACKEND 3
#define CL_TARGET_OPENCL_VERSION 120
#include <vkFFT.h>], [rd_cv_vkfft=yes], [rd_cv_vkfft=no])])
test "$rd_cv_vkfft" = yes || AC_MSG_ERROR([vkFFT.h is missing, or is not version 1.2.26 or 1.3.4, which are
known to work; install libvkfft-dev, or let ./run.sh get it])

AC_ARG_VAR([PYTHON], [the Python that runs the black-box tests; it needs pytest and NumPy])
AC_PATH_PROG([PYTHON], [python3], [python3], [/usr/bin$PATH_SEPARATOR$PATH])
AC_ARG_VAR([UNIT_TESTS], [words that pick the unit tests of make check; by default all])
AC_ARG_VAR([PYTEST_FLAGS], [flags that pick the black-box tests of make check; by default all])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
