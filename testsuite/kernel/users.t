#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# iSER, SRP, RDS and SMC-R carry traffic under the recorder, their probes and the counters, and NVMe's and SRP's rejects are read.
# Needs: lab
# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "$0")/../analysis/findings.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$here/../lib/kernel.sh"

DISTROS=(debian13)
MESSAGES=100

compile() {
	ok "a script with these users' probes compiles" build_script aliases -DSTP_NO_OVERLOAD -e 'global hits
		probe ib.{iser,isert,srp,srpt,rds,smc}.post_send { hits[name, owner, ib_qp_role(qp), ib_qp_peer(qp) != ""] <<< wr_count }
		probe ib.{iser,srp,rds,smc}.completion { hits[name, owner, "", 1] <<< 1 }
		probe end { foreach ([a, b, c, d] in hits) printdln("|", a, b, c, d, @sum(hits[a, b, c, d])) }'
}

# read_and_write DISK...: 20 reads and 10 writes of 256 KiB, too large to go with the command.
read_and_write() {
	local disk

	for disk; do
		dd if="$disk" of=/dev/null bs=256k count=20 iflag=direct status=none &&
			dd if=/dev/zero of="$disk" bs=256k count=10 oflag=direct status=none || return
	done
}

# The block layer's own count of the reads and writes that this takes.
count_commands() {
	local before after

	read -ra before <"/sys/block/${1##*/}/stat" && read_and_write "$1" && read -ra after <"/sys/block/${1##*/}/stat" &&
		echo "[[\"READ\",$((after[0] - before[0]))],[\"WRITE\",$((after[4] - before[4]))]]"
}

start_sockets() {
	mkfifo "/tmp/$1.go"
	sockets "$1" 10.9.0.1 10.9.0.2 "$MESSAGES" <>"/tmp/$1.go" >"/tmp/$1.out" &
	sockets+=($!)
	wait_for grep -qs connected "/tmp/$1.out"
}

run_sockets() { echo >/tmp/rds.go && echo >/tmp/smc.go && wait "${sockets[0]}" && wait "${sockets[1]}"; }

be_rejected() {
	nvme_refuser "$LAB_ADDR" 4421 6 &
	lab-await-port 4421 $! && ! nvme connect -t rdma -a "$LAB_ADDR" -s 4421 -n ibtap-lab && ! lab-scsi srp login
}

record_all() {
	local disks=() sockets=()

	modprobe -a nvme-rdma rds_rdma smc && lab-wire up && lab-scsi srp serve || return
	ibtap record --kernel -o rejects.ibt -- "${CALL[@]}" be_rejected || return
	disks+=("$(lab-scsi iser up)") && disks+=("$(lab-scsi srp admit)") && start_sockets rds && start_sockets smc || return
	start_recorder users --buffer-size 16M && start_silent_script aliases || return
	count_commands "${disks[0]}" >ib_iser.commands && count_commands "${disks[1]}" >ib_srp.commands && run_sockets &&
		stop_script "$script_pid" && stop_recorder "$recorder" && cp /tmp/{users.ibt,aliases.out} . || return
	disks+=("$(lab-nvme up)") && lab-nfs up && dd if=/dev/zero of=/mnt/lab-nfs/file bs=1M count=5 &&
		ibtap stat --kernel --json -- "${CALL[@]}" read_and_write "${disks[@]}" >disks.json &&
		ibtap stat --kernel --json -- dd if=/mnt/lab-nfs/file of=/dev/null bs=3M iflag=direct >nfs.json
}

guest() { logged guest.log 'every user carries its traffic' record_all; }

owner() { jq -c --arg owner "$1" ".owners[] | select(.owner == \$owner) | $2" users.json; }
io_bytes() { jq --arg owner "$2" '.kernel[] | select(.name == $owner).io_bytes' "$1.json"; }

judge() {
	local initiator target

	report users users.ibt
	silent 'none of them gets a finding' findings users.json
	for initiator in ib_iser:ib_isert ib_srp:ib_srpt; do
		target=${initiator#*:} initiator=${initiator%:*}
		is "$(owner "$target" '.rdma_write_bytes')" $((20 << 18)) "$target writes what is read"
		is "$(jq -c --arg owner "$initiator" '[.commands[] | select(.owner == $owner and .by_keys) | [.kind, .latency.count]] | sort' users.json)" \
			"$(<"$initiator.commands")" "$initiator's commands are joined by their keys"
		is "$(io_bytes disks "$initiator")" $((30 << 18)) "... and stat has its throughput"
	done
	is "$(owner rds_rdma '[.qps, .send_bytes >= 100 * 1000, .send_bytes == .recv_bytes]')" '[2,true,true]' 'RDS sends its messages'
	is "$(owner smc .rdma_write_bytes)" $((MESSAGES * 1001)) 'SMC-R writes its messages and their answers'
	is "$(jq -c '[.qps[] | select(.sends > 0 and .qp_type == "RC") | [.peer != null, .send_queue.depth > 0, .name != null]] | unique' users.json)" \
		'[[true,true,true]]' 'each old QP has its peer, its depth and a name'
	is "$(cut -d'|' -f1-4 aliases.out | LC_ALL=C sort | xargs)" "ib.iser.completion|ib_iser||1 ib.iser.post_send|ib_iser|iSER initiator|1 \
ib.isert.post_send|ib_isert|iSER target|1 ib.rds.completion|rds_rdma||1 ib.rds.post_send|rds_rdma|RDS|1 ib.smc.completion|smc||1 \
ib.smc.post_send|smc|SMC-R|1 ib.srp.completion|ib_srp||1 ib.srp.post_send|ib_srp|SRP initiator|1 ib.srpt.post_send|ib_srpt|SRP target|1" \
		"each user's probes fire for that user alone, and know its QPs' peers"
	is "$(awk -F'|' '$1 == "ib.srp.post_send" { print $5 }' aliases.out)" "$(owner ib_srp .sends)" '... for every request'
	is "$(io_bytes disks nvme_rdma)" $((30 << 18)) "stat has the NVMe host's throughput"
	is "$(io_bytes disks nvmet_rdma)" 0 '... and does not count it again for the target'
	is "$(io_bytes nfs rpcrdma)" $((5 << 20)) "an NFS client's counts what a short read got"

	report rejects rejects.ibt
	check_finding NVMe "$(findings rejects.json | grep NVMe)" cm-rejected observed ':4421 was rejected: the NVMe target refused it, since it has no resources for the queue \(NVMe status 0x6\)'
	check_finding SRP "$(findings rejects.json | grep -v NVMe)" cm-rejected observed ':5555 was rejected: the SRP target refused it, .*no ACL \(SRP status 0x10006\)'
}

run_in_guest --timeout 900
