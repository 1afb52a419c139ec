#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The guest of recording.t. Usage: recording_guest.sh [PART...]
# shellcheck disable=SC2094 # a log is written in the background, and read to learn of its state
. "$(dirname "$0")/../lib/storage.sh"
tracefs=/sys/kernel/tracing
recorders=()

armed_or_gone() { grep -qs armed: "$1" || ! kill -0 "$2"; }

# record NAME OPTION...: returns once it is armed.
record() {
	rm -f "$1.log"
	ibtap record --kernel -o "$1.ibt" "${@:2}" 2>"$1.log" &
	recorders+=($!)
	wait_for armed_or_gone "$1.log" $!
}

stop_recording() {
	local recorder

	kill -TERM "${recorders[@]}"
	for recorder in "${recorders[@]}"; do
		wait "$recorder"
	done
	recorders=()
}

add_link() { rdma link add rxe0 type rxe netdev lab0; }
unload() { wait_for rmmod "$1" 2>/dev/null; }

load_late_and_again() {
	rdma link delete rxe0
	unload rdma_rxe
	record reload
	for blocks in 4 6; do
		modprobe rdma_rxe
		add_link
		both_up
		both_work $blocks
		both_down
		[ $blocks = 4 ] || break
		rdma link delete rxe0
		for module in nvme_rdma nvmet_rdma rpcrdma rdma_rxe; do
			unload $module
		done
	done
	stop_recording
}

run_together() {
	echo 4096 >$tracefs/buffer_size_kb
	echo rdma_core:cq_poll rdma_cma:cm_event_handler rpcrdma:xprtrdma_mr_{map,unmap} >$tracefs/set_event
	record together
	both_up
	both_work 32
	control_calls "$LAB_ADDR" >control.json
	disk_totals >disk_totals
	both_down
	stop_recording
	echo >$tracefs/set_event
	cat $tracefs/trace >tracefs.txt
}

filter() {
	local program

	disk=$(lab-nvme up)
	mkfifo /tmp/go
	ip link add lab1 type dummy
	{ read -r </tmp/go && exec control_calls "$LAB_ADDR" >/dev/null; } &
	program=$!
	echo $program >filtered.pid
	record unfiltered
	record owner --owner nvmet_rdma
	record pid --pid $program
	record qp --qp 1
	record device --device rxe1
	record control_only --control-only
	in_64k "$disk" /dev/null 8 iflag=direct
	echo >/tmp/go
	wait $program
	control_calls "$LAB_ADDR" >/dev/null
	rdma link add rxe1 type rxe netdev lab1
	rdma link delete rxe1
	stop_recording
}

# Reads until the disk fails.
start_load() {
	while in_64k "$disk" /dev/null 64 iflag=direct 2>/dev/null; do :; done &
	load=$!
}

has_read() { [ "$(disk_totals | cut -d' ' -f1)" -ge "$1" ]; }
await_progress() { wait_for has_read $(($(disk_totals | cut -d' ' -f1) + 16 * 65536)); }
is_reconnecting() { grep -q connecting /sys/class/nvme/nvme*/state; }

upheaval() {
	local port=/sys/kernel/config/nvmet/ports/1

	start_load
	await_progress
	for kind in qp cq mr cm_id; do
		rdma -j resource show $kind >"existing_$kind.json"
	done
	record upheaval
	await_progress
	rm $port/subsystems/*
	wait_for is_reconnecting
	lab-nvme down 2>/dev/null || rmdir $port /sys/kernel/config/{nvmet/subsystems/*{/namespaces/1,},nullb/*/}
	wait $load

	disk=$(lab-nvme up)
	start_load
	await_progress
	rdma link delete rxe0
	lab-nvme down
	wait $load

	add_link
	ip link set lab0 down
	ip link set lab0 up
	wait_for grep -q ffff:c000 /sys/class/infiniband/rxe0/ports/1/gids/1
	disk=$(lab-nvme up)
	head -c 65536 /dev/urandom >/tmp/written
	in_64k /tmp/written "$disk" 1 oflag=direct
	in_64k "$disk" /tmp/read 1 iflag=direct
	cmp /tmp/written /tmp/read
	lab-nvme down
	stop_recording
}

[ $# != 0 ] || set -- load_late_and_again run_together filter upheaval
for part; do
	echo "# $part, at $SECONDS s" >&2
	$part
done
