#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Congestion, and ports' counters in every viewer. The traffic is real, on the model; the counters are synthetic.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"

# Large messages are few, which keeps the traces small.
MESSAGE_SIZE=$((32 << 20))

# set_counter CARD NAME VALUE
set_counter() {
	local folder=/sys/class/infiniband/mlx5_$1/ports/1/hw_counters

	[[ $2 != port_* ]] || folder=${folder/hw_/}
	mkdir -p "$folder" && echo "$3" >"$folder/new" && mv "$folder/new" "$folder/$2"
}

has_value() { ibtap dump --json "$1.ibt" 2>/dev/null | grep -q "\"value\":$2,"; }
has_baseline() { ibtap dump --json "$1.ibt" 2>/dev/null | grep port_counter | grep -q "mlx5_$2"; }

# drive NAME CARD COUNTER PER_STEP [PACKETS]: a ping-pong on the first two cards, while the counter rises in three steps,
# with so many packets each on the second card.
drive() {
	local step server client

	ibv_rc_pingpong -d mlx5_0 -n 100000000 -s $MESSAGE_SIZE -e >/dev/null &
	server=$!
	wait_for eval 'ss -ltn | grep -q :18515'
	ibv_rc_pingpong -d mlx5_1 -n 100000000 -s $MESSAGE_SIZE -e localhost >/dev/null &
	client=$!
	wait_for has_baseline "$1" 1 || return
	for step in 1 2 3; do
		set_counter "$2" "$3" $((step * $4))
		set_counter 1 port_xmit_packets $((step * ${5:-0}))
		set_counter 1 port_rcv_packets $((step * ${5:-0}))
		wait_for has_value "$1" $((step * ${5:-$4})) || return
	done
	kill "$server" "$client"
}

# scenario NAME CARD COUNTER PER_STEP [PACKETS]
scenario() {
	local counter

	set_counter "$2" "$3" 0
	for counter in port_{xmit,rcv}_packets; do
		set_counter 1 "$counter" 0
	done
	recorded "$1" -- "${CALL[@]}" drive "$@"
}

check_viewers() {
	local server

	like "$(ibtap stat --user -- "${CALL[@]}" set_counter 1 rp_cnp_handled 900007 2>&1)" $'\nport mlx5_1/1: in all rp_cnp_handled \\+7(\n|$)' 'stat shows what a counter gained'
	ibtap serve --user --listen 127.0.0.1:9746 2>serve.log &
	server=$!
	wait_for curl -sf -o metrics http://127.0.0.1:9746/metrics
	kill "$server"
	like "$(<metrics)" $'\nibtap_port_counter_total\\{device="mlx5_1",port="1",counter="rp_cnp_handled"\\} 900007\n' 'Prometheus gets its value'
	tmux -S tmux new-session -d -x 100 -y 24 ibtap top --user
	wait_for shows 'ibtap top'
	set_counter 1 rp_cnp_handled 900019
	ok 'top shows what it gained' wait_for shows 'port mlx5_1/1: .*in all rp_cnp_handled +12'
	tmux -S tmux kill-server
}

check_stuck_and_efa() {
	local stuck='port_xmit_wait is stuck at its maximum'

	set_counter 0 port_xmit_wait 4294967294
	set_counter 0 retrans_timeout_events 0
	lacks 'a counter just below its maximum is not stuck' stuck < <(ibtap stat --user -- true 2>&1)
	set_counter 0 port_xmit_wait 4294967295
	like "$(ibtap stat --user -- "${CALL[@]}" set_counter 0 retrans_timeout_events 5 2>&1)" "port mlx5_0/1: in all retrans_timeout_events \\+5; $stuck" \
		"stat shows EFA's counters, and one that is stuck"
	ibtap record --user --no-report -o stuck.ibt -- ring 2 4 2>stuck.log
	is "$(ibtap report --json stuck.ibt | jq -c '[.ports[].stuck | values]')" '[["port_xmit_wait"]]' 'a trace knows it too'
	like "$(ibtap report --all stuck.ibt)" "mlx5_0/1 +ACTIVE +- +$stuck" '... and its report does not say that no counter rose'
}

shows() { tmux -S tmux capture-pane -p | grep -q "$1"; }

three_cards() {
	scenario busy 1 rp_cnp_handled 2000 1000000
	silent 'a few notices in a million packets are how a busy fabric works' findings busy.json
	is "$(jq -c '.ports[] | select(.device == "mlx5_1").counters' busy.json)" \
		'{"local_ack_timeout_err":0,"rp_cnp_handled":6000,"port_xmit_packets":3000000,"port_rcv_packets":3000000}' '... and they are listed'
	scenario elsewhere 2 port_xmit_wait 300000 1000000
	silent 'waits on a port that the program does not use are not its trouble' findings elsewhere.json
	scenario marked 1 rp_cnp_handled 300000
	silent 'many notices are no finding, unless sends took longer' findings marked.json
	scenario congested 1 port_xmit_wait 300000
	expect congested congestion observed
	check_finding 'waits on its own port' "$(findings congested.json)" congestion observed \
		'The fabric at port 1 of mlx5_1 was congested for .*: the switch held it back for 900000 ticks'
	ibtap report --html marked.html marked.ibt
	like "$(<marked.html)" '"portGains":\[\{"from":[0-9]+,"to":[0-9]+,"gains":\[0,300000,0\]' 'the timeline has the gains'
	check_viewers
	check_stuck_and_efa
}

on_cards three_cards --cards 3
done_testing
