# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
noinst_LTLIBRARIES += runtime/selftest/libselftest.la
runtime_selftest_libselftest_la_SOURCES = runtime/selftest/checks.c runtime/selftest/file.c runtime/selftest/runs.c

# A program of its own, so that ibtap runs where there is no rdma-core.
trafficdir = $(pkglibdir)
traffic_PROGRAMS = ibtap-traffic
ibtap_traffic_SOURCES = runtime/selftest/traffic/main.c runtime/selftest/traffic/pair.c \
	runtime/selftest/traffic/port.c runtime/selftest/traffic/scenarios.c
ibtap_traffic_LDADD = $(VERBS_LIBS)
