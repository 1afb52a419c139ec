#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# A stand-in for a vendor's OFED: Debian's own RDMA modules, rebuilt out of tree with padded structs and no BTF.
# Needs: lab
# Starts: early
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
LAB_OPTIONS=(--vendor)
container=/run/mellanox/drivers
script='probe begin { println("armed") }
	probe ib.post_send { if (opcode_str == "IB_WR_RDMA_WRITE") printdln(" ", device, owner, bytes,
		qp_num == @cast(qp, "ib_qp", "kernel<rdma/ib_verbs.h>")->qp_num) }'
plain_script='probe begin { println("armed"); exit() } probe ib.post_send { println(qp_num) }'

compile() {
	local stock vendor

	stock=$(ibtap build -r "$LAB_KERNEL") && cp "$stock" stock.ko
	lab-vendor install
	mkdir -p /var/cache/ibtap/stap
	ln -sfn ~/.systemtap/cache /var/cache/ibtap/stap/cache
	vendor=$(ibtap build -r "$LAB_KERNEL" 2>build.log) || diag "$(<build.log)"
	isnt "$vendor" "$stock" "the vendor's headers give another recorder"
	cp -a "${vendor%/*}" .
	logged script.log 'a script compiles with them' ibtap stap -r "$LAB_KERNEL" -p4 -m script -e "$script"

	cp -rL /usr/src/ofa_kernel/default /tmp/other
	sed -i 's/vendor_padding\[40\]/vendor_padding[48]/' /tmp/other/include/rdma/ib_verbs.h
	logged other.log '... and with those of another version, whose QP alone differs' \
		env IBTAP_OFED=/tmp/other/include ibtap stap -r "$LAB_KERNEL" -p4 -m other -e "$plain_script"
}

use_disk() { dd if=/dev/zero of="$1" bs=20k count=8 oflag=direct && dd if="$1" of=/dev/null bs=20k count=8 iflag=direct; }

record_disk() {
	logged "$1.log" "$1: NVMe-oF is recorded" ibtap record --kernel -o "$1.ibt" -- "${CALL[@]}" use_disk "$2"
}

vendor_check() { ibtap doctor 2>&1 | grep -A1 ' vendor OFED '; }

on_stock_stack() {
	local status=0

	record_disk stock "$(lab-nvme up)"
	lab-nvme down
	ibtap record --kernel -o swapped.ibt 2>swapped.log &
	wait_for grep -qs armed swapped.log
	lab-vendor container
	wait $! || status=$?
	like "$status $(<swapped.log)" '^1 .*would misread.*fix: ' 'a recorder stops when another stack is loaded under it'
}

without_headers() {
	mount -t tmpfs none "$container/usr/src"
	like "$(vendor_check)" '^miss .*headers were not found.*fix: .*mlnx-ofed-kernel-dkms' 'with the headers hidden, doctor misses them'
	like "$(ibtap record --kernel -o no.ibt -- true 2>&1; echo "$?")" 'would misread.*fix: .*IBTAP_OFED.*1$' \
		'... record refuses with the fix, though the stock recorder is in the cache'
	like "$(ibtap stap -e "$plain_script" 2>&1; echo "$?")" 'would misread.*fix: .*1$' '... and so does a script'
	like "$(ibtap record -o user.ibt -- lab-pingpong -n 5 2>&1)" 'kernel side is left out.*would misread.*No findings' \
		'... while programs are still recorded'
	ok '... and a recorder that was built elsewhere runs' \
		ibtap record -q --kernel --module /var/cache/ibtap/"$(echo recorder-*)"/ibtap_recorder.ko -o built.ibt -- true
	umount "$container/usr/src"
}

with_wrong_headers() {
	install -m 644 stock.ko /root
	like "$(ibtap record --kernel --module /root/stock.ko -o no.ibt -- true 2>&1; echo "$?")" \
		'would misread.*the name of rxe0.*fix: .*1$' "the stock recorder finds that it would misread a device"
	ok '... and leaves no file' test ! -e no.ibt
	like "$(staprun ./other.ko 2>&1 | xargs -d '\n')" '^ERROR: .*would misread.*where netlink gives 1 of type 1' \
		'a script finds that it would misread a QP, before it begins'
	lacks 'no module is left' -E '^(ibtap_|other)' </proc/modules
}

in_container() {
	local disk

	like "$(grep /ib_core.ko "/lib/modules/$LAB_KERNEL/modules.dep" | head -n1)" '^kernel/' "modules.dep knows nothing of a container's modules"
	ok '... which have no BTF' test ! -e /sys/kernel/btf/ib_core
	cp -a recorder-* /var/cache/ibtap
	like "$(ibtap doctor)" "ok +vendor OFED +[^:]*$container/usr/src/ofa_kernel/x86_64/.*covered: rdma_rxe.*ok +probe" \
		'doctor judges by the loaded module, and finds the headers'
	disk=$(lab-nvme up)
	record_disk vendor "$disk"
	staprun ./script.ko >script.out &
	wait_for grep -qs armed script.out
	dd if="$disk" of=/dev/null bs=20k count=3 iflag=direct 2>/dev/null
	kill $! && wait $!
	is "$(grep -c "^rxe0 nvmet_rdma $((20480 + 16)) 1\$" script.out)" 3 \
		"a script reads the vendor's structs, also through @cast"
	lab-nvme down
}

guest() {
	on_stock_stack
	in_container
	without_headers
	with_wrong_headers
	lab-vendor install && lab-vendor load
	like "$(vendor_check)" '^ok .* /usr/src/ofa_kernel/x86_64/' 'an installed stack has its headers in /usr/src'
	logged selftest.log '... and passes the self-test' ibtap selftest
	like "$(<selftest.log)" 'ok +kernel: QPs made' '... with the kernel side'
}

requests_of() {
	"$IBTAP" dump --json "$1" | jq -r 'select(.event | test("^(post_send|post_recv|completion|mr_map)$")) |
		[.event, .device, .owner, .opcode, .status, .length, .mr_length, .flags, .handler] | @text' | sort | uniq -c
}

totals_of() { "$IBTAP" report --json "$1" | jq -c '[.findings, .lost, .skipped, (.total | del(.latency))]'; }

judge() {
	like "$(requests_of stock.ibt)" ' 8 ."post_send","rxe0","nvmet_rdma","RDMA_WRITE",null,20480' 'the stock trace has the reads'
	is "$(requests_of vendor.ibt)" "$(requests_of stock.ibt)" 'the rebuilt stack gives the same requests and completions'
	is "$(totals_of vendor.ibt)" "$(totals_of stock.ibt)" '... and the same totals'
	like "$(totals_of vendor.ibt)" '^\[\[\],0,0,' '... with no finding and no loss'
	like "$(<vendor.log)" "NVMe host's commands cannot be read.*BTF" '... and says what it cannot see without BTF'
}

run_in_guest --timeout 900
