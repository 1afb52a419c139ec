# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Tests of the trace file.
check_PROGRAMS += testsuite/trace/round_trip testsuite/trace/damage testsuite/trace/seek
testsuite_trace_seek_LDADD = $(TRACE_LIBS)
testsuite_trace_round_trip_LDADD = $(TRACE_LIBS)
testsuite_trace_damage_LDADD = $(TRACE_LIBS)

# Tools of the .t files.
check_DATA = $(trace_test_tools)
trace_test_tools = testsuite/trace/synthesize$(EXEEXT) testsuite/trace/format_tables$(EXEEXT)
EXTRA_PROGRAMS += testsuite/trace/synthesize testsuite/trace/format_tables
CLEANFILES += $(trace_test_tools)
check-programs: $(trace_test_tools)
testsuite_trace_synthesize_LDADD = $(TRACE_LIBS)
testsuite_trace_format_tables_LDADD = $(TRACE_LIBS)

# Run this after a change to runtime/abi.
update-format-page: testsuite/trace/format_tables$(EXEEXT)
	{ sed '/^## Events$$/,$$d' $(top_srcdir)/docs/trace-format.md && $<; } >trace-format.new
	mv trace-format.new $(top_srcdir)/docs/trace-format.md
.PHONY: update-format-page
