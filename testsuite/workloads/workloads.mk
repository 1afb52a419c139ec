# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
LAB_TOOLS += testsuite/workloads/control_calls
testsuite_workloads_control_calls_LDADD = $(VERBS_LIBS)

LAB_TOOLS += testsuite/workloads/faults
testsuite_workloads_faults_SOURCES = testsuite/workloads/faults.c testsuite/workloads/faults_cm.c \
	testsuite/workloads/faults_cards.c testsuite/workloads/faults_keys.c testsuite/workloads/faults_peers.c \
	testsuite/workloads/faults_calls.c testsuite/workloads/faults_datagrams.c testsuite/workloads/faults_listeners.c \
	testsuite/workloads/faults_settings.c testsuite/workloads/faults_waits.c \
	testsuite/workloads/faults_devx.c testsuite/workloads/faults_queues.c testsuite/workloads/scenario.c testsuite/workloads/scenario.h
testsuite_workloads_faults_LDADD = $(VERBS_LIBS) -lmlx5

LAB_TOOLS += testsuite/workloads/extra_post.so
testsuite_workloads_extra_post_so_SOURCES = testsuite/workloads/extra_post.c
testsuite_workloads_extra_post_so_CFLAGS = $(AM_CFLAGS) -fPIC
testsuite_workloads_extra_post_so_LDFLAGS = -Wc,-shared

LAB_TOOLS += testsuite/workloads/ring
testsuite_workloads_ring_SOURCES = testsuite/workloads/ring.c testsuite/workloads/ring.h
testsuite_workloads_ring_LDADD = $(VERBS_LIBS) -lpthread

LAB_TOOLS += testsuite/workloads/ring_job
testsuite_workloads_ring_job_SOURCES = testsuite/workloads/ring_job.c testsuite/workloads/ring.h \
	testsuite/workloads/mishap.h
testsuite_workloads_ring_job_LDADD = $(VERBS_LIBS) -lpthread

LAB_TOOLS += testsuite/workloads/sockets testsuite/workloads/nvme_refuser
testsuite_workloads_sockets_LDADD = $(MNL_LIBS)
testsuite_workloads_nvme_refuser_LDADD = $(VERBS_LIBS)

LAB_TOOLS += testsuite/workloads/posting
testsuite_workloads_posting_LDADD = $(VERBS_LIBS)
LAB_TOOLS += testsuite/workloads/own_rings
testsuite_workloads_own_rings_LDADD = $(VERBS_LIBS) -lmlx5

LAB_TOOLS += testsuite/workloads/streams testsuite/workloads/delays
testsuite_workloads_streams_LDADD = $(VERBS_LIBS) -lpthread
testsuite_workloads_delays_LDADD = $(VERBS_LIBS) -lpthread
LAB_TOOLS += testsuite/workloads/fallback
testsuite_workloads_fallback_LDADD = -ldl

LAB_TOOLS += testsuite/workloads/wrong_data
testsuite_workloads_wrong_data_SOURCES = testsuite/workloads/wrong_data.c testsuite/workloads/wrong_data.h \
	testsuite/workloads/wrong_data_races.c testsuite/workloads/wrong_data_stale.c
testsuite_workloads_wrong_data_LDADD = $(VERBS_LIBS) -lpthread
