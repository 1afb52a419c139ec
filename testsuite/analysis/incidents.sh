# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Incidents on the lab's wire, under NVMe-oF, NFS or a program. Each is recorded from after the connection was made.
# shellcheck shell=bash

# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "${BASH_SOURCE[0]}")/findings.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$here/../lib/kernel.sh"

TARGET=10.9.0.2
NFS=/mnt/lab-nfs
# Of NVMe's namespaces, the first is fast, the second and third take so many ms, and the fourth has bad blocks.
# fio's latency includes its own work, which on a busy machine takes tens of ms.
BRISK_MS=400 SLOW_MS=1500 BAD_BLOCK=20000

# Each user has: USER_up, _down, _step (one piece of work), _withdraw and _offer (its server).

nvme_disk() { grep -lsx "$1" /sys/block/nvme0n*/nsid | sed 's|/sys/block|/dev|; s|/nsid||' | grep .; }
nvme_is() { [ "$(</sys/class/nvme/nvme0/state)" = "$1" ]; }

nvme_up() {
	lab-nvme serve $TARGET
	lab-nvme add-disk 2 irqmode=2 completion_nsec=${BRISK_MS}000000
	lab-nvme add-disk 3 irqmode=2 completion_nsec=${SLOW_MS}000000
	lab-nvme add-disk 4 "badblocks=+$BAD_BLOCK-$((BAD_BLOCK + 7))"
	lab-nvme connect $TARGET queue_size=64,reconnect_delay=1,keep_alive_tmo=10
	wait_for nvme_disk 2 && wait_for nvme_disk 3 && wait_for nvme_disk 4 && disk=$(nvme_disk 1)
}

nvme_down() { lab-nvme down; }
nvme_step() { dd if="$disk" of=/dev/null bs=4k count=20 iflag=direct status=none; }
nvme_withdraw() { lab-nvme withdraw; }
nvme_offer() { lab-nvme offer; }

nfs_up() { lab-nfs up $TARGET && dd if=/dev/zero of=$NFS/file bs=64k count=16 status=none; }
nfs_down() { lab-nfs down; }
nfs_step() { dd if=$NFS/file of=/dev/null bs=8k count=20 iflag=direct status=none; }
nfs_withdraw() { lab-nfs withdraw; }
nfs_offer() { lab-nfs offer; }

# sum_of COUNTER: of both ends of the wire.
sum_of() { awk '{ sum += $1 } END { print sum }' /sys/class/infiniband/rxe[AB]/ports/1/hw_counters/"$1"; }
has_reached() { [ "$(sum_of "$1")" -ge "$2" ]; }
# await_sum COUNTER GAIN
await_sum() { wait_for has_reached "$1" $(($(sum_of "$1") + $2)); }

program_up() {
	local run=(env LD_PRELOAD="$(find /usr/lib -name libibtap-preload.so)" ibv_rc_pingpong -g 1 -e -n 100000000 -s 2048 -p 7400)

	"${run[@]}" -d rxeB >/dev/null &
	programs=($!)
	lab-await-port 7400 $!
	"${run[@]}" -d rxeA 127.0.0.1 >/dev/null &
	programs+=($!)
	await_sum rdma_recvs 10
}

program_down() { kill "${programs[@]}" 2>/dev/null; wait "${programs[@]}"; true; }
has_reached_or_enough() { [ -e /tmp/enough ] || has_reached "$@"; }
program_step() { wait_for has_reached_or_enough rdma_recvs $(($(sum_of rdma_recvs) + 20)); }

in_turn() { { flock 9 && "$@"; } 9>/tmp/turn; }
# work USER: keeps it busy until /tmp/enough is there, and counts its steps.
work() { until [ -e /tmp/enough ]; do in_turn "$1_step" && echo >>/tmp/steps; done; }
has_stepped() { [ "$(wc -l </tmp/steps)" -ge "$1" ]; }
await_steps() { wait_for has_stepped $(($(wc -l </tmp/steps) + $1)); }

# record_during NAME COMMAND...: NAME.ibt; and with $ROTATE, its older parts.
record_during() {
	local status=0

	if [[ $1 = program-* ]]; then
		ibtap record --user --pid "${programs[0]}" --pid "${programs[1]}" -o "/tmp/$1.ibt" 2>"/tmp/$1.err" &
		recorder=$!
		wait_for test -s "/tmp/$1.ibt"
	else
		start_recorder "$1" --buffer-size 16M ${ROTATE:+--rotate "$ROTATE"}
	fi
	"${@:2}" || status=$?
	stop_recorder "$recorder" && cp "/tmp/$1".*ibt "/tmp/$1.err" . && return $status
}

