#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Shells and launchers see the same ending with and without ibtap, and the traces outlive a kill. On a synthetic libibverbs.
# shellcheck disable=SC2016 # the variables in single quotes are perl's, or another shell's
# shellcheck source=testsuite/lib/own_mounts.sh
. "$(dirname "$0")/../lib/own_mounts.sh"

{ compile_on_mock scenarios && compile_on_mock signalled; } || bail_out 'the programs compile'
ulimit -c 0
RECORD=("$IBTAP" record --user -q --output-dir traces --)
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1

# alike NAME EXPECTED FUNCTION: the function, which is given the words to put before a command, prints that in each way.
alike() {
	rm -rf traces
	is "$("$3") | $("$3" "$IBTAP" stat --user --) | $("$3" "${RECORD[@]}")" "$2 | $2 | $2" "$1"
}

# ending COMMAND...: as its parent sees it. A script's background commands would ignore SIGINT.
ending() { perl -e '$SIG{INT} = $SIG{QUIT} = "DEFAULT"; system @ARGV; print $? & 127 ? "signal " . ($? & 127) : "status " . ($? >> 8)' "$@" 2>/dev/null; }
ends_by() { ending "$@" sh -c "$script"; }

for name in SEGV ABRT INT TERM KILL PIPE USR1 RTMIN; do
	script="kill -$(kill -l "$name") \$\$"
	alike "a command that dies of SIG$name" "signal $(kill -l "$name")" ends_by
done
script='exit 139'
alike 'a command that only exits with 139' 'status 139' ends_by
if [ "$(</proc/sys/kernel/core_pattern)" = core ] && [ "$(ulimit -Hc)" = unlimited ]; then
	(ulimit -c unlimited && ending "${RECORD[@]}" sh -c 'kill -SEGV $$' >/dev/null) 2>/dev/null
	is "$(file -b core* | grep -c "from 'sh")" 1 "the only core dump is the command's"
else
	skip "the only core dump is the command's" 'core dumps do not go to the current folder here'
fi

# Ctrl-C goes to the whole process group. It comes once the loop waits, as before that it always ends the loop.
interrupted_loop() {
	ending setsid bash -c 'for round in 1 2; do echo -n "round $round, "; LOOP=$$ "$@"; done' bash "$@" \
		sh -c 'until grep -q "^State:.S" "/proc/$LOOP/status"; do :; done;'"$script"
}
script='kill -INT 0; sleep 300'
alike "Ctrl-C stops a shell's loop" 'round 1, signal 2' interrupted_loop
script='trap "exit 0" INT; kill -INT 0; sleep 300'
alike '... unless the command handles it' 'round 1, round 2, status 0' interrupted_loop

orphans() { unshare --pid --fork --mount-proc "$@" sh -c "$script" 2>/dev/null; }
script='pid=$(sh -c "sleep 300 >/dev/null & echo \$!"); kill $pid; for _ in $(seq 3000); do [ -e /proc/$pid ] || exec echo reaped; sleep 0.1; done'
alike "as a container's first process, ibtap reaps orphans" reaped orphans

# usr1_to_task COMMAND...: sends SIGUSR1 to ibtap alone, as Slurm does, and prints the command's output and status.
usr1_to_task() {
	rm -f ready flight*
	"$IBTAP" record --user -q --flight 1M -o flight.ibt -- "$@" &
	wait_for test -e ready && kill -USR1 $! && wait_for test -e flight.1.ibt && kill -RTMAX $!
	wait $! 2>/dev/null
	echo "($?)"
}
is "$(usr1_to_task bash -c 'trap "echo checkpoint" USR1; trap exit RTMAX; : >ready; for _ in {1..6000}; do sleep 0.05; done' | xargs)" \
	'checkpoint (0)' 'with --flight, SIGUSR1 saves a snapshot, and reaches a command that handles it'
is "$(usr1_to_task ./signalled | xargs)" '1 once, 0 twice, 0 more often (0)' '... or waits for it'
is "$(usr1_to_task perl -MPOSIX -e 'sigprocmask(SIG_BLOCK, POSIX::SigSet->new(SIGUSR1)); $pending = POSIX::SigSet->new;
	$SIG{RTMAX} = sub { sigpending($pending); print $pending->ismember(SIGUSR1); exit }; open F, ">ready"; sleep 1 for 1..300')" \
	'1(0)' '... or blocks it'
is "$(usr1_to_task ./signalled dies)" "($((128 + $(kill -l RTMAX))))" '... but not a command that would die of it'

# The ranks make their requests just before they are killed. With "stubborn", they ignore SIGTERM.
cat >rank <<'END'
#!/bin/bash
rank=${PMI_RANK-$OMPI_COMM_WORLD_RANK}
[ "${1-}" != stubborn ] || trap '' TERM
./scenarios three && : >"ready$rank"
[ "$rank" = 2 ] || exec sleep 300
for _ in {1..6000}; do [ "$(echo ready?* | wc -w)" = 8 ] && kill -SEGV $$; sleep 0.05; done
END
chmod +x rank
launch() { rm -f ready* && "${launcher[@]}" -n 8 "$@" ./rank "$habit" 2>&1 </dev/null | grep -o 'Segmentation fault\|Killed' | sort -u; }
summary() { "$IBTAP" report --json traces 2>/dev/null | jq -c '[(.files | length), [.files[].problem // empty], .total.sends]'; }
leftovers() { find /tmp traces -name '*ibtap-*' -not -path "$SCRATCH"; }
are_done() { ! pgrep -x ibtap-puller --ns $$ --nslist mnt >/dev/null; }

for habit in willing stubborn; do
	for words in mpiexec.hydra 'mpirun.openmpi --oversubscribe'; do
		read -ra launcher <<<"$words"
		alike "${launcher[0]} reports the rank's own signal, among $habit ranks" 'Segmentation fault' launch
		wait_for are_done
		is "$(summary)" '[8,[],24]' '... and each file is whole, with every request'
		silent '... and nothing is left behind' leftovers
	done
done

# start_alone NAME: a job in its own process group, whose requests have been made.
start_alone() {
	rm -f ready && mkfifo release
	setsid "$IBTAP" record --user -q --flight 1M -o "$1.ibt" -- sh -c './scenarios three && echo $$ >ready && read -r _ <release && echo went on' >"$1.out" &
	job=$!
	wait_for test -s ready
}
last_word() { "$IBTAP" dump --json "$1.ibt" 2>&1 | jq -rs '[(map(select(.event == "post_send")) | length), (.[] | select(.event == "notice") | .text)] | join(", ")'; }

start_alone alone
{ kill -KILL "$job" && wait "$job"; } 2>/dev/null
wait_for are_done
echo >release && rm release
ok 'after SIGKILL of ibtap alone, the command goes on' wait_for grep -q 'went on' alone.out
is "$(last_word alone)" '3, the recording ended before its job: ibtap was killed' '... and the trace is whole, and says why it ends'

start_alone all
has_requests() { [ "$("$IBTAP" dump all.ibt 2>/dev/null | grep -c post_send)" = 3 ]; }
wait_for has_requests
{ kill -STOP "$(puller_of "$job")" && kill -KILL -- "$(puller_of "$job")" "-$job" && wait "$job"; } 2>/dev/null
like "$("$IBTAP" dump all.ibt 2>&1)" 'post_send.*cut short' 'after SIGKILL of every process, the trace is readable, and says that it is cut short'
wait_for are_done
like "$(leftovers)" /tmp/ibtap-run- '... and its folder stays'
"${RECORD[@]}" true
silent '... until the next recording' leftovers
done_testing
