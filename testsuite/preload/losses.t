#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What a recording of programs cannot hold is said, in the trace and on stderr. They run on a synthetic libibverbs.
# shellcheck disable=SC2016 # the variables in single quotes are jq's, or another shell's
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"

{ compile_on_mock scenarios && compile_on_mock crowd && compile_on_mock sandboxed -lseccomp; } || bail_out 'the programs compile'
ulimit -c 0

# record NAME ARGUMENT...: leaves the command's stdout in NAME.out.
record() {
	"$IBTAP" record --user -o "$1.ibt" "${@:2}" >"$1.out" 2>"$1.log"
	decode "$1"
}

# is_said NAME REGEX WHAT
is_said() {
	like "$(query "$1" 'of("notice")[].text') | $(<"$1.log")" "$2.* \| .*$2" "$3"
}

is_silent() { is "$(query "$1" 'count("notice") + count("loss") + count("skipped")')" 0 "$2"; }

# Prints how many programs are whole, and whether the others are those that the notice counts.
accounted() {
	query "$1" '(of("post_send") | group_by(.pid) | map(select(length == 3)[0].pid)) as $whole
		| (of("skipped") | map(.pid) | unique - $whole | length) as $missed
		| [($whole | length) + $missed, any(of("notice")[]; .text | startswith("at least \($missed) processes"))]'
}

record stopped -- ./crowd 600 stopped
read -r mib passing <stopped.out
ok "600 programs leave little with a stopped recorder ($mib MiB)" test "$mib" -le 256
is "$passing" passes '... their user can still pass descriptors'
is "$(accounted stopped)" '[600,true]' '... and each is recorded or counted'
is_said stopped 'not wholly recorded: ibtap was stopped' '... with the reason'

# shellcheck disable=SC2094 # the reader only waits for that file
"$IBTAP" record --user -o /dev/fd/3 -- ./crowd 2500 3>&1 >paused.out 2>paused.log | { wait_for test -s paused.out && cat >paused.ibt; }
decode paused
is "$(accounted paused)" '[2500,true]' 'with the output paused, each of 2,500 programs is recorded or counted'
is_said paused 'its output was blocked' '... with the reason'
record few -- ./crowd 100 stopped
is "$(query few '[count("post_send"), count("notice")]')" '[300,0]' 'a short stop loses nothing'

mkfifo release
record daemon -- sh -c './scenarios wait <>release >ready & until [ -s ready ]; do sleep 0.05; done'
echo >release
is_said daemon 'process [0-9]+ \(scenarios\) outlives the command' 'a daemon that outlives the command'
record late -- sh -c 'read -r _ <>release && ./scenarios three &'
echo >release
is_said late 'process [0-9]+ \(sh\) outlives the command' '... also one that has yet to use RDMA'
like "$(summary '.notes[]' sh -c 'exec >/dev/null; read -r _ <>release &'; echo >release)" 'outlive the command' '... also under stat'
record waited -- sh -c './scenarios three & wait'
is_silent waited '... but not one that is waited for'
record unseen -- sh -c 'kill -STOP $PPID; ./scenarios three_and_fail; ./scenarios three; kill -CONT $PPID'
is "$(query unseen 'of("exit_status") | map(.code) | sort')" '[0,86]' 'programs that came and went unseen have their exit statuses'

if [ "$(id -u)" = 0 ] && setpriv --reuid 65534 unshare --map-root-user true 2>/dev/null; then
	record namespace -- env LD_PRELOAD="$library" setpriv --reuid 65534 --regid 65534 --clear-groups unshare --map-root-user ./scenarios three
	is "$(query namespace 'count("post_send")')" 3 "root records a program in another user's user namespace"
else
	skip "root records a program in another user's user namespace" 'needs root, and user namespaces'
fi

IBTAP_SECCOMP_FILTERS=all record killed -- ./sandboxed first forbid memfd_create 2>/dev/null
is_said killed 'killed by SIGSYS.*SystemCallFilter=' 'a seccomp filter that was wrongly trusted is named'
unlike "$(<killed.log)" 'no program used' '... and not taken for a program without RDMA'
documented=$(sed -n '/^SystemCallFilter=[a-z]/s/^[^=]*=//p' "$SRCDIR/docs/programs.md" | xargs | tr ' ' ,)
own=alarm,clone,clone3,exit,exit_group,getrandom,mprotect,rseq,rt_sigaction,rt_sigprocmask,set_robust_list,wait4
IBTAP_SECCOMP_FILTERS=all record allowed -- ./sandboxed first allow "$documented,$own"
is "$(<allowed.out) $(query allowed '[count("post_send"), count("notice"), (of("mr_reg")[0].stack | length > 1)]')" 'fine [3,0,true]' \
	'the system calls in programs.md are enough'

for filter in '--qp 999' '--device mlx5_9' '--owner nobody' '--pid 1'; do
	# shellcheck disable=SC2086 # an option and its value
	record unmatched $filter -- ./scenarios three
	is_said unmatched "no event matched the filter $filter" "$filter matches nothing"
	like "$("$IBTAP" report unmatched.ibt | head -n 1)" '^No findings.*a filter matched nothing' '... which qualifies "No findings"'
done
record matched --device MOCK0 --owner scenarios -- ./scenarios three
is "$(query matched '[count("post_send"), (of("notice") | map(.kind) | unique[])]')" '[3,"FILTERED"]' 'filters that match are only noted'

cp scenarios a_program_with_a_long_name
for filter in --device=mock0:1 --device=mock0/1 --owner=a_program_with_a_long_name --owner=./a_program_with_a_long_name '--owner=a_program_with_[7]'; do
	record typed "$filter" -- ./a_program_with_a_long_name three
	is "$(query typed '[count("post_send"), (of("notice") | map(.kind) | unique[])]')" '[3,"FILTERED"]' "$filter matches"
done
record other --owner scenarios_with_a_long_name -- ./scenarios three
is "$(query other 'count("post_send")')" 0 '... and a long name matches no other program'

record private -- ./scenarios three --token=s3cret
is "$(query private 'of("process_start")[].text')" ./scenarios "a program's arguments are not recorded"
lacks '... anywhere' s3cret <private.json
record public --with-arguments -- ./scenarios three --token=s3cret
is "$(query public 'of("process_start")[].text')" './scenarios three --token=s3cret' '... unless --with-arguments asks for them'

by_the_clock='["empty_polls", "poll_wait", "process_node", "process_state"]'
record everything -- ./scenarios plain
record control --control-only -- ./scenarios plain
is "$(query control '[total("empty_polls"; .count), (map(.event) - ["notice"] - '"$by_the_clock"' | tally(.))]')" \
	"$(query everything '[3000000, (map(.event) - ["post_send", "post_refused", "completion"] - '"$by_the_clock"' | tally(.))]')" \
	'--control-only keeps all but posts and completions'

record small -- ./scenarios control_flood
like "$(query small 'of("loss")[].ring') $(<small.log)" '^CONTROL .*control events overflowed.*--buffer-size' 'a control ring that overflows names its option'
record large --buffer-size "$(grep -oP '\d+M(?= or more)' small.log)" -- ./scenarios control_flood
is "$(query large '[count("pd_alloc"), count("loss")]')" '[60001,0]' '... which fixes it'

done_testing
