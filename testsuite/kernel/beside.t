#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# NVMe-oF data stays intact, and every count exact, while ibtap shares the driver's functions with another tracer.
# Usage: beside.t [VERB...]. The default is record, whose hooks stat shares.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/events.sh
. "$(dirname "$0")/../lib/events.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$(dirname "$0")/../lib/kernel.sh"

READS=20
TRACING=/sys/kernel/tracing
FUNCTIONS=(rxe_post_send rxe_post_recv rxe_poll_cq)
VERBS=("${@:-record}")

prepare() { echo "${VERBS[@]}" >verbs; }

compile() {
	ok 'a script on the same functions compiles' build_script script -e "$SAY_ARMED"'
		probe ib.post_send { println("rxe_post_send") }
		global others
		probe ib.post_send.return, ib.post_recv, ib.poll_cq { others <<< 1 }'
}

# Each tracer has start_NAME and stop_NAME. The second prints how many calls of rxe_post_send it saw.

# start_bpf PROBE_TYPE...: the last type counts. Helpers with many arguments use the caller-saved registers.
start_bpf() {
	local type program=

	for type; do
		program+="$type:rdma_rxe:rxe_post_send { @$type = count(); printf(\"%d %d %s\n\", nsecs, args.ibqp->qp_num, comm) }
			$type:rdma_rxe:rxe_post_recv, $type:rdma_rxe:rxe_poll_cq { @[comm, tid] = count() }"
	done
	counted_type=$type
	rm -f /tmp/bpf.out
	bpftrace -q -B line -e "$program"' interval:ms:100 { printf("armed\n") }' >/tmp/bpf.out &
	bpf=$!
	wait_for grep -qs armed /tmp/bpf.out
}

stop_bpf() { kill -TERM "$bpf" && wait "$bpf" && sed -n "s/^@$counted_type: //p" /tmp/bpf.out; }
start_fentry() { start_bpf fentry; }
stop_fentry() { stop_bpf; }
start_fexit() { start_bpf fexit; }
stop_fexit() { stop_bpf; }
start_fentry_and_fexit() { start_bpf fentry fexit; }
stop_fentry_and_fexit() { stop_bpf; }

start_events() {
	local function

	for function in "${FUNCTIONS[@]}"; do
		echo "$1:beside/$function rdma_rxe:$function" >>"$TRACING/kprobe_events"
	done
	: >"$TRACING/trace"
	echo 1 >"$TRACING/events/beside/enable"
}

stop_events() { echo 0 >"$TRACING/events/beside/enable" && grep -c ' rxe_post_send: ' "$TRACING/trace" && : >"$TRACING/kprobe_events"; }
start_kprobe() { start_events p; }
stop_kprobe() { stop_events; }
start_kretprobe() { start_events r; }
stop_kretprobe() { stop_events; }

start_ftrace() { echo "${FUNCTIONS[*]}" >"$TRACING/set_ftrace_filter" && echo "$1" >"$TRACING/current_tracer"; }
stop_ftrace() { grep -cE "$1" "$TRACING/trace" && echo nop >"$TRACING/current_tracer"; }
start_function() { start_ftrace function; }
stop_function() { stop_ftrace ': rxe_post_send '; }
start_function_graph() { start_ftrace function_graph; }
stop_function_graph() { stop_ftrace 'rxe_post_send[^*]*\(\)'; }

start_stap() { start_script script; }
stop_stap() { stop_script "$script_pid" && grep -c rxe_post_send /tmp/script.out; }

# Likewise for ibtap, whose stop_ prints what the target wrote and each end received, and the calls that it missed.

start_record() { start_recorder beside; }

stop_record() {
	stop_recorder "$recorder" && ibtap dump --json /tmp/beside.ibt >/tmp/beside.json &&
		query_events /tmp/beside.json '[(map(select(.opcode == "RDMA_WRITE")) | total("post_send"; .length)),
			(of("completion") | map(select(.opcode == "RECV")) | length), total("skipped"; .count) + total("loss"; .count)]'
}

start_stat() {
	rm -f /tmp/counting
	ibtap stat --kernel --json -- sh -c 'echo $$ >/tmp/counting; exec sleep infinity' >/tmp/stat.json &
	counter=$!
	wait_for test -s /tmp/counting
}

stop_stat() {
	kill "$(</tmp/counting)"
	wait "$counter"
	jq -c '.kernel_total | [.rdma_write_bytes, .recv_completions, .skipped]' /tmp/stat.json
}

reads_intact() { timeout 120 dd if="$disk" bs=4K count="$READS" iflag=direct status=none | cmp - /tmp/data; }

# check_pair FIRST SECOND: the first to attach is the first to leave, so that each also runs after the other has gone.
check_pair() {
	local tracer intact=no ours theirs

	{ "start_$1" && "start_$2"; } || bail_out "$1, then $2, attach"
	! reads_intact || intact=yes
	for tracer; do
		"stop_$tracer" >/tmp/seen
		case $tracer in
		record | stat) ours=$(</tmp/seen) ;;
		*) theirs=$(</tmp/seen) ;;
		esac
	done
	# Each read is one post at each end.
	is "intact: $intact, ours: $ours, theirs: $theirs" "intact: yes, ours: [$((4096 * READS)),$((2 * READS)),0], theirs: $((2 * READS))" \
		"$1, then $2"
}

guest() {
	local tracer verb

	read -ra VERBS <verbs
	disk=$(lab-nvme up)
	head -c $((4096 * READS)) /dev/urandom >/tmp/data
	dd if=/tmp/data of="$disk" bs=4K oflag=direct status=none
	for tracer in fentry fexit fentry_and_fexit kprobe kretprobe function function_graph stap; do
		for verb in "${VERBS[@]}"; do
			check_pair "$tracer" "$verb"
			check_pair "$verb" "$tracer"
		done
	done
	ok 'the data is intact once all have left' reads_intact
}

run_in_guest --timeout 2400
