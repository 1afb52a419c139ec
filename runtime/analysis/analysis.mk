# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
noinst_LTLIBRARIES += runtime/analysis/libanalysis.la
runtime_analysis_libanalysis_la_SOURCES = \
	runtime/analysis/analysis.c runtime/analysis/runs.c \
	runtime/analysis/causes/cm.c runtime/analysis/causes/failure.c \
	runtime/analysis/causes/findings.c runtime/analysis/causes/leak.c \
	runtime/analysis/causes/memory.c runtime/analysis/causes/overrun.c \
	runtime/analysis/causes/path.c runtime/analysis/causes/post.c runtime/analysis/causes/receive.c \
	runtime/analysis/causes/memlock.c runtime/analysis/causes/unexplained.c \
	runtime/analysis/causes/verdicts.c runtime/analysis/causes/wakeup.c \
	runtime/analysis/model/addresses.c runtime/analysis/model/destinations.c \
	runtime/analysis/model/samples.c runtime/analysis/causes/modify.c runtime/analysis/causes/suspects.c \
	runtime/analysis/model/clocks.c runtime/analysis/model/completions.c \
	runtime/analysis/model/connections.c runtime/analysis/model/coverage.c \
	runtime/analysis/model/cqs.c runtime/analysis/model/histogram.c runtime/analysis/model/keys.c \
	runtime/analysis/model/news.c runtime/analysis/model/objects.c runtime/analysis/model/observe.c \
	runtime/analysis/model/owners.c runtime/analysis/model/peers.c runtime/analysis/model/posts.c \
	runtime/analysis/model/qp_changes.c runtime/analysis/model/queue.c \
	runtime/analysis/model/replay.c runtime/analysis/model/requests.c \
	runtime/analysis/model/folding.c runtime/analysis/model/inputs.c \
	runtime/analysis/model/summary.c runtime/analysis/model/timeline.c runtime/analysis/model/traffic.c \
	runtime/analysis/causes/death.c runtime/analysis/causes/delivery.c runtime/analysis/causes/diagnosis.c \
	runtime/analysis/causes/episodes.c runtime/analysis/causes/silences.c runtime/analysis/causes/stances.c \
	runtime/analysis/causes/stall_findings.c runtime/analysis/causes/straggler.c \
	runtime/analysis/model/groups.c runtime/analysis/model/job_summary.c runtime/analysis/model/ledger.c \
	runtime/analysis/model/processes.c runtime/analysis/model/stacks.c \
	runtime/analysis/model/commands.c runtime/analysis/model/command_times.c \
	runtime/analysis/model/kernel_users.c runtime/analysis/model/ports.c \
	runtime/analysis/causes/command.c runtime/analysis/causes/congestion.c runtime/analysis/causes/loss.c \
	runtime/analysis/causes/outage.c runtime/analysis/causes/outage_consequences.c \
	runtime/analysis/causes/outage_findings.c \
	runtime/analysis/model/unconfirmed.c runtime/analysis/causes/objection.c \
	runtime/analysis/model/calls.c runtime/analysis/model/gids.c runtime/analysis/model/holdings.c \
	runtime/analysis/causes/routes.c runtime/analysis/causes/arguments.c runtime/analysis/causes/datagrams.c \
	runtime/analysis/causes/holders.c runtime/analysis/causes/object_leak.c runtime/analysis/causes/refusals.c \
	runtime/analysis/causes/settings.c runtime/analysis/causes/stuck.c runtime/analysis/causes/waits.c
