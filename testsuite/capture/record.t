#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap record around commands that do no RDMA: exit status, signals, stdio and the output file.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"

is_whole() { ! "$IBTAP" dump "$1" 2>&1 | grep -qE '^ibtap: (warning|error)'; }

# start_waiting OPTION...: records a command that waits, and exits with 9 on SIGTERM.
start_waiting() {
	rm -f ready
	"$IBTAP" record --user "$@" -- bash -c 'trap "exit 9" TERM; echo $$ >ready; for _ in {1..6000}; do sleep 0.05; done' 2>err &
	recorder=$!
	wait_for test -s ready
}

like "$(outcome record --user -- sh -c 'exit 7')" 'armed.*ibtap.ibt.*No findings.*status 7' "the command's status, after the findings"
ok 'the default file is whole' is_whole ibtap.ibt
is "$(echo in | "$IBTAP" record --user -- sh -c 'cat; echo "$@"' sh --help -o 2>/dev/null)" $'in\n--help -o' \
	'stdin, stdout and arguments are untouched'
state='grep -E "^Sig(Blk|Ign)" /proc/self/status; ls /proc/self/fd'
is "$(trap '' PIPE && "$IBTAP" record --user -- sh -c "$state" 2>/dev/null)" "$(trap '' PIPE && sh -c "$state" 2>/dev/null)" \
	'and so are its signals and descriptors'

cp ibtap.ibt before.ibt
like "$(outcome record --user -- ./missing)" 'cannot run ./missing.*status 127' 'a missing command'
like "$(outcome record --user -- ./before.ibt)" 'Permission denied.*status 126' 'one that cannot be run'
ok 'neither replaces the older trace' cmp ibtap.ibt before.ibt
like "$(outcome record --user -o no/such.ibt -- touch ran)" 'cannot create no/such.ibt.*status 1' 'a file that cannot be made'
like "$(outcome record --user --flight 1M -o no/such.ibt -- touch ran)" 'cannot create.*status 1' 'also for a flight recorder'
ok 'the command did not start' test ! -e ran

"$IBTAP" record --user -q -- true
ok 'a new recording keeps the previous file as FILE.old' cmp ibtap.ibt.old before.ibt
: >empty.ibt
"$IBTAP" record --user -q -o empty.ibt -- true
ok '... unless that was empty' test -s empty.ibt -a ! -e empty.ibt.old

chmod 644 ibtap.ibt
ln -s ibtap.ibt own.ibt
"$IBTAP" record --user -o own.ibt -- true 2>/dev/null
is "$(stat -c '%F %a' own.ibt ibtap.ibt | xargs)" 'symbolic link 777 regular file 600' 'our own link is followed, and the trace is private'
if chown -h 12345 own.ibt 2>/dev/null; then
	like "$(outcome record --user -o own.ibt -- true)" 'link of another user.*status 1' "another user's link is not"
else
	skip "another user's link is not" 'needs root'
fi

start_waiting -o term.ibt
kill -TERM "$recorder"
wait "$recorder"
is $? 9 'SIGTERM goes to the command'
ok 'and the trace is whole' is_whole term.ibt

mkdir ranks
ranks=()
for rank in 1 2 3 4; do
	"$IBTAP" record --user --qp "$rank" -o ranks/job.ibt -- sh -c ": >started$rank; until [ -e end ]; do sleep 0.05; done" 2>"rank$rank.err" &
	ranks+=($!)
done
wait_for test -e started1 -a -e started2 -a -e started3 -a -e started4
like "$(outcome export --format trace-event -o ranks/job.ibt term.ibt)" 'would replace.*status 2' 'a running recording is not exported over'
touch end
wait "${ranks[@]}"
is "$(for file in ranks/*; do "$IBTAP" dump "$file" 2>&1 | grep -o 'qp=[0-9]'; done | sort | xargs)" 'qp=1 qp=2 qp=3 qp=4' \
	'ranks that are given one name each keep their trace'
is "$(cat rank?.err | grep -c 'ranks/job.ibt belongs to another recording, so this one goes to ranks/job\..*\.ibt')" 3 '... and say where'
like "$(outcome record --user -o ranks/job.ibt -- true)" 'side to ranks/job.ibt' '... while a finished trace gives up its name'

states_are() { [[ $(ps -o stat= -p "$recorder,$(<ready)" | cut -c 1 | xargs) =~ ^$1$ ]]; }
# The kernel ignores SIGTSTP in a group with no shell to go back to.
set -m
start_waiting -o stopped.ibt
set +m
kill -TSTP "$recorder"
ok 'SIGTSTP stops both the command and the recorder' wait_for states_are 'T T'
kill -CONT "$recorder"
ok 'and SIGCONT wakes both' wait_for states_are '[RS] [RS]'
kill -TERM "$recorder"
wait "$recorder"

start_waiting --flight 1MiB --until error -o flight.ibt
kill -USR1 "$recorder"
wait_for grep -q 'snapshot.*flight.1.ibt' err
kill -TERM "$recorder"
wait "$recorder"
is $? 9 'a flight recorder goes on after SIGUSR1'
ok 'its snapshot is whole' is_whole flight.1.ibt
ok 'and is not replaced at the end' test ! flight.1.ibt -ef flight.ibt

"$IBTAP" record --user --qp 0x1a3,7 --qp 8 --owner 'my prog' --control-only -- true 2>/dev/null
is "$("$IBTAP" dump --json ibtap.ibt | jq -rs 'map(select(.kind == "FILTERED") | .text[25:]) | join(" ")')" \
	'owner="my prog" qp=419,7,8 control_only=1' 'the trace says how it was filtered'

like "$(outcome record --buffer-size 64X -- true)" "--buffer-size takes a size.*'64X'.*status 2" 'a wrong size is named'
like "$(outcome record --buffer-size 1.5GiB -- true)" 'from 4K to 1G.*status 2' 'and so are the limits'
like "$(outcome record --qp "$(seq -s, 17)" -- true)" 'at most 16.*status 2' 'too many values'
is "$(UCX_IB_MLX5_DV=y "$IBTAP" record --user --through-verbs -o through.ibt -- printenv UCX_IB_MLX5_{DV,DEVX} FI_EFA_USE_DATA_PATH_DIRECT 2>err)" \
	$'n\nn\n0' '--through-verbs sets its three variables'
like "$(outcome record --kernel --through-verbs -- true)" 'for the user side of a command.*status 2' '... and needs the user side'
like "$(outcome record --user)" 'needs a command.*status 2' '--user without a command'
silent 'no temporary file is left' find . -name '.ibtap-*'
done_testing
