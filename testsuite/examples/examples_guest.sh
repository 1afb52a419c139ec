#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The guest of examples.t: runs every compiled script at once, and ends them as Ctrl-C would.
# shellcheck disable=SC2094 # a log is written in the background, and read to learn of its state
. "$(dirname "$0")/../lib/storage.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$(dirname "$0")/../lib/kernel.sh"
scripts=()

# start NAME OPTION...
start() {
	cd modules && start_silent_script "$@" && cd ..
	scripts+=("$script_pid")
}

# The server cannot answer while it waits for mountd, so the read's MR stays mapped.
stall_a_read() {
	local mountd

	mountd=$(</run/lab-mountd.pid)
	exec 3<$nfs/file
	kill -STOP "$mountd"
	exportfs -f
	dd bs=20k count=1 iflag=direct of=/dev/null status=none <&3 &
	wait_for grep -q 'still mapped.* 20480 bytes' /tmp/nfs-maps.out
	kill -CONT "$mountd"
	wait $!
	exec 3<&-
}

at_exit 'cp /tmp/*.{out,err} .'
modprobe -a ib_ipoib nvme-rdma nvmet-rdma rpcrdma
for name in variables posts sizes errors qp-states connections ipoib peers queue-depth io-path; do
	start $name
done
start latency interval=5
start before-error only_owner=rpcrdma
start top rows=100
start slow-commands slower_than_ms=0
start loss longer_than_ms=0
start nfs-maps older_than_ms=1
start capture ibtap_owner=nvmet_rdma
ibtap pull -o capture.ibt 2>pull.err &
pull=$!
ibtap record --kernel -o all.ibt 2>all.log &
recorder=$!
wait_for grep -qs armed: all.log

both_up
both_work 16
# This one ends by itself.
printf 'ibtap example payload%4075s' '' >/tmp/block
dd if=/tmp/block of="$disk" bs=4k oflag=direct status=none
ibtap example payload --module ahead -G only_owner=nvmet_rdma -G requests=2 \
	-c "dd if=$disk of=/dev/null bs=4k count=1 iflag=direct status=none; exec sleep infinity" >/tmp/payload.out 2>payload.err
stall_a_read
nvme admin-passthru /dev/nvme0 --opcode 0xc0 2>/dev/null || true
mkdir -p $nfs/full/inside
rmdir $nfs/full 2>/dev/null || true
echo "$LAB_ADDR" >address
control_calls "$LAB_ADDR" >control.json
ln -s "$(command -v control_calls)" /tmp/$'red\e[31m'
/tmp/$'red\e[31m' "$LAB_ADDR" >/dev/null
control_calls "$LAB_ADDR" 20049
disk_totals >disk_totals
both_down
ip link set lab0 down
rdma link delete rxe0
rdma link add rxe0 type rxe netdev lab0

kill -INT "${scripts[@]}"
kill -TERM $recorder
for process in "${scripts[@]}" $pull $recorder; do
	wait "$process"
done
