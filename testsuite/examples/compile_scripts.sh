#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Runs through the lab's native: compiles each installed example and variables.stp into modules/NAME/, and one ahead.
# An emulated CPU can stall for any time, which stap would take for overload, or for a lock that stays taken.
set -e
options=(-p4 -r "$LAB_KERNEL" -DSTP_NO_OVERLOAD -DMAXTRYLOCK=10000000)

# compile NAME COMMAND...
compile() {
	local module

	mkdir -p "modules/$1"
	module=$("${@:2}" "${options[@]}" 2>"$1.compile") && cp "$module" "modules/$1"
}

for name in $(ibtap examples | cut -d' ' -f1); do
	[ "$name" = payload ] || compile "$name" ibtap example "$name"
done
ibtap build --examples -r "$LAB_KERNEL" -o ahead payload 2>payload.compile >ahead.list
compile variables ibtap stap "$LAB_SRC/testsuite/examples/variables.stp"
