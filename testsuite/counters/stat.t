#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap stat and the library's counting, on a synthetic libibverbs whose provider does nothing.
# shellcheck disable=SC2016 # the variables in single quotes are jq's
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"
compile_user spoil spoil.c -I"$SRCDIR/runtime" || bail_out 'spoil compiles'

nine='[.send_bytes, .recv_bytes, .rdma_write_bytes, .rdma_read_bytes, .total_bytes, .send_completions,
	.recv_completions, .total_completions, .cq_interrupts, .skipped]'
writes='.rdma_write_bytes / 4096'
expected='[70000,0,100000,1000000,1170000,5,0,5,0,0]'

is "$(now "[.processes, .total.total_bytes]")" '[[],0]' 'nothing has run yet'
is "$(summary "(.processes[], .total) | $nine" ./counted mixed 1000 polls 5 | xargs)" "$expected $expected" \
	'every kind of request, and of a refused chain the accepted part'
is "$(summary ".processes[] | select(.name == \"counted\") | $nine" \
	"$IBTAP" record --user --buffer-size 4k -o tiny.ibt -- ./counted mixed 1000 polls 5)" "$expected" 'the same under a tiny ring'
isnt "$("$IBTAP" dump --json tiny.ibt 2>/dev/null | jq -s 'map(select(.event == "loss")) | length')" 0 'which did lap'
is "$(summary ".total | $nine" ./counted chains 1000)" '[1000,0,10000,50000,61000,0,0,0,0,0]' 'chains of simple requests'
is "$(summary ".total | $writes" ./counted threads 8 threads 8)" 1600000 'threads on one QP, and others after them'
is "$(summary "[.processes[] | $writes]" ./counted writes 777 die 9)" '[777]' 'a killed process'
is "$(summary "[.processes[] | $writes]" ./counted writes 5 children 2 writes 2)" '[7,1,1]' 'a child is a process of its own'
is "$(summary "[(.processes | map(.pid) | unique | length), (.processes[] | $writes)]" \
	./counted writes 5 exec ./counted writes 3)" '[1,5,3]' 'and so is the program after an exec'
is "$(summary '.processes[0].partial' ./counted bypass 1)" true 'direct verbs make it partly visible'
is "$(summary '[.total.rdma_write_bytes / .seconds / .total.per_second.rdma_write_bytes * 100 | round]' ./counted writes 9)" \
	'[100]' 'a rate is a count over the time'
"$IBTAP" stat --user -- sh -c 'printf unfinished; exit 7' >text 2>summary
is "$? $(<text)" '7 unfinished' "the command's status, and nothing but its output on stdout"
like "$(<summary)" $'^\nTOTALS' '... while the summary is on stderr, on a line of its own'
"$IBTAP" stat --user -- ./absent 2>text
is "$? $(cat text)" '127 ibtap: error: cannot run ./absent: No such file or directory' 'a command that does not exist'
for wrong in '-i 0' '-n 0' '--sort size' '--by pd' '--once -n 1' '--by qp true' '--user --attach probes'; do
	# shellcheck disable=SC2086 # the words are options
	"$IBTAP" stat $wrong 2>/dev/null
	is $? 2 "stat $wrong is wrong use"
done

before=$(now ".total | $writes")
counted writes 10
IBTAP_COUNT=0 counted writes 1000
is "$(now "[.processes, (.total | $writes) - $before]")" '[[],10]' 'with no reader, a process ends in the total; IBTAP_COUNT=0 counts nothing'
start writes 3 qps 2 churn 50000 mrs 4
is "$(now ".processes | map([.name, .pid, $writes, .mrs, .mr_bytes])")" "[[\"counted\",$pid,50005,4,4000]]" 'a living process, with its MRs'
is "$(now "[.qps[] | [.device, $writes]]" --by qp)" '[["mock0",3],["mock0",1],["mock0",1]]' 'its QPs, but for those that have gone'
like "$("$IBTAP" stat --user --once)" "counted\[$pid\] +0 +0 +204820480 .*_Total" 'as text'
is "$(summary '[.processes[].pid == '"$pid"']' ./counted)" '[false]' "a summary holds only the command's processes"
end "$pid"
is "$(now "[.processes, (.total | $writes - $before, .mrs)]")" '[[],50015,0]' 'killed, it leaves its counts and takes its MRs'
start writes 1
is "$(now "[.processes[] | $writes]")" '[1]' 'the next process in its slot starts from nothing'
end "$pid"
start qps 40000
is "$(now "[.processes[] | $writes, .partial]")" '[40000,null]' 'QPs that find no cell count for their process'
end "$pid"

