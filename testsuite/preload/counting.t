#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Every shape of request is counted and marked, on a synthetic libibverbs whose provider does nothing.
# shellcheck disable=SC2016 # for the loader
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"
for program in posts batches; do
	compile_user "$program" "$program.c" -pthread -L. -lmock -Wl,-rpath,'$ORIGIN' || bail_out "$program compiles"
done

# bytes COMMAND...: what each process sent, wrote and read, and the calls skipped; then any warning.
bytes() { summary '[.processes[] | [.send_bytes, .rdma_write_bytes, .rdma_read_bytes, .skipped]]' "$@" && cat summary.log; }

./posts mixed
is "$(bytes ./posts mixed)" "$(<expected)" 'ibv_post_send: a seeded mix of all sorts, on two QPs'
is "$(summary '[.total | [.send_bytes, .rdma_write_bytes, .rdma_read_bytes, .skipped]]' \
	"$IBTAP" record --user -o mixed.ibt -- ./posts mixed)" "$(<expected)" 'the same under a recorder'
is "$(bytes ./posts absent_sges | jq -c '.[0][:3]')" '[10,0,0]' 'SGEs that the provider would not read are not read'

# built SCENARIO EXPECTED WHAT
built() { is "$(bytes ./batches "$1")" "$2" "ibv_wr_*: $3"; }
built kinds '[[3003,30030,300300,0]]' 'each common request, alone and in batches'
built unusual '[[222,22200,4,0]]' 'lists, inline data and rare requests, after common ones'
built odd_lengths '[[22,12000000000,0,2]]' 'a length past 32 bits counts, and an unreadable one is skipped'
built long '[[45150,0,0,0]]' 'batches of every length up to 300'
built dropped '[[9,0,0,0]]' 'aborted and refused batches count nothing'
built two_qps '[[200,3000,0,0]]' 'batches open on two QPs at once'
built in_turn '[[800,80,0,0]]' 'threads use a QP in turn, and end batches that others began'
built forked '[[1110,0,0,0],[112,0,0,0]]' 'a child counts for itself, even a batch begun before the fork'
built signals '[[20000000,2000,0,0]]' 'a signal handler posts on another QP'
built swapped '[[1111,0,0,0]]' 'the provider swaps wr_complete, between batches and within one'
is "$(summary '.total.send_bytes' "$IBTAP" record --user -o swapped.ibt -- ./batches swapped)" 1111 'the same under a recorder'
built vendor '[[3,0,0,0]]' "data for a vendor's builder is not counted"
built reborn '[[1000,0,0,0]]' 'QPs that take the place of one destroyed within a batch'
./batches mixed
built mixed "$(<expected)" 'a seeded mix of all sorts, on two QPs'
built crowd '[[80000,0,0,0]]' 'QPs that find no cell'
if gdb -batch -ex run true 2>/dev/null | grep -q 'exited normally' && readelf -n "$library" | grep -q stapsdt; then
	cat >markers.gdb <<-EOF
		set breakpoint pending on
		break -probe-stap ibtap:post_send
		commands
		printf "marker %s %d %d %d %d %d %d %d %d\n", \$_probe_arg0$(printf ', $_probe_arg%d' {1..8})
		continue
		end
		break -probe-stap ibtap:post_recv
		commands
		printf "marker %s %d %d %d %d %d\n", \$_probe_arg0$(printf ', $_probe_arg%d' {1..5})
		continue
		end
	EOF
	# marked PROGRAM SCENARIO GDB-OPTION...: the marker's arguments at each hit, then the bytes counted as sent.
	marked() {
		"$IBTAP" stat --user --json -- gdb -nx -batch -ex 'set startup-with-shell off' "${@:3}" --args "./$1" "$2" >gdb.log 2>&1
		{ sed -n 's/^marker mock0 \(3 \)\?//p' gdb.log && tail -1 gdb.log | jq .total.send_bytes; } | paste -sd,
	}
	is "$(marked posts marked -x markers.gdb -ex run)" \
		"1 2 0 30 2 0 0,2 4 0 10 1 48 7,2 4 0 10 1 48 7,3 30 2 0,4 10 1 0,0 4 10 1 9,30" \
		'ibv_post_*: the markers have each send, each receive, and those of an SRQ'
	is "$(marked batches marked -x markers.gdb -ex run)" \
		"$(printf '%s\n' '1 0 2 10 1 48 7' '2 2 2 20 1 0 0' '3 4 2 30 1 48 7' '4 3 10 40 1 0 0' '5 1 2 50 1 48 7' \
			'6 0 2 60 1 48 7' '7 2 2 70 2 0 0' '8 2 2 0 0 0 0' 130 | paste -sd,)" \
		'ibv_wr_*: the marker has each request, in order, and none that was aborted'
	is "$(marked batches marked_late -ex run -x markers.gdb -ex continue)" '4 2 2 100 1 0 0,5 2 2 1000 1 0 0,1121' \
		'a probe armed within a batch has the requests built after it, and all are counted'
else
	skip "the marker's arguments" 'needs gdb, ptrace and sys/sdt.h'
fi
done_testing
