#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Awkward but ordinary programs give the same output and status untraced, counted and recorded.
# They run on a synthetic libibverbs.
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"

{ compile_on_mock awkward -lm && compile_on_mock sandboxed -lseccomp && compile_on_mock signalled; } ||
	bail_out 'the programs compile'
ulimit -c 0

# All but those that cannot be caught, those of job control, the C library's own two, and the last, which ends the count.
mapfile -t EVERY_SIGNAL < <(seq "$(($(kill -l RTMAX) - 1))" | grep -vxF "$(kill -l KILL STOP CONT TSTP TTIN TTOU; seq 32 33)")
EACH_ONCE="${#EVERY_SIGNAL[@]} once, 0 twice, 0 more often"

family_of() {
	local child

	echo "$1"
	for child in $(pgrep -P "$1"); do
		family_of "$child"
	done
}

# What is done to the job, whose first process and group are $job.

nothing() { :; }
signal_each() { for number in "${EVERY_SIGNAL[@]}"; do kill "-$number" -- "$@"; done; }
end_count() { kill -RTMAX "$job"; }
to_task() { signal_each "$job" && end_count; }
to_group() { signal_each "-$job" && end_count; }
# As systemd and Slurm do it: to every process, one by one.
# shellcheck disable=SC2046 # a list of pids
to_cgroup() { signal_each $(family_of "$job") && end_count; }
# shellcheck disable=SC2046
to_cgroup_backwards() { signal_each $(family_of "$job" | tac) && end_count; }
# Only real-time signals are sure to queue.
in_every_way() { kill -RTMIN "$job" && kill -RTMIN -- "-$job" && end_count; }
with_value() { env kill --queue 42 -s USR2 "$job" && end_count; }
usr1_to_task() { kill -USR1 "$job"; }
usr2_to_group() { kill -USR2 -- "-$job"; }
term_to_group() { kill -TERM -- "-$job"; }

# run NAME ACTION COMMAND...: leaves the job's output in NAME.out, and prints its status.
run() {
	rm -f ready
	setsid "${@:3}" >"$1.out" 2>"$1.log" </dev/null &
	job=$!
	[ "$2" = nothing ] || wait_for test -e ready
	"$2"
	wait "$job" 2>/dev/null
	echo $?
}

# A program that keeps the library out must be named; for any other, "N" is the requests that both ways must see.
seen() {
	local counted recorded

	counted=$(tail -n 1 counted.out | jq '.total.rdma_write_bytes / 4096')
	decode recorded
	recorded=$(query recorded 'count("post_send") - count("post_refused")')
	printf '%s' "$([ "$counted" = "$recorded" ] && echo "$counted" || echo "$counted counted, $recorded recorded")"
	! grep -q seccomp counted.log || ! grep -q seccomp recorded.log || ! grep -q seccomp recorded.json || printf ', and told'
}

# The command, what is done to it, its output and status, and the requests seen.
while IFS='|' read -r command action expected requests; do
	read -ra command <<<"./$command"
	action=${action// /} action=${action:-nothing}
	status=$(run untraced "$action" "${command[@]}")
	untraced="$(<untraced.out) ($status)"
	status=$(run counted "$action" "$IBTAP" stat --user --json -- "${command[@]}")
	counted="$(head -n -1 counted.out) ($status)"
	status=$(run recorded "$action" "$IBTAP" record --user -o recorded.ibt -- "${command[@]}")
	expected=$(xargs <<<"$expected")
	is "$(xargs <<<"$untraced / $counted / $(<recorded.out) ($status) / $(seen)")" \
		"$expected / $expected / $expected /$requests" "${command[*]}, $action" || diag "$(grep -hv "^  " ./*ed.log)"
done <<EOF
awkward fork_in_loader                         |                     | fine (0) | 2
awkward fork_in_loader_first                   |                     | fine (0) | 1
awkward fork_among_plugins                     |                     | fine (0) | 30
awkward fork_among_verbs                       |                     | fine (0) | 30
awkward coroutine                              |                     | fine (0) | 1
awkward coroutine_stale_frames                 |                     | fine (0) | 1
awkward small_stack                            |                     | fine (0) | 1
awkward alternate_stack                        |                     | fine (0) | 1
awkward main_thread_gone                       |                     | fine (0) | 1
awkward cancellation_pending                   |                     | fine (0) | 1
awkward verbs_at_exit                          |                     | fine (0) | 1
awkward lock_all_after                         |                     | fine (0) | 2
awkward lock_all_before                        |                     | fine (0) | 1
awkward lock_too_much                          |                     | fine (0) | 1
awkward inspects_itself                        |                     | fine (0) | 1
awkward keeps_dlerror                          |                     | fine (0) | 1
awkward standard_input_closed                  |                     | fine (0) | 1
awkward chain_freed                            |                     | fine (0) | 2
sandboxed first forbid shmget                  |                     | fine (0) | 0, and told
sandboxed first forbid memfd_create            |                     | fine (0) | 0, and told
sandboxed first forbid connect                 |                     | fine (0) | 0, and told
sandboxed later forbid shmget,memfd_create,connect,process_vm_readv | | fine (0) | 2, and told
sandboxed exec forbid shmget,memfd_create,connect ./awkward coroutine | | fine (0) | 0, and told
signalled                                      | to_task             | $EACH_ONCE (0) | 1
signalled                                      | to_group            | $EACH_ONCE (0) | 1
signalled                                      | to_cgroup           | $EACH_ONCE (0) | 1
signalled                                      | to_cgroup_backwards | $EACH_ONCE (0) | 1
signalled own_group                            | to_group            | $EACH_ONCE (0) | 1
signalled own_group                            | to_cgroup           | $EACH_ONCE (0) | 1
signalled tells_group                          | end_count           | 3 once, 0 twice, 0 more often (0) | 1
signalled                                      | in_every_way        | 0 once, 1 twice, 0 more often (0) | 1
signalled                                      | with_value          | value 42, 1 once, 0 twice, 0 more often (0) | 1
signalled dies                                 | usr1_to_task        | ($((128 + $(kill -l USR1)))) | 1
signalled dies                                 | usr2_to_group       | ($((128 + $(kill -l USR2)))) | 1
signalled dies                                 | term_to_group       | (143) | 1
EOF
done_testing
