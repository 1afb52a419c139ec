#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Which ports' counters a recording reads, and what stat shows of a passive end. On the model; the counters are synthetic.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"

counter_of() { echo "/sys/class/infiniband/mlx5_$1/ports/1/counters/port_xmit_packets"; }

# A file's time of access shows whether anybody has read it since.
reset_counters() {
	local card file

	for card in 0 1 2 3; do
		file=$(counter_of "$card")
		mkdir -p "${file%/*}" && echo 100 >"$file" && touch -a -d @0 "$file"
	done
}

was_read() { [ "$(stat -c %X "$(counter_of "$1")")" != 0 ]; }
cards_read() { for card in 0 1 2 3; do ! was_read "$card" || echo "$card"; done | xargs echo cards; }

ucx_pair() {
	UCX_NET_DEVICES=mlx5_0:1 ucx_perftest -P 0 &
	lab-await-port 13337 $! && UCX_NET_DEVICES=mlx5_2:1 ucx_perftest -P 0 127.0.0.1 -w 0 -n 20 -t tag_bw && wait $!
}

has_baseline() { ibtap dump --json "$1.ibt" 2>/dev/null | grep -q port_counter; }

# The server binds its QP, and then waits for the client. So the counter rises before any traffic.
rise_before_traffic() {
	ibv_rc_pingpong -d mlx5_1 -n 10 &
	lab-await-port 18515 $! && wait_for has_baseline early && echo 107 >"$(counter_of 1)" &&
		ibv_rc_pingpong -d mlx5_0 -n 10 localhost && wait $!
}

check_commands() {
	reset_counters
	recorded idle -- ibv_devinfo
	is "$(cards_read)" cards 'a program that only opens the cards has no counter read'
	UCX_TLS=rc_verbs,ud_verbs recorded ucx -- "${CALL[@]}" ucx_pair
	is "$(ibtap dump --json ucx.ibt | jq -cs 'map(select(.event == "qp_create").device) | unique | length')" 4 'UCX makes QPs on every card'
	is "$(cards_read)" 'cards 0 2' '... and only the counters of the two that it uses are read'
	reset_counters
	recorded early -- "${CALL[@]}" rise_before_traffic
	is "$(jq -c '.ports[] | select(.device == "mlx5_1").counters' early.json)" '{"local_ack_timeout_err":0,"port_xmit_packets":7}' 'the baseline comes before the traffic'
	reset_counters
	UCX_TLS=rc_verbs,ud_verbs recorded filtered --device mlx5_2 -- "${CALL[@]}" ucx_pair
	is "$(cards_read)" 'cards 2' '--device leaves out the other card'
}

check_running() {
	local server recorder

	LD_PRELOAD="$(echo /usr/lib*/ibtap/libibtap-preload.so) $LD_PRELOAD" ibv_rc_pingpong -d mlx5_3 >/dev/null &
	server=$!
	lab-await-port 18515 "$server"
	reset_counters
	ibtap record --user --pid "$server" -o running.ibt 2>running.log &
	recorder=$!
	wait_for was_read 3
	kill "$recorder" && wait "$recorder"
	is "$(cards_read)" 'cards 3' "record --pid reads its program's port alone"
	reset_counters
	ibtap inspect "$server" >inspect.log 2>&1
	is "$(cards_read)" 'cards 3' '... and so does inspect'
	kill "$server"
}

# pair PROGRAM OPTION...
pair() {
	"$@" -d mlx5_0 >/dev/null &
	lab-await-port 18515 $! && "$@" -d mlx5_1 127.0.0.1 >/dev/null && wait $!
}

# bytes_of PROGRAM OPTION...: SEND, RECV, WRITE, READ and TOTAL of both ends and of their sum, then the legend's start.
bytes_of() {
	ibtap stat --user -- "${CALL[@]}" pair "$@" 2>&1 | awk '/^(ibv?_|_Total)/ { print $2, $3, $4, $5, $6 } /^note: \+/ { print $2, $3, $4 }' | xargs -d '\n' printf '%s; '
}

check_passive_end() {
	is "$(bytes_of ib_write_bw -F -n 256 -s 4096)" '0 - 1048576 0 1048576+; 0 - 0 0 -; 0 - 1048576 0 1048576+; + at least,; ' \
		'stat gives no plain 0 for the bytes that came in by RDMA write'
	is "$(bytes_of ibv_rc_pingpong -n 10 -s 100)" '1000 1000 0 0 2000; 1000 1000 0 0 2000; 2000 2000 0 0 4000; ' \
		'... and exact figures for a program that gives its peer no access'
}

four_cards() {
	check_commands
	check_running
	check_passive_end
}

on_cards four_cards --cards 4
done_testing
