# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Storage that stalls with no RDMA error, on the lab's wire. Each incident makes its own connection, and is then
# recorded with both ends in NAME.ibt; and at once, if $HOST_ALONE is set, with the host's device alone in NAME.host.ibt.
# shellcheck shell=bash

# shellcheck source=testsuite/analysis/incidents.sh
. "$(dirname "${BASH_SOURCE[0]}")/incidents.sh"

export DM_DISABLE_UDEV=1
NVMET=/sys/kernel/config/nvmet
SUBSYSTEM=$NVMET/subsystems/ibtap-lab
# How long a disk, a path or a file system is out. The stall is the incident, so these are times and not conditions.
PAUSE=7
# Of fio.
DEPTH=2 ACCESS=randread BLOCK=4k

record_ends() {
	start_recorder "$name" "$@" && recorders=("$recorder")
	[ -z "${HOST_ALONE-}" ] || { start_recorder "$name.host" --device rxeA && recorders+=("$recorder"); }
}

stop_recorders() {
	for recorder in "${recorders[@]}"; do
		! kill -0 "$recorder" 2>/dev/null || stop_recorder "$recorder" || return
	done
	recorders=()
	cp "/tmp/$name".*ibt "/tmp/$name.err" .
}

await_load() { await_sum rdma_recvs 60; }

# load FILE [OPTION...]: until stop_load. fio's own figures go to NAME.fio.
load() {
	fio --name=load --thread --filename="$1" --size=16M --runtime=600 --time_based --direct=1 --rw="$ACCESS" --bs="$BLOCK" --ioengine=libaio \
		--iodepth="$DEPTH" --rate_iops=20 --continue_on_error=all --ignore_error=EIO:EACCES:116 --output-format=json --output="/tmp/$name.fio" "${@:2}" >/dev/null &
	fio=$!
	await_load
}

stop_load() {
	kill -INT "$fio"
	wait "$fio"
	sed -n '/^{/,$p' "/tmp/$name.fio" >"$name.fio"
}

# under_load FILE COMMAND...: the usual incident, which is over before the recording is.
under_load() { record_ends && load "$1" && "${@:2}" && await_load && stop_load && stop_recorders; }

# target [COMMAND...]: the command sets the port up further. Namespace 2 stands on a disk that can be made to hang.
target() {
	lab-nvme serve $TARGET && modprobe -a nvme-rdma dm-mod dm-zero && lab-nvme withdraw || return
	dmsetup create hanging --table '0 131072 zero' && mkdir "$SUBSYSTEM/namespaces/2" || return
	echo /dev/dm-0 >"$SUBSYSTEM/namespaces/2/device_path" && echo 1 >"$SUBSYSTEM/namespaces/2/enable" && "${@:-true}" && lab-nvme offer
}

connect_to() { echo "transport=rdma,traddr=${ADDRESS:-$TARGET},trsvcid=${PORT:-4420},nqn=ibtap-lab,reconnect_delay=1,keep_alive_tmo=30${1:+,$1}" >/dev/nvme-fabrics; }
disk_of() { grep -lsx "$1" /sys/block/nvme*/nsid | grep -v 'c[0-9]' | sed 's|/sys/block|/dev|; s|/nsid||' | grep .; }
can_read() { dd if="$(disk_of "$1")" of=/dev/null bs=4k count=1 iflag=direct status=none; }
connect() { connect_to "$@" && wait_for can_read 1 && wait_for can_read 2 && disk=$(disk_of 1) && hanging=$(disk_of 2); }

second_port() {
	mkdir $NVMET/ports/2 && for setting in trtype=rdma adrfam=ipv4 traddr=$TARGET trsvcid=4421; do
		echo "${setting#*=}" >"$NVMET/ports/2/addr_${setting%=*}"
	done && ln -s "$SUBSYSTEM" $NVMET/ports/2/subsystems
}
has_two_paths() { [ "$(echo /sys/block/nvme*c*n* | wc -w)" = 4 ]; }
two_paths() { target second_port && ${TIMEOUT:-true} && connect && PORT=4421 connect_to && wait_for has_two_paths; }
set_ana() { echo "$2" >"$NVMET/ports/$1/ana_groups/1/ana_state"; }
has_ana() { grep -qx "$2" /sys/class/nvme/nvme$(($1 - 1))/nvme*n1/ana_state; }

short_timeout() { echo 5 >/sys/module/nvme_core/parameters/io_timeout; }
hang() { dmsetup suspend --nolockfs hanging; }
hang_for() { hang && sleep "$1" && dmsetup resume hanging; }

