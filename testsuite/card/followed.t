#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Open MPI on the queues that UCX drives itself by default: the rank that is late or stuck is named, from their rings alone.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"

mpi=(LIBRARY=openmpi TRANSPORT=rc_mlx5 RANKS=3 BYTES=1024 SHAPE=alltoall STEPS=26)

jobs_on_rings() {
	ok 'the MPI job compiles' compile_training openmpi
	trained healthy '' "${mpi[@]}" STEPS=12
	trained straggler 'straggler 1' "${mpi[@]}" FAULT=slow VICTIMS=2 LATE_PERCENT=200
	like "$(verdict straggler/traces)" 'read from its rings' '... which says how it is known'
	trained spin 'stalled-process 2' "${mpi[@]}" FAULT=spin VICTIMS=4 COMPUTE_MS=100
	like "$(<spin/times)" stall '... which ends the recording, though no poll shows'
	lacks '... and nobody is said not to poll' 'not polling' < <(verdict spin/traces)
	trained dc_straggler 'straggler 0' "${mpi[@]}" TRANSPORT=dc_mlx5 FAULT=slow VICTIMS=1 LATE_PERCENT=200 STEPS=40
}

has_reads() { ibtap dump attached.ibt 2>/dev/null | grep -q 'post_send.*RDMA_READ'; }
has_begun() { ibtap stat --user --json -i 0.1 -n 1 2>/dev/null | jq -e 'any(.processes[]; .rdma_read_bytes > 0)' >/dev/null; }

# ucx_perftest gets one message at a time, until it is killed.
running_program() {
	local server client recorder

	export UCX_TLS=rc_mlx5,ud_mlx5 LD_PRELOAD
	LD_PRELOAD+=:$(find /usr -name libibtap-preload.so)
	UCX_NET_DEVICES=mlx5_0:1 ucx_perftest -P 0 >server.log 2>&1 &
	server=$!
	lab-await-port 13337 "$server"
	UCX_NET_DEVICES=mlx5_1:1 ucx_perftest -P 0 127.0.0.1 -n 100000000 -s 1048576 -t ucp_get >client.log 2>&1 &
	client=$!
	ok 'stat counts the bytes of a running UCX program' wait_for has_begun
	is "$(ibtap stat --user --json --by qp -i 0.5 -n 1 2>/dev/null |
		jq -c '[.qps[] | select(.rdma_read_bytes > 0) | [.device, .read_from_rings, .rdma_read_bytes % 1048576]]')" '[["mlx5_1",true,0]]' '... for its QP too'
	ibtap record --user --no-report --pid "$server,$client" -o attached.ibt 2>attached.log &
	recorder=$!
	ok 'a recording that begins late has its requests' wait_for has_reads
	kill "$recorder" && wait "$recorder"
	is "$(ibtap report --json attached.ibt | jq -c '[.findings, [.qps[] | select(.rdma_read_bytes > 0) | .peer.device, .times_approximate]]')" \
		'[[],["mlx5_0",true]]' '... and its peer, and no finding'
	kill -KILL "$server" "$client"
	wait 2>/dev/null
}

on_cards jobs_on_rings --cards 3
on_cards running_program --cards 2
done_testing
