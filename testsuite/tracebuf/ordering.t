#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Model-checks the barriers that the ring's source has, and shows that it needs them.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

ring=$SRCDIR/runtime/tracebuf
cd "$SCRATCH" || exit 1
command -v spin >/dev/null || bail_out 'spin is not installed'

barriers=()
# barrier MACRO FUNCTION REGEX: the model has the barrier only if the function does.
barrier() {
	local present

	present=$(sed -n "/^[a-zA-Z].*[ *]$2(.*[^;]\$/,/^}/p" "$ring"/*.c "$ring/tracebuf.h" |
		tr -d '\n' | grep -cE "$3")
	barriers+=("-D$1=$present")
}
barrier POSITION_RELEASE tracebuf_commit 'tracebuf_store_release\(&shared->position'
barrier POSITION_ACQUIRE tracebuf_locate 'tracebuf_load_acquire\(&ctx->shared->position'
barrier OLDEST_RELEASE tracebuf_claim 'tracebuf_store_release\(&shared->oldest'
barrier OLDEST_ACQUIRE pull_init 'tracebuf_load_acquire\(&ctx->shared->oldest'
barrier WRITE_FENCE tracebuf_claim 'shared->oldest.*tracebuf_write_fence.*shared->lap_end'
barrier READ_FENCE tracebuf_oldest_after_copy 'tracebuf_read_fence.*shared->oldest'

search() {
	spin "$@" -a "$SRCDIR/testsuite/tracebuf/ordering.pml" &&
		cc -w -DSAFETY -DMEMLIM=1024 pan.c -o pan && ./pan -w20
}

verdict=$(search "${barriers[@]}")
like "$verdict" 'errors: 0' "no execution tears, skips or refuses a message: ${barriers[*]}"
unlike "$verdict" 'not completed|too small' 'the search was exhaustive'
like "$(search "${barriers[@]}" -DWITNESS)" 'assertion violated.*started' \
	'the model does deliver messages from memory written three times'

for name in POSITION_RELEASE POSITION_ACQUIRE OLDEST_RELEASE OLDEST_ACQUIRE WRITE_FENCE READ_FENCE; do
	like "$(search "${barriers[@]/$name=1/$name=0}")" 'assertion violated' "it fails without $name"
done
done_testing
