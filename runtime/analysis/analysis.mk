# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
noinst_LTLIBRARIES += runtime/analysis/libanalysis.la
runtime_analysis_libanalysis_la_SOURCES = \
	runtime/analysis/analysis.c runtime/analysis/cause_cm.c runtime/analysis/cause_cq.c \
	runtime/analysis/cause_leak.c runtime/analysis/cause_memory.c runtime/analysis/cause_path.c \
	runtime/analysis/cause_post.c runtime/analysis/cause_receive.c \
	runtime/analysis/cause_setup.c runtime/analysis/cause_unexplained.c \
	runtime/analysis/clocks.c runtime/analysis/completions.c runtime/analysis/connections.c \
	runtime/analysis/coverage.c runtime/analysis/failures.c runtime/analysis/findings.c \
	runtime/analysis/histogram.c runtime/analysis/keys.c runtime/analysis/objects.c \
	runtime/analysis/observe.c runtime/analysis/owners.c runtime/analysis/peers.c \
	runtime/analysis/posts.c runtime/analysis/qp_changes.c runtime/analysis/queue.c \
	runtime/analysis/summary.c runtime/analysis/timeline.c
