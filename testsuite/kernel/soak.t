#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Starts and stops the recorder under NVMe-oF load, with each kind of trouble in turn.
# Usage: soak.t [ROUNDS [LAB_OPTION...]]. The default is one round of each kind.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$(dirname "$0")/../lib/kernel.sh"

TROUBLES=(none kill_ibtap kill_stapio unplug_cpu second_recorder delete_link kill_both reload_driver)
ROUNDS=${1:-${#TROUBLES[@]}}

prepare() { echo "$ROUNDS" >rounds; }

# Writes fresh bytes and reads them back until told to stop. An I/O error is expected only once the link is cut.
load() {
	while [ ! -e /tmp/stop ]; do
		head -c 64K /dev/urandom >/tmp/written
		if dd if=/tmp/written of="$1" bs=16K oflag=direct conv=nocreat status=none &&
			dd if="$1" of=/tmp/read bs=16K count=4 iflag=direct status=none; then
			if cmp -s /tmp/written /tmp/read; then echo intact; else echo CORRUPT; fi
		elif [ ! -e /tmp/cut ]; then
			echo FAILED
		fi
	done >>/tmp/load.log 2>/dev/null
}

start_load() {
	rm -f /tmp/stop /tmp/cut
	load "$(lab-nvme up)" &
	loader=$!
}

stop_load() {
	touch /tmp/stop
	wait "$loader"
	lab-nvme down
}

passes() { grep -c intact /tmp/load.log; }
more_passes_than() { [ "$(passes)" -gt "$1" ]; }
# Two, so that one whole pass lies within the wait.
await_traffic() { wait_for more_passes_than $(($(passes) + 1)); }

stapio_of() { pgrep -P "$1" -x stapio; }
no_recorder() { ! grep -q '^ibtap' /proc/modules; }

none() { stop_recorder "$recorder"; }

kill_ibtap() {
	kill -KILL "$recorder"
	wait "$recorder"
	wait_for no_recorder
}

kill_stapio() {
	kill -KILL "$(stapio_of "$recorder")"
	! wait "$recorder"
}

# Leaves an orphan, for the next round's start to clear.
kill_both() {
	kill -STOP "$recorder"
	kill -KILL "$(stapio_of "$recorder")" "$recorder"
	! wait "$recorder"
}

unplug_cpu() {
	echo 0 >/sys/devices/system/cpu/cpu1/online && await_traffic &&
		echo 1 >/sys/devices/system/cpu/cpu1/online && await_traffic && stop_recorder "$recorder"
}

second_recorder() {
	local first=$recorder

	start_recorder second && await_traffic && stop_recorder "$first" && await_traffic && stop_recorder "$recorder"
}

# relink [COMMAND...]: takes the device away under load, runs the command, and brings the device back.
relink() {
	touch /tmp/cut
	rdma link delete rxe0 && stop_load && "$@" && rdma link add rxe0 type rxe netdev lab0 && start_load &&
		await_traffic && stop_recorder "$recorder" &&
		ibtap dump --event device_add,post_send /tmp/round.ibt | sed -n '/device_add/,$p' | grep -q 'nvme_rdma *post_send'
}

delete_link() { relink true; }
reload_driver() { relink rmmod rdma_rxe; }

# Only a direct hook asks ftrace for the right to change the instruction pointer.
way_attached() { if grep -qE '^rxe_post_send .* I ' /sys/kernel/tracing/enabled_functions; then echo direct; else echo probes; fi; }

# run_round NUMBER: alternates the way to attach, so that two passes give each trouble both.
run_round() {
	local ways=(direct probes) trouble=${TROUBLES[$1 % ${#TROUBLES[@]}]}
	local attach=${ways[($1 + $1 / ${#TROUBLES[@]}) % 2]}

	if start_recorder round --attach "$attach" && [ "$(way_attached)" = "$attach" ] && await_traffic &&
		"$trouble" 2>/tmp/trouble.err; then
		pass "round $1: $trouble, $attach"
	else
		fail "round $1: $trouble, $attach" "$(cat /tmp/round.err /tmp/trouble.err)"
	fi
}

# Memory that the recorder's code allocated is named after it, or after no symbol once it has gone.
footprint() {
	echo "modules $(grep -c '^ibtap' /proc/modules)" "exports $(find /proc -maxdepth 1 -name 'ibtap-*' | wc -l)" \
		"kprobes $(wc -l </sys/kernel/debug/kprobes/list)" "hooks $(wc -l </sys/kernel/tracing/enabled_functions)" \
		"areas $(awk '$3 ~ /^(0x|_ib_|_stp_)/ && / vmalloc/' /proc/vmallocinfo | wc -l)" "holders $(</sys/module/rdma_rxe/refcnt)"
}

footprint_is() { [ "$(footprint)" = "$1" ]; }

check_stopped_puller() {
	local calls=200 before

	insmod "$LAB_MODULES/poster.ko"
	start_recorder stopped --buffer-size 64K --owner poster
	kill -STOP "$recorder"
	before=$(passes)
	sleep 10 &
	ok 'with the puller stopped, the poster gets its completions' poster storm "$calls"
	wait $!
	ok 'and NVMe-oF goes on' wait_for more_passes_than "$before"
	kill -CONT "$recorder"
	stop_recorder "$recorder"
	is "$(ibtap dump --json /tmp/stopped.ibt 2>/dev/null | jq -sc '(map(select(.event == "loss") | .count) | add) as $lost
		| [$lost > 0, $lost + (map(select(.event == "post_send" or .event == "completion")) | length)]')" \
		"[true,$((4 * calls * 4))]" 'the loss is exact'
	rmmod poster
}

guest() {
	local round clean rounds

	rounds=$(<rounds) clean=$(footprint)
	note "$(uname -rv); spectre_v2: $(</sys/devices/system/cpu/vulnerabilities/spectre_v2)"
	touch /tmp/load.log
	start_load
	for ((round = 0; round < rounds; round++)); do
		run_round "$round"
	done
	check_stopped_puller
	stop_load
	is "$(sort -u /tmp/load.log)" intact "the data read back was intact, all $(passes) times"
	[ ! -e /sys/module/stale_breakpoints ] || note "QEMU's stale breakpoints: $(</sys/module/stale_breakpoints/parameters/repaired)"
	wait_for footprint_is "$clean"
	is "$(footprint)" "$clean" 'no module, probe, hook, reference or memory area is left'
}

run_in_guest --timeout $((600 + 60 * ROUNDS)) "${@:2}"
