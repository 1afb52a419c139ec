# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Tests of the model and the causes.
check_PROGRAMS += testsuite/analysis/synthetic testsuite/analysis/synthetic_transports testsuite/analysis/synthetic_jobs
check_PROGRAMS += testsuite/analysis/synthetic_storage testsuite/analysis/synthetic_fabric testsuite/analysis/synthetic_calls
check_PROGRAMS += testsuite/analysis/synthetic_folding testsuite/analysis/synthetic_overlap
check_PROGRAMS += testsuite/analysis/synthetic_runs testsuite/analysis/synthetic_traffic testsuite/analysis/synthetic_waits
check_PROGRAMS += testsuite/analysis/synthetic_turns testsuite/analysis/synthetic_time testsuite/analysis/synthetic_speed
check_PROGRAMS += testsuite/analysis/synthetic_memory
testsuite_analysis_synthetic_memory_LDADD = $(testsuite_analysis_synthetic_LDADD)
check_PROGRAMS += testsuite/analysis/synthetic_stalls
testsuite_analysis_synthetic_stalls_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_time_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_speed_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_turns_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_waits_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_overlap_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_runs_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_traffic_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_folding_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_storage_SOURCES = testsuite/analysis/synthetic_storage.c testsuite/analysis/script_storage.h
testsuite_analysis_synthetic_storage_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_fabric_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_calls_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_jobs_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_transports_LDADD = $(testsuite_analysis_synthetic_LDADD)
testsuite_analysis_synthetic_SOURCES = testsuite/analysis/synthetic.c testsuite/analysis/expect.h testsuite/analysis/script.h
testsuite_analysis_synthetic_LDADD = runtime/analysis/libanalysis.la $(TRACE_LIBS)

analysis_test_tools = testsuite/analysis/make_trace$(EXEEXT) testsuite/analysis/make_cluster$(EXEEXT)
analysis_test_tools += testsuite/analysis/threshold_tables$(EXEEXT)
EXTRA_PROGRAMS += testsuite/analysis/make_trace testsuite/analysis/make_cluster testsuite/analysis/threshold_tables
testsuite_analysis_make_trace_SOURCES = testsuite/analysis/make_trace.c testsuite/analysis/churn.h
testsuite_analysis_make_trace_LDADD = $(TRACE_LIBS)
testsuite_analysis_make_cluster_LDADD = $(TRACE_LIBS)
check_DATA += $(analysis_test_tools)
CLEANFILES += $(analysis_test_tools)
check-programs: $(analysis_test_tools)

# Run this after a change to runtime/analysis/model/thresholds.h.
update-thresholds-page: testsuite/analysis/threshold_tables$(EXEEXT)
	{ sed '/^## /,$$d' $(top_srcdir)/docs/thresholds.md | sed '$$d' && $<; } >thresholds.new
	mv thresholds.new $(top_srcdir)/docs/thresholds.md
.PHONY: update-thresholds-page
