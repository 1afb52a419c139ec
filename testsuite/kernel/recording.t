#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Recordings of the whole kernel stack, against the I/O done and the kernel's own tracepoints.
# Needs: lab
# shellcheck disable=SC2016 # jq's variables
. "$(dirname "$0")/../lib/guest.sh"
. "$(dirname "$0")/../lib/programs.sh"
block=65536
gaps='map(select(.event == "loss" or .event == "skipped" or (.event == "notice" and .kind == "NOT_COVERED")))'

# posted OWNER OPCODE: a filter for those requests.
posted() { echo "of(\"post_send\") | map(select(.owner == \"$1\" and .opcode == \"$2\"))"; }

check_owners() {
	is "$(query together "$gaps")" '[]' 'NVMe-oF and NFS/RDMA together: nothing is lost or uncovered'
	is "$(query together 'map(select(.event | test("^(post_|completion)"))) | map(.owner) | unique | join(" ")')" \
		'ib_core nvme_rdma nvmet_rdma rpcrdma' '... the data path has these owners'
	is "$(query together '(of("qp_create") | map({key: "\(.qp_num)", value: .owner}) | from_entries + {"1": "ib_core"}) as $owner
		| map(select(.qp_num and .owner != $owner["\(.qp_num)"]))')" '[]' "... each event of a QP has that QP's owner"
	is "$(query together 'of("completion") | map("\(.owner) \(.handler | sub("_rdma_.*|_(wc|mad)_.*|_qp_done.*"; ""))")
		| unique | join(", ")')" \
		'ib_core ib, nvme_rdma ib_drain, nvme_rdma nvme, nvmet_rdma ib_drain, nvmet_rdma nvmet, rpcrdma ib_drain, rpcrdma rpcrdma, rpcrdma svc' \
		"... and each completion a handler of that owner's"
}

