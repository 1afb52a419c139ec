# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# How a test of the lab offers its traces to the corpus, and states their verdicts. These functions check nothing: they
# write NAME.case files in the test's folder, which testsuite/corpus/record collects. See docs/lab.md.
# shellcheck shell=bash

# For a certainty or a culprit that the scenario leaves open.
UNSTATED='?'

# keep NAME TRACE...: the traces, read together, are one case. Each is a file, a folder or a quoted pattern.
# A case has no finding, except those that `expect` and `expect_in_run` add.
keep() {
	local folder traces=("${@:2}")

	folder=$(realpath --relative-to="$SCRATCH" .)/
	folder=${folder#./}
	echo "case $folder$1 ${traces[*]/#/$folder}" >"$1.case"
}

add_verdict() {
	[ -e "$1.case" ] || return 0
	if [ -n "$3" ]; then printf '\t%-42s %-20s %-9s %s\n' "${@:2}"; else printf '\t%-42s none\n' "$2"; fi >>"$1.case"
}

# expect NAME CAUSE CERTAINTY [CULPRIT]: the case has such a finding, outside of its listed scenarios.
expect() { add_verdict "$1" '*' "$2" "$3" "${4:-nobody}"; }

# expect_in_run NAME RUNS SCENARIO CAUSE CERTAINTY: one line of a list, with the file that provoke has written for it.
# A list names no culprit, so that follows from the kind of scenario.
expect_in_run() {
	local certainty culprit=nobody

	case $5 in
	observed | 'observed|observed') certainty=observed ;;
	inferred) certainty=inferred ;;
	*) certainty=$UNSTATED ;;
	esac
	case "$3 $4" in
	'pair:peer_killed '*) culprit=server ;;
	*' call-refused' | *' call-stuck' | *' endless-wait' | 'fatal:request_unanswered '*) culprit=self ;;
	esac
	add_verdict "$1" "${2%.runs}/$3" "$4" "$certainty" "$culprit"
}
