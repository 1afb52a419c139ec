#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Folders as recordings on the synthetic libibverbs leave them: with snapshots, used twice, and with unreadable files.
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"

json() { "$IBTAP" report --json "${@:2}" 2>/dev/null | jq -c "$1"; }
outcome() { "$IBTAP" "$@" 2>&1; echo "status $?"; }
page() { "$IBTAP" report --html - "$@" 2>/dev/null | sed '/<footer>/,$d'; }
record() { "$IBTAP" record --user --quiet --output-dir "$@"; }

mkfifo asks
"$IBTAP" record --user --output-dir snapshots --flight 64M -- ./counted serve 2 <asks >answers 2>log &
exec 7>asks
echo 300 >&7
wait_for grep -qs 'done' answers
kill -USR1 $!
wait_for grep -qs 'saved a snapshot' log
echo 200 >&7
wait $!
exec 7>&-
files=(snapshots/*)
is "${#files[@]} $(json '[.total.sends, .lost, .runs]' snapshots)" '2 [500,0,null]' \
	'a snapshot beside its recording is one run, with the true count'
is "$(json '[.events, .findings]' snapshots)" "$(json '[.events, .findings]' snapshots/*."$!".ibt)" '... and the findings of the recording alone'
is "$("$IBTAP" dump --event post_send snapshots 2>&1 | wc -l)" 500 '... in dump'
"$IBTAP" export --format ctf -o snapshots.ctf snapshots
is "$(babeltrace2 snapshots.ctf | grep -c ' post_send: ')" 500 '... and in export'

mkdir used
"$BUILDDIR/testsuite/analysis/make_trace" rude-names 0 used/node.rank0.7.ibt || bail_out make_trace
RANK=0 record used -- ./counted mrs 3
like "$(outcome report used)" '^No findings.*the latest of 2 runs, and 1 other run has findings.* 2 .*no findings .this report.* 1 .*1 finding: unexplained.*status 0$' \
	'in a folder that was used twice, the latest run is reported, and the (synthetic) old failure is counted'
is "$(json '[.findings, .processes[].owner, .run, [.runs[] | .run, .findings, .causes, (.files | length)]]' used/*)" \
	'[[],"counted",2,[1,1,["unexplained"],1,2,0,[],1]]' '... in JSON, also from a pattern'
like "$(page used)" 'id="runs".*the latest of 2 runs.*<td class="n">1<td>[^<]*UTC.*1 finding: unexplained' '... and on the page'
like "$(outcome report --all --run 1 used)" '^unexplained.* 1 .*unexplained .this report' '--run chooses an earlier one'
is "$(json '[(.findings | length), .processes[].owner, .run, [.runs[].findings]]' --run all used)" '[1,"counted",null,[1,0]]' '--run all joins them'
like "$(outcome report --run 3 used)" 'no run 3: the files hold 2 runs.*status 1$' 'a run that is not there is an error'
like "$(outcome report --run last used)" "a number or 'all'.*status 2$" 'and another word is wrong use'
RANK=0 record used -- true
is "$(json '[.run, .total.visible]' used)" '[3,false]' 'a rank that ends before it opens a device is a run too'
for _ in 1 2; do record rankless -- ./counted writes 10; done
is "$(json .run rankless) $(json .run rankless/*)" '2 2' 'so is a program without a rank that comes again'

for rank in 0 1; do RANK=$rank record broken -- ./counted writes 10; done
whole=(broken/*)
: >broken/empty.ibt
head -c 40 "${whole[0]}" >broken/cut.ibt
echo text >broken/$'text\e<b>.ibt'
ln -s nowhere broken/link.ibt
: >broken/older.ibt.old
is "$(json '[.total.sends, .runs, (.unreadable_files[].path | .[7:11])]' broken)" '[20,null,"cut.","empt","link","text"]' \
	'unreadable files in a folder are listed, and the others are read'
is "$(json '[.total.sends, (.unreadable_files | length)]' broken/*.ibt)" '[20,4]' '... also from a pattern'
like "$("$IBTAP" report broken 2>/dev/null)" '^[^;]*; 4 files could not be read.*Left out: broken/empty.ibt is not an ibtap trace: it is empty' '... in the text'
like "$(page broken)" 'Left out: empty.ibt is not an ibtap trace: it is empty' '... and on the page, without their folder'
unlike "$(outcome report --all broken; page broken | grep 'Left out')" $'\e|<b>.ibt<' '... where their names stay text'
like "$(outcome dump --event post_send broken)" 'left out: broken/empty.ibt.*post_send.*status 0$' 'dump leaves them out too'
like "$(outcome export --format ctf -o broken.ctf broken)" 'left out: broken/empty.ibt.*status 0$' 'and so does export'
like "$(outcome report broken/empty.ibt)" '^ibtap: [^:]*:? ?broken/empty.ibt is not an ibtap trace: it is empty.status 1$' 'a file that is given alone is an error'
like "$(outcome report broken/{empty,cut}.ibt)" 'empty.ibt.*cut.ibt.*none of the 2 files can be read.*status 1$' 'so are files of which none can be read'
like "$(outcome report "${whole[0]}" mistyped.ibt)" 'mistyped.ibt: No such file.*status 1$' 'and a name that no file has'
done_testing
