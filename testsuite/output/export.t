#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap export, on synthetic traces and on one of real traffic; babeltrace2 reads the CTF back.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"

synthesize story story.ibt
synthesize every every.ibt
synthesize steady steady.ibt 5000
cp "$SRCDIR/testsuite/trace/version1.ibt" real.ibt

# Each gives a line for each event: its time, name, and the values of some fields.
from_dump() {
	"$IBTAP" dump --json "$1" | jq -r '[.ts, .event, .pid, .qp_num // empty, (.wr_id // empty | ascii_upcase)] | join(" ")'
}
from_ctf() {
	babeltrace2 --clock-cycles --no-delta "$1" | perl -pe 's/"(\\.|[^"\\])*"//g;
		$_ = join(" ", /^\[0*(\d+)\] (\w+):/, / pid = (\d+)/, / qp_num = (\d+)/, map { uc } / wr_id = (\w+)/) . "\n"'
}

for name in story every steady real; do
	ok "$name is exported as CTF" "$IBTAP" export --format CTF -o "$name.ctf" "$name.ibt"
	from_dump "$name.ibt" >expected
	ok "and babeltrace2 reads back its $(wc -l <expected) events" cmp expected <(from_ctf "$name.ctf")
done
like "$(babeltrace2 --clock-gmt --clock-date story.ctf | sed -n 5p)" \
	'^\[2023-11-14 22:13:24.000003500\].*owner = "synthetic".*handler = "write_done".*status = \( "SUCCESS"' \
	'with the wall clock, names and symbols'
is "$(stat -c %a story.ctf story.ctf/* | xargs)" '700 600 600' 'the export is private'
ok 'an older export is replaced' "$IBTAP" export --format ctf -o every.ctf story.ibt
like "$(outcome export --format ctf -o . story.ibt)" 'holds other files.*status 1' 'another folder is not'

ok 'trace-event is written' "$IBTAP" export --format trace-event -o story.json story.ibt
is "$(jq -c '[.traceEvents[] | select(.cat == "request")] | group_by(.id2.local) |
	map([.[0].name, map(.ph + (.ts + 0 | tostring))[], .[1].args.status])' story.json)" \
	'[["rxe0 QP 419 RDMA_WRITE","b1","e3.5","SUCCESS"],["rxe0 QP 419 RDMA_WRITE","b2","e1000","REM_ACCESS_ERR"]]' \
	'overlapping requests are async slices, from post to completion'
is "$(jq -c '[.traceEvents[] | select(.name == "loss") | [.s, .args.count]]' story.json)" '[["g",7]]' 'a loss is marked for all'
is "$(jq '.traceEvents | (map(.pid) | unique) == (map(select(.name == "process_name").pid) | sort)' story.json)" true \
	'each process has a name'
is "$("$IBTAP" export --format trace-event -o - steady.ibt | jq '[.traceEvents[] | select(.ph == "e")] | length')" 5000 \
	'every request has its slice'
is "$(jq '.traceEvents | length > 1000' <("$IBTAP" export --format trace-event -o - every.ibt))" true 'events of random bytes give valid JSON'

like "$(outcome export --format svg -o x story.ibt)" "'svg'.*ctf, trace-event.*status 2" 'an unknown format'
like "$(outcome export --format trace-event -o story.ibt story.ibt)" 'would replace.*status 2' 'the trace is not overwritten'
mkdir job && cp story.ibt job/a.ibt && cp steady.ibt job/b.ibt
like "$(outcome export --format trace-event -o job/*.ibt)" 'would replace the trace job/a.ibt.*status 2' 'nor is the first of -o *.ibt'
mv job/a.ibt job/renamed
like "$(outcome export --format trace-event -o job/renamed job/b.ibt)" 'would replace the trace.*status 2' 'nor one by any name'
ok 'it is as it was' cmp story.ibt job/renamed
like "$(outcome export --format trace-event -o /dev/full story.ibt)" 'No space left.*status 1' 'a full disk'
like "$(outcome export --format trace-event -o story.json missing.ibt) $(jq type story.json)" 'status 1 "object"' \
	'a failure leaves the older export'
done_testing
