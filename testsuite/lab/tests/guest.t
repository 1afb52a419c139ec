#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What the guest promises: soft-RoCE, users, mounts, storage over RDMA, and stap's feature tests in its cache.
# Needs: lab
. "$(dirname "$0")/../../lib/guest.sh"

compile() {
	printf '#include <infiniband/verbs.h>\nint main(void) { return !ibv_open_device(*ibv_get_device_list(0)); }\n' >open.c
	ok 'a verbs program compiles' gcc -o open open.c -libverbs
}

sent_packets() { cat /sys/class/infiniband/rxe0/ports/1/hw_counters/sent_pkts; }

# round_trip NAME FILE
round_trip() {
	local before

	before=$(sent_packets)
	dd if=data of="$2" bs=64k oflag=direct status=none
	ok "$1 returns what was written" cmp data <(dd if="$2" bs=64k count=1 iflag=direct status=none)
	ok "$1 goes through rxe0" test $(($(sent_packets) - before)) -ge 32
}

# Flips a static key in the scheduler, while the other CPU keeps scheduling.
patch_running_code() (
	local flips=500

	taskset -c 1 sh -c 'yes | dd bs=1 of=/dev/null status=none' &
	taskset -p -c 0 "$BASHPID" >/dev/null
	while ((flips--)); do
		echo 1 >/proc/sys/kernel/sched_schedstats && echo 0 >/proc/sys/kernel/sched_schedstats || exit
	done
	pkill -P $!
)

connect_before_the_server_listens() {
	local client

	lab-await-listener rdma_client -s "$LAB_ADDR" &
	client=$!
	WAIT_LIMIT=60 wait_for pgrep -P "$client" -x 'sh|lab-await-port' && timeout 120 rdma_server -s "$LAB_ADDR" && wait "$client"
}

guest() {
	is "$(nproc) $(uname -r)" "2 $LAB_KERNEL" 'two CPUs run LAB_KERNEL'
	ok 'one CPU can patch the code that the other runs' patch_running_code
	like "$(ibv_devinfo -v -d rxe0)" "GID\[ *1\]:[[:space:]]*::ffff:$LAB_ADDR" 'GID 1 is LAB_ADDR'
	silent 'there is no route out' ip route show default
	for user in user1 user2; do
		ok "$user can open rxe0" runuser -u "$user" ./open
	done
	for folder in /dev/{shm,pts} /run /sys/kernel/{debug,tracing,config}; do
		ok "$folder is mounted" mountpoint -q "$folder"
	done
	ok 'a client can be made to wait for its server' connect_before_the_server_listens

	head -c 65536 /dev/urandom >data
	round_trip NVMe-oF "$(lab-nvme up)"
	ok 'NVMe-oF goes down' lab-nvme down
	round_trip NFS/RDMA "$(lab-nfs up)/file"
	ok 'NFS/RDMA goes down' lab-nfs down

	if [ "$DISTRO" = debian12 ]; then
		skip 'the stapconf cache' 'this stap builds nothing unaided'
		return
	fi
	mount --bind /usr/bin/false /usr/bin/make
	like "$(stap -vv -p4 -DSTAPCONF_UPROBE_UNREGISTER_EXPORTED -e 'probe begin { exit() }' 2>&1)" \
		'using cached [^ ]*/stapconf_' "stap finds its feature tests' results"
}

run_in_guest
