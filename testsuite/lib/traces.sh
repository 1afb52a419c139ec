# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What the tests of the verbs on synthetic traces share.
# shellcheck shell=bash

# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

synthesize() { "$BUILDDIR/testsuite/trace/synthesize" "$@"; }

# outcome ARGUMENT...: ibtap's messages, and then its exit status.
outcome() {
	{ "$IBTAP" "$@" >/dev/null; } 2>&1
	echo "status $?"
}

cd "$SCRATCH" || exit 1
