#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The report verb on synthetic traces: its interface, its memory, and input that makes no sense.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
cd "$SCRATCH" || exit 1

make_trace() { "$BUILDDIR/testsuite/analysis/make_trace" "$@" || bail_out "make_trace $*"; }
json() { "$IBTAP" report --json "${@:2}" | jq -c "$1"; }
outcome() { "$IBTAP" report "$@" 2>&1; echo "status $?"; }

make_trace traffic 2000 small.ibt
like "$(outcome small.ibt)" '^No findings in 2006 events.*Users.*synthetic.10. +1 +62.5 KiB +0 B +0 .*Flows.*LIMITED BY.*synthetic.10. .* 62.5 KiB .* link [0-9]+%.*0 lost.*--all.*status 0$' \
	'by default the text has a row for each user, and for each flow with its limits'
ok '... and fits one screen' test "$(outcome small.ibt | wc -l)" -le 24
like "$(outcome --all small.ibt)" '^No findings in 2006 events.*Traffic by owner.*62.5 KiB.*P99.9.*####.*Queues.*MRs by call site.*0 lost.*status 0$' \
	'--all has the other sections'
text_headings() { outcome --all "$1" | grep -E '^  [A-Z]+  [A-Z0-9. ]+$' | tr -s ' ' | sort; }
page_headings() { outcome --html - "$1" | sed -n '/^<thead>/{s/<th>Notes//; s/<[^>]*>/ /g; s/ $//p}' | tr -s ' ' | tr '[:lower:]' '[:upper:]' | sort; }
is "$(text_headings small.ibt | wc -l) $(page_headings small.ibt)" "8 $(text_headings small.ibt)" 'the page has the same tables, with the same columns'
is "$(json '[.findings, .lost, .total.rdma_write_bytes, .qps[0].send_queue.peak, .qps[0].peer.qp_num]' small.ibt)" \
	'[[],0,64000,9,18]' 'the JSON has the figures'
like "$(outcome small.ibt)" 'synthetic.20. +1 +0 B +62.5 KiB ' 'the passive end has the bytes that were written to it'
is "$(json '.owners[1] | [.pid, .total_bytes, .peer_write_bytes, .in_bytes, .in_complete, .out_bytes]' small.ibt)" \
	'[20,0,64000,64000,true,0]' '... in fields of their own'
make_trace wide-names 0 alone.ibt
like "$(outcome alone.ibt)" 'plain.10. +1 +>=64 B +- .*Bytes marked >= are lower bounds' 'what a peer may have moved unseen is not shown as 0'
is "$(json '.owners[0] | [.out_bytes, .out_complete, .in_bytes, .in_complete, .peer_write_bytes]' alone.ibt)" \
	'[64,false,null,false,null]' '... nor given as 0 in JSON'
like "$(outcome --html - alone.ibt | grep 'plain.10.<td')" '&#62;=64 B<td class="n">-' '... nor on the page'
is "$(json .events - <small.ibt)" 2006 'a trace may come on stdin'
is "$(json '[.qps[].qp_num]' --qp 0x11 small.ibt)" '[17]' '--qp keeps to one QP'
like "$(outcome --qp 99 small.ibt)" 'has no QP 99.*status 1$' 'and fails if there is none'
like "$(outcome)" 'at least one trace file.*status 2$' 'no file is wrong use'
like "$(outcome missing.ibt)" 'missing.ibt.*status 1$' 'a missing file is a failure'

cp small.ibt copy.ibt
is "$(json .total.rdma_write_bytes small.ibt copy.ibt small.ibt 2>said) $(grep -c 'same trace as small.ibt' said)" '64000 2' \
	'a trace that is given twice counts once'

make_trace traffic 400000 long.ibt
head -c $(($(stat -c %s long.ibt) / 2)) long.ibt >cut.ibt
like "$(outcome cut.ibt)" 'No findings in [0-9]+ events; .*not whole.*status 0$' 'a cut file is read, and not called fine'
like "$(outcome cut.ibt long.ibt)" '^No findings in 400006 events\..*; 0 lost' 'a part of a trace beside the whole counts once'

make_trace early-end 150 early.ibt
like "$(outcome early.ibt)" '^No findings[^.]*the recording ended before what it watched.*rank 0 .*its recording ended early.*ENDED_EARLY: notice 150' \
	'the first screen shows an early end, whatever other notices there are'

# A kernel trace's symbols are stamped before its first event.
version1=$SRCDIR/testsuite/trace/version1.ibt
is "$(json .first_ts "$version1")" "$("$IBTAP" dump --json "$version1" | head -n 1 | jq .ts)" 'report and dump count from the same event'

make_trace rude-names 0 rude.ibt
unlike "$(outcome rude.ibt; outcome --all rude.ibt; outcome --qp 17 rude.ibt)" $'[\033\t]' 'names cannot control the terminal'
is "$(json '.findings[0].owner' rude.ibt)" '"a\"\u001b[2J\n\t�%s"' 'and stay text in JSON'

make_trace wide-names 0 wide.ibt
# wc -L counts a terminal's cells.
is "$(outcome --all wide.ibt | grep -A4 '^Traffic by owner' | grep -o '.*\] *1 ' | while IFS= read -r row; do LC_ALL=C.UTF-8 wc -L <<<"$row"; done | uniq -c | awk '{ print $1 }')" \
	3 'names that are not ASCII keep the columns straight'

# Each of these would need several times the cap, if the report kept a hundred bytes per event.
capped() { (ulimit -v 100000 && json "$@"); }
make_trace traffic 4000000 big.ibt
is "$(capped .total.latency.count big.ibt)" 2000000 'four million events fit in bounded memory'
make_trace passing-mrs 1500000 big.ibt
is "$(capped '.mr_sites[0] | [.registered, .live]' big.ibt)" '[1500000,0]' 'so do 1.5 million MRs that come and go'
make_trace live-mrs 100000 big.ibt
is "$(capped '[.findings, .mr_sites[0].live]' big.ibt)" '[[],100001]' 'and 100,000 live MRs'
make_trace qps 10000 big.ibt
is "$(capped '[.findings, ([.qps[].peer.qp_num // empty] | length)]' big.ibt)" '[[],10002]' 'and 10,000 QPs, each joined to its peer'

for seed in 1 2 3 4 5 6 7 8 29; do
	make_trace chaos $seed "chaos$seed.ibt"
done
is "$(json '.findings | length > 0' chaos?.ibt)" true 'random events give valid JSON'
is "$(json '.findings | length > 0' chaos29.ibt)" true '... also where a second record of a QP lacks its CQs'
is "$(json '.omitted.findings > 0' chaos?.ibt) $("$IBTAP" report --html chaos.html chaos?.ibt 2>/dev/null; echo $?) $(grep -c '^<tr.*(null)' chaos.html)" \
	'true 0 0' '... and a page, also with more findings than the report keeps'
"$BUILDDIR/libtool" --mode=execute valgrind -q --leak-check=full --log-file=valgrind.log \
	"$IBTAP" report --qp 2 chaos[123].ibt >/dev/null
is "$? $(<valgrind.log)" '0 ' 'and neither misuse nor leak memory'
done_testing
