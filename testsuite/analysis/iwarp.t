#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# On siw, real programs and NVMe-oF get right counts, right peers and no finding; and failures get their causes.
# Needs: lab
# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "$0")/findings.sh"

perftest() {
	port=$((port + 1))
	lab-await-listener "$@" -R -p "$port" &
	lab-await-port "$port" $! && lab-await-listener "$@" -R -p "$port" "$LAB_ADDR" && wait $!
	echo "$1 $?" >>healthy.runs
}

run_healthy() {
	local port=7200

	perftest ib_write_bw -n 200 -s 4096
	perftest ib_read_bw -n 100 -s 1024
	perftest ib_send_lat -n 50 -s 256
	run_rping_and_nvme
}

provoke_all() { "$here/provoke" "$here/iwarp.list" 7000 >faulty.runs; }

# Two recorders, so that each side can be judged alone too.
record_sides() { ibtap record --kernel -o "$1-kernel.ibt" -- ibtap record --user -o "$1-user.ibt" -- "${CALL[@]}" "$2"; }

record_old_connections() {
	local disk

	disk=$(lab-nvme up) && ibtap record --kernel -o old.ibt -- dd if="$disk" of=/dev/null bs=64k count=4 iflag=direct && lab-nvme down
}

guest() {
	logged healthy.log 'the guest records healthy traffic' record_sides healthy run_healthy
	logged old.log '... connections that are older than the recording' record_old_connections
	logged selftest.log 'the self-test passes on siw' ibtap selftest
	like "$(<selftest.log)" 'iWARP.*ok +fault: peer-gone.*ok +kernel: QPs made.*All 19 checks passed' '... with every fault, and the kernel side'
	logged faulty.log '... and the failures' record_sides faulty provoke_all
}

judge_healthy() {
	local sum='def sum(owner; f): [.owners[] | select(.owner == owner) | f] | add;'

	is "$(grep -c ' 0$' healthy.runs)" 5 'perftest, rping and NVMe-oF all ran'
	report_and_keep user healthy-user.ibt
	report_and_keep kernel healthy-kernel.ibt
	report_and_keep both healthy-user.ibt healthy-kernel.ibt
	for sides in user kernel both; do
		silent "$sides: no finding" findings $sides.json
		is "$(jq -c '[.lost, .total.errors, .total.unmatched]' $sides.json)" '[0,0,0]' '... and every completion is matched'
		is "$(jq '[.qps[] | select(.sends > 0)] | length >= 6 and all(.peer.qp_num == .dest_qp_num and .dest_qp_num > 0)' $sides.json)" true \
			'... and every end that sent has its peer'
	done
	is "$(jq -c "$sum"'[sum("ib_write_bw"; .rdma_write_bytes), sum("ib_read_bw"; .rdma_read_bytes), sum("rping"; .sends)]' both.json)" \
		"[$((200 * 4096)),$((100 * 1024)),60]" "the programs' counts match their arguments"
	is "$(jq -c "$sum"'sum("nvmet_rdma"; .rdma_read_bytes)' both.json)" $((40 * 65536 + 1024)) \
		"the NVMe target reads what was written, and a Connect command's data"
}

judge() {
	judge_healthy
	report_and_keep old old.ibt
	is "$(jq -c '[.findings, ([.qps[] | .peer.owner != null and .peer.owner != .owner] | length, all)]' old.json)" '[[],6,true]' \
		'those are joined too'
	report_and_keep faulty-user faulty-user.ibt
	report_and_keep faulty-both faulty-user.ibt faulty-kernel.ibt
	check_runs 'user side' "$here/iwarp.list" faulty.runs faulty-user.json
	check_runs 'both sides' "$here/iwarp.list" faulty.runs faulty-both.json observed
	is "$(jq '.findings | length' faulty-both.json)" "$(grep -c '^[^#]*|' "$here/iwarp.list")" 'there is no other finding'
}

run_in_guest --driver siw --timeout 600
