# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Tests of the HTML report.
html_test_tools = testsuite/output/synthetic_trace$(EXEEXT)
testsuite_output_synthetic_trace_LDADD = $(TRACE_LIBS)
EXTRA_PROGRAMS += testsuite/output/synthetic_trace
check_DATA += $(html_test_tools)
CLEANFILES += $(html_test_tools)
check-programs: $(html_test_tools)
