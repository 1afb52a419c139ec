#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Synthetic traces of a cluster's size: many files, many connections, many blocks. The benchmark `cluster` has the times.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
cd "$SCRATCH" || exit 1

make_trace() { "$BUILDDIR/testsuite/analysis/make_trace" "$@" || bail_out "make_trace $*"; }
make_cluster() { { mkdir "$4" && "$BUILDDIR/testsuite/analysis/make_cluster" "$@"; } || bail_out "make_cluster $*"; }
json() { "$IBTAP" report --json "${@:2}" | jq -c "$1"; }
# For a ring of hosts: the QPs whose peer is on the right neighbour.
# shellcheck disable=SC2016 # for jq
joined='(.hosts | length) as $hosts | [.qps[] | select(.peer) |
	select(((.host[4:] | tonumber) + $hosts + .qp_num % 2 * 2 - 1) % $hosts == (.peer.host[4:] | tonumber))] | length'

make_cluster writes 5000 4 writes
is "$(ulimit -n 64 && json "[.findings, .total.latency.count, ($joined), all(.hosts[]; .clock_error_ns)]" writes)" \
	'[[],20000,10000,true]' '5,000 files are joined with 64 descriptors: every request, peer and clock'
is "$(ulimit -n 64 && "$IBTAP" dump --event completion writes | wc -l)" 20000 '... and dumped'

make_cluster inspection 600 77 inspected
is "$(json "[(.findings[] | .cause, .culprit.rank), ($joined)]" inspected)" '["stalled-process",77,4800]' \
	'inspected ranks with the same QP numbers and no addresses find their peers, and the one that sleeps'
make_cluster hang 600 77 hang
is "$(json '[.findings[] | .cause, .culprit.rank]' hang)" '["stalled-process",77]' 'so do recorded ones'

# Unfolded, each of these takes over 300 MB.
capped() { (ulimit -v 150000 && "$@"); }
sums='[.findings, [.owners[].qps], .total.send_bytes, .total.recv_bytes > 0, (.qps | length) + .omitted.qps]'
make_trace connections 100000 connections.ibt
is "$(capped "$IBTAP" report --json connections.ibt | jq -c "$sums")" '[[],[100000,100000],6400000,false,200000]' \
	'100,000 connections that come and go fit in bounded memory, and in the sums'
like "$(capped "$IBTAP" report --html page.html connections.ibt && grep 'id="qp-count"' page.html)" '>200000<' '... and on the page'
ok '... which stays small' test "$(stat -c %s page.html)" -lt 2000000
make_trace strangers 100000 strangers.ibt
is "$(capped "$IBTAP" report --json strangers.ibt | jq -c "$sums")" '[[],[100000,100000],6400000,false,200000]' \
	'... also if their control events were lost'
like "$("$IBTAP" report strangers.ibt)" '[0-9]+ QPs ended or fell idle with no finding, and count in the sums only' '... which the report says'
"$BUILDDIR/libtool" --mode=execute valgrind -q --leak-check=full --log-file=valgrind.log \
	"$BUILDDIR/testsuite/analysis/synthetic_folding" >/dev/null
is "$? $(<valgrind.log)" '0 ' 'folding neither misuses nor leaks memory'

make_trace in-flight 1000000 in-flight.ibt
like "$(ulimit -v 200000 && "$IBTAP" report in-flight.ibt)" '^No findings.*[0-9]+ buffers were not checked for races' \
	'a million requests in flight fit in bounded memory, and the report says what it left out'

make_trace blocks 100000 blocks.ibt
is "$(json .total.latency.count blocks.ibt)" 100000 'a trace of 100,000 blocks is read whole'
is "$("$IBTAP" dump --json --from 100s --to 101s blocks.ibt | jq -sc '[length, .[0].wr_id]')" '[1280,"0xfa00"]' '... and from any time'
done_testing
