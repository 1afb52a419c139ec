# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The fault workload, and the tests of the report.
LAB_TOOLS += testsuite/causes/faults
testsuite_causes_faults_SOURCES = testsuite/causes/faults.c testsuite/causes/faults_cm.c \
	testsuite/causes/faults_keys.c testsuite/causes/faults_peers.c \
	testsuite/causes/faults_queues.c testsuite/causes/rig.c testsuite/causes/rig.h
testsuite_causes_faults_LDADD = $(VERBS_LIBS)

check_PROGRAMS += testsuite/causes/synthetic
testsuite_causes_synthetic_SOURCES = testsuite/causes/synthetic.c testsuite/causes/script.h
testsuite_causes_synthetic_LDADD = runtime/analysis/libanalysis.la $(TRACE_LIBS)

EXTRA_PROGRAMS += testsuite/causes/make_trace
testsuite_causes_make_trace_LDADD = $(TRACE_LIBS)
check_DATA += testsuite/causes/make_trace$(EXEEXT)
CLEANFILES += testsuite/causes/make_trace$(EXEEXT)
check-programs: testsuite/causes/make_trace$(EXEEXT)
