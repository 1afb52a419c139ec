#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Every public name of the tapset has a doc comment, and the reference and the man pages hold them all.
. "$(dirname "$0")/../lib/tap.sh"
export LC_ALL=C
tapset=$SRCDIR/tapset
pages=$BUILDDIR/tapset/man3
sources=()
for file in "$tapset"/ofed*.stp{,.in}; do
	[ -e "$file.in" ] || sources+=("$file")
done
mapfile -t sources < <(printf '%s\n' "${sources[@]}" | sort)

# reference TOOL FILE...
reference() { awk -v introduction="$tapset/reference.md" -f "$tapset/reference_read.awk" -f "$tapset/reference_$1.awk" "${@:2}"; }
check() { reference check "${sources[@]}" "$tapset/ofed_macros.stpm" "$@" 2>&1 | sed 's/^tapset reference: //' | sort; }

silent 'every public probe, function, parameter and variable has a doc comment' check

cat >"$SCRATCH/synthetic.stp" <<'END'
probe ib.bare = begin { }
function ib_bare(x) { }
/**
 * sfunction ib_half - Half described
 * @x: one
 */
function ib_half:long(x:long, y:long) { }
/**
 * probe ib.partial - Partly described
 * @stale: gone
 */
probe ib.partial = begin
{
	@_ib_on_tracked(pd, "ib.partial", "", "")
	@_ib_outcome
	plain = 1
	_ib_private = 2
}
/**
 * probe ib.gone - Described, and no more
 */
END
is "$(check "$SCRATCH/synthetic.stp")" 'ib.partial has no variable stale
ib_half takes (x, y), and its doc comment describes (x)
the function ib_bare has no doc comment
the probe ib.bare has no doc comment
the variable bad_wr of ib.partial has no doc comment
the variable pd of ib.partial has no doc comment
the variable plain of ib.partial has no doc comment
the variable ret of ib.partial has no doc comment
there is no probe ib.gone' '... and each kind of miss in a synthetic file is named'

ok 'docs/tapset.md is current (else run make tapset-reference)' diff "$SRCDIR/docs/tapset.md" <(reference markdown "${sources[@]}")

lacks 'every public name has a man page, which the overview lists' '^missing' \
	< <(sed -n 's/^\(probe\|function\) \([a-z][a-z0-9_.]*\)\([:(].*\| = .*\)/\1::\2/p' "${sources[@]}" | while read -r page; do
		[ -s "$pages/$page.3stap" ] && grep -qF ".BR $page " "$pages/tapset::ofed.3stap" && echo found || echo "missing $page"
	done)
is "$(cat "$pages/probe::ib.nvme.poll_cq.3stap")" '.so man3/probe::ib.ULP.poll_cq.3stap' "a kernel user's probe is a link"

render() { (cd "$pages/.." && groff -man -Tascii -P-cbou -rLL=200n -ww "$@"); }
silent 'all pages render without a warning' render -z "$pages"/*.3stap
like "$(render "$pages/function::ib_wc_at.3stap")" \
	'function::ib_wc_at - One completion.*ib_wc_at:long\(wc:long, index:long\).*index +from 0 .*past the batch' \
	"a function's page has its summary, signature, parameters and text"
like "$(render "$pages/tapset::ofed.3stap")" "stap -L 'ib\.qp\.\*'.*owner_pid.*rkey 0x%x\\\\n.*ibtap_qp=17,18" \
	'the overview has the introduction, with its code as written'
done_testing
