#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The same failures are named on kernel queues, and real programs and kernel users that work get no finding.
# Needs: lab
# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "$0")/findings.sh"

# serve_and_call PROGRAM ARGUMENT...: both ends of a program that takes -p PORT and, as a client, an address.
serve_and_call() {
	port=$((port + 1))
	"$@" -p "$port" &
	lab-await-port "$port" $! && "$@" -p "$port" "$LAB_ADDR" && wait $!
	echo "$1 $?" >>healthy.runs
}

run_healthy() {
	local port=7200 folder

	serve_and_call ib_write_bw -x 1 -n 200 -s 4096 -Q 10
	serve_and_call ib_send_bw -x 1 -n 200 -s 1024 -b
	serve_and_call lab-await-listener ib_read_lat -R -n 50
	serve_and_call ibv_rc_pingpong -g 1 -n 50 -e
	serve_and_call ibv_srq_pingpong -g 1 -n 50 -q 3
	serve_and_call ibv_ud_pingpong -g 1 -n 50 -s 256
	run_rping_and_nvme
	folder=$(lab-nfs up) && dd if=/dev/zero of="$folder/file" bs=64k count=40 oflag=direct &&
		dd if="$folder/file" of=/dev/null bs=64k iflag=direct && lab-nfs down
	echo "nfs $?" >>healthy.runs
}

frozen=/srv/lab-nfs/frozen

# A write to a frozen file system gets no reply, and the client's map, which stays meanwhile, is no leak.
hold_a_map() {
	local folder

	folder=$(lab-nfs up)
	mkdir "$frozen"
	modprobe loop
	mkfs.ext4 -q /tmp/frozen.img 8M
	mount -o loop /tmp/frozen.img "$frozen"
	exportfs -o rw,fsid=1,insecure,no_root_squash,no_subtree_check "*:$frozen"
	exec 3>"$folder/frozen/file"
	fsfreeze --freeze "$frozen" || return
	dd if=/dev/zero bs=64k count=1 oflag=direct >&3 2>/dev/null &
	wait_for eval 'ps -C nfsd -o stat= | grep -q D'
	sleep 5
}

run_faulty() {
	insmod "$LAB_MODULES/faults.ko"
	dmesg | sed -n 's/.*\] faults: \([a-z_]* -\?[0-9]* [0-9]* [0-9]*\)$/\1/p' >module.runs
	nvme connect -t rdma -a "$LAB_ADDR" -s 4421 -n ibtap-lab
	hold_a_map
}

record_both() {
	ibtap record -o healthy.ibt -- "${CALL[@]}" run_healthy
	ibtap record --kernel -o faulty.ibt -- "${CALL[@]}" run_faulty
	fsfreeze --unfreeze "$frozen"
}

guest() { logged guest.log 'the guest records' record_both; }

judge() {
	local all

	report_and_keep healthy healthy.ibt
	is "$(grep -c ' 0$' healthy.runs)" 9 'perftest, the pingpongs, rping, NVMe-oF and NFS all ran'
	silent 'none of them gets a finding' findings healthy.json
	like "$(<guest.log)" $'\nNo findings in [0-9]+ events' 'record ends by saying so'
	is "$(jq -c '[.lost, .total.errors, ([.qps[] | select(.created_ts).unmatched] | add)]' healthy.json)" '[0,0,0]' \
		'every completion of theirs is matched'
	is "$(jq -c '[.owners[] | select(.owner == "ib_write_bw").rdma_write_bytes] | max' healthy.json)" $((200 * 4096)) \
		"perftest's bytes are counted once"
	is "$(jq '["nvme_rdma", "nvmet_rdma", "rpcrdma"] - [.owners[] | select(.latency.count >= 40).owner] == []' healthy.json)" true 'the kernel users are all there'

	report_and_keep faulty faulty.ibt
	all=$(findings faulty.json)
	check_runs kernel "$here/kernel.list" module.runs faulty.json
	check_finding 'NVMe-oF against a closed port' "$(grep ' cm-' <<<"$all")" cm-rejected observed ':4421 was rejected: nothing listens'
	check_finding 'an NFS write with no reply' "$(grep -E ' (dma|command)-' <<<"$all")" command-stalled observed 'A WRITE for the NFS server .* The server has it'
	expect faulty cm-rejected observed
	expect faulty command-stalled observed
	is "$(jq '.findings | length' faulty.json)" $(($(grep -c '^[^#]*|' "$here/kernel.list") + 2)) 'there is no other finding'
}

run_in_guest --timeout 1500
