# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Tests of the HTML report.
html_test_tools = testsuite/output/synthetic_trace$(EXEEXT) testsuite/output/synthetic_job$(EXEEXT)
testsuite_output_synthetic_job_LDADD = $(TRACE_LIBS)
testsuite_output_synthetic_trace_LDADD = $(TRACE_LIBS)
EXTRA_PROGRAMS += testsuite/output/synthetic_trace testsuite/output/synthetic_job
check_DATA += $(html_test_tools)
CLEANFILES += $(html_test_tools)
check-programs: $(html_test_tools)
