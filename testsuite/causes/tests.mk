# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The fault workload, and the tests of the report.
LAB_TOOLS += testsuite/causes/faults
testsuite_causes_faults_SOURCES = testsuite/causes/faults.c testsuite/causes/faults_cm.c \
	testsuite/causes/faults_keys.c testsuite/causes/faults_peers.c \
	testsuite/causes/faults_queues.c testsuite/causes/rig.c testsuite/causes/rig.h
testsuite_causes_faults_LDADD = $(VERBS_LIBS)