clear_target() {
	[ -d "$SUBSYSTEM" ] || return 0
	dmsetup resume hanging
	echo 30 >/sys/module/nvme_core/parameters/io_timeout
	for controller in /sys/class/nvme/*/delete_controller; do [ ! -e "$controller" ] || echo 1 >"$controller"; done
	[ ! -d $NVMET/ports/2 ] || { rm -f $NVMET/ports/2/subsystems/* && rmdir $NVMET/ports/2; }
	rm -f "$SUBSYSTEM"/allowed_hosts/* && rmdir "$SUBSYSTEM/namespaces/2" && dmsetup remove hanging && lab-nvme down && wait_for modprobe -r nvmet-rdma
}

stall_disk_times_out() { target && short_timeout && connect && under_load "$hanging" hang_for $((PAUSE + 5)); }
stall_disk_pauses() { target && connect && under_load "$hanging" hang_for "$PAUSE"; }

is_in_flight() { grep -qs '[1-9]' /sys/block/nvme*c*n*/inflight; }
stall_hung_before() {
	target && connect && hang || return
	can_read 2 &
	wait_for is_in_flight && sleep 5 && ibtap inspect -q -o "$name.inspected.ibt" && record_ends && stop_recorders
}

hold_paths() { set_ana 1 inaccessible && set_ana 2 inaccessible && wait_for has_ana 1 inaccessible && wait_for has_ana 2 inaccessible && sleep "$PAUSE" && set_ana 2 optimized; }
stall_paths_inaccessible() { two_paths && under_load "$disk" hold_paths; }

# The first path's packets are dropped at its QPs' numbers, and the second path takes over.
cut_first_path() {
	for qp in $(rdma -j resource show cm_id link rxeB/1 | jq '.[] | select(."src-addr" == "'$TARGET':4420" and .lqpn).lqpn'); do
		tc filter add dev wireB ingress protocol ip u32 match ip dport 4791 0xffff match u32 "$qp" 0xffffff at 32 action drop
	done
	wait_for nvme_is connecting
}
stall_failover() { TIMEOUT=short_timeout two_paths && under_load "$disk" cut_first_path; }

has_no_live_path() { ! grep -qsx live /sys/class/nvme/*/state; }
stall_device_removed() {
	target && connect && record_ends && load "$disk" && rdma link delete rxeA && wait_for has_no_live_path && stop_load && stop_recorders
	rdma link add rxeA type rxe netdev wireA
}

# It ends before the host connects again, which at that MTU would trip a warning in soft-RoCE.
lower_mtu() { ip link set wireB mtu 900 && sleep 3 && ip link set wireB mtu 1500; }
stall_mtu_lowered() { target && short_timeout && connect && under_load "$disk" lower_mtu; }

use_srq() { modprobe nvmet-rdma use_srq=1 srq_size=256; }
many_controllers() { for _ in 1 2 3; do connect_to duplicate_connect,nr_io_queues=1 || return; done; echo round-robin >/sys/class/nvme-subsystem/*/iopolicy; }
stall_srq_runs_dry() {
	local refusals

	refusals=$(sum_of rcvd_rnr_err)
	use_srq && target && lab-nvme add-disk 3 irqmode=2 completion_nsec=1000000000 hw_queue_depth=1024 && connect nr_io_queues=1 && many_controllers && wait_for can_read 3 || return
	record_ends && load "$(disk_of 3)" --iodepth=400 --rate_iops=1000 && wait_for has_reached rcvd_rnr_err $((refusals + 1)) && stop_load && stop_recorders
}

HOST_NQN=nqn.2014-08.org.example:host
want_key() {
	mkdir -p $NVMET/hosts/$HOST_NQN && nvme gen-dhchap-key -n $HOST_NQN | tr -d '\n' >$NVMET/hosts/$HOST_NQN/dhchap_key &&
		echo 0 >"$SUBSYSTEM/attr_allow_any_host" && ln -s $NVMET/hosts/$HOST_NQN "$SUBSYSTEM/allowed_hosts"
}
connect_with_key() { connect_to "hostnqn=$HOST_NQN,hostid=11111111-1111-1111-1111-111111111111,dhchap_secret=$1"; }
stall_right_key() { target want_key && record_ends && connect_with_key "$(<$NVMET/hosts/$HOST_NQN/dhchap_key)" && wait_for can_read 1 && stop_recorders; }
has_closed_for_key() { ibtap dump --event cm_disconnect "/tmp/$name.ibt" 2>/dev/null | grep -q nvmet_rdma; }
# At times Linux 6.12 never returns from this, so nothing can follow in the guest.
stall_wrong_key() {
	target want_key && record_ends || return
	connect_with_key "$(nvme gen-dhchap-key -n $HOST_NQN)" >/dev/null 2>&1 &
	disown
	wait_for has_closed_for_key && stop_recorders
}
stall_no_such_address() { target && ip route replace 10.9.0.9 dev wireA src 10.9.0.1 table 100 && record_ends && ! ADDRESS=10.9.0.9 connect_to && stop_recorders; }

