#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The file that report --html writes from synthetic traces, and its errors.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
cd "$SCRATCH" || exit 1

synthetic_trace=$BUILDDIR/testsuite/output/synthetic_trace

# refused NAME STATUS REGEX ARGUMENT...
refused() {
	local message status=0

	message=$("$IBTAP" report "${@:4}" 2>&1) || status=$?
	like "$status $message" "^$2 .*$3" "$1"
}

without_nonce() { sed -E 's/[0-9]{20}-[0-9]{20}//g' "$@"; }

"$synthetic_trace" t.ibt 3 1000 1
is "$("$IBTAP" report --html page.html t.ibt 2>&1; echo $?)" 0 'the page is written quietly'
is "$(stat -c %a page.html)" 600 'for its owner alone'
ok 'it holds the library with its licence' grep -q '@license .*dygraphs.*MIT' page.html
is "$(grep -c sourceMappingURL page.html)" 0 'and no link to a source map'
ok 'its findings can be read without scripts' grep -q '^<dt>Request</dt><dd>RDMA_WRITE of 4096 bytes at 0x…000, rkey 0x5678, wr_id 0x…770<' page.html

like "$("$IBTAP" report --all t.ibt)" 'fedc1000.*ffff888012341770.*ffffffffc0abc123.*ffff888012340000' 'the text report shows addresses'
is "$(grep -ciE 'fedc|ffff8880|c0abc|[0-9]{18}[^-0-9"'\'']' page.html)" 0 'the page shows none of them'
ok 'a caller without a name keeps three digits' grep -q '<td class="long">0x…123$' page.html
ok "and so does a pointer in the kernel's own words" grep -q 'read fault at …000<' page.html

is "$("$IBTAP" report --json --html both.html t.ibt)" "$("$IBTAP" report --json t.ibt)" '--json prints the same with --html'
isnt "$(grep -m1 nonce both.html)" "$(grep -m1 nonce page.html)" 'each page has its own nonce'
ok '- is standard output' cmp <("$IBTAP" report --html - t.ibt | without_nonce) <(without_nonce page.html)
is "$("$IBTAP" report --html - <(cat t.ibt) | grep '^"total"')" "$(grep '^"total"' page.html)" 'a trace may be a pipe'

"$synthetic_trace" long.ibt 1200 400000 1100
"$IBTAP" report --html long.html long.ibt
ok 'many events, QPs and findings stay within 8 MiB' test "$(stat -c %s long.html)" -lt $((8 << 20))
head -c $(($(stat -c %s long.ibt) / 2)) long.ibt >cut.ibt
"$IBTAP" report --html cut.html cut.ibt 2>cut.log
ok 'the page of a cut trace says what the warning says' grep -qF "<li>cut.ibt: $(sed 's/^ibtap: warning: \(cut.ibt: \)\?//' cut.log)</li>" cut.html

"$synthetic_trace" other.ibt 3 1000 0 other
"$IBTAP" report --html hosts.html t.ibt other.ibt
ok 'two hosts are told apart' grep -q '<h3>other <b>other</b></h3>' hosts.html
ok 'and their clocks are not taken on trust' grep -q 'clock of other cannot be checked' hosts.html

cp t.ibt trace
cp page.html before.html
echo text >junk
refused 'the page does not replace its trace' 2 'would replace the trace ./trace' --html ./trace trace
refused 'nor another, when its name is forgotten' 2 'would replace the trace other.ibt' --html other.ibt t.ibt
refused "nor is it given a trace's name" 2 'name of the output' --html new.ibt t.ibt
refused 'two formats do not share standard output' 2 'both' --json --html - t.ibt
refused '--qp is refused' 2 'every QP' --qp 100 --html page.html t.ibt
refused 'a missing folder is named' 1 'cannot create none/page.html' --html none/page.html t.ibt
refused 'a full disk is an error' 1 'No space left' --html /dev/full t.ibt
refused 'what is no trace is named' 1 junk --html page.html junk
IBTAP_DYGRAPHS=absent.js refused 'a missing library names its package' 1 'absent.js.*libjs-dygraphs' --html page.html t.ibt
IBTAP_DYGRAPHS=junk refused 'and so does a wrong one' 1 'junk is not.*libjs-dygraphs' --html page.html t.ibt
ok 'none of that changed the earlier page' cmp page.html before.html
silent 'or left a file behind' find . -name '.ibtap-*'
done_testing