# stage USER INCIDENT: USER-INCIDENT.ibt, begun and ended in mid-traffic.
stage() {
	local worker status=0

	rm -f /tmp/enough
	: >/tmp/steps
	work "$1" &
	worker=$!
	await_steps 1
	record_during "$1-$2" befall "$1" "$2" || status=$?
	lab-wire mend
	touch /tmp/enough
	wait $worker
	return $status
}

# A flap flushes a QP of soft-RoCE, and the program makes no other.
befall() { await_steps 2 && "incident_${2//-/_}" "$1" && { [ "$1-$2" = program-flap ] || await_steps 3; }; }

# Long enough for a storage user to give the connection up, or for a program to count as hung.
await_surrender() {
	case $1 in
	nvme) wait_for nvme_is connecting ;;
	nfs) await_sum retry_exceeded_err 1 ;;
	program) await_sum completer_retry_err 120 ;;
	esac
}

incident_none() { await_steps 20; }
incident_loss() { lab-wire drop-every 31 && await_sum completer_retry_err 8 && lab-wire mend; }
incident_black_hole() { lab-wire drop && await_surrender "$1" && lab-wire mend; }
incident_brief_hole() { lab-wire drop && await_sum completer_retry_err 7 && lab-wire mend; }
incident_large_frames() { lab-wire drop-large A && await_sum completer_retry_err 24 && lab-wire mend; }
is_active() { grep -q ACTIVE /sys/class/infiniband/rxeA/ports/1/state; }
# Between two steps: rxe puts a QP whose packet cannot leave in error for good. If that is the port's QP 1, with the
# request to disconnect, nothing ever connects again.
incident_flap() { in_turn lab-wire unplug && sleep 6 && lab-wire plug && wait_for is_active; }
incident_removed() { "$1_withdraw" && await_sum sent_pkts 1 && sleep 4 && "$1_offer"; }

incident_reset() {
	for _ in 1 2 3; do
		echo 1 >/sys/class/nvme/nvme0/reset_controller && await_steps 2 || return
	done
}

incident_media_error() {
	if [ "$1" = nvme ]; then
		! dd if="$(nvme_disk 4)" of=/dev/null bs=4k skip=$((BAD_BLOCK / 8)) count=1 iflag=direct
	else
		read_bad_file
	fi
}

# The server's own disk fails under a file that it no longer has in memory.
read_bad_file() {
	local disk=/sys/kernel/config/nullb/bad folder=/srv/lab-nfs/bad status=0

	modprobe null_blk nr_devices=0
	mkdir $disk $folder
	echo 16 >$disk/size && echo 1 >$disk/memory_backed && echo 1 >$disk/power
	mkfs.ext4 -q -O ^has_journal /dev/bad && mount -o noatime /dev/bad $folder
	dd if=/dev/zero of=$folder/file bs=64k count=1 oflag=direct status=none && sync -f $folder
	exportfs -o ro,fsid=1,insecure,no_root_squash,no_subtree_check "*:$folder"
	ls $NFS/bad/file && echo +0-32767 >$disk/badblocks || return
	dd if=$NFS/bad/file of=/dev/null bs=64k count=1 iflag=direct && status=1
	echo -0-32767 >$disk/badblocks
	umount $NFS/bad
	return $status
}

# measure NAME NSID DEPTH SECONDS: records fio's reads, and keeps its own figures in NAME.fio.
measure() {
	record_during "$1" fio --name="$1" --filename="$(nvme_disk "$2")" --rw=randread --bs=4k --direct=1 --ioengine=libaio \
		--iodepth="$3" --runtime="$4" --time_based --lat_percentiles=1 --output-format=json --output="$1.fio"
}

# stage_all USER INCIDENT...
stage_all() {
	local incident

	logged "$1.log" "$1 connects" "$1_up" || return
	for incident in "${@:2}"; do
		logged "$1-$incident.log" "$1 goes through: $incident" stage "$1" "$incident"
	done
}

# Each has its line in incidents.list, where %s stands for a length of time.
judge_incidents() {
	local trace name cause certainty pattern

	for trace in {nvme,nfs,program}-*.ibt; do
		[ -e "$trace" ] || continue
		name=${trace%.ibt}
		report_and_keep "$name" "$trace"
		IFS='|' read -r _ cause certainty pattern < <(grep "^$name|" "$here/incidents.list") || fail "$name has its line"
		[ -z "$cause" ] || expect "$name" "$cause" "$certainty"
		check_finding "$name" "$(findings "$name.json")" "$cause" "$certainty" "${pattern//%s/[0-9.]+ m?s}"
	done
}
