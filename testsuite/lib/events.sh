# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Questions about the events that `ibtap dump --json` has printed.
# shellcheck shell=bash

# query_events FILE FILTER [JQ_OPTION...]: jq, over the events as one array.
query_events() {
	jq -crs "${@:3}" 'def of($e): map(select(.event == $e));
		def count(e): of(e) | length;
		def total(e; f): of(e) | map(f) | add // 0;
		def tally(f): map(f) | group_by(.) | map("\(length) \(.[0])") | join(", ");
		'"$2" "$1"
}

# Counts equal lines, in the manner of the jq function.
tally() { LC_ALL=C sort | uniq -c | sed 's/^ *//' | paste -sd, | sed 's/,/, /g'; }
