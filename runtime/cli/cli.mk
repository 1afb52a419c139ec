# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
bin_PROGRAMS += ibtap
ibtap_SOURCES = \
	runtime/cli/build.c runtime/cli/counting.c runtime/cli/diff.c runtime/cli/doctor.c runtime/cli/dump.c \
	runtime/cli/examples.c runtime/cli/export.c runtime/cli/live.c runtime/cli/main.c \
	runtime/cli/parse.c runtime/cli/pull.c runtime/cli/record.c runtime/cli/record_options.c \
	runtime/cli/report.c runtime/cli/serve.c runtime/cli/stap.c runtime/cli/stat.c runtime/cli/top.c \
	runtime/cli/inspect.c runtime/cli/report_watch.c runtime/cli/traces.c runtime/cli/selftest.c
ibtap_LDADD = runtime/selftest/libselftest.la runtime/output/liboutput.la runtime/analysis/libanalysis.la \
	runtime/counters/libcounters.la runtime/stap/libstap.la $(TRACE_LIBS) 
