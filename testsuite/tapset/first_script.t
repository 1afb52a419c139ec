#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The README's scripts, as a user types them: compiled in the guest by the installed stap, and run on NVMe-oF.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"

PRINTING='probe ib.post_send { printf("%s %s %d %s %d\n", device, owner, qp_num, opcode_str, bytes) }'

posts_probed() { [ "$(grep -c ' k  rxe_post_send' /sys/kernel/debug/kprobes/list)" = "$1" ]; }
both_armed() { posts_probed 2 || ! kill -0 "$printing" "$tracing"; }
# Probes are registered a moment before they fire.
prints_a_read() { dd if="$disk" of=/dev/null bs=4K count=1 iflag=direct status=none && grep -q RDMA_WRITE "$1"; }
reads_printed() { [ "$(grep -c "$2" "$1")" = 5 ]; }

guest() {
	local plain_stap=(stap) module

	disk=$(lab-nvme up)
	[ "$DISTRO" != debian13 ] || plain_stap+=(-DSTAPCONF_UPROBE_UNREGISTER_EXPORTED)
	[ "$DISTRO" != debian12 ] || plain_stap=(ibtap stap)
	"${plain_stap[@]}" -e "$PRINTING" >/tmp/printed &
	printing=$!
	ibtap stap -e 'probe ib.post_send { ib_trace() }' &
	tracing=$!
	ibtap pull --wait >/tmp/pulled 2>/tmp/pull.err &
	WAIT_LIMIT=1200 wait_for both_armed
	posts_probed 2 || bail_out 'both scripts compile and load'
	wait_for prints_a_read /tmp/printed
	wait_for prints_a_read /tmp/pulled

	# The target posts the data and its 16-byte response as one chain.
	dd if="$disk" of=/dev/null bs=12K count=5 iflag=direct status=none
	ok "stap prints the target's answer to each read" \
		wait_for reads_printed /tmp/printed '^rxe0 nvmet_rdma [0-9]* IB_WR_RDMA_WRITE 12304$'
	like "$(</tmp/printed)" 'rxe0 nvme_rdma [0-9]+ IB_WR_REG_MR 64' "and the host's commands, behind their registrations"
	ok 'ibtap pull prints the same writes' wait_for reads_printed /tmp/pulled 'rxe0 *nvmet_rdma *post_send .*RDMA_WRITE.*12288'

	kill -TERM "$printing"
	module=$(find /proc -maxdepth 1 -name 'ibtap-*' | sed 's/.*ibtap-//')
	kill -KILL "$(pgrep -P "$tracing")" "$tracing"
	ok 'traffic goes on after stap is killed' prints_a_read /tmp/pulled
	ok 'and its module can be removed' wait_for rmmod "$module"
	wait
	like "$(</tmp/pull.err)" '0 lost' 'which ends the puller'
}

run_in_guest --timeout 1500
