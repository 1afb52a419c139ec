# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The model of a trace's objects, and the causes of failures.
noinst_LTLIBRARIES += runtime/analysis/libanalysis.la
runtime_analysis_libanalysis_la_SOURCES = \
	runtime/analysis/analysis.c runtime/analysis/analysis.h \
	runtime/analysis/arena.c runtime/analysis/arena.h \
	runtime/analysis/cause_cm.c runtime/analysis/cause_cq.c \
	runtime/analysis/cause_leak.c runtime/analysis/cause_memory.c \
	runtime/analysis/cause_path.c runtime/analysis/cause_post.c \
	runtime/analysis/cause_receive.c runtime/analysis/cause_setup.c \
	runtime/analysis/cause_unexplained.c runtime/analysis/causes.h \
	runtime/analysis/clocks.c runtime/analysis/completions.c \
	runtime/analysis/connections.c runtime/analysis/coverage.c \
	runtime/analysis/failures.c runtime/analysis/findings.c \
	runtime/analysis/histogram.c runtime/analysis/histogram.h \
	runtime/analysis/keys.c runtime/analysis/model.h \
	runtime/analysis/objects.c runtime/analysis/observe.c \
	runtime/analysis/owners.c runtime/analysis/peers.c \
	runtime/analysis/posts.c runtime/analysis/qp_changes.c \
	runtime/analysis/queue.c runtime/analysis/queue.h \
	runtime/analysis/summary.c runtime/analysis/table.c \
	runtime/analysis/table.h runtime/analysis/timeline.c \
	runtime/analysis/units.c runtime/analysis/units.h
