#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Every cause of the one table is documented, is given by some function, and has a test.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
cd "$SCRATCH" || exit 1
causes=$SRCDIR/runtime/analysis/causes

"${CC:-cc}" -I"$SRCDIR/runtime" -x c -o list - <<-'END' || bail_out 'the table compiles'
	#include <stdio.h>
	#include "analysis/causes/table.h"
	#define PRINT(cause, name) puts(name " CAUSE_" #cause);
	int main(void) { CAUSES(PRINT, SKIP, SKIP, SKIP) }
END
./list | sort >table

# shellcheck disable=SC2016 # Markdown's backticks
is "$(sed -En 's/^\| `([a-z-]+)` \|.*/\1/p' "$SRCDIR/docs/causes.md" | sort)" "$(cut -d' ' -f1 table | sort)" \
	'docs/causes.md has a row for each cause, and no other'
while read -r name constant; do
	is "CAUSE_$(tr a-z- A-Z_ <<<"$name")" "$constant" "$name: its constant is spelled alike"
	ok '... some function gives it' grep -qw "$constant" "$causes"/*.c
	ok '... and some test expects it' grep -qE "[|\" ]${name}[| ]" "$SRCDIR"/testsuite/analysis/{*.list,synthetic*.c,kernel.t}
done <table
done_testing
