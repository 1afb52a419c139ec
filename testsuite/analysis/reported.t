#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The kinds of failure that people report in public, provoked on soft-RoCE, each get a finding with the deciding fact.
# Needs: lab
# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "$0")/findings.sh"

DISTROS=(debian13)

provoke_all() {
	local part

	split -n r/4 "$here/waits.list" /tmp/part.
	for part in /tmp/part.*; do
		"$here/provoke" "$part" 0 >>waits.runs &
	done
	wait
	"$here/provoke" "$here/setup.list" 0 >setup.runs
}

guest() {
	lab-wire up || bail_out 'the wire comes up'
	logged guest.log 'the guest records' ibtap record --user -o /tmp/user.ibt -- "${CALL[@]}" provoke_all
	cp /tmp/user.ibt .
}

# of_scenario NAME FILTER: with only that process in each list.
of_scenario() {
	jq -c --argjson pid "$(awk -v name="$1" '$1 == name { print $3 }' ./*.runs)" \
		"(.qps, .owners, .refusals) |= map(select(.pid == \$pid)) | $2" user.json
}

judge() {
	report_and_keep user user.ibt
	check_runs setup "$here/setup.list" setup.runs user.json
	check_runs waits "$here/waits.list" waits.runs user.json
	is "$(jq '.findings | length' user.json)" "$(cat "$here"/{setup,waits}.list | grep -c '^[^#]*|')" 'there is no other finding'
	is "$(of_scenario fatal:healthy_probing '.refusals | map([.function, .errno, .argument, .site, .count, .recovered])')" \
		'[["ibv_create_cq",22,"cqe","ask_for_cq",1,true],["ibv_reg_mr",14,"access","healthy_probing",1,true],["ibv_destroy_cq",16,"cq","healthy_probing",1,true]]' \
		'calls that were only probing are rows'
	is "$(of_scenario read_depth_over_device '.refusals | map([.function, .argument, .recovered])')" '[["ibv_modify_qp","max_rd_atomic",false]]' \
		'... and so are those with a cause of their own'
	is "$(of_scenario mtu_over_port '.owners[] | [.rdma_write_bytes, .unmoved_bytes]')" '[1024,2048]' 'the bytes of a failed request have not moved'
	is "$(of_scenario read_without_depth '.owners[] | [.rdma_read_bytes, .unmoved_bytes]')" '[0,64]' '... nor those of one that hung'
	lacks 'an attribute that was not set is not printed' max_dest_rd_atomic < <(jq '.findings[] | select(.text | test("max_rd_atomic 144"))' user.json)
	"$IBTAP" report --all user.ibt >all.txt
	like "$(<all.txt)" 'Refused calls.*ibv_create_cq +EINVAL +1 +ask_for_cq +no +it asked for cqe 32768' '--all lists the refused calls'
	"$IBTAP" report user.ibt >brief.txt
	like "$(head -n 1 brief.txt)" "^$(jq '.findings | length' user.json) findings in [0-9]+ events: " 'without it, the verdict comes first'
	ok '... and all fits 60 lines, even with so many findings and processes' test "$(wc -l <brief.txt)" -le 60
}

run_in_guest --timeout 900
