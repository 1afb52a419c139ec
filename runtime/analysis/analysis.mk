# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
noinst_LTLIBRARIES += runtime/analysis/libanalysis.la
runtime_analysis_libanalysis_la_SOURCES = \
	runtime/analysis/analysis.c runtime/analysis/causes/calls/arguments.c \
	runtime/analysis/causes/calls/holders.c runtime/analysis/causes/calls/memlock.c \
	runtime/analysis/causes/calls/modify.c runtime/analysis/causes/calls/refusals.c \
	runtime/analysis/causes/calls/routes.c runtime/analysis/causes/calls/stuck.c \
	runtime/analysis/causes/candidates.c runtime/analysis/causes/cm/attempts.c \
	runtime/analysis/causes/cm/rejects.c runtime/analysis/causes/cm/unanswered.c \
	runtime/analysis/causes/connection/failure.c runtime/analysis/causes/connection/first_errors.c \
	runtime/analysis/causes/connection/iwarp.c runtime/analysis/causes/connection/keys.c \
	runtime/analysis/causes/connection/peer.c runtime/analysis/causes/connection/receive.c \
	runtime/analysis/causes/connection/settings.c runtime/analysis/causes/connection/suspects.c \
	runtime/analysis/causes/connection/unexplained.c runtime/analysis/causes/connection/unreachable.c \
	runtime/analysis/causes/connection/verdicts.c runtime/analysis/causes/fabric/congestion.c \
	runtime/analysis/causes/fabric/loss.c runtime/analysis/causes/fabric/outage.c \
	runtime/analysis/causes/fabric/outage_findings.c runtime/analysis/causes/jobs/death.c \
	runtime/analysis/causes/jobs/delivery.c runtime/analysis/causes/jobs/diagnosis.c \
	runtime/analysis/causes/jobs/silences.c runtime/analysis/causes/jobs/stall_findings.c \
	runtime/analysis/causes/jobs/straggler.c runtime/analysis/causes/jobs/wait_states.c \
	runtime/analysis/causes/leaks/maps.c runtime/analysis/causes/leaks/mrs.c \
	runtime/analysis/causes/leaks/objects.c runtime/analysis/causes/queues/datagrams.c \
	runtime/analysis/causes/queues/overrun.c runtime/analysis/causes/queues/refused_posts.c \
	runtime/analysis/causes/queues/requests.c runtime/analysis/causes/queues/unsignaled.c \
	runtime/analysis/causes/queues/waits.c runtime/analysis/causes/queues/wakeup.c \
	runtime/analysis/causes/relations.c runtime/analysis/causes/resolver.c \
	runtime/analysis/causes/fabric/changes.c runtime/analysis/causes/quotes.c runtime/analysis/causes/storage/stalls.c \
	runtime/analysis/causes/storage/stall_words.c \
	runtime/analysis/causes/storage/logins.c runtime/analysis/causes/storage/receives.c runtime/analysis/causes/storage/neighbours.c \
	runtime/analysis/model/command_turns.c runtime/analysis/model/kernel_log.c runtime/analysis/model/retries.c \
	runtime/analysis/causes/storage/commands.c runtime/analysis/model/addresses.c \
	runtime/analysis/model/calls.c runtime/analysis/model/clocks.c \
	runtime/analysis/model/command_times.c runtime/analysis/model/commands.c \
	runtime/analysis/model/completions.c runtime/analysis/model/connections.c \
	runtime/analysis/model/coverage.c runtime/analysis/model/cqs.c \
	runtime/analysis/model/destinations.c runtime/analysis/model/events.c \
	runtime/analysis/model/folding.c runtime/analysis/model/gids.c \
	runtime/analysis/model/groups.c runtime/analysis/model/histogram.c \
	runtime/analysis/model/holdings.c runtime/analysis/model/inputs.c \
	runtime/analysis/model/job_summary.c runtime/analysis/model/kernel_users.c \
	runtime/analysis/model/keys.c runtime/analysis/model/ledger.c \
	runtime/analysis/model/objects.c runtime/analysis/model/observe.c \
	runtime/analysis/model/owners.c runtime/analysis/model/peers.c \
	runtime/analysis/model/ports.c runtime/analysis/model/posts.c \
	runtime/analysis/model/processes.c runtime/analysis/model/qp_changes.c \
	runtime/analysis/model/queue.c runtime/analysis/model/replay.c \
	runtime/analysis/model/requests.c runtime/analysis/model/samples.c \
	runtime/analysis/model/stacks.c runtime/analysis/model/summary.c \
	runtime/analysis/model/timeline.c runtime/analysis/model/traffic.c \
	runtime/analysis/model/unconfirmed.c runtime/analysis/model/wait_graph.c runtime/analysis/model/wakes.c \
	runtime/analysis/model/listening.c runtime/analysis/model/pace.c runtime/analysis/model/routine.c \
	runtime/analysis/causes/jobs/turns.c runtime/analysis/causes/jobs/holdups.c runtime/analysis/causes/jobs/neglect.c \
	runtime/analysis/model/budget.c runtime/analysis/model/control_times.c runtime/analysis/model/facts.c \
	runtime/analysis/model/flows.c runtime/analysis/causes/speed/flows.c runtime/analysis/causes/speed/hosts.c \
	runtime/analysis/causes/speed/paths.c runtime/analysis/causes/speed/pollers.c runtime/analysis/causes/speed/rails.c \
	runtime/analysis/causes/speed/setups.c runtime/analysis/causes/speed/unused.c \
	runtime/analysis/model/spaces.c runtime/analysis/model/overlaps.c \
	runtime/analysis/model/accesses.c runtime/analysis/causes/memory/races.c \
	runtime/analysis/causes/memory/race_words.c runtime/analysis/causes/memory/stale.c \
	runtime/analysis/diff.c runtime/analysis/runs.c