NAME=$hostile_name start
is "$(now '.processes[0].name')" '"a\"b\\\n\u001b[2J�}"' 'a name of any bytes, in JSON'
like "$("$IBTAP" stat --user --once)" 'a"b\\\\\\x0a\\x1b\[2J\\xff\}\[[0-9]+\]' 'and on a terminal'
end "$pid"

in_background env LD_PRELOAD="$library" ./counted trickle 60000
is "$("$IBTAP" stat --user --json -i 500ms -n 3 | jq -sc "[length, (.[1:] | (.[1].total.total_bytes - .[0].total.total_bytes) -
	.[1].total.per_second.total_bytes * .[1].seconds | fabs < 10)]")" '[3,true]' 'at intervals, rates agree with totals'
end "$pid"

# A new reader each time, which knows nothing of earlier totals.
in_background env LD_PRELOAD="$library" ./counted victims 1000
while kill -0 "$pid" 2>/dev/null; do "$IBTAP" stat --user --once --json; done >totals
unset "running[$pid]"
is "$(jq -s 'map(.total.total_bytes) | . == sort and .[0] < .[-1]' totals)" true 'the total only rises while 1000 processes are killed midway'

before=$(now ".total | $writes")
start children 4200
is "$(now "[(.processes | length), .slotless, (.processes[] | select(.name == \"_Other\") | $writes), (.total | $writes) - $before]")" \
	'[4097,105,105,4200]' 'past 4096 slots, processes count in the total'
like "$("$IBTAP" stat --user --once | grep -m1 '^note:')" '^note: 105 processes found all 4096 slots taken' 'and that is shown'
end "$pid"
all_gone() { [ "$(now '.processes | length')" = 1 ]; }
wait_for all_gone
start writes 2
is "$(now "[(.processes[] | select(.pid) | $writes), (.total | $writes) - $before]")" '[2,4202]' 'their slots are free again'

in_background "$IBTAP" stat --user --json -i 50ms --by qp >watched
reader=$pid
more_lines() { [ "$(wc -l <watched)" -ge "$1" ]; }
await_reader() { wait_for more_lines $(($(wc -l <watched) + 2)); }
await_reader
for how in zero 1 2 3; do
	./spoil "$how" && await_reader
	ok "a program runs in a table spoiled by $how" counted mixed 3 churn 9 children 2
done
ipcrm --all
await_reader
end "$reader" TERM
is "$? $(jq -s 'map(.total.total_bytes) | . == sort' watched)" '0 true' 'a reader outlasts a table that is spoiled or removed, and its total holds'
for pid in "${!running[@]}"; do end "$pid"; done

./spoil key
counted writes 2
counted writes 3
is "$(now ".total | $writes") $(ipcs -m | grep -c '^0x')" '5 2' "with its key taken, a user still has one segment"

if [ "$(wc -w </proc/self/uid_map)" = 3 ] && grep -q 4294967295 /proc/self/uid_map; then
	cp "$(dirname "$IBTAP")/ibtap" .
	user() { setpriv --reuid "$1" --regid "$1" --clear-groups "${@:2}"; }
	for uid in 60001 60002; do
		as_user=(setpriv --reuid "$uid" --regid "$uid" --clear-groups)
		start writes $((uid - 60000))
	done
	is "$(now "[.processes[] | [.uid, $writes]]")" '[[60002,2],[60001,1]]' 'root sees every user'
	is "$(user 60001 ./ibtap stat --once --json 2>log | jq -c "[(.processes[], .total | $writes), .kernel, (.notes | length)]")" \
		'[1,1,null,1]' 'a user sees their own processes'
	like "$(cat log)" 'the kernel side is left out' 'and is told of the kernel side'
	is "$(ipcs -m | awk '$3 ~ /^6000/ { print $4 }' | xargs)" '600 600' "nobody else can open a user's table"
	as_user=(unshare --pid --fork --kill-child)
	start writes 9
	is "$(now "[.processes[] | select($writes == 9) | .pid]")" "[$(xargs <"/proc/$pid/task/$pid/children")]" 'a process in a container has our pid for it'
	unshare --pid --fork env LD_PRELOAD="$library" ./counted writes 4
	is "$(now "[.processes[] | $writes]")" '[9,2,1]' 'and one with the same pid is another process'
else
	skip 'several users' 'needs root'
fi
done_testing