# beside_neighbour RATE: a program writes towards the host, over a wire that carries so much.
beside_neighbour() {
	local run=(ib_write_bw -x 1 -s 32768 -t 4 -u 18 -p 7500 -F --run_infinitely) programs

	tc qdisc add dev wireB root tbf rate "$1" burst 16k limit 1m && await_load && await_load || return
	"${run[@]}" -d rxeA >/dev/null &
	programs=($!)
	lab-await-port 7500 $! || return
	"${run[@]}" -d rxeB 127.0.0.1 >/dev/null &
	programs+=($!)
	await_sum rcvd_pkts 3000 && sleep "$PAUSE"
	# rxe cannot destroy a QP whose packets are still queued, and to remove the queue would drop storage's.
	tc qdisc change dev wireB root tbf rate 10gbit burst 1m limit 1m && program_down
}
stall_neighbour() { target && connect && under_load "$disk" beside_neighbour 10mbit && tc qdisc del dev wireB root; }

ends_by_itself() { wait_for grep -q 'the recording ends' "/tmp/$name.err" && wait "${recorders[0]}"; }
stall_until_failed() {
	target && lab-nvme add-disk 3 badblocks=+800-807 && connect && wait_for can_read 3 && record_ends --flight 1M --until error || return
	! dd if="$(disk_of 3)" of=/dev/null bs=4k skip=100 count=1 iflag=direct && ends_by_itself && stop_recorders
}
stall_until_hung() { target && connect && record_ends --flight 1M --until error && load "$hanging" && hang && ends_by_itself && stop_recorders && dmsetup resume hanging && stop_load; }
stall_until_slow() { target && connect && record_ends --flight 1M --until slow=6s && load "$hanging" && hang && ends_by_itself && stop_recorders && dmsetup resume hanging && stop_load; }

