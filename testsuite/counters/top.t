#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap top in a real terminal, over a synthetic libibverbs.
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"
export LC_ALL=C.UTF-8 WAIT_LIMIT=60

terminal() { tmux -u -f /dev/null -S "$SCRATCH/tmux" "$@"; }
screen_matches() { [[ $(terminal capture-pane -p) =~ $1 ]]; }
shows() { if wait_for screen_matches "$1"; then pass "$2"; else fail "$2" "$(terminal capture-pane -p)"; fi; }
n=$'\n'

NAME=writer start writes 512 qps 1
writer=$pid
NAME=mixer start mixed 100 polls 3
mixer=$pid
NAME=$hostile_name start
in_background env NAME=slów LD_PRELOAD="$library" ./counted trickle 60000
slow=$pid

"$IBTAP" top --user 2>log </dev/null
is "$? $(cat log)" '1 ibtap: error: top needs a terminal; for a pipe or a file, use ibtap stat' 'it refuses a pipe'
at_exit 'terminal kill-server'
terminal new-session -d -x 150 -y 20 "stty -g >before; '$IBTAP' top --user -i 100ms; echo status \$?; stty -g >after; sleep 600"
shows "per second, by total_bytes; 4 rows.*_Total[^$n]*${n}slów\[$slow\] +0 +0 +[0-9.]+K" 'the busy process comes first'
shows 'a"b\\\\\\x0a\\x1b\[2J\\xff\}\[[0-9]+\] ' 'a name of any bytes stays text'
end "$slow"
terminal send-keys t
shows "totals.*3 rows.*writer\[$writer\] +0 +0 +2.00M +0 +2.00M .*mixer\[$mixer\] +6.84K +0 +9.77K +97.7K +114K +3 +0 +3 " 'totals, without the process that ended'
terminal send-keys '<'
shows 'by rdma_read_bytes.*mixer.*writer' 'sorted by another column'
terminal send-keys r
shows 'reversed.*writer.*mixer' 'and reversed'
terminal send-keys r '>' v
shows "writer\[$writer\] mock0/3 +0 +0 +2M?[.0M]* .*writer\[$writer\] mock0/4 +0 +0 +4.00K" 'by QP'
terminal send-keys v
terminal resize-window -x 40 -y 10
shows "OWNER +SEND +TOTAL$n.*writer\[$writer\] +0 +2.00M$n" 'a narrow window keeps the sorted column'
terminal resize-window -x 60 -y 4
wait_for screen_matches "WRITE +TOTAL$n"
terminal send-keys Down
shows "_Total[^$n]*${n}mixer" 'a short one scrolls'
terminal resize-window -x 2 -y 1
terminal send-keys NPage t t
terminal resize-window -x 150 -y 20
shows 'MR.SIZE.*writer.*mixer.*q quit' 'it outlives the smallest window'
NAME=direct start writes 3 bypass 1
shows "direct\[$pid\]\* +- +- +12.0K\+ +- +12.0K\+ .*\+ at least, - unknown" 'traffic that may have gone unseen is no plain 0'
terminal send-keys q
shows 'status 0' 'q ends it'
wait_for test -s after
is "$(cat after)" "$(cat before)" 'and the terminal is as it was'
done_testing
