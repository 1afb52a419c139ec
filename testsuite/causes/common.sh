# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Checks on the findings of a report in JSON.
# shellcheck shell=bash

# findings REPORT: a line for each, "PID QP CAUSE CERTAINTY the rest".
findings() {
	jq -r '.findings[] | "\(.pid) \(.qp_num) \(.cause) \(.certainty) \(.text) site=\(.site) \(.result)" +
		" flushes=\(.flushes) count=\(.count) \(.evidence | join("; "))"' "$1"
}

# check_finding NAME LINES [CAUSE CERTAINTY PATTERN]: the lines are that one finding, or none.
check_finding() {
	if [ -z "${3-}" ]; then
		is "$2" '' "$1: no finding"
	elif [[ $2 == *$'\n'* ]]; then
		fail "$1: one finding" "$2"
	else
		like "$2" "^[0-9]+ [0-9a-z]+ $3 ($4) .*$5" "$1: $3"
	fi
}

# check_runs NAME LIST RUNS REPORT [CERTAINTY]: each scenario of the list ran, and has its finding.
check_runs() {
	local scenario cause certainty pattern status pids all

	all=$(findings "$4")
	while IFS='|' read -r scenario cause certainty pattern; do
		[[ $scenario != '#'* ]] || continue
		read -r _ status pids < <(grep "^$scenario " "$3")
		if [ "$status" = 0 ]; then
			check_finding "$1, $scenario" "$(grep -E "^(${pids// /|}) " <<<"$all")" \
				"$cause" "$certainty${5:+|$5}" "$pattern"
		else
			fail "$1, $scenario runs" "status: $status"
		fi
	done <"$2"
}
