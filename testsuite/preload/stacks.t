#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Call stacks of programs, however they were compiled, on a synthetic libibverbs.
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"

# record OPTION...: leaves the depths that the C library saw in `depths`.
record() { "$IBTAP" record --user -o stacks.ibt "$@" -- ./stacks >depths 2>/dev/null && decode stacks; }

for flags in '-O0' '-O2 -fomit-frame-pointer' '-O2 -fno-omit-frame-pointer' '-Os -no-pie' '-O3 -fstack-protector-all -fstack-clash-protection'; do
	# shellcheck disable=SC2086 # a list of flags
	compile_on_mock stacks $flags && record
	is "$(query stacks 'of("mr_reg")[0].stack | map(sub(" .*"; ""))[:6] | join(" ")')" 'leaf large growing aligned both main' \
		"$flags: the callers"
	is "$(query stacks 'of("mr_reg") | map(.stack | length) | join(" ")')" "$(head -n 3 depths | xargs) 32" \
		'... as deep as the C library finds, in a thread and a callback too, up to 32'
done

compile_on_mock stacks -fno-asynchronous-unwind-tables -fno-unwind-tables -fno-omit-frame-pointer && record
like "$(query stacks 'of("mr_reg")[0].stack[0]')" '^leaf ' 'with no unwind tables, the call site is still known'
record --no-stacks
is "$(query stacks '[count("mr_reg"), count("module"), (map(.stack // []) | add | length)]')" '[4,0,0]' '--no-stacks'
done_testing
