# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# libibtap takes all of libbase, so that holds only what the trace file needs.
noinst_LTLIBRARIES += runtime/util/libbase.la runtime/util/libutil.la
runtime_util_libbase_la_SOURCES = runtime/util/util.c runtime/util/output_file.c
runtime_util_libbase_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
runtime_util_libutil_la_LIBADD = $(MNL_LIBS)
runtime_util_libutil_la_SOURCES = \
	runtime/util/arena.c runtime/util/columns.c runtime/util/files.c runtime/util/hash.c \
	runtime/util/json.c runtime/util/message.c runtime/util/process.c runtime/util/rdma_netlink.c \
	runtime/util/port_counters.c runtime/util/proc.c runtime/util/text.c runtime/util/units.c \
	runtime/util/own_files.c runtime/util/ranges.c
runtime_util_libutil_la_CPPFLAGS = $(AM_CPPFLAGS) -DPREFIX='"$(prefix)"' -DPKGLIBDIR='"$(pkglibdir)"' \
	-DPKGDATADIR='"$(pkgdatadir)"' -DTAPSETDIR='"$(tapsetdir)"' -DBUILD_DIR='"$(abs_top_builddir)"' \
	-DSOURCE_DIR='"$(abs_top_srcdir)"'
