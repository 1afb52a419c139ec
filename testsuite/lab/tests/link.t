#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Two guests, joined by a link, exchange data over RDMA.
# shellcheck disable=SC2016 # the guests' shells expand these
. "$(dirname "$0")/../../lib/guest.sh"
cd "$SCRATCH" || exit

port=$(perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport')
head -c 4096 /dev/urandom >data

lab_run --link-listen "$port" -- sh -c 'lab-nvme serve; touch serving; until [ -e written ]; do sleep 0.2; done
	echo "$LAB_ADDR $LAB_PEER" >target; head -c 4096 /dev/ibtap-lab >arrived' </dev/null &
target=$!
lab_run --link-connect "$port" -- sh -ec 'until [ -e serving ]; do sleep 0.2; done
	echo "$LAB_PEER $LAB_ADDR" >initiator; disk=$(lab-nvme connect)
	dd if=data of="$disk" bs=4096 oflag=direct status=none; lab-nvme down' </dev/null
is $? 0 'one guest writes to a disk of the other'
touch written
wait "$target"
is $? 0 'the other ends cleanly'
ok 'the data arrives' cmp data arrived
is "$(<initiator)" "$(<target)" "each one's LAB_PEER is the other's LAB_ADDR"
done_testing
