# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For this folder's tests, which judge on the host what a guest has left in $SCRATCH.
# shellcheck shell=bash

# shellcheck source=testsuite/lib/programs.sh
. "$SRCDIR/testsuite/lib/programs.sh"
in_lab_copy=/opt/ibtap-lab/src/testsuite/stack

# run_guest SCRIPT NAME
run_guest() {
	ok "$2" lab_run --timeout 1200 -- "$in_lab_copy/$1" </dev/null || done_testing
}

# fact FILTER: what control_calls was granted.
fact() { jq -cr "$1" control.json; }

# Counts equal lines, in the manner of query's tally.
tally() { LC_ALL=C sort | uniq -c | sed 's/^ *//' | paste -sd, | sed 's/,/, /g'; }
