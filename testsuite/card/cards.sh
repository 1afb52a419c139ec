# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For tests that run the real libmlx5 over the model of the card.
# shellcheck shell=bash
# shellcheck source=testsuite/analysis/jobs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../analysis/jobs.sh"
# shellcheck source=testsuite/card/training.sh
. "$(dirname "${BASH_SOURCE[0]}")/training.sh"

card_run() { "$SRCDIR/testsuite/card/run" --distro "$DISTRO" --dir "$SCRATCH" "$@"; }

# on_cards PART OPTION...: runs one of the test's functions on a model of its own. The options are card/run's.
on_cards() {
	[ -z "${TAP_PART-}" ] || be_part
	# Traces name their host, and those of the corpus must not name this machine.
	run_part "$1" card_run "${@:2}" -- unshare --uts sh -c 'hostname lab && exec "$@"' sh
}

# recorded NAME [OPTION...] -- COMMAND...: the command succeeds under record. Writes NAME.ibt, .log and .json, and offers the
# trace to the corpus.
recorded() {
	logged "$1.log" "$1 runs" ibtap record --user -o "$1.ibt" "${@:2}"
	report_and_keep "$1" "$1.ibt"
}

# try_every_mishap KIND: each of mishap.h, and an inspection.
try_every_mishap() {
	try_jobs "$1" slow busy stop kill crash quit skip asleep turns checkpoint compute rest
	# Under rc_mlx5, one that computes looks like one that polls.
	[ "$1" = rc_mlx5 ] || try_jobs "$1" spin
	inspect_unaware "$1"
	judge_unaware "$1"
}

# The recordings of the two MPI jobs in which a rank skips a call, without their inspections.
judge_without_stacks() {
	keep rc_verbs.skip.no_stacks rc_verbs.skip/job.ibt
	expect rc_verbs.skip.no_stacks hang inferred
	like "$(verdict rc_verbs.skip/job.ibt)" "^hang inferred rank null: .*ranks 0-$((RANKS - 1)) waited" 'without stacks, the rank that is out of step is not known'
	keep rc_mlx5.skip.no_stacks rc_mlx5.skip/job.ibt
	expect rc_mlx5.skip.no_stacks hang inferred
	like "$(verdict rc_mlx5.skip/job.ibt)" '^hang inferred rank null: .*in the middle of an exchange' 'where polls do not show, the open exchange tells of the hang'
}

# trained NAME FINDINGS SETTING...: runs a job of training.sh, whose findings are those lines of named_by.
trained() {
	local cause rank others

	train "$1" "${@:3}"
	keep "$1" "$1/traces"
	while read -r cause rank others; do
		[ -z "$others" ] || rank=
		[ -z "$cause" ] || expect "$1" "$cause" "$UNSTATED" "${rank:+rank$rank}"
	done <<<"$2"
	[[ $2 || $(<"$1/status") = 0 ]] || fail "$1 runs" "$(<"$1/log")"
	is "findings: $(named_by "$1/traces" | sort)" "findings: $2" "$1: ${2:-no finding}"
}

# healthy NAME FILTER EXPECTED: no finding, no loss, no error, and the filter gives that.
healthy() {
	is "$(jq -c "[[.findings[].text], .lost, .total.errors // 0, ($2)]" "$1.json")" "[[],0,0,$3]" "$1: no finding, and $3"
}