check_bytes() {
	local read written io_queues maps

	io_queues='(of("qp_create") | map(select(.owner == "nvmet_rdma"))[0].qp_num) as $admin | map(select(.qp_num != $admin))'
	read -r read written <disk_totals
	is "$(query together "$io_queues | $(posted nvmet_rdma RDMA_READ) | map(.length) | add") $written" "$((32 * block)) $((32 * block))" \
		"the NVMe target's RDMA reads on I/O queues are the bytes written"
	is "$(query together "$io_queues | $(posted nvmet_rdma RDMA_WRITE) | map(.length) | add")" "$read" \
		"... its RDMA writes there are the bytes that the block layer read"
	ok '... which are the 64 blocks and a search for partitions' test "$((read / block))" -ge 64
	is "$(query together "$(posted rpcrdma RDMA_READ) | map(.length) | add")" $((32 * block)) \
		"the NFS server's RDMA reads are the bytes written"
	# Some replies during the mount are written too, each into a smaller MR.
	is "$(query together "(of(\"dma_map\") | map(select(.length == $block).rkey)) as \$keys
		| $(posted rpcrdma RDMA_WRITE) | map(select(.rkey | IN(\$keys[])).length) | add")" $((16 * block)) '... its RDMA writes those read'
	maps=$(grep -c xprtrdma_mr_map: tracefs.txt)
	is "$(query together 'of("dma_map") | map(select(.length == 65536)) | tally("\(.owner) \(.direction) \(.length)")')" \
		"16 rpcrdma FROM_DEVICE $block, 32 rpcrdma TO_DEVICE $block" "... and the client's maps are both"
	is "$(query together 'map(select(.event | test("^dma_"))) | group_by(.mr) | map(. as $all | range(0; length; 2) | $all[.:. + 2])
		| tally(map(.event) + [map([.rkey, .length, .direction]) | unique | length] | join(" "))')" "$maps dma_map dma_unmap 1" \
		'after the unmount each map has its unmap, MR by MR'
	is "$(query together 'map(select(.event == "mr_map" and .owner == "rpcrdma")) | length')" "$maps" '... and its mr_map'
	is "$(query together '. as $all | [["qp_create", "qp_destroy", "qp_num"], ["mr_reg", "mr_dereg", "mr"],
		["pd_alloc", "pd_dealloc", "pd"], ["cm_create_id", "cm_destroy_id", "id"]]
		| map(. as [$made, $gone, $key] | [$made, $gone] | map(. as $event | $all | of($event) | map(.[$key]) | sort)
		| .[0] == .[1] and .[0] != [])')" '[true,true,true,true]' 'every QP, MR, PD and id that was made has gone'
}

check_tracepoints() {
	local echoes

	like "$(sed -n 's|.*entries-written: \([0-9]*\)/\1 .*|whole|p' tracefs.txt)" whole 'tracefs has lost nothing'
	is "$(query together 'of("completion") | map(.cq) | sort[]' | tally)" \
		"$(awk '/ cq_poll: / { sub(/.*cq.id=/, ""); for (i = 0; i < $NF; i++) print $1 }' tracefs.txt | tally)" \
		'completions agree with rdma_core:cq_poll, CQ by CQ'
	# A request to a listener on all addresses passes the tracepoint again, on its way from the device's listener.
	echoes='(of("cm_listen") | map(.src | select(test("^(0.0.0.0|\\[::\\]):")) | sub(".*:"; ""))) as $wildcards
		| of("cm_event") | map(select(.kind == "CONNECT_REQUEST" and (.src | sub(".*:"; "") | IN($wildcards[]))))'
	is "$(query together "$echoes | length")" 3 'three connection requests came to wildcard listeners'
	is "$(query together "(of(\"cm_event\") + ($echoes))[] | \"\(.kind) \(.status)\"" | tally)" \
		"$(sed -n 's|.* cm_event_handler: .* \([A-Z_]*\) ([0-9]*/\(.*\))$|\1 \2|p' tracefs.txt | tally)" \
		'... with those twice, events agree with rdma_cma:cm_event_handler by kind and status'
	is "$(query together '.[] | select(.event | test("^dma_")) | "\(.event[4:]) \(.mr) \(.length)"' | tally)" \
		"$(sed -n 's/.* xprtrdma_mr_\([a-z]*\): .*mr.id=\([0-9]*\) nents=[0-9]* \([0-9]*\)@.*/\1 \2 \3/p' tracefs.txt | tally)" \
		'maps and unmaps agree with rpcrdma:xprtrdma_mr_map and _unmap, MR by MR'
}

program() { query together "map(select(.pid == $(granted .pid) and .owner == \"control_calls\" and .side == \"kernel\")) | $1"; }

check_program() {
	local sender

	sender="map(select(.qp_num == $(granted .sender)))"
	is "$(program "$sender"' | of("qp_create")[] | [.max_send_wr, .max_recv_wr, .max_send_sge, .max_recv_sge, .max_inline_data],
		[.asked_send_wr, .asked_recv_wr, .asked_send_sge, .asked_recv_sge, .asked_inline_data]')" \
		"$(granted .limits)"$'\n[20,40,3,4,0]' 'a program that is not preloaded: the limits that its QP got, and asked for'
	is "$(program "$sender"' | of("modify_qp") | map("\(.old_state)>\(.new_state) \(.error)") | join(", ")')" \
		'RESET>RTS 22, RESET>INIT 0, INIT>RTR 0, RTR>RTS 0, RTS>SQD 0, SQD>ERR 0' '... its changes of state, one refused'
	is "$(program "$sender"' | of("modify_qp")[2] | [.dest_qp_num, .path_mtu, .gid_type, .netdev, .sgid == .dgid]')" \
		"[$(granted .receiver),1024,\"ROCE_V2\",\"lab0\",true]" '... its path'
	is "$(program '[of("cq_create")[0].cqe, (of("srq_create")[] | .max_wr, .max_sge)]')" "$(granted '[.cqe] + .srq')" '... its CQ and SRQ'
	is "$(program 'count("cq_create") == count("cq_destroy")')" true '... no destroy for a CQ that was busy'
	# shellcheck disable=SC2046,SC2183 # four numbers
	is "$(program '(of("mr_reg") + of("mr_dereg")) | tally("\(.lkey) \(.rkey) \(.length) \(.iova)")')" \
		"2 $(printf '%d %d %d 0x%x' $(granted '.mr[]'))" '... its MR'
	is "$(program 'of("srq_create")[0].srq as $srq | of("async_event") | map([.kind, .qp_num // .srq == $srq])')" \
		"[[\"SRQ_LIMIT_REACHED\",true],[\"SQ_DRAINED\",$(granted .sender)]]" '... its asynchronous events'
	# librdmacm makes one id of its own, and does nothing with it.
	is "$(program 'map(select(.event | test("^cm_"))) | reduce .[] as $e ({open: {}, done: []};
		.open[$e.id] += [($e.kind // $e.event[3:]) + ([$e.status, $e.error] | map(select(. and . != 0) | "=\(.)") | add // "")]
		| if $e.event == "cm_destroy_id" then .done += [.open[$e.id][1:-1] | join(" ")] | del(.open[$e.id]) else . end) | .done[] | select(. != "")')" \
		'CONNECT_REQUEST reject=28
resolve_addr ADDR_RESOLVED resolve_route ROUTE_RESOLVED connect REJECTED=28 resolve_route resolve_route=22
CONNECT_REQUEST accept ESTABLISHED DISCONNECTED disconnect
resolve_addr ADDR_RESOLVED resolve_route ROUTE_RESOLVED connect CONNECT_RESPONSE accept disconnect DISCONNECTED
listen
join_multicast MULTICAST_JOIN leave_multicast' '... the life of each rdma_cm id'
	is "$(program '[of("cm_listen")[0].src, of("cm_join_multicast", "cm_leave_multicast")[].dst] | join(" ")')" \
		'0.0.0.0:7471 239.1.2.3:0 239.1.2.3:0' '... and their addresses'
}

check_reload() {
	is "$(query reload "$gaps")" '[]' 'modules loaded late, and again: nothing is lost or uncovered'
	is "$(query reload 'map(select(.event | test("^device_")).event // (.kind | strings | select(test("^DRIVER")))) | join(" ")')" \
		'DRIVER_GONE DRIVER_ARMED device_add device_remove DRIVER_GONE DRIVER_ARMED device_add' '... the driver is seen to come and go'
	is "$(query reload 'of("device_remove")[0].ts as $gone | map(select(.length == 65536)) | group_by(.ts > $gone)[]
		| map(select(.event | test("^(dma_|mr_map)"))) | tally("\(.owner) \(.event)")')" \
		'12 nvme_rdma mr_map, 6 rpcrdma dma_map, 6 rpcrdma dma_unmap, 6 rpcrdma mr_map
18 nvme_rdma mr_map, 9 rpcrdma dma_map, 9 rpcrdma dma_unmap, 9 rpcrdma mr_map' '... each life has its maps'
	# The 1024 bytes are NVMe-oF's connect data.
	is "$(query reload 'of("device_remove")[0].ts as $gone | group_by(.ts > $gone)[] | map(select(.opcode == "RDMA_READ" and .length != 1024))
		| [total("post_send"; .length) / 65536, count("completion")]')" $'[8,8]\n[12,12]' '... and its posts and completions'
}

# filtered NAME CONDITION: the recording holds what the unfiltered one beside it holds under that condition.
# All recorders but the first use probes, and the kernel skips a probe that interrupts another. Only the NVMe host makes
# calls from softirq, so only its events may be missing: at most 16, a poll's worth, for each call that counts as skipped.
# Each recorder samples ports, GIDs, NVMe paths and the kernel's log at its own moments, so those cannot be compared.
filtered() {
	local events='map(select(.event | test("existing|^(port|port_counter|port_facts|nvme_path|kernel_log|gid|gid_removed|notice|symbol|skipped)$") | not))' what='tally("\(.owner) \(.event)")'
	local host='map(select(.owner == "nvme_rdma"))' others='map(select(.owner != "nvme_rdma"))' skipped short

	like "$(query "$1" "$events | $what")" '^[1-9][0-9]* ' "the filter on $1 lets something through"
	is "$(query "$1" "$events | $others | $what")" "$(query unfiltered "$events | map(select($2)) | $others | $what")" '... and exactly what it should'
	skipped=$(query "$1" 'total("skipped"; .count)')
	short=$(($(query unfiltered "$events | map(select($2)) | $host | length") - $(query "$1" "$events | $host | length")))
	ok "... also of the NVMe host, but for $skipped skipped calls" test "$short" -ge 0 -a "$short" -le $((16 * skipped))
}

check_filters() {
	filtered owner '.owner == "nvmet_rdma" or .owner == null'
	filtered pid ".pid == $(<filtered.pid) or .owner == null"
	filtered qp '(.qp_num // 1) == 1'
	filtered device '.device == "rxe1" or .device == null'
	filtered control_only '.event | test("^(post_|doorbell|completion|mr_map|dma_|command_)") | not'
}

check_upheaval() {
	local kind

	is "$(query upheaval 'of("qp_existing") | map([.qp_num, .state]) | sort')" \
		"$(jq -c 'map([.lqpn, .state]) | sort' existing_qp.json)" 'started in mid-traffic: the QPs that rdma resource showed'
	for kind in cq mr cm_id; do
		is "$(query upheaval "count(\"${kind%_id}_existing\")")" "$(jq length "existing_$kind.json")" "... and each $kind"
	done
	is "$(query upheaval 'of("qp_create")[0].ts as $new | (of("qp_existing") | map([.qp_num, .owner])) as $known
		| map(select(.ts < $new and (.event | test("^(post_|completion)"))) | [.qp_num, .owner]) | unique | [length > 2, . - $known]')" \
		'[true,[]]' '... the traffic is on those QPs, with the same owners'
	like "$(query upheaval 'of("qp_create")[0].ts as $new | map(select(.ts < $new) | "\(.owner) \(.kind // .status // .event)") | unique[]')" \
		'nvme_rdma DISCONNECTED.*nvme_rdma WR_FLUSH_ERR.*nvme_rdma qp_destroy.*nvmet_rdma WR_FLUSH_ERR.*nvmet_rdma qp_destroy' \
		'the target taken away under load: disconnects, flushes, and the end of its QPs'
	is "$(query upheaval 'of("device_remove")[0].ts as $gone | of("device_add")[0].ts as $back
		| map(select(.ts > $gone and .ts < $back)) | of("qp_destroy") | tally(.owner)')" '1 ib_core, 3 nvme_rdma, 3 nvmet_rdma' \
		'the link deleted under load: the device goes, then every QP on it'
	like "$(query upheaval 'of("async_event") | map("\(.device) \(.port) \(.kind)") | join(", ")')" \
		'rxe0 1 PORT_ERR.*rxe0 1 PORT_ACTIVE' "the new link's port goes down and up"
	like "$(query upheaval 'of("async_event") | map(.kind)')" GID_CHANGE '... its GIDs change'
	is "$(query upheaval "of(\"device_add\")[0].ts as \$back | $(posted nvmet_rdma RDMA_READ) | map(select(.length != 1024) | [.ts > \$back, .length])")" \
		"[[true,$block]]" '... and its traffic is recorded'
	is "$(query upheaval "$gaps")" '[]' '... with nothing lost throughout'
}

guest() { ok 'the workloads and their recordings succeed' "$LAB_SRC/testsuite/kernel/recording_guest.sh"; }

judge() {
	local trace check

	[ "$tap_failures" = 0 ] || done_testing
	for trace in *.ibt; do
		decode "${trace%.ibt}" || fail "$trace can be read"
	done
	for check in owners bytes tracepoints program reload filters upheaval; do
		"check_$check"
	done
}

run_in_guest --timeout 1200
