#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap pull, on a synthetic session in a plain file.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"

# start_session RING_SIZE
start_session() {
	rm -f orders answers
	mkfifo orders answers
	synthesize session ./session "$1" <orders >answers &
	session=$!
	exec 3>orders 4<answers
	read -ru 4
}
push() { echo "$1" >&3 && read -ru 4; }
end_session() { exec 3>&- 4<&- && wait "$session"; }

# start_pull ARGUMENT...
start_pull() {
	: >err
	"$IBTAP" pull --session ./session "$@" >out 2>err 3>&- &
	puller=$!
	wait_for grep -q 'attached to ./session' err
}
# end_pull [SIGNAL]: sets status.
end_pull() {
	[ $# = 0 ] || kill "-$1" "$puller"
	wait "$puller" 2>/dev/null
	status=$?
}
posts() { "$IBTAP" dump --event post_send "$1" 2>/dev/null | grep -c post_send; }
has_posts() { [ "$(posts "$1")" = "$2" ]; }

start_session 1048576
push 3
start_pull --json
push 1000
ok 'events are printed while the script runs' wait_for grep -q '"wr_id":"0x3ea"' out
end_session
end_pull
is "$status $(jq -sc '[length, (map(.ts) | . == sort), (map(.cpu) | unique)]' out)" '0 [1003,true,[0,1]]' \
	'from the oldest on, in time order, until it ends'

start_session 4096
push 100
start_pull -o lossy.ibt
kill -STOP "$puller"
push 1000
push -5
kill -CONT "$puller"
end_pull INT
is "$status $("$IBTAP" dump --json lossy.ibt | jq -sc 'map(select(.event == "post_send" or .event == "loss") | .count // 1) | add')" \
	'0 1100' 'with a tiny ring and Ctrl-C, pulled and lost add up'
like "$(<err)" "in lossy.ibt, $((1100 - $(posts lossy.ibt))) lost, 5 calls skipped" 'the closing line has the losses, and the skipped calls apart'
is "$(stat -c %a lossy.ibt)" 600 'the trace is private'
end_session

start_session 16777216
start_pull -o killed.ibt
push 500
ok 'events reach the file while it runs' wait_for has_posts killed.ibt 500
end_pull KILL
like "$(posts killed.ibt) $(outcome dump killed.ibt)" '^500 .*cut short' 'and stay after SIGKILL'

push 200000
is "$("$IBTAP" pull --session ./session 2>err 3>&- | head -n 1 | wc -l) $(grep -c error err)" '1 0' 'a closed pipe ends it quietly'
end_session

# How well a block packs depends on its times, so the first one is made small.
start_session 16777216
start_pull -o small.ibt
prlimit --fsize=16384 --pid "$puller"
push 10
wait_for has_posts small.ibt 10
push 200000
end_pull
like "$(<err) status $status" 'small.ibt: File too large.*kept.*status 1' 'a write that fails is an error'
ok 'and what was written is kept' test "$(posts small.ibt)" -ge 10
push 0
end_session
like "$(outcome pull --session ./session -o failed.ibt)" 'an error ended the script.*status 1' "a script's failure is passed on"

cp lossy.ibt before.ibt
like "$(outcome pull --session ./before.ibt -o lossy.ibt)" 'not an ibtap session.*status 1' 'what is no session is refused'
ok 'and the older trace is untouched' cmp lossy.ibt before.ibt
like "$(outcome pull --session nothing)" "no session is named 'nothing'.*status 1" 'an unknown session'
truncate -s 8192 session
like "$(outcome pull --session ./session)" 'not an ibtap session.*status 1' 'a session shorter than it claims'
silent 'no temporary file is left' find . -name '.ibtap-*'
done_testing
