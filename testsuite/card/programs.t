#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Real programs under the real libmlx5, on the model of the card: right counts, right peers, and no false finding.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"

workloads=$SRCDIR/testsuite/workloads
peers_are_right='[.qps[] | select(.dest_qp_num) | .peer.qp_num == .dest_qp_num and .peer.device != .device] | length > 0 and all'

perftest_pair() {
	"$@" -F -d mlx5_0 &
	lab-await-port 18515 $! && "$@" -F -d mlx5_1 127.0.0.1 && wait $!
}

# perftest NAME TOTALS PROGRAM ARGUMENT...: the totals are sends, and bytes sent, received, written and read.
perftest() {
	recorded "$1" -- "${CALL[@]}" perftest_pair "${@:3}"
	healthy "$1" '.total | [.sends, .send_bytes, .recv_bytes, .rdma_write_bytes, .rdma_read_bytes, .unmatched]' "[$2,0]"
}

perftests() {
	perftest write_wr 300,0,0,1228800,0 ib_write_bw -n 300 -s 4096
	like "$(<write_wr.log)" 'ibv_wr. API +: ON' '... through the ibv_wr interface'
	is "$(jq "$peers_are_right" write_wr.json)" true '... and its ends, with equal QP numbers, are joined'
	perftest write_post 300,0,0,1228800,0 ib_write_bw -n 300 -s 4096 --use_old_post_send
	like "$(<write_post.log)" 'ibv_wr. API +: OFF' '... through ibv_post_send'
	perftest send_events 300,307200,307200,0,0 ib_send_bw -n 300 -s 1024 -e
	perftest send_events_post 200,12800,12800,0,0 ib_send_lat -n 100 -s 64 -e --use_old_post_send
	perftest read_events 100,0,0,0,6400 ib_read_lat -n 100 -s 64 -e
	perftest atomics 100,0,0,0,0 ib_atomic_bw -n 100
	perftest srq 200,51200,51200,0,0 ib_send_bw --use-srq -q 2 -n 100 -s 256
	perftest datagrams 100,25600,29600,0,0 ib_send_bw -c UD -n 100 -s 256
	perftest dc 100,25600,25600,0,0 ib_send_bw -c DC -n 100 -s 256
	perftest xrc 100,25600,25600,0,0 ib_send_bw -c XRC -n 100 -s 256
}

# ucx_pair TEST [ITERATIONS]
ucx_pair() {
	UCX_NET_DEVICES=mlx5_0:1 ucx_perftest -P 0 &
	lab-await-port 13337 $! && UCX_NET_DEVICES=mlx5_1:1 ucx_perftest -P 0 127.0.0.1 -w 0 -n "${2-200}" -s 8192 -t "$1" && wait $!
}

