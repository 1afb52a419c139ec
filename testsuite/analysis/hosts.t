#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Two guests with clocks that disagree: the server's trace explains the client's error.
# Needs: lab
# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "$0")/findings.sh"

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

peer() {
	hostname server
	date -s "@$(($(date +%s) + 100))" >/dev/null
	ibtap record --user -o server.ibt -- "${CALL[@]}" play server "$LAB_ADDR" >server.log 2>&1
}

guest() {
	hostname client
	logged client.log 'the client records' ibtap record --user -o client.ibt -- "${CALL[@]}" play client "$LAB_PEER"
}

causes() { jq -r '[.findings[] | "\(.host) \(.cause) \(.certainty)"] | join(", ")' "$1"; }

judge() {
	report client client.ibt
	is "$(causes client.json)" 'client unexplained observed, client unexplained observed, client peer-gone inferred' \
		"the client's file alone does not guess"
	like "$(jq -r '.findings[0] | .text + .advice' client.json)" 'REM_ACCESS_ERR.*Record the peer too' 'it says what to record next'
	report joined client.ibt server.ibt
	is "$(causes joined.json)" 'client rkey-deregistered observed, client receive-too-small observed, client peer-gone observed' \
		'both files give each cause once'
	is "$(jq -r '.findings[0].site' joined.json)" retire_target "the server's call site is named"
	is "$(jq '.hosts[1] | .clock_correction_ns < -90e9 and .clock_correction_ns > -110e9 and .clock_error_ns < 1e9' joined.json)" true \
		"the server's clock is found to be about 100 s ahead"
	like "$("$IBTAP" report client.ibt server.ibt)" "clock of server was .* ahead of client's.*to within" 'the text says so'
	report reversed server.ibt client.ibt
	is "$(causes reversed.json)" "$(causes joined.json)" 'the order of the files does not matter'
}

run_in_guest --timeout 900
