#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Whatever blinds the kernel side or disturbs its end is said, in the trace and on stderr.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/events.sh
. "$(dirname "$0")/../lib/events.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$(dirname "$0")/../lib/kernel.sh"

FTRACE=/proc/sys/kernel/ftrace_enabled
KPROBES=/sys/kernel/debug/kprobes/enabled
RUN=/sys/module/poster/parameters/run

compile() {
	ok 'a script without rings compiles' build_script script -e "$SAY_ARMED"' probe ib.post_send { println(qp_num) }'
	ok 'and a netlink that fails' cc -Wall -Wextra -Werror -shared -fPIC -o failing_dump.so "$LAB_SRC/testsuite/workloads/failing_dump.c"
}

query() { ibtap dump --json "/tmp/$1.ibt" >/tmp/events.json && query_events /tmp/events.json "$2"; }

# check_refusal STATE FIX: the fix is a pattern.
check_refusal() {
	like "$(ibtap record --kernel -o /tmp/none.ibt -- true 2>&1; echo "status $?")" "no probe would fire.*fix: $2.*status 1\$" \
		"with $1, record refuses, with the fix"
}

check_script_refusal() {
	like "$(staprun script/*.ko 2>&1; echo "status $?")" "^ERROR: .*no probe would fire.*fix: $1.*status 1\$" '... and so does a script'
}

switch_ftrace_off() { { echo 0 >"$FTRACE"; } 2>&1; cat "$FTRACE"; }

# If a probe came off while ftrace is off, the kernel would warn in a later check, which fails the lab.
check_ftrace_switch() {
	start_recorder held --attach probes
	like "$(switch_ftrace_off)" $'busy\n1$' 'ftrace cannot be switched off under a recorder with probes'
	poster kinds
	stop_recorder "$recorder"
	is "$(query held '[of("notice")[].kind, count("post_send")]')" '[7]' '... which misses nothing'
	start_script script
	like "$(switch_ftrace_off)" $'busy\n1$' '... nor under a script'
	stop_script "$script_pid"
	is "$(switch_ftrace_off)" 0 '... and it can once they have ended'
	check_refusal 'ftrace off' 'sudo sysctl kernel.ftrace_enabled=1'
	check_script_refusal 'sudo sysctl kernel.ftrace_enabled=1'
	echo 1 >"$FTRACE"
}

# This lasts until the guest ends.
check_broken_ftrace() {
	insmod "$LAB_MODULES/ftrace_killer.ko" "ftrace_kill_at=0x$(awk '$3 == "ftrace_kill" { print $1 }' /proc/kallsyms)"
	check_refusal 'ftrace given up by the kernel' reboot
	check_script_refusal reboot
}

check_kprobes_switch() {
	echo 0 >"$KPROBES"
	check_refusal 'kprobes off' ".*tee $KPROBES"
	start_script script
	ok '... and a script warns' wait_for grep -q "$KPROBES is 0, so no probe fires" /tmp/script.err
	stop_script "$script_pid"
	echo 1 >"$KPROBES"

	start_recorder switched
	echo 0 >"$KPROBES"
	ok '... a running recorder says so at once' wait_for grep -q "$KPROBES is 0, so no probe fires" /tmp/switched.err
	echo 1 >"$KPROBES"
	wait_for grep -q 'is 1 again' /tmp/switched.err
	poster kinds
	stop_recorder "$recorder"
	is "$(query switched '[of("notice")[].kind, count("post_send")]')" '["PROBES_OFF","PROBES_ON",7]' '... and the trace has both moments'
	like "$(ibtap report /tmp/switched.ibt | head -n 1)" '^No findings.*switched off' '... which qualify "No findings"'
	like "$(ibtap stat --kernel --json -- sh -c "echo 0 >$KPROBES; until grep -q 'is 0' /tmp/stat.err; do sleep 0.1; done" 2>/tmp/stat.err |
		jq -r '.notes[]')" 'switched off' 'stat has a note'
	echo 1 >"$KPROBES"
}

