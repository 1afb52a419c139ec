# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For tests that run the real libmlx5 over the model of the card.
# shellcheck shell=bash
# shellcheck source=testsuite/analysis/jobs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../analysis/jobs.sh"

card_run() { "$SRCDIR/testsuite/card/run" --distro "$DISTRO" --dir "$SCRATCH" "$@"; }

# on_cards PART OPTION...: runs one of the test's functions on a model of its own. The options are card/run's.
on_cards() {
	[ -z "${TAP_PART-}" ] || be_part
	run_part "$1" card_run "${@:2}" --
}

# recorded NAME [OPTION...] -- COMMAND...: the command succeeds under record. Writes NAME.ibt, .log and .json.
recorded() {
	logged "$1.log" "$1 runs" ibtap record --user -o "$1.ibt" "${@:2}"
	report "$1" "$1.ibt"
}

# healthy NAME FILTER EXPECTED: no finding, no loss, no error, and the filter gives that.
healthy() {
	is "$(jq -c "[[.findings[].text], .lost, .total.errors // 0, ($2)]" "$1.json")" "[[],0,0,$3]" "$1: no finding, and $3"
}
