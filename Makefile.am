# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# One build for the whole tree. Each folder's fragment adds to the lists below.
ACLOCAL_AMFLAGS = -I m4
AM_CPPFLAGS = -D_GNU_SOURCE -I$(top_srcdir)/runtime -I$(top_builddir)/runtime -I$(top_srcdir)/testsuite \
	$(ZSTD_CFLAGS) $(DW_CFLAGS) $(MNL_CFLAGS) $(VERBS_CFLAGS) $(CURSES_CFLAGS) $(HTTP_CFLAGS)
AM_CFLAGS = -std=gnu11 -Wall -Wextra $(WERROR) $(MACHINE_CFLAGS)
AM_DISTCHECK_CONFIGURE_FLAGS = --with-tapsetdir='$${datadir}/systemtap/tapset'

bin_PROGRAMS =
lib_LTLIBRARIES =
pkglib_LTLIBRARIES =
noinst_LTLIBRARIES =
man_MANS =
dist_man_MANS =
BUILT_SOURCES =
CLEANFILES =
EXTRA_DIST = CONTRIBUTING.md COPYING NEWS.md README.md
# The fragments list only C files.
EXTRA_DIST += $(filter-out %/abi/drivers.h,$(patsubst $(top_srcdir)/%,%,$(wildcard \
	$(top_srcdir)/runtime/*/*.h $(top_srcdir)/runtime/*/*/*.h $(top_srcdir)/runtime/*/*/*/*.h)))

# TAP programs that prove runs on this machine.
check_PROGRAMS =
# Workloads and benchmarks: built on demand, and put on the PATH of the lab's guest.
LAB_TOOLS =
EXTRA_PROGRAMS = $(LAB_TOOLS)

# What a program in this tree links to read, write or capture traces.
TRACE_LIBS = runtime/capture/libcapture.la runtime/util/libutil.la runtime/trace/libfile.la

include runtime/tracebuf/tracebuf.mk
include runtime/abi/abi.mk
include runtime/mlx5/mlx5.mk
include runtime/preload/preload.mk
include runtime/util/util.mk
include runtime/trace/trace.mk
include runtime/capture/capture.mk
include runtime/stap/stap.mk
include runtime/counters/counters.mk
include runtime/analysis/analysis.mk
include runtime/output/output.mk
include runtime/selftest/selftest.mk
include runtime/cli/cli.mk
include tapset/tapset.mk
include tapset/reference.mk
include examples/examples.mk
include packaging/packaging.mk
include packaging/manual/manual.mk
include testsuite/tracebuf/tests.mk
include testsuite/trace/tests.mk
include testsuite/kernel/tests.mk
include testsuite/capture/tests.mk
include testsuite/analysis/tests.mk
include testsuite/corpus/tests.mk
include testsuite/output/tests.mk
include testsuite/workloads/workloads.mk
include testsuite/lab/lab.mk
include testsuite/card/card.mk
include testsuite/testsuite.mk
