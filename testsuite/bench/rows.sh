# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# How a benchmark prints its figures.
# shellcheck shell=bash

# bench_row WHAT OURS PEER THEIRS UNIT TARGET: prints these with tabs, and adds the ratio and the verdict.
# TARGET is "-", or "at most N" or "at least N" of ibtap's figure. After "ratio", it is of the ratio.
bench_row() {
	awk -v OFS='\t' 'BEGIN {
		ours = ARGV[2]; theirs = ARGV[4]; words = split(ARGV[6], target, " ")
		ratio = theirs + 0 > 0 ? ours / theirs : "-"
		judged = target[1] == "ratio" ? ratio : ours
		limit = target[words] + 0
		met = target[words - 1] == "most" ? judged + 0 <= limit : judged + 0 >= limit
		measured = ours ~ /^[0-9.]+$/ && judged != "-"
		print ARGV[1], ours, ARGV[3], theirs, ARGV[5], ratio == "-" ? ratio : sprintf("%.3f", ratio), ARGV[6],
			words == 1 ? "-" : measured && met ? "met" : "MISSED"
	}' "$@"
}

minus() { awk 'BEGIN { printf "%.1f\n", ARGV[1] - ARGV[2] }' "$1" "$2"; }
per() { awk 'BEGIN { printf "%.1f\n", ARGV[1] / ARGV[2] }' "$1" "$2"; }

# measure RUNS COMMAND...: sets $seconds of CPU time and the peak $kib, of the quickest run. The output goes to the file "out".
measure() {
	local run

	for ((run = 0; run < $1; run++)); do
		/usr/bin/time -f '%U %S %M' -o usage "${@:2}" >out || return
		awk '{ print $1 + $2, $3 }' usage
	done >runs
	# shellcheck disable=SC2034 # for the caller
	read -r seconds kib < <(sort -n runs)
}

median() { sort -g | awk '{ values[NR] = $1 } END { print values[int((NR + 1) / 2)] }'; }

# Goes to a new folder, which lasts until the benchmark ends.
enter_work() {
	work=$(mktemp -d)
	trap 'rm -rf "$work"' EXIT
	cd "$work" || exit
}
