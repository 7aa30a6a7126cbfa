# Each folder lists its own sources, kernels and tests in its files.am.
ACLOCAL_AMFLAGS = -I .autotools
AM_CPPFLAGS = -I$(srcdir) -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -DCL_TARGET_OPENCL_VERSION=120 \
	$(OPERATORS_CFLAGS) $(SERVER_CFLAGS) $(CUNIT_CFLAGS)
AM_CFLAGS = -std=c11 -pthread -Wall -Wextra -Wshadow -Wformat=2 -Wstrict-prototypes

noinst_LTLIBRARIES = liboperators.la libserver.la
liboperators_la_SOURCES =
nodist_liboperators_la_SOURCES = kernels_embedded.c
liboperators_la_LIBADD = $(OPERATORS_LIBS) -lm
libserver_la_SOURCES =
nodist_libserver_la_SOURCES =
libserver_la_LIBADD = $(SERVER_LIBS)

bin_PROGRAMS =
check_PROGRAMS = unit-tests
EXTRA_PROGRAMS =
unit_tests_SOURCES =
unit_tests_LDADD = libtestsupport.a libserver.la liboperators.la $(CUNIT_LIBS)

KERNELS = kernels/include/blend.h kernels/include/cpu.h kernels/include/prelude.h \
	kernels/include/simd.h
# Whole folders, so that no file can be forgotten; dist-hook takes out what a build left in them.
EXTRA_DIST = docs kernels operators server tests web LICENSE README.md pyproject.toml run.sh
CLEANFILES = kernels_embedded.c $(EXTRA_PROGRAMS)

include operators/base/files.am
include operators/runtime/files.am
include operators/array/files.am
include operators/fft/files.am
include operators/geometry/files.am
include operators/linop/files.am
include operators/projectors/files.am
include operators/projectors/planar/files.am
include operators/projectors/spatial/files.am
include operators/solvers/files.am
include operators/analytic/files.am
include operators/steps/files.am
include operators/simulate/files.am
include operators/methods/files.am
include operators/text/files.am
include operators/schema/files.am
include operators/custom/files.am
include operators/io/files/files.am
include operators/io/blocks/files.am
include operators/io/formats/files.am
include operators/io/scanners/files.am
include operators/io/input/files.am
include operators/io/output/files.am
include operators/examine/files.am
include operators/api/files.am
include server/store/files.am
include server/captures/files.am
include server/sandbox/files.am
include operators/engine/files.am
include operators/operations/files.am
include server/jobs/files.am
include server/cluster/files.am
include server/http/files.am
include server/cli/files.am
include server/packaging/files.am
include tests/files.am
include tests/bench/files.am

kernels_embedded.c: $(KERNELS) kernels/embed.sh Makefile
	$(AM_V_GEN)$(SHELL) $(srcdir)/kernels/embed.sh rd_kernel_files $(srcdir) $(KERNELS) >$@.tmp
	$(AM_V_at)mv $@.tmp $@

dist-hook:
	chmod -R u+w $(distdir)
	find $(distdir) \( -name '*.o' -o -name '*.lo' -o -name '*~' -o -name .dirstamp -o -name .deps \
		-o -name .libs -o -name __pycache__ -o -name '.*_cache' \) -prune -exec rm -rf {} +
