#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Each failure of a program, provoked on soft-RoCE, gets its cause once; and the flight recorder catches one.
# Needs: lab
# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "$0")/findings.sh"

provoke_all() {
	"$here/provoke" "$here/programs.list" 7000 >post.runs
	"$here/provoke" "$here/programs.list" 7100 --wr --zero-ids >wr.runs
}

# Two recorders, so that each side can be judged alone too.
record_all() {
	ibtap record --kernel -o kernel.ibt -- ibtap record --user -o user.ibt -- "${CALL[@]}" provoke_all
	FAULTS_REQUESTS=750000 "$here/flight" flight.ibt
}

guest() { logged guest.log 'the guest records' record_all; }

judge() {
	local api of_programs='[.owners[], .mr_sites[] | select(.pid > 0) | [.pid, .qps, .completions, .total_bytes, .live]] | sort'

	report_and_keep user user.ibt
	report_and_keep both user.ibt kernel.ibt
	report kernel kernel.ibt
	for api in post wr; do
		check_runs "$api, user side" "$here/programs.list" $api.runs user.json
		check_runs "$api, both sides" "$here/programs.list" $api.runs both.json observed
	done
	is "$(jq '.findings | length' both.json)" $((2 * $(grep -c '^[^#]*|' "$here/programs.list"))) 'there is no other finding'
	is "$(jq -c "$of_programs" both.json)" \
		"$(jq -c "$of_programs" user.json)" 'a process that both sides see counts once'
	is "$(jq -c '[.findings[] | select(.cause == "cq-overrun").certainty] | unique' both.json)" '["observed"]' \
		'the kernel side confirms an overrun'
	is "$(jq -c '[.qps[] | select(.pid > 0) | [.visible, .completions]] | unique' kernel.json)" '[[false,null]]' \
		"the kernel side alone calls a program's traffic not visible"
	check_figures
	check_flight
}

busiest_qp() {
	jq -c --argjson pid "$(awk -v name="$1" '$1 == name { print $3 }' post.runs)" \
		"first(.qps[] | select(.pid == \$pid)) | $2" user.json
}

check_figures() {
	is "$(busiest_qp healthy_traffic '[.sends, .send_bytes, .rdma_read_bytes, .latency.count, .send_queue.peak, .unmatched]')" \
		'[202,12800,100,22,10,0]' 'traffic with one send in ten signaled is counted and matched'
	is "$(busiest_qp healthy_delay '.latency | [.count, .max_ns >= 1.5e9, .p50_ns < 1.5e9]')" '[10,true,true]' \
		'one delay of 1.5 s is the maximum, and not the median'
	like "$("$IBTAP" report --qp "$(busiest_qp rkey_deregistered .qp_num)" user.ibt)" \
		'^rkey-deregistered.*was created.*moved to RTR.*first send.*REM_ACCESS_ERR.*first flush.*ended with its process' \
		"--qp tells a QP's life"
	like "$("$IBTAP" report --all user.ibt)" 'REJECTED .*: nothing listens on that port' 'the timeline decodes a reject'
	like "$(<guest.log)" 'rkey-deregistered \(observed\).*more findings: see ibtap report' 'record ends with the findings'
}

check_flight() {
	report_and_keep flight flight.ibt
	expect flight rkey-deregistered observed
	check_finding 'the flight recorder' "$(findings flight.json)" rkey-deregistered observed 'in release_buffer'
	is "$(jq '.lost > .events' flight.json)" true 'it had dropped most of the traffic before'
}

run_in_guest --timeout 1500
