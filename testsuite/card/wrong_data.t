#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Data that comes out wrong on the card model, whose paths can be held; and dump --address.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"
# shellcheck source=testsuite/analysis/wrong_data.sh
. "$(dirname "$0")/../analysis/wrong_data.sh"

# covering TRACE ADDRESS [OPTION...]: how many events of each kind.
covering() { ibtap dump --json --address "$2" "${@:3}" "$1" | jq -sr 'group_by(.event) | map("\(length) \(.[0].event)") | join(", ")'; }
raced_address() { grep -Pom 1 'bytes at \K0x\w+' "$1.json" | head -n 1; }

addresses() {
	local address text

	address=$(raced_address late_read)
	for text in "$address" "${address^^}" "${address#0x}" "0x0000${address#0x}" $((address + 65535)); do
		is "$(covering late_read.ibt "$text")" '22 completion, 1 mr_reg, 22 post_send' "dump --address $text lists the MR, each read and its completion"
	done
	is "$(covering late_read.ibt $((address + 65536)))" '1 mr_reg' 'no request covered the next byte'
	is "$(ibtap dump --json --address "$address" late_read.ibt | tail -n 1 | jq -r .wr_id)" 0x15 'the late read comes last'
	is "$(covering late_read.ibt "$address" --event post_send --qp 257)" '11 post_send' 'other filters narrow it'
	is "$(ibtap dump --json --address "$(raced_address two_writers)" --event post_send two_writers.ibt | jq -sc 'group_by(.pid) | map(length)')" \
		'[21,21]' "peers' writes are listed"
	is "$(covering posted_twice.ibt "$(raced_address posted_twice)")" '22 completion, 1 mr_reg, 22 post_recv' 'so are receives'
	like "$(ibtap dump --address 12z late_read.ibt 2>&1; echo "$?")" "takes an address.*'12z'.*2$" 'a bad address is refused'
	like "$(ibtap dump --address 16 late_read.ibt 2>&1)" 'no event to show' 'an address that nothing covered is said to be so'
}

options() {
	like "$(ibtap record --check-memory --pid 1 2>&1; echo "$?")" 'user side of a command.*2$' '--check-memory needs a command'
	like "$(ibtap record --check-memory --control-only -- true 2>&1; echo "$?")" 'needs the requests.*2$' '... and its requests'
	ibtap record --user --quiet -o unchecked.ibt -- wrong_data dropped >/dev/null
	lacks 'without it, nothing is hooked' pages_lost < <(ibtap dump unchecked.ibt)
	ibtap record --user --quiet --check-memory --no-stacks -o bare.ibt -- wrong_data dropped >/dev/null
	like "$(verdict bare.ibt)" '^stale-registration observed.*were dropped by madvise while' 'it works without stacks'
}

three_cards() {
	stage_wrong_data card
	judge_wrong_data card
	addresses
	options
}

on_cards three_cards --cards 3
done_testing
