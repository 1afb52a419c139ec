#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Every cause of the one table is documented, is given by some function, and has a test and a healthy look-alike.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
cd "$SCRATCH" || exit 1
corpus=$SRCDIR/testsuite/corpus

# "NAME CONSTANT SEVERITY" for each row of the table. Only this function knows the table's form. Rows may share a name.
list_rows() {
	"${CC:-cc}" -I"$SRCDIR/runtime" -x c -o list - <<-'END' && ./list
		#include <stdio.h>
		#include "analysis/causes/table.h"
		#define PRINT(cause, name, severity) puts(name " CAUSE_" #cause " " #severity);
		int main(void) { CAUSES(PRINT, SKIP, SKIP, SKIP, SKIP) }
	END
}

# is_silent_in_corpus FOLDER/CASE [SCENARIO]: the case is there, and it or that scenario of it expects no finding.
is_silent_in_corpus() {
	awk -v name="${1#*/}" -v scenario="${2-}" '
		$1 == "case" { is_inside = $2 == name; is_there += is_inside && !scenario; next }
		is_inside && (!scenario || $1 == scenario) { is_there++; findings += $2 != "none" }
		END { exit !is_there || findings }' "$corpus/traces/${1%%/*}/expected"
}

# is_silent corpus|synthetic WHERE: the rest of a line of look_alikes.list.
is_silent() {
	case $1 in
	corpus) is_silent_in_corpus "${2%% *}" "$(cut -sd' ' -f2 <<<"$2")" ;;
	synthetic) cat "$SRCDIR"/testsuite/analysis/synthetic*.c | tr -s '\n\t ' ' ' | grep -cF "(\"$2\", \"\", \"\");" >/dev/null ;;
	*) false ;;
	esac
}

has_look_alike() { grep -q "^$1|" "$corpus/look_alikes.list" || grep -qF "{ \"$1\"," "$corpus/twins.c"; }
is_not_silent() { ! is_silent "$@"; }

list_rows >rows || bail_out 'the table compiles'
grep -v ' NONE$' rows | cut -d' ' -f1 | sort -u >names

# shellcheck disable=SC2016 # Markdown's backticks
is "$(sed -En 's/^\| `([a-z-]+)` \|.*/\1/p' "$SRCDIR/docs/causes.md" | sort)" "$(<names)" \
	'docs/causes.md has a row for each cause, and no other'
while read -r name; do
	ok "$name: a constant is spelled alike" grep -q "^$name CAUSE_$(tr a-z- A-Z_ <<<"$name") " rows
	ok '... some test expects it' grep -qE "[|\" ]${name}[| ]" "$SRCDIR"/testsuite/analysis/{*.list,synthetic*.c,kernel.t}
	ok '... and it has a healthy look-alike' has_look_alike "$name"
done <names
while read -r _ constant _; do
	ok "some function gives $constant" grep -rqw --include='*.c' "$constant" "$SRCDIR/runtime/analysis"
done <rows

while IFS='|' read -r name kind where; do
	ok "$name: its look-alike is tested, and gets no finding" is_silent "$kind" "$where"
done < <(grep -v '^#' "$corpus/look_alikes.list")
lacks 'each look-alike is that of a cause' -vxFf names < <(sed -n 's/^\([^#|]*\)|.*/\1/p' "$corpus/look_alikes.list")
ok 'a scenario with a finding is no look-alike' is_not_silent corpus 'analysis-programs/user post/mr_leak'
ok '... nor is a case with one' is_not_silent corpus card-congestion/congested
ok '... nor one that is not there' is_not_silent corpus card-congestion/absent
ok '... nor a synthetic test that is not there' is_not_silent synthetic absent
is "$(sed -n '/^## /,$p' "$SRCDIR/docs/thresholds.md")" "$("$BUILDDIR/testsuite/analysis/threshold_tables" | sed 1d)" \
	'docs/thresholds.md is what make update-thresholds-page makes'
done_testing
