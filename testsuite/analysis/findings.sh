# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For tests that record in the lab and judge the reports on this machine, where that is faster.
# shellcheck shell=bash

here=$(dirname "$(realpath "${BASH_SOURCE[0]}")")
# A test that only judges the corpus has sourced tap.sh itself, and needs no lab.
# shellcheck source=testsuite/lib/guest.sh
declare -F done_testing >/dev/null || . "$here/../lib/guest.sh"
# shellcheck source=testsuite/corpus/keep.sh
. "$here/../corpus/keep.sh"

# report NAME FILE...: writes NAME.json.
report() { "$IBTAP" report --json "${@:2}" >"$1.json" || bail_out "report reads ${*:2}"; }

# report_and_keep NAME FILE...: also offers the files to the corpus.
report_and_keep() {
	report "$@"
	keep "$@"
}

# findings REPORT: a line for each, "WHO CAUSE CERTAINTY the rest". WHO is a pid, or a kernel QP.
findings() {
	jq -r '.findings[] | "\(if .pid > 0 then .pid else .qp_num end) \(.cause) \(.certainty) \(.text) site=\(.site) \(.result)" +
		" flushes=\(.flushes) count=\(.count) \(.evidence | join("; ")) request=\(.request)"' "$1"
}

# In the guest: ten rounds of rping, and 40 NVMe-oF writes and reads of 64 KiB. Each adds its status to healthy.runs.
run_rping_and_nvme() {
	local disk

	rping -s -a "$LAB_ADDR" -p 7300 -C 10 &
	lab-await-port 7300 $! && rping -c -a "$LAB_ADDR" -p 7300 -C 10 && wait $!
	echo "rping $?" >>healthy.runs
	disk=$(lab-nvme up) && dd if=/dev/zero of="$disk" bs=64k count=40 oflag=direct &&
		dd if="$disk" of=/dev/null bs=64k count=40 iflag=direct && lab-nvme down
	echo "nvme $?" >>healthy.runs
}

# check_finding NAME LINES [CAUSE CERTAINTY PATTERN]: the lines are that one finding, or none.
check_finding() {
	if [ -z "${3-}" ]; then
		silent "$1: no finding" printf %s "$2"
	elif [[ $2 == *$'\n'* ]]; then
		fail "$1: one finding" "$2"
	else
		like "$2" "^[0-9a-z]+ $3 ($4) .*$5" "$1: $3"
	fi
}

# check_runs NAME LIST RUNS REPORT [CERTAINTY]: each scenario of the list ran, and has its finding.
check_runs() {
	local scenario cause certainty pattern status pids all

	all=$(findings "$4") || bail_out "$4 can be read"
	while IFS='|' read -r scenario cause certainty pattern; do
		[[ $scenario != '#'* ]] || continue
		expect_in_run "${4%.json}" "$3" "$scenario" "$cause" "$certainty${5:+|$5}"
		read -r _ status pids < <(grep "^$scenario " "$3")
		if [ "$status" = 0 ]; then
			check_finding "$1, $scenario" "$(grep -E "^(${pids// /|}) " <<<"$all")" \
				"$cause" "$certainty${5:+|$5}" "$pattern"
		else
			fail "$1, $scenario runs" "status: $status"
		fi
	done <"$2"
}
