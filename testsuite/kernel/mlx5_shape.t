#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# On a synthetic device in the shape of mlx5: GSI traffic is seen once, every QP is listed, and counting asks no firmware.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/events.sh
. "$(dirname "$0")/../lib/events.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$(dirname "$0")/../lib/kernel.sh"

PARAMETERS=/sys/module/mlx5_ib/parameters
exchange=(sh -c "echo 5 >$PARAMETERS/run")

compile() {
	ok 'a script compiles' build_script script -e "$SAY_ARMED"'
		probe ib.post_send, ib.post_recv { if (device == "shape0") printf("%s %d\n", name, qp_num) }
		probe ib.poll_cq { if (device == "shape0") printf("%s %d\n", name, count) }'
}

query() { ibtap dump --json /tmp/shape.ibt >/tmp/events.json && query_events /tmp/events.json "$1"; }

check_traffic() {
	local attach

	for attach in direct probes; do
		ibtap record --kernel --attach "$attach" -o /tmp/shape.ibt -- "${exchange[@]}" 2>/dev/null
		is "$(query 'map(select(.event | test("^(post|completion)"))) | tally("\(.event) \(.qp_num) \(.opcode // "")")')" \
			'5 completion 1 RECV, 5 completion 1 SEND, 5 completion 101 SEND, 5 post_recv 1 , 5 post_send 1 SEND, 5 post_send 101 SEND' \
			"$1, $attach: each request and each completion is recorded once"
	done
	is "$(ibtap stat --kernel --json -- "${exchange[@]}" | jq -c '.kernel_total | [.send_bytes, .recv_bytes, .skipped]')" \
		"[$((10 * 256)),$((5 * 296)),0]" "$1: and counted once"
	start_script script
	"${exchange[@]}"
	stop_script "$script_pid"
	is "$(grep -v armed /tmp/script.out | tally)" '15 ib.poll_cq 1, 5 ib.post_recv 1, 5 ib.post_send 1, 5 ib.post_send 101' \
		"$1: a script sees the same"
}

guest() {
	local before

	ok 'the synthetic device loads' insmod "$LAB_MODULES/mlx5_ib.ko"
	check_traffic 'one hidden QP'
	echo 1 >"$PARAMETERS/has_sender"
	check_traffic 'a second one that sends'
	is "$(ibtap report --json /tmp/shape.ibt | jq -c '[.findings, .total.unmatched]')" '[[],0]' 'every completion finds its request'
	is "$(query 'of("qp_existing") | map(select(.qp_type == "DRIVER").qp_num)')" '[102]' "a QP of the driver's own type is listed"

	before=$(<"$PARAMETERS/queries")
	like "$before" '^[1-9]' 'that list costs a query for each QP'
	logged /tmp/stat.log 'stat counts both sides' ibtap stat -- "${exchange[@]}"
	is "$(<"$PARAMETERS/queries")" "$before" '... with no query'
}

run_in_guest