check_bypass() {
	insmod "$LAB_MODULES/bypasser.ko"
	start_recorder bypassed
	ok 'posts work beside a tracer that undoes the diversion' poster kinds
	ok '... record says so while it runs' wait_for grep -q 'takes calls of rxe_post_send past ibtap' /tmp/bypassed.err
	stop_recorder "$recorder"
	is "$(query bypassed '[count("post_send"), total("skipped"; .count), count("post_recv"), of("notice")[].kind]')" \
		'[0,7,2,"NOT_COVERED"]' '... and counts each call'
	rmmod bypasser
}

check_reused_chain() {
	local attach

	for attach in direct probes; do
		ibtap record --kernel --attach "$attach" -o /tmp/reused.ibt -- sh -c "echo reused >$RUN" 2>/dev/null
		is "$(query reused 'of("post_refused") | map([.wr_id, .index, .requests])')" '[["0xd3",2,3]]' \
			"$attach: accepted requests are not read again after a refusal"
	done
	is "$(ibtap stat --kernel --json -- sh -c "echo reused >$RUN" | jq -c '.kernel_total | [.rdma_write_bytes, .skipped]')" '[20,0]' \
		'... and they alone are counted'
}

check_netlink() {
	local failing=(env LD_PRELOAD="$PWD/failing_dump.so" ibtap)

	like "$("${failing[@]}" record --kernel -o /tmp/dump.ibt -- true 2>&1)" 'the QPs that rxe0 had .* are not all listed: Input/output error' \
		'a netlink dump that ends in an error (modelled) is said'
	is "$(query dump '[of("notice")[].kind]')" '["LEFT_OUT","LEFT_OUT"]' '... in the trace too, for PDs and for QPs'
	like "$("${failing[@]}" stat --user --once --json 2>/dev/null | jq -r '.notes[]')" 'RDMA netlink failed' '... and by stat'
}

check_double_recording() {
	local first

	start_recorder first && first=$recorder && start_recorder second
	poster kinds
	stop_recorder "$first" && stop_recorder "$recorder"
	like "$(ibtap report /tmp/first.ibt /tmp/second.ibt 2>&1 >/dev/null)" 'holds too, so they count twice' \
		'two recordings of the same traffic are said to count twice'
	silent '... and two that follow one another are not' eval 'ibtap report /tmp/reused.ibt /tmp/second.ibt >/dev/null'
}

check_clock_step() {
	start_recorder stepped
	date -s '1 hour ago' >/dev/null
	ok 'after the wall clock has stepped back an hour, record ends well' stop_recorder "$recorder"
	date -s '1 hour' >/dev/null
	like "$(</tmp/stepped.err)" $'^ibtap: armed[^\n]*\nibtap: [0-9]+ events[^\n]*$' '... with no complaint'
	is "$(grep -c '^ibtap' /proc/modules)" 0 '... and leaves no module'
}

# A service manager or a scheduler signals stapio too.
check_cgroup_signals() {
	local job=/sys/fs/cgroup/job signal task

	mount -t cgroup2 none /sys/fs/cgroup && mkdir "$job"
	(
		echo "$BASHPID" >"$job/cgroup.procs"
		exec ibtap record --kernel -o /tmp/job.ibt -- bash -c "mkfifo /tmp/never; exec 3<>/tmp/never
			trap 'echo kinds >$RUN; echo >/tmp/USR1' USR1; trap 'echo >/tmp/TERM' TERM; echo >/tmp/ready
			until [ -e /tmp/end ]; do read -r -t 0.1 -u 3; done; exit 0"
	) 2>/tmp/job.err &
	task=$!
	wait_for test -e /tmp/ready
	for signal in USR1 TERM; do
		# shellcheck disable=SC2046 # a list
		kill "-$signal" $(<"$job/cgroup.procs")
		wait_for test -e "/tmp/$signal"
	done
	wait_for grep -q 'ended early' /tmp/job.err
	touch /tmp/end
	ok "after SIGUSR1 and SIGTERM to its whole cgroup, record has the command's status" wait "$task"
	is "$(query job '[count("post_send"), of("notice")[].kind]')" '[7,"ENDED_EARLY"]' '... only the second ends the kernel side, and says so'
}

guest() {
	insmod "$LAB_MODULES/poster.ko"
	check_ftrace_switch
	check_kprobes_switch
	check_bypass
	check_reused_chain
	check_netlink
	check_double_recording
	check_clock_step
	check_cgroup_signals
	check_broken_ftrace
}

run_in_guest --timeout 1200
