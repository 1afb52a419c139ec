#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# record --rotate and --keep, around a program on a synthetic libibverbs.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"
# shellcheck source=testsuite/lib/on_demand.sh
. "$SRCDIR/testsuite/lib/on_demand.sh"

{ compile_mock && compile_on_mock on_demand; } || bail_out 'the program compiles'
json() { "$IBTAP" report --json "${@:2}" 2>/dev/null | jq -c "$1"; }

# start FOLDER OPTION...
start() { mkdir -p "$1" && start_on_demand "$1.log" -o "$1/job.ibt" "${@:2}"; }
request_until() { request 10000 && test -e "$1"; }
is_named() { [ "$(json '.mr_sites[0].site' "$1")" = '"register_pool"' ]; }

start timed --rotate 200ms
for part in 1 2 3; do
	request 1000
	wait_for test -e "timed/job.00000$part.ibt"
done
ok 'a call site is named while the recording goes on' wait_for is_named timed/job.ibt
parts=(timed/job.0*)
wait_for test -e "timed/job.$(printf %06d $((${#parts[@]} + 2))).ibt"
request 500
finish
is $? 0 'a recording rotates by time'
whole='[.findings, .lost, .total.latency.count, .total.unmatched, [.qps[].created_ts > 0], (.processes | map(.exit_code)), [.files[].problem // empty]]'
is "$(json "$whole" timed)" '[[],0,3500,0,[true],[0],[]]' 'its parts together are one recording, in which nothing is lost or there twice'
like "$(<timed.log)" "ibtap: $(json .events timed) events in timed/job.ibt and its older parts, 0 lost.*No findings" '... and which is reported at the end'
mapfile -t parts < <(printf '%s\n' timed/* | sort -r)
is "$(json "$whole" "${parts[@]}")" "$(json "$whole" timed)" '... in any order'
is "$(json '[.findings, (.qps[] | .qp_type, .state, .send_queue.depth > 0), .mr_sites[0].site, .lost >= 6000]' timed/job.ibt)" \
	'[[],"RC","RTS",true,"register_pool",true]' 'the last part alone has the live objects and their call sites, and says what it lacks'
is "$(for part in timed/*; do json '[.findings[], .files[].problem // empty]' "$part"; done | sort -u)" '[]' 'each part is whole, and has no finding'
like "$(json '[.findings, (.qps | length), .files[1].problem]' timed/job.000001.ibt timed/job.000003.ibt)" \
	'^\[\[\],1,"it is part 3 of its recording and follows part 1' 'a part that is missing is said to be'
read_or_lost() { "$IBTAP" dump --json "$@" 2>/dev/null | jq -s 'map(if .event == "loss" then .count else 1 end) | add'; }
is "$(read_or_lost timed/job.000002.ibt timed/job.ibt)" "$(read_or_lost timed)" '... and exactly the missing events are counted as lost'
is "$(stat -c %a timed/* | sort -u)" 600 'all are private'

mkdir sized
echo precious >sized/job.000002.ibt
start sized --rotate=32KiB --keep 3 --no-report
wait_for request_until sized/job.000006.ibt
finish
parts=(sized/*)
is "${#parts[@]} $(<sized/job.000002.ibt)" '4 precious' "--keep leaves three files, and another recording's"
is "$(find sized -name 'job.0*' ! -name '*02.ibt' -size -32 | wc -l)" 0 '... each rotated at its size'
is "$(json '[.findings, .total.latency.count > 0, (.qps | length), .lost > 0]' "${parts[@]:1}")" '[[],true,1,true]' '... which join'
unlike "$(<sized.log)" 'findings' '--no-report leaves the findings out'

start moved --rotate 100ms --keep 1
wait_for mv moved/job.ibt taken.ibt 2>/dev/null
wait_for test -e moved/job.ibt
finish
is "$? $(ls moved)" '0 job.ibt' 'it goes on if its file is taken away'

# rerun OPTION...: a short recording of one part, in which the program fails.
rerun() { echo fail | "$IBTAP" record --user -q --rotate 1h "$@" -- ./on_demand >/dev/null; }
names_in() { (cd "$1" && echo *); }

mkdir again
echo precious >again/job.000002.ibt
"$IBTAP" record --user -q -o again/job.000003.ibt -- true
rerun -o again/job.other.ibt
rerun -o again/job.ibt
cp again/job.ibt first.ibt
rerun -o again/job.ibt --keep 3
ok 'a restarted rotation keeps the part that it was writing' cmp first.ibt again/job.000001.ibt
for _ in 1 2 3; do rerun -o again/job.ibt --keep 3; done
is "$(names_in again)" 'job.000002.ibt job.000003.ibt job.000005.ibt job.000006.ibt job.ibt job.other.ibt' \
	'--keep holds across restarts, and removes no file of another kind or series'
"$IBTAP" record --user -q --rotate 1h --keep 1 -o again/job.ibt -- ./missing 2>/dev/null
is "$(find again -type f | wc -l)" 6 '... and nothing if the command cannot start'

RANK=0 start_on_demand living.log --output-dir shared --rotate 1h --keep 2
request 1
wait_for compgen -G 'shared/*.ibt' >/dev/null
RANK=1 rerun --output-dir shared --keep 2
RANK=0 "$IBTAP" record --user -q --rotate 1h --keep 2 --output-dir shared -- true
others=(shared/*)
for _ in 1 2 3 4; do RANK=0 rerun --output-dir shared --keep 2; done
ok 'in a folder, --keep spares a running recording, another rank and another command' find "${others[@]}" -false
is "$(find shared -type f | wc -l)" 5 '... and holds across the restarts of one'
finish

start removed --rotate 100ms
wait_for test -e removed/job.000001.ibt
wait_for rm -r removed 2>/dev/null
request 10
wait_for compgen -G 'removed/job.0*' >/dev/null
finish
like "$(json .qps[0].qp_type removed/job.ibt) $(<removed.log)" '^"RC" .*was moved or removed' 'it goes on if its folder is removed, and says so'

while read -r options expected; do
	read -ra words <<<"${options//+/ }"
	like "$(outcome record --user "${words[@]}" -- touch ran)" "$expected" "$options is refused"
done <<-END
	--rotate+10m cannot tell whether '10m' is a size or a time: write 10M or 10min.*status 2
	--rotate+60 write 60M or 60min.*status 2
	--rotate+soon a size such as 100M or a time such as 30min, not 'soon'.*status 2
	--rotate+1K from 4K to 1T.*status 2
	--rotate+1ms 100 ms or more.*status 2
	--keep+3 --keep needs --rotate.*status 2
	--rotate+1h+--keep+0 from 1 to.*status 2
	--rotate+1h+--flight+1M either --flight or --rotate.*status 2
	--rotate+1h+-o+/dev/null renames a plain file.*status 1
END
ok '... before the command starts' test ! -e ran
for limit in 10M 1.5gb '100 MiB' 10min 1H 2d 1G,1h; do
	ok "--rotate $limit is taken" "$IBTAP" record --user -q --rotate "$limit" -- true
done
silent 'no temporary file is left' find . -name '.ibtap-*'
done_testing
