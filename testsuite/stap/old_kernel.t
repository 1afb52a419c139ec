#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Debian 11: Linux 5.10 with no BTF in its modules, SystemTap 4.4, glibc 2.31 and rdma-core 33.
# Needs: lab
# Starts: early
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/main_job.sh
. "$(dirname "$0")/../lib/main_job.sh"
DISTROS=(debian11)

compile() {
	logged script.log 'a script compiles' ibtap stap -r "$LAB_KERNEL" -p4 -m script -e 'probe begin { println("armed") }
		probe ib.qp.create { printdln(" ", owner, qp_type_str, max_send_wr >= 0) }'
}

guest() {
	local disk

	like "$LAB_KERNEL" '^5\.10\.' 'the kernel is 5.10'
	like "$(ibtap doctor 2>&1)" 'covered: rdma_rxe.*ok +probe' 'doctor is content'
	logged selftest.log 'the self-test passes' ibtap selftest
	like "$(<selftest.log)" 'All 19 checks passed' '... with the kernel side'
	staprun ./script.ko >script.out 2>/dev/null &
	wait_for grep -qs armed script.out
	logged connect.log 'a connection is recorded' ibtap record --kernel -o connect.ibt -- lab-nvme up
	lab-pingpong -n 1 >/dev/null
	kill $! && wait $!
	is "$(sort -u script.out | grep RC | xargs)" 'ibv_rc_pingpong IB_QPT_RC 0 nvme_rdma IB_QPT_RC 1 nvmet_rdma IB_QPT_RC 1' \
		"a script sees QPs being made, and the limits of the kernel's own"
	disk=$(grep -x '/dev/nvme.*' connect.log)
	record_reads 'Linux 5.10' "$disk" reads.ibt 2>reads.log
	like "$(ibtap stat -- dd if="$disk" of=/dev/null bs=20k count=16 iflag=direct 2>&1)" 'nvmet_rdma +256 +1024 +327680 ' 'stat counts them'
	ibtap record -o srq.ibt -- faults srq_empty 2>/dev/null
	is "$(count_events srq.ibt '.side == "kernel" and .event == "srq_create" and .srq and .max_wr == 8')" 1 'an SRQ gets a number'
}

judge() {
	is "$("$IBTAP" report --json connect.ibt | jq -c '[.findings, ([.owners[] | select(.owner | test("^nvme")).unmatched] | add), ([.qps[] | select(.peer)] | length)]')" '[[],0,6]' \
		'every completion is matched, and every end has its peer'
	like "$("$IBTAP" report --all reads.ibt)" "NVMe host's commands cannot be read.*no ib_create_qp_user.*SRQs" 'what it cannot give is left out with a notice'
}

run_in_guest --timeout 900
