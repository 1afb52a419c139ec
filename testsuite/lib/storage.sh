# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Traffic and waiting, for the guests of this folder's tests. The tests judge the files that these leave.
# shellcheck shell=bash

# shellcheck source=testsuite/lib/tap.sh
TAP_SCRATCH=$PWD . "$(dirname "${BASH_SOURCE[0]}")/tap.sh"
set -eE
trap 'echo "line $LINENO: status $? from: $BASH_COMMAND" >&2' ERR
nfs=/mnt/lab-nfs

both_up() {
	disk=$(lab-nvme up)
	lab-nfs up >/dev/null
}

# in_64k IN OUT COUNT
in_64k() { dd if="$1" of="$2" bs=64k count="$3" "${@:4}" status=none; }

# both_work COUNT: each writes COUNT blocks, NVMe-oF reads twice as many and NFS half as many, all at once.
both_work() {
	local nvme

	{ in_64k /dev/zero "$disk" "$1" oflag=direct && in_64k "$disk" /dev/null $(($1 * 2)) iflag=direct; } &
	nvme=$!
	in_64k /dev/zero $nfs/file "$1" oflag=direct
	in_64k $nfs/file /dev/null $(($1 / 2)) iflag=direct
	wait $nvme
}

# The block layer's own count of the bytes read and written, which includes its search for partitions.
disk_totals() {
	local path=(/sys/class/nvme/nvme*/nvme*n1)

	awk '{ print $3 * 512, $7 * 512 }' "${path[0]}/stat"
}

only_mad_is_left() { [ -z "$(rdma resource show cm_id)$(rdma resource show qp | sed /GSI/d)" ]; }

both_down() {
	lab-nfs down
	lab-nvme down
	wait_for only_mad_is_left
}