# The model is slow, and UCX sends more for set-up and to flush, so a count has a small margin.
ucx_through_verbs() {
	local test field

	for test in ucp_put_bw:rdma_write_bytes ucp_get:rdma_read_bytes tag_bw:send_bytes; do
		field=${test#*:} test=${test%:*}
		UCX_RNDV_THRESH=inf UCX_TLS=rc_verbs,ud_verbs recorded "verbs_$test" -- "${CALL[@]}" ucx_pair "$test"
		healthy "verbs_$test" ".total | [(.$field / 8192 / 10 | floor), .unmatched]" '[20,0]'
	done
	UCX_TLS=rc recorded through --through-verbs -- "${CALL[@]}" ucx_pair ucp_put_bw
	healthy through '[(.total.rdma_write_bytes / 8192 / 10 | floor), all(.qps[]; .visible and .times_approximate == null)]' '[20,true]'
}

# So few requests fit their rings, however late a look comes. A tagged message is sent, or read by its receiver.
ucx_on_its_own_queues() {
	local transport test bytes='(.send_bytes + .rdma_write_bytes + .rdma_read_bytes) / (200 * 8192) | . >= 1 and . < 1.02'

	for transport in "$@"; do
		for test in ucp_put_bw ucp_get tag_bw; do
			UCX_TLS=$transport,ud_mlx5 recorded "${transport}_$test" -- "${CALL[@]}" ucx_pair "$test"
			healthy "${transport}_$test" "[(.total | ($bytes), .unmatched), all(.qps[] | select(.sends > 0); .times_approximate)]" '[true,0,true]'
		done
	done
}

ucx_with_devx() {
	ucx_on_its_own_queues rc_mlx5 dc_mlx5
	like "$(ibtap dump rc_mlx5_ucp_get.ibt)" 'function=DEVX_CREATE_QP' 'UCX makes its QPs through DEVX'
	is "$(jq -c '[.qps[] | select(.qp_type == "RC" and .dest_qp_num) | .peer.device != .device]' rc_mlx5_ucp_get.json)" '[true,true]' \
		'... and they are joined to their peers'
	like "$(ibtap report rc_mlx5_ucp_get.ibt)" 'read from rings .* times are approximate' 'the report says how it knows'
	lacks "no trace holds a ring's copy, with its messages" ring_copy < <(ibtap dump rc_mlx5_tag_bw.ibt)
	UCX_TLS=rc_mlx5,ud_mlx5 recorded control_only --control-only -- "${CALL[@]}" ucx_pair ucp_put_bw
	healthy control_only '[.total.sends, ([.qps[].sampled.slots_posted] | max >= 200)]' '[null,true]'
}

# ucx_fault TRANSPORT FAULT CAUSE PATTERN [CULPRIT]. Before it aborts, UCX queries a failed RC QP, and so the library copies its rings. For
# DC only a look finds the error, and the wait for that stands in for UCX's backtrace.
ucx_fault() {
	local name=$1_$2 wait=true

	[ "$1" = rc_mlx5 ] || wait="timeout 60 sh -c 'until ibtap dump $name.ibt | grep -q sampled_error; do sleep 0.1; done'"
	{ BEFORE_ABORT="$wait" UCX_TLS=$1,ud_mlx5 ibtap record --user -o "$name.ibt" -- ./ucx_put "$2"; } >"$name.log" 2>&1
	card-model restore
	like "$(<"$name.log")" 'Remote access|Transport retry' "$name: UCX gives up"
	report_and_keep "$name" "$name.ibt"
	expect "$name" "$3" "$UNSTATED" "${5-}"
	check_finding "$name" "$(findings "$name.json")" "$3" 'observed|inferred' "$4"
}

ucx_faults() {
	local transport

	ok 'the UCX program compiles' cc -g -O2 -Wall -Wextra -Werror -o ucx_put "$workloads/ucx_put.c" -lucp -lucs
	export UCX_RCACHE_ENABLE=n UCX_{RC,DC}_MLX5_TIMEOUT=20ms UCX_HANDLE_ERRORS=none
	for transport in "$@"; do
		UCX_TLS=$transport,ud_mlx5 recorded "${transport}_fresh" -- ./ucx_put
		healthy "${transport}_fresh" '[.qps[].sampled.error | values] | length' 0
		ucx_fault "$transport" stale rkey-deregistered 'RDMA_WRITE of 8192 bytes used rkey.*before the error was found.*status 10'
		is "$(jq -r '.findings[0].device' "${transport}_stale.json")" mlx5_0 "... on the sender's card"
		ucx_fault "$transport" dead peer-gone SIGKILL other
		ucx_fault "$transport" dropped path-lost 'RETRY_EXC_ERR'
	done
}

without_devx() {
	mkdir no_devx && cd no_devx || exit
	ucx_on_its_own_queues rc_mlx5
	lacks 'on these cards, UCX does without DEVX' DEVX_CREATE_QP < <(ibtap dump rc_mlx5_ucp_get.ibt)
}

two_cards() {
	perftests
	ucx_through_verbs
	ucx_with_devx
	ucx_faults rc_mlx5 dc_mlx5
}

# mpi_job TRANSPORTS: rank N is on card N modulo 4.
mpi_job() {
	# shellcheck disable=SC2016 # for each rank's shell
	mpirun.openmpi -n 16 --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca btl self --mca pml ucx \
		--mca pml_ucx_tls any --mca pml_ucx_devices any --mca osc ^ucx -x UCX_TLS="$1,self" -x UCX_RNDV_SCHEME=get_zcopy \
		sh -c 'UCX_NET_DEVICES=mlx5_$((OMPI_COMM_WORLD_RANK % 4)):1 exec ./mpi_job 5 1048576'
}

mpi() {
	local joined='[.qps[] | select(.qp_type == "RC" and .dest_qp_num)] | length >= 64 and all(.peer.qp_num == .dest_qp_num)'
	ok 'the MPI job compiles' mpicc.openmpi -O2 -Wall -Wextra -Werror -o mpi_job "$workloads/mpi_job.c"
	recorded mpi_verbs -- "${CALL[@]}" mpi_job rc_verbs,ud_verbs
	healthy mpi_verbs "[(.owners | length), (.owners | map(.rdma_read_bytes) | unique), .total.unmatched, ($joined)]" '[16,[5242880],0,true]'
	recorded mpi_mlx5 -- "${CALL[@]}" mpi_job rc_mlx5,ud_mlx5
	healthy mpi_mlx5 "[(.owners | length), (.owners | map(.rdma_read_bytes) | unique), .total.unmatched, ($joined)]" '[16,[5242880],0,true]'
}

rings() {
	local pairs='[.qps[] | "\(.device[5:])>\(.peer.device[5:])"] | sort | join(" ")'
	recorded ring -- ring 4 64
	healthy ring '.owners | map([.sends, .receives, .completions, .rdma_write_bytes, .rdma_read_bytes, .unmatched]) | unique' \
		'[[192,64,196,266240,64,0]]'
	is "$(jq -r "$pairs" ring.json)" '0>0 0>1 0>3 1>0 1>1 1>2 2>1 2>2 2>3 3>0 3>2 3>3' 'each QP has its own peer'
	is "$(jq -c '[.qps[].qp_num] | unique' ring.json)" '[256,257,258]' '... though all cards give the same numbers'
	recorded leaver -- ring 4 4 2
	expect leaver peer-gone observed
	check_finding 'a rank closes its QP' "$(findings leaver.json)" peer-gone observed "The peer, QP 260 of rank2"
	is "$(jq -r '.findings[0].owner' leaver.json)" rank1 '... and its neighbour is the one that fails'
}

four_cards() {
	rings
	mpi
}

on_roce() {
	mkdir roce && cd roce || exit
	card-model drop-lookups 20
	rings
	is "$(ibtap dump ring.ibt | grep -c 'modify_qp.*ETIMEDOUT')" 20 'twenty moves to RTR had timed out, and were retried'
	perftest write_roce 300,0,0,1228800,0 ib_write_bw -x 1 -n 300 -s 4096
	ucx_on_its_own_queues rc_mlx5
	card-model drop-card 1
	like "$(ibv_devinfo -d mlx5_1)" PORT_DOWN 'a card can be dropped'
}

on_cards two_cards --cards 2
on_cards without_devx --cards 2 --no-devx
on_cards four_cards --cards 4
on_cards on_roce --cards 4 --roce
like "$(card_run --cards 17 -- true 2>&1; echo "$?")" "from 1 to 16, not '17'.*2$" 'too many cards are refused'
done_testing
