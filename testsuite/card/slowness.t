#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The time budget, the hosts' facts, diff, and programs that get no RDMA. The facts are sysfs entries that the test writes.
# What depends on the machine's speed is in savings.slow.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"
# shellcheck source=testsuite/card/slowness.sh
. "$(dirname "$0")/slowness.sh"

# shellcheck disable=SC2016 # jq has $variables too
adds_up='all(.owners[].time; .total_ns == .own_ns + .waiting_ns + .transfer_ns + .control_ns + .unseen_ns and .control_ns == ([.control[].ns] | add))
	and all(.flows[]; .total_ns == ([.limited_by[]] | add))'

budgets() {
	ok 'ranks with delays run' budget_error 7
	report delays delays.7.ibt
	is "$(jq -c "[$adds_up, (.owners | length), all(.owners[].time; .transfer_ns > 0 and .control_ns > 0)]" delays.json)" '[true,3,true]' \
		'the parts of each budget add up'
	like "$(ibtap report delays.7.ibt)" 'ERRORS +TIME +OWN +WAITING +TRANSFER +CONTROL +LAST SEEN.*Flows.*LIMITED BY' 'the first screen shows them'
	ok 'a program registers for each request' stream each '' 'register=1 count=20'
	is "$(jq -c '[.owners[].time.control[] | select(.count == 20 and .ns > 0) | "\(.function) \(.site)"] | sort' each.json)" \
		'["ibv_dereg_mr stream_to","ibv_reg_mr pin_object"]' '... and both calls are timed by their sites'
}

diffs() {
	local one='op=read window=32 count=32 events=1'

	ok 'reads run one at a time' stream bad 'path-delay all all 40000' "$one read_depth=1"
	ok '... and sixteen at a time' stream good 'path-delay all all 40000' "$one"
	check_finding 'one at a time' "$(findings bad.json)" depth-limited inferred 'max_rd_atomic let only 1 read.*site=connect_queue'
	like "$(ibtap diff good.ibt bad.ibt)" $'times as long.*\n +\\+[0-9.]+ m?s +max_rd_atomic +16 +1\n' 'diff names the setting, with its effect'
	mkdir good bad && cp good.ibt good && cp bad.ibt bad
	is "$(ibtap diff --json good/ bad | jq -c '[.differences[] | select(.kind == "setting") | [.what, .good, .bad, .effect_ns > 0]]')" \
		'[["max_rd_atomic","16","1",true]]' '... also of folders, and in JSON'
	like "$(ibtap diff good.ibt good.ibt)" 'Nothing that both traces show differs' 'a run does not differ from itself'
	like "$(ibtap diff good.ibt 2>&1; echo "$?")" 'name two runs.*2$' 'one run is too few'
	like "$(ibtap diff good.ibt absent.ibt 2>&1; echo "$?")" 'cannot read absent.ibt.*1$' 'a missing one is named'
}

facts() {
	local ring='cards=0123 flows=01,12,23,30 count=4 events=1' cpu

	ok 'a ring runs on like cards' stream alike '' "$ring"
	silent '... and gets no finding' findings alike.json
	is "$(jq -c '.devices[1] | [.out_bytes, .in_bytes, .rate_mbps, .mtu, .pcie_width, .pcie_mts, .firmware, .peer_memory]' alike.json)" \
		'[16384,16384,100000,4096,16,16000,"16.35.0",false]' "its trace has the cards' facts"
	set_fact 2 device/current_link_width 8
	set_fact 2 fw_ver $'16.2\e[2J'
	mkdir -p /sys/module/nvidia_peermem
	ok 'it runs with one odd card' stream odd '' "$ring"
	check_finding 'one odd card' "$(findings odd.json)" host-differs observed \
		'Port 1 of mlx5_2 differs in its PCIe link: x8 at 16 GT/s \(the card can do x16 at 16 GT/s\); on 3 like ports.*also in its firmware'
	like "$(ibtap report odd.ibt)" $'Devices\n[^\n]*\n +mlx5_2/1 +100 Gb/s +4096 +- +x8 at' '... which the first screen shows'
	like "$(ibtap diff alike.ibt odd.ibt)" 'peer-memory module +not loaded +loaded' 'diff lists a fact that has changed'
	lacks "... and a card's text stays text" -F $'\e' < <(ibtap diff alike.ibt odd.ibt && ibtap report --all odd.ibt)

	for ((cpu = 0; cpu < $(nproc --all); cpu++)); do
		mkdir -p "/sys/devices/system/cpu/cpu$cpu/node1"
	done
	set_fact 0 device/numa_node 0
	ibtap record --user --quiet -o far.ibt -- streams count=100000 idle_us=10000 &
	wait_for eval 'ibtap report far.ibt 2>/dev/null | grep -q "mlx5_0/1.*gets posts from CPUs of another NUMA node"'
	is "$?" 0 'a process that posts from another NUMA node is seen'
	mapfile -t cpu < <(ibtap report --json far.ibt 2>/dev/null | jq '.processes[].pid')
	kill "${cpu[@]}"
	wait $!
}

# without NAME PATTERN COMMAND: after that shell command, in mounts of its own, the program finds no RDMA.
without() {
	is "$(unshare --mount sh -c "$3 && exec ibtap record --user --quiet -o $1.ibt -- fallback")" sockets "$1: the program goes on with sockets"
	report_and_keep "$1" "$1.ibt"
	expect "$1" rdma-unused "${CERTAINTY-observed}" self
	check_finding "$1" "$(findings "$1.json")" rdma-unused "${CERTAINTY-observed}" "looked for RDMA and got none: $2.*It went on without"
}

fallbacks() {
	recorded found -- fallback
	silent 'a program that finds RDMA gets no finding' findings found.json
	CERTAINTY=inferred without library 'it asked for the verbs library' "mount --bind /dev/null $(realpath /usr/lib/*/libibverbs.so.1)"
	CERTAINTY=inferred without provider 'libibverbs has loaded no provider for mlx5_0' 'mount -t tmpfs none /etc/libibverbs.d'
	without node 'mlx5_0 has no device node' 'mount -t tmpfs none /dev/infiniband'
	like "$(findings node.json)" 'site=find_active_port' '... and the finding says where it looked'
	without device 'it found no RDMA device' 'mount -t tmpfs none /sys/class'
	CERTAINTY=inferred without permission 'it has no permission to open mlx5_0' 'mount -o remount,bind,nodev /dev/infiniband'
	unshare --mount sh -c 'mount -t tmpfs none /dev/infiniband && exec ibtap record --user --quiet -o insist.ibt -- fallback insist' >insist.log
	is "$(ibtap report --json insist.ibt | jq -c '[.findings[] | .cause, .severity]')" '["rdma-unused","failure"]' 'a program that gives up has failed'
	card-model drop-card 0
	without port 'no port of the devices that it opened is active' true
}

four_cards() {
	budgets
	diffs
	facts
}

on_cards four_cards --cards 4
on_cards fallbacks
done_testing
