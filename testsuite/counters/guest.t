#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The counters of known workloads on soft-RoCE, in the kernel and in programs.
# Needs: lab
# shellcheck disable=SC2016 # the variables in single quotes are jq's, or another shell's
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/programs.sh
. "$(dirname "$0")/../lib/programs.sh"

# Bytes sent, received, written and read; completions of each direction.
six='[.send_bytes, .recv_bytes, .rdma_write_bytes, .rdma_read_bytes, .send_completions, .recv_completions]'
poster='.kernel[] | select(.name == "poster")'
run=/sys/module/poster/parameters/run
known_posts="echo storm 100 >$run && echo kinds >$run && echo refused >$run"
# The storm's 400 chains write 30 bytes and read 40; the rest is poster_kinds.h. A datagram gains a GRH.
known_counts='[25,65,12020,16016,406,4]'

compile() {
	ok 'failing compiles' compile_user failing failing.c -libverbs
	ok 'extended compiles' compile_user extended extended.c -libverbs -lrdmacm
}

# summary FILTER ARGUMENT...
summary() {
	ibtap stat --json "${@:2}" >/tmp/summary 2>/tmp/summary.log || cat /tmp/summary.log >&2
	tail -1 /tmp/summary | jq -c "$1"
}

# pair FILTER COMMAND: for a program whose client is its server with an address added.
pair() {
	summary "$1" --user -- timeout 200 bash -c \
		"$2 & lab-await-port any \$! && $2 $LAB_ADDR && wait \$!"
}

programs() {
	local both="[.processes[] | $six] | unique"

	is "$(pair "[($both), .total.total_bytes, .total.total_completions]" 'ibv_rc_pingpong -g 1 -n 20 -s 1000')" \
		'[[[20000,20000,0,0,20,20]],80000,80]' 'both ends of a ping-pong'
	is "$(pair "[($both), (.processes[].cq_interrupts | . >= 20 and . <= 41)]" 'ibv_rc_pingpong -g 1 -n 20 -s 1000 -e -N')" \
		'[[[20000,20000,0,0,20,20]],true,true]' 'with events, through ibv_wr_*'
	is "$(pair "$both" 'ib_read_bw -F -n 20 -Q 1 -s 1000 -x 1')" '[[0,0,0,0,0,0],[0,0,0,20000,0,20]]' \
		"a read's completion is a receive's, and its passive side counts nothing"
	is "$(summary ".total | $six" --user -- runuser -u user1 -- prlimit --memlock=131072 ./extended "$LAB_ADDR")" \
		'[95,135,47,50,10,5]' 'every builder, an aborted batch and a refused one, as another user'
	is "$(summary '.total | [.rdma_write_bytes, .total_completions, .errors, .flushes]' --user -- ./failing)" '[100,0,1,4]' 'an error and its flushes'
}

has_qps() { rdma resource show qp | grep -q ibv_rc_pingpong; }

unseen() {
	local pid

	ibv_rc_pingpong -g 1 >/dev/null &
	pid=$!
	wait_for has_qps
	is "$(summary '[.processes, .not_visible]' --user --once)" "[[],[{\"name\":\"ibv_rc_pingpong\",\"pid\":$pid,\"uid\":0}]]" \
		'a process without the library is not visible'
	like "$(ibtap stat --user --once --by qp)" "ibv_rc_pingpong\[$pid\]  not visible" 'and has no figures'
	is "$(runuser -u user1 -- ibtap stat --user --once --json | jq -c .not_visible)" '[]' 'nor does another user see it'
	kill "$pid"
	wait "$pid"
}

metric() { curl -sS 127.0.0.1:9746/metrics | awk -v name="ibtap_$1{" -v owner="owner=\"$2\"" 'index($0, name) == 1 && index($0, owner) { print $2 }'; }

# The server has the direct hooks, so each later recorder has probes.
beside_a_server() {
	local server disk before

	ibtap serve --kernel 2>/tmp/serve.log &
	server=$!
	wait_for grep -qs serving /tmp/serve.log
	is "$(ss -Hltn 'sport = 9746' | awk '{ print $4 }')" 127.0.0.1:9746 'serve listens on loopback alone'
	like "$(ibtap pull 2>&1)" 'no script' 'pull passes over a recorder that only counts'
	# The kernel runs no probe for a chain whose timer has interrupted another probe.
	is "$(summary ".kernel_total.skipped as \$n | $poster | .rdma_write_bytes += 30 * \$n | .rdma_read_bytes += 40 * \$n | $six" \
		--kernel -- ibtap record --kernel --buffer-size 4k -o /tmp/tiny.ibt -- sh -c "$known_posts")" "$known_counts" \
		'with probes, beside a recording with tiny rings, each chain is counted or shown as skipped'
	is "$(metric rdma_write_bytes_total poster) $(metric rdma_read_bytes_total poster)" '12020 16016' 'and for the server, meanwhile'
	is "$(summary '[.kernel_total | .rdma_write_bytes, .skipped]' --attach probes --kernel -- sh -c "echo nested 7 >$run")" \
		'[0,7]' 'calls that no probe can see are shown as skipped'

	disk=$(lab-nvme up)
	before=$(metric rdma_read_bytes_total nvmet_rdma)
	dd if=/dev/zero of="$disk" bs=64k count=8 oflag=direct status=none
	is $(($(metric rdma_read_bytes_total nvmet_rdma) - before)) 524288 "NVMe-oF's target reads what the host writes"
	like "$(ibtap stat --kernel --sort total_bytes -- dd if="$disk" of=/dev/null bs=64k count=16 iflag=direct status=none 2>&1)" \
		$'\nnvme_rdma +[0-9]+ +[0-9]+\\+ +0 +0 +[0-9]+\\+ [^\n]* 1048576\n' "the host's own bytes are lower bounds, beside the data that it read"
	like "$(metric cq_interrupts_total _PooledCQs)" '^[1-9]' "pooled CQs' interrupts have their own owner"
	is "$(metric mrs nvme_rdma)" "$(rdma resource show mr | grep -c nvme_rdma)" "a kernel user's MRs"
	qps_come_and_go "$disk"
	kill "$server"
	wait "$server"
	is "$? $(grep -c ^ibtap /proc/modules)" '0 0' 'the server unloads its recorder'
}

latest_is() { [ "$(tail -2 /tmp/watched | head -1 | jq -c "$1" 2>/dev/null)" = "$2" ]; }

qps_come_and_go() {
	local watcher target='select(.name == "nvmet_rdma") | .rdma_read_bytes'

	ibtap stat --kernel --json --by qp -i 500ms >/tmp/watched &
	watcher=$!
	wait_for test -s /tmp/watched
	dd if=/dev/zero of="$1" bs=64k count=2 oflag=direct status=none
	WAIT_LIMIT=60 ok 'kernel QPs have rows' wait_for latest_is "[.qps[] | $target] | add" 131072
	lab-nvme down
	WAIT_LIMIT=60 ok 'which go with them, while their owner keeps the counts' \
		wait_for latest_is "[[.qps[] | $target], [.kernel[] | $target]]" '[[],[131072]]'
	kill "$watcher"
	wait "$watcher"
}

guest() {
	insmod "$LAB_MODULES/poster.ko"
	is "$(summary "[($poster | $six), .kernel_total.skipped, .total.rdma_write_bytes, .kernel_total.errors]" -- sh -c "$known_posts && ./failing")" \
		"[$known_counts,0,100,0]" 'known kernel posts from workers and interrupts, with a program counted apart'
	programs
	unseen
	beside_a_server
}

run_in_guest --timeout 900
