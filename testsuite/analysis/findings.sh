# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For tests that record in the lab and judge the reports on the host, where that is faster.
# shellcheck shell=bash

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# shellcheck source=testsuite/lib/guest.sh
. "$here/../lib/guest.sh"
copy_in_lab=/opt/ibtap-lab/src/testsuite/causes/${0##*/}

boot() { lab_run --timeout 1500 -- "$copy_in_lab" in_guest >guest.log 2>&1; }

# run_test [FUNCTION ARGUMENT...]: boots and runs checks(). The guest comes back with a function to run.
run_test() {
	if [ $# != 0 ]; then
		"$@"
		exit
	fi
	cd "$SCRATCH" || exit 1
	if boot </dev/null; then
		pass 'the guest records, and ends with a clean kernel log'
	else
		fail 'the guest records, and ends with a clean kernel log' "$(tail -n 30 ./*.log)"
	fi
	checks
	done_testing
}

# report NAME FILE...: writes NAME.json.
report() { "$IBTAP" report --json "${@:2}" >"$1.json" || bail_out "report reads ${*:2}"; }

# findings REPORT: a line for each, "WHO CAUSE CERTAINTY the rest". WHO is a pid, or a kernel QP.
findings() {
	jq -r '.findings[] | "\(if .pid > 0 then .pid else .qp_num end) \(.cause) \(.certainty) \(.text) site=\(.site) \(.result)" +
		" flushes=\(.flushes) count=\(.count) \(.evidence | join("; "))"' "$1"
}

# check_finding NAME LINES [CAUSE CERTAINTY PATTERN]: the lines are that one finding, or none.
check_finding() {
	if [ -z "${3-}" ]; then
		is "$2" '' "$1: no finding"
	elif [[ $2 == *$'\n'* ]]; then
		fail "$1: one finding" "$2"
	else
		like "$2" "^[0-9a-z]+ $3 ($4) .*$5" "$1: $3"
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
