# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Runs the scenarios of workloads/wrong_data, each with its repaired twin. wrong_data.list has their findings.
# shellcheck shell=bash

# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "${BASH_SOURCE[0]}")/findings.sh"

list_scenarios() { sed -n "s/^\([^|]*\)|$1|.*/\1/p" "$here/wrong_data.list"; }

# stage_wrong_data PLACE: leaves NAME.ibt and NAME.out, and the same for NAME.repaired.
stage_wrong_data() {
	local name options

	for name in $(list_scenarios "$1"); do
		options=(--check-memory)
		! grep -q "^$name|$1|plain|" "$here/wrong_data.list" || options=()
		logged "$name.out" "$name runs" ibtap record --user --quiet --buffer-size 256K "${options[@]}" -o "$name.ibt" -- wrong_data "$name"
		logged "$name.repaired.out" '... and so does its twin' \
			ibtap record --user --quiet --buffer-size 256K --check-memory -o "$name.repaired.ibt" -- wrong_data "$name" repaired
	done
}

judge_wrong_data() {
	local name cause certainty culprit pattern

	for name in $(list_scenarios "$1"); do
		IFS='|' read -r _ _ _ cause certainty culprit pattern < <(grep "^$name|" "$here/wrong_data.list")
		is "$(cat "$name.out" "$name.repaired.out")" $'wrong\nright' "$name: the data comes out wrong, and right once repaired"
		report_and_keep "$name" "$name.ibt"
		expect "$name" "$cause" "$([[ $certainty = *'['* ]] && echo "$UNSTATED" || echo "$certainty")" "$culprit"
		check_finding "$name" "$(findings "$name.json")" "$cause" "$certainty" "$pattern"
		is "$(jq -r '.findings[].severity' "$name.json")" failure '... which is a failure'
		report_and_keep "$name.repaired" "$name.repaired.ibt"
		check_finding "$name, repaired" "$(findings "$name.repaired.json")"
	done
}