move_io() { set_ana 1 inaccessible && wait_for has_ana 1 inaccessible && await_load && set_ana 1 optimized && wait_for has_ana 1 optimized; }
stall_multipath() { two_paths && echo round-robin >/sys/class/nvme-subsystem/*/iopolicy && under_load "$disk" move_io; }
stall_poll_queues() { target && connect nr_poll_queues=1 && record_ends && load "$disk" --ioengine=io_uring --hipri && await_load && stop_load && stop_recorders; }
stall_srq() { use_srq && target && connect && under_load "$disk" true; }
reset_twice() { for _ in 1 2; do echo 1 >/sys/class/nvme/nvme0/reset_controller && await_load || return; done; }
stall_reset_of_slow_disk() {
	target && lab-nvme add-disk 3 irqmode=2 completion_nsec=1500000000 && connect && wait_for can_read 3 && DEPTH=16 under_load "$(disk_of 3)" reset_twice
}
stall_long_queue() {
	target && lab-nvme add-disk 3 irqmode=2 completion_nsec=200000000 hw_queue_depth=1 && connect && wait_for can_read 3 || return
	record_ends && load "$(disk_of 3)" --iodepth=32 --rate_iops=1000 && await_load && await_load && stop_load && stop_recorders
}

# server VERSION [MOUNT_OPTIONS]: two threads, on a file system that can be frozen.
server() {
	modprobe -a loop nfsd rpcrdma nfsv3 nfsv4 && mkdir -p /srv/export $NFS /run/rpcbind && truncate -s 64M /tmp/export.img &&
		mkfs.ext4 -qF /tmp/export.img && mount -o loop /tmp/export.img /srv/export || return
	dd if=/dev/zero of=/srv/export/file bs=1M count=16 status=none && touch /srv/export/{a,b} && sync
	pgrep -x rpcbind >/dev/null || { mount -t nfsd nfsd /proc/fs/nfsd && rpcbind && rpc.mountd; }
	offer_export && rpc.nfsd --rdma=20049 --grace-time 10 2 && { echo Y 2>/dev/null >/proc/fs/nfsd/v4_end_grace || true; }
	if [ "$1" = 3 ]; then
		mount -t nfs -o "vers=3,proto=rdma,port=20049,nolock,mountproto=tcp${2:+,$2}" $TARGET:/srv/export $NFS
	else
		mount -t nfs4 -o "proto=rdma,port=20049${2:+,$2}" $TARGET:/ $NFS
	fi
}
offer_export() { exportfs -o rw,fsid=0,insecure,no_root_squash,no_subtree_check '*:/srv/export'; }

clear_server() {
	mountpoint -q /srv/export || return 0
	fsfreeze -u /srv/export 2>/dev/null
	offer_export && wait && umount $NFS && rpc.nfsd 0 && exportfs -ua && exportfs -f && wait_for umount /srv/export
}

block_threads() {
	fsfreeze -f /srv/export || return
	for file in "$NFS"/{a,b}; do dd if=/dev/zero of="$file" bs=4k count=1 oflag=direct conv=notrunc,nocreat status=none & done
}
block_threads_for() { block_threads && sleep "$1" && fsfreeze -u /srv/export; }
stall_nfs_threads_blocked() { server "${VERSION:-3}" && under_load $NFS/file block_threads_for "$PAUSE"; }
stall_nfs_hung_before() { server 4 && block_threads && sleep 6 && ibtap inspect -q -o "$name.inspected.ibt" && record_ends && stop_recorders; }
withdraw_export() { exportfs -u '*:/srv/export' && exportfs -f && wait_for fails_to_read && offer_export; }
fails_to_read() { ! dd if=$NFS/file of=/dev/null bs=4k count=1 iflag=direct status=none; }
stall_nfs3_export_withdrawn() { server 3 && under_load $NFS/file withdraw_export; }
stall_nfs4_export_withdrawn() { server 4 && under_load $NFS/file withdraw_export; }
stall_nfs3() { server 3 && ACCESS=randrw under_load $NFS/file true; }
stall_nfs_nconnect() { server 4 nconnect=3 && ACCESS=randrw under_load $NFS/file true; }

# stage_stall INCIDENT [NAME]
stage_stall() {
	local name=${2:-$1} status=0 recorders=()

	"stall_${1//-/_}" || status=$?
	lab-wire mend
	stop_recorders 2>/dev/null
	[ "$1" != wrong-key ] || return $status
	clear_target && clear_server && return $status
}

# stage_stalls INCIDENT...
stage_stalls() {
	local incident

	lab-wire up || bail_out 'the wire comes up'
	for incident; do
		logged "$incident.log" "$incident is staged" stage_stall "$incident"
	done
}

list_stalls() { sed -n 's/^\([^#|.]*\)|.*/\1/p' "$here/stalls.list"; }

# longest_wait REPORT: of the host's commands.
longest_wait() { jq '[.commands[] | select(.role | test("host|client")).latency.max_ns // 0] | max' "$1"; }
longest_in_fio() { jq '[.jobs[0] | .read, .write | .lat_ns.max] | max' "$1"; }

# Each trace has its line in stalls.list. NAME.host and NAME.inspected take that of NAME, unless they have their own.
judge_stalls() {
	local trace name cause certainty pattern ours theirs

	for trace in *.ibt; do
		name=${trace%.ibt}
		report_and_keep "$name" "$trace"
		IFS='|' read -r _ cause certainty pattern < <(grep "^$name|" "$here/stalls.list" || grep "^${name%.*}|" "$here/stalls.list") || fail "$name has its line"
		[ -z "$cause" ] || expect "$name" "$cause" "$([[ $certainty = *'['* ]] && echo "$UNSTATED" || echo "$certainty")"
		check_finding "$name" "$(findings "$name.json")" "$cause" "$certainty" "${pattern//%s/[0-9.]+ m?s}"
		# A shorter wait drowns in fio's own time, and a trigger ends the recording before the wait.
		[[ -s ${name%.*}.fio && $cause && $name != until-* ]] || continue
		ours=$(longest_wait "$name.json") theirs=$(longest_in_fio "${name%.*}.fio")
		((theirs < 2000000000)) || ok "... its longest wait, $ours ns, is within a tenth of fio's, $theirs ns" test $((10 * ours > 9 * theirs && 10 * ours < 11 * theirs)) = 1
	done
}
