#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap examples and ibtap example, and the files that make an example.
. "$(dirname "$0")/../lib/tap.sh"
listing=$("$IBTAP" examples)

undefined_options() {
	local option

	sed -n 's/^  -G \([a-z_]*\)=.*/\1/p' <<<"$text" | while read -r option; do
		[[ $option == ibtap_* ]] || grep -qE "^global .*\b$option = " "$script" || echo "$option"
	done
}

for script in "$SRCDIR"/examples/*.stp; do
	name=$(basename "$script" .stp)
	text=$("$IBTAP" examples "$name")
	like "$listing" "(^|"$'\n'")$name +[A-Z][^"$'\n'"]*\?" "$name is listed with its question"
	like "$text" "^$name: .*Script: .*/$name.stp.*Sample.*:.[^ ]*.{40}" '... has a description and a sample'
	silent '... has the options that it names' undefined_options
	lacks '... uses public names only' -E '\b_ib|%\{|@cast|kprobe|module\(' <"$script"
	ok '... and is in docs/examples.md' grep -qF "| \`$name\` |" "$SRCDIR/docs/examples.md"
done

# refuses MESSAGE ARGUMENT...
refuses() { like "$("$IBTAP" "${@:2}" 2>&1; echo "status $?")" "$1.*status 2$" "ibtap ${*:2} is wrong use"; }
refuses 'name an example first' example
refuses 'name an example first' example -G rows=1 top
refuses "no example 'nothing'" example nothing
refuses "no example '../examples/top'" example ../examples/top
refuses "no example 'nothing'" examples nothing
refuses 'one example at most' examples top sizes
refuses "no example 'nothing'" build --examples latency nothing
refuses 'NAME=VALUE' example top --module "$SCRATCH" -G rows
refuses 'not both' example top --module "$SCRATCH" -T 1 -c true
like "$("$IBTAP" example qp-states --module "$SCRATCH" 2>&1)" 'ibtap_qp_states.ko: No such file' 'a folder without that example is named'
done_testing
