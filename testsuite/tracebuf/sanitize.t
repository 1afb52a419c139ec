#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The ring's tests under the address and undefined-behaviour sanitizers.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

for name in api property interleave lapping damaged; do
	source=$SRCDIR/testsuite/tracebuf/$name.c
	flags=(-O1 -g '-fsanitize=address,undefined' -fno-sanitize-recover=all -D_GNU_SOURCE -pthread)
	if grep -q debug_callback "$source"; then
		flags+=(-DENABLE_DEBUG_HOOK)
	fi
	cc "${flags[@]}" -I"$SRCDIR/runtime" -I"$SRCDIR/testsuite" "$source" \
		"$SRCDIR"/runtime/tracebuf/*.c -o "$SCRATCH/$name" || bail_out "$name does not build"
	if output=$("$SCRATCH/$name" 2>&1); then
		pass "$name is clean"
	else
		fail "$name is clean" "$output"
	fi
done
done_testing
