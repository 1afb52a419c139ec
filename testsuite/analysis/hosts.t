#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Two guests with clocks that disagree: the server's trace explains the client's error, and a path that goes dark
# between two ranks is blamed on neither.
# Needs: lab
# shellcheck source=testsuite/analysis/jobs.sh
. "$(dirname "$0")/jobs.sh"

faults=(none rkey_deregistered receive_too_small peer_killed)

# play ROLE ADDRESS. The shared folder carries the ready signals.
play() {
	local i

	for i in "${!faults[@]}"; do
		if [ "$1" = server ]; then
			faults server "${faults[i]}" "$2" $((7400 + i)) >"ready.$i"
		else
			wait_for grep -qs ready "ready.$i" && faults client "${faults[i]}" "$2" $((7400 + i)) || return
		fi
	done
	: >"done.$1"
	wait_for test -e done.client
}

# be_rank RANK patient|hasty: one rank of a ring, whose pid is then in $!.
be_rank() {
	mkdir -p "$SCRATCH/$2" && cd "$SCRATCH/$2" || exit
	RANK=$1 WORLD_SIZE=2 ibtap record --user --quiet --output-dir traces -- ring_job 0 none "$2" 2>"log.$1" &
}

# RoCE's packets towards this guest vanish, while its port stays up.
darken() { tc filter add dev lab0 ingress protocol ip u32 match ip dport 4791 0xffff action drop; }
is_dark() { verdict traces 2>/dev/null | grep -q ^path-lost; }

# In "patient" the ranks hang, and in "hasty" they run out of retries.
dark_paths() {
	# This drops outgoing packets for a moment, which would break a QP of soft-RoCE.
	tc qdisc add dev lab0 ingress
	be_rank 0 patient
	wait_for test -e going.0 && ok 'the path goes dark' darken
	wait_for is_dark
	touch stop && kill -TERM $! && wait $!
	tc filter del dev lab0 ingress
	be_rank 0 hasty
	wait_for test -e going.0 && darken
	ok '... and again, until a rank gives up' wait_for is_broken
	touch stop && kill -TERM $! 2>/dev/null
	wait $!
}

is_broken() { [ -s log.0 ] || [ -s log.1 ]; }

peer_in_dark_paths() {
	be_rank 1 patient
	wait_for test -e stop && kill -TERM $! && wait $!
	be_rank 1 hasty
	wait_for test -e stop || return
	kill -TERM $! 2>/dev/null
	wait
}

peer() {
	hostname server
	date -s "@$(($(date +%s) + 100))" >/dev/null
	ibtap record --user -o server.ibt -- "${CALL[@]}" play server "$LAB_ADDR" >server.log 2>&1 && peer_in_dark_paths
}

guest() {
	hostname client
	logged client.log 'the client records' ibtap record --user -o client.ibt -- "${CALL[@]}" play client "$LAB_PEER"
	dark_paths
}

causes() { jq -r '[.findings[] | "\(.host) \(.cause) \(.certainty)"] | join(", ")' "$1"; }

judge() {
	report_and_keep client client.ibt
	expect client unexplained observed
	expect client unexplained observed
	expect client peer-gone inferred
	is "$(causes client.json)" 'client unexplained observed, client unexplained observed, client peer-gone inferred' \
		"the client's file alone does not guess"
	like "$(jq -r '.findings[0] | .text + .advice' client.json)" 'REM_ACCESS_ERR.*Record the peer too' 'it says what to record next'
	report_and_keep joined client.ibt server.ibt
	expect joined rkey-deregistered observed
	expect joined receive-too-small observed
	expect joined peer-gone observed "$UNSTATED"
	is "$(causes joined.json)" 'client rkey-deregistered observed, client receive-too-small observed, client peer-gone observed' \
		'both files give each cause once'
	is "$(jq -r '.findings[0].site' joined.json)" retire_target "the server's call site is named"
	is "$(jq '.hosts[1] | .clock_correction_ns < -90e9 and .clock_correction_ns > -110e9 and .clock_error_ns < 1e9' joined.json)" true \
		"the server's clock is found to be about 100 s ahead"
	like "$("$IBTAP" report client.ibt server.ibt)" "clock of server was .* ahead of client's.*to within" 'the text says so'
	report reversed server.ibt client.ibt
	is "$(causes reversed.json)" "$(causes joined.json)" 'the order of the files does not matter'
	# A starved guest really loses packets on the link, which is a slowdown.
	one_finding 'a dark path, with endless retries' "$(verdict patient/traces | grep -v ^packet-loss)" '^path-lost [a-z]+ rank null: The path between rxe0 on [a-z]+ and rxe0 on'
	one_finding 'a dark path, with few' "$(verdict hasty/traces | grep -v ^packet-loss)" '^path-lost [a-z]+ rank null: .*got no answer'
	for ranks in patient hasty; do
		keep $ranks $ranks/traces
		expect $ranks path-lost "$UNSTATED"
	done
}

run_in_guest --timeout 900
