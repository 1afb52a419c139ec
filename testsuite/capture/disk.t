#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# A recording leaves the job its disk, and is not lost when the disk fills or its file goes. On a synthetic libibverbs.
# shellcheck source=testsuite/lib/own_mounts.sh
. "$(dirname "$0")/../lib/own_mounts.sh"

compile_on_mock on_demand || bail_out 'the program compiles'

# tally_of FILE...: the requests that completed, those that failed, and the files' problems.
tally_of() { "$IBTAP" report --json "$@" | jq -c '[.total.completions, (.findings | length), .files[].problem // empty]'; }
# A loss also counts the few looks at the process's state.
kept_or_counted() {
	"$IBTAP" report --json "$1" | jq -c '[(.total.sends + .total.completions + .lost) / 200 | floor] + [.lost > 0, (.findings | length), .files[].problem // empty]'
}
fill() { ! cat /dev/zero >"$1/filler" 2>/dev/null; }
count_files() { find "$1" -name 'job.*' | wc -l; }
has_more_files() { [ "$(count_files "$1")" -gt "$2" ]; }
requests() { yes 2000 | head -n "$(($1 / 2000))" && echo fail; }
# So that the rings never overflow, which would hide what the disk has cost.
record() { "$IBTAP" record --user --buffer-size 64M --no-report "$@" -- ./on_demand >/dev/null; }

# The job has its half of the disk from the moment that the recording has started.
# with_half NAME SIZE_KIB OPTION...: makes 800,001 requests, and then one that fails. They pack into 300 KiB or more.
with_half() {
	new_disk "$1" "$2K"
	start_on_demand "$1.log" --no-report --buffer-size 256M -o "$1/job.ibt" "${@:3}"
	request 1
	fallocate -l "$(($2 / 2))K" "$1/checkpoint"
	for _ in {1..400}; do request 2000; done
	request fail
	finish
}

while read -r name size options; do
	# shellcheck disable=SC2086 # words
	with_half "$name" "$size" $options </dev/null
	is "$? $(kept_or_counted "$name")" '0 [8000,true,1]' "on $size KiB${options:+, with $options}, the newest events are kept, and the others are counted"
	like "$(<"$name.log") | $("$IBTAP" dump --event notice "$name")" 'only the newest events.* \| .*only the newest events' '... which is said'
	lacks '... and half of the disk is enough' 'is full\|error' <"$name.log"
done <<-END
	tiny 128
	small 384
	flight 384 --flight 64M
	parts 384 --rotate 1h
END
is "$("$IBTAP" report --json small | jq -c '[.qps[0].qp_type, .mr_sites[0].site]')" '["RC","register_pool"]' 'the live objects are kept too'
with_half ample 16384
is "$(tally_of ample)" '[800001,1]' 'a recording that fits is not cut'
lacks '... and says nothing of the disk' 'disk' <ample.log

for first in running ended; do
	new_disk "$first" 1M
	pids=()
	for rank in 0 1 2 3 4 5; do
		requests 300000 | RANK=$rank record --output-dir "$first" 2>"rank$rank.log" &
		pids+=($!)
		[ "$first$rank" != ended0 ] || wait $!
	done
	wait "${pids[@]}"
	taken=$(du -sk "$first" | cut -f 1)
	ok "six ranks share one half, with the first one $first ($taken of 1024 KiB)" test "$taken" -le 512
	is "$("$IBTAP" dump --event post_refused "$first" | grep -c post_refused)" 6 '... and each keeps its failure'
done

for options in '' '--flight 1M' '--rotate 100ms'; do
	name=brief${options//[- ]/}
	new_disk "$name" 8M
	# shellcheck disable=SC2086 # words
	start_on_demand "$name.log" -o "$name/job.ibt" $options
	request 2000
	wait_for test -e "$name/job.ibt"
	fill "$name"
	for ((sent = 2000; sent < 2000000; sent += 2000)); do
		request 2000
		! grep -q 'is full' "$name.log" || break
		cat /dev/zero >>"$name/filler" 2>/dev/null
		sleep 0.05
	done
	rm "$name/filler"
	[[ $options != --rotate* ]] || ok 'a rotation goes on after its disk was full' wait_for has_more_files "$name" "$(($(count_files "$name") + 1))"
	request fail
	finish
	is "$? $("$IBTAP" report --json "$name" | jq -c '[.total.completions, .lost, .files[].problem // empty]')" "0 [$((sent + 2000)),0]" \
		"a disk that is full for a moment costs no event${options:+, with $options}"
done

new_disk full 256K
fill full
for where in '--output-dir full/traces' '-o full/job.ibt --flight 1M' '-o full/job.ibt --rotate 1h' '-o /dev/full'; do
	# shellcheck disable=SC2086 # words
	like "$("$IBTAP" record --user -q $where -- sh -c 'echo 3 | ./on_demand' 2>&1; echo "status $?")" \
		$'^ibtap: error: [^\n]*; the command runs without a recording\ndone\nstatus 0$' "with $where on a full disk, the job runs"
done
is "$(find full -type f)" full/filler '... and no file is left'

new_disk filled 256K
start_on_demand filled.log -o filled/job.ibt
request 1
fill filled
request 5000
finish
like "$? $(<filled.log)" '^0 .*error: .*No space left' "a disk that stays full is an error, but not the job's"

for options in '' '--flight 1M'; do
	# shellcheck disable=SC2086 # words
	start_on_demand removed.log --output-dir removed/traces $options
	request 100
	wait_for compgen -G 'removed/traces/*.ibt' >/dev/null
	rm -r removed
	request fail
	finish
	like "$(tally_of removed/traces) $(<removed.log)" '^\[100,1\] .*or removed.*written again' "a trace whose folder was removed is written again${options:+, with $options}"
	rm -r removed
done

for restart in fail 1 2; do
	echo "$restart" | unshare --pid --fork --mount-proc "$IBTAP" record --user -q --output-dir pod --flight 1M -- ./on_demand >/dev/null
done
is "$(for file in pod/*; do tally_of "$file"; done)" $'[0,1]\n[1,0]\n[2,0]' 'a restarted pod, whose pid is the same, replaces no file'

# Blocks or inodes run out at different steps.
for spare in 0 1 2 3; do
	new_tmp nr_inodes=64
	for ((files = 0; files < 64; files++)); do : >"/tmp/$files" || break; done 2>/dev/null
	for ((files = 0; files < spare; files++)); do rm "/tmp/$files"; done
	echo 5 | record -q -o tmp.ibt
	is "$? $(tally_of tmp.ibt) $(echo 5 | "$IBTAP" stat --user --json -- ./on_demand | tail -n 1 | jq .total.send_completions)" '0 [5,0] 5' \
		"with room for $spare files in /tmp, the job is recorded and counted"
done
done_testing
