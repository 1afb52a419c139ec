#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The page of a real trace, of NVMe-oF and of failing kernel queues, shows no kernel address.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/output/browser.sh
. "$(dirname "$0")/browser.sh"

work() { dd if="$(lab-nvme up)" of=/dev/null bs=64k count=50 iflag=direct && lab-nvme down && insmod "$LAB_MODULES/faults.ko"; }

guest() {
	logged guest.log 'the guest records' ibtap record --kernel -o /tmp/kernel.ibt -- "${CALL[@]}" work
	ok '... and writes the page' ibtap report --html page.html /tmp/kernel.ibt
	cp /tmp/kernel.ibt .
	chmod a+r kernel.ibt page.html
}

judge() {
	local number time

	"$IBTAP" report --json kernel.ibt >report.json

	# Every 64-bit value of the trace that is too long for a counter, without its last three digits.
	"$IBTAP" dump --json kernel.ibt | grep -oE '0x[0-9a-f]{9,}' | sed -E 's/0x(.*).../\1/' | sort -u >addresses
	ok 'the trace holds many addresses' test "$(wc -l <addresses)" -ge 20
	ok "and so do the findings' texts" grep -qFf addresses <(jq '.findings[].text' report.json)
	lacks 'the page holds none of them' -oiFf addresses < <(sed -E 's/[0-9]{20}-[0-9]{20}//g' page.html)
	lacks 'nor any number that is long enough to be one' -oE '0x[0-9a-f]{9,}|[0-9a-f]{14,}' \
		< <(sed -E '/^<script nonce/,$d; s/[0-9]{20}-[0-9]{20}//g' page.html)

	start_browser
	open_page page.html
	click '#findings summary'
	is "$(shown .cause)" "$(jq -r '.findings[].cause' report.json)" 'the page has every finding'
	is "$(evaluate 'total.periods.reduce((sum, period) => sum + period.bytesOut + period.bytesIn, 0)')" \
		"$(jq .total.total_bytes report.json)" 'its timeline has every byte'
	is "$(evaluate 'total.periods.reduce((sum, period) => sum + period.timed, 0)')" "$(jq .total.latency.count report.json)" 'and every latency'
	is "$(shown h2 | head -n 4 | paste -sd,)" 'Findings,Storage commands,Slowest commands,Timeline' 'commands come before the timeline'
	is "$(evaluate 'findings.map(finding => Number(laneRows[finding.lane]?.textContent.match(/QP (\d+)/)[1]))')" \
		"$(jq -c '[.findings[].qp_num]' report.json)" "each finding leads to its QP's lane"

	read -r number time < <(jq -r '.first_ts as $start | .findings | to_entries[] |
		select(.value.cause == "remote-out-of-range") | "\(.key + 1) \(.value.ts - $start)"' report.json)
	like "$(shown "#finding-$number p")" 'ends 1 byte past.*0x…[0-9a-f]{3}-0x…[0-9a-f]{3} \(' 'a finding still reads well without its addresses'
	click "#finding-$number .moment"
	view_holds 'its link zooms to it' "$time" "$(jq '(.last_ts - .first_ts) / 2' report.json)"
	click '#requests summary'
	like "$(shown '#requests .bad')" 'RDMA_WRITE.*REM_ACCESS_ERR' 'and shows the request that failed'
	click '#slowest a'
	view_holds "a slow command's link zooms to it" "$(jq '.slowest_commands[0].ts - .first_ts' report.json)" "$(jq '.slowest_commands[0].latency_ns * 2' report.json)"
	check_quiet kernel
}

run_in_guest --timeout 900
