# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What the user side's tests and benchmarks share.
# shellcheck shell=bash

workloads=$(realpath "$(dirname "${BASH_SOURCE[0]}")/../workloads")
# shellcheck source=testsuite/lib/events.sh
. "$workloads/../lib/events.sh"

# compile_user OUTPUT SOURCE ARGUMENT...
compile_user() {
	"${CC:-cc}" -std=gnu11 -D_GNU_SOURCE -O2 -g -Wall -Wextra -Werror -I"$workloads" -o "$1" "$workloads/$2" "${@:3}"
}

# Makes libmock.so, a synthetic libibverbs whose provider does nothing, in the current folder.
compile_mock() { compile_user libmock.so mock_verbs.c -shared -fPIC -Wl,--version-script="$workloads/mock_verbs.map"; }

# compile_on_mock NAME ARGUMENT...
# shellcheck disable=SC2016 # for the loader
compile_on_mock() { compile_user "$1" "$1.c" -pthread -L. -lmock -Wl,-rpath,'$ORIGIN' "${@:2}"; }

# decode NAME: makes NAME.json from NAME.ibt, for query.
decode() { "$IBTAP" dump --json "$1.ibt" >"$1.json" 2>"$1.dump"; }

# query NAME FILTER: jq, over the trace as one array.
query() { query_events "$1.json" "$2"; }

# granted FILTER: what control_calls was granted.
granted() { jq -cr "$1" control.json; }

# ring_kib PID...: the memory that their rings have taken.
ring_kib() {
	local pid

	for pid; do cat "/proc/$pid/smaps"; done |
		awk '/memfd:ibtap/ { ring = 1 } ring && /^Rss/ { sum += $2; ring = 0 } END { print sum + 0 }'
}
