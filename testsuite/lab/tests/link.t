#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Two guests, joined by a link, exchange data over RDMA.
# Needs: lab
. "$(dirname "$0")/../../lib/guest.sh"

prepare() { head -c 4096 /dev/urandom >data; }

peer() {
	lab-nvme serve && touch serving && wait_for test -e written &&
		echo "$LAB_ADDR $LAB_PEER" >target && head -c 4096 /dev/ibtap-lab >arrived
}

write_to_peer() {
	local disk

	wait_for test -e serving && disk=$(lab-nvme connect) && dd if=data of="$disk" bs=4096 oflag=direct status=none && lab-nvme down
}

guest() {
	echo "$LAB_PEER $LAB_ADDR" >initiator
	ok 'one guest writes to a disk of the other' write_to_peer
	touch written
}

judge() {
	ok 'the data arrives' cmp data arrived
	is "$(<initiator)" "$(<target)" "each one's LAB_PEER is the other's LAB_ADDR"
}

run_in_guest
