#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Every example, and the probes' variables, against known traffic and a recording of the same run.
# Needs: lab
# shellcheck disable=SC2016 # awk's and jq's variables
. "$(dirname "$0")/../lib/guest.sh"
. "$(dirname "$0")/../lib/programs.sh"
block=65536
# Puts the end's name in the place of the owner rpcrdma.
BY_USER='(of("qp_role") | map({ key: "\(.qp_num)", value: .role }) | from_entries) as $roles
	| map(if .owner == "rpcrdma" then .owner = { NFS_CLIENT: "NFS client", NFS_SERVER: "NFS server" }[$roles["\(.qp_num)"] // ""] else . end) | '
escaped_name='red\033[31m'

# recorded FILTER: the tally of the lines that the filter makes of the recording.
recorded() { query all "$1" | tally; }
# rows FILE PROGRAM: the tally of what awk makes of a table's rows.
rows() { awk "NR > 1 { $2 }" "$1.out" | tally; }

# top_bounds OWNER ROLE: whether top shows a client's reads and writes, and at most its messages besides.
top_bounds() {
	local shown

	shown=$(awk -v owner="$1" '$2 == owner { sent[$3] += $4; got[$3] += $5 }
		END { for (qp in sent) print "{\"" qp "\": [" sent[qp] ", " got[qp] "]}" }' top.out | jq -cs add)
	query all "$shown as \$shown | \"$2\" as \$role | "'. as $all
		| of("command_done") | map(select(.role == $role and (.operation | IN("READ", "WRITE")))) | group_by([.qp_num, .operation])
		| length >= 2 and all(.[0] as $one | (map(.bytes) | add) as $data
			| ($all | map(select(.qp_num == $one.qp_num and (.event == "post_send" or .opcode == "RECV")).length // 0) | add) as $messages
			| $shown["\($one.qp_num)"][if $one.operation == "READ" then 1 else 0 end] | . >= $data and . <= $data + $messages)'
}

check_data_path() {
	local text

	is "$(rows posts 'print $2, $3, $4, $5, $6')" \
		"$(recorded 'of("post_send")[] | "\(.device) \(.owner) \(.qp_num) IB_WR_\(.opcode) \(.length // 0)"')" \
		'posts: a line for each recorded request'
	is "$(grep -c "nvmet_rdma .* IB_WR_RDMA_READ  *$block IB_SEND_SIGNALED$" posts.out)" 16 '... with its flags'

	is "$(awk '$1 == "rxe0" && $2 == "nvmet_rdma" { sent[$3] += $4; got[$3] += $5 }
		END { for (qp in sent) print qp, sent[qp], got[qp] }' top.out | tally)" \
		"$(recorded 'map(select(.owner == "nvmet_rdma" and (.event == "post_send" or .opcode == "RECV"))) | group_by(.qp_num)[]
			| (map(select(.opcode | IN("RECV", "RDMA_READ")).length) | add // 0) as $in
			| "\(.[0].qp_num) \((map(.length) | add) - $in) \($in)"')" "top: its tables add up to each of the target's QPs' bytes"
	is "$(top_bounds nvme_rdma NVME_HOST) $(top_bounds rpcrdma NFS_CLIENT)" 'true true' "... and to the data of each client's commands"
	silent "... whose figures alone are marked as lower bounds" \
		awk '$2 ~ /^nvme/ && ($2 == "nvme_rdma") != ($4 " " $5 ~ /^([0-9]+\+|-) ([0-9]+\+|-)$/)' top.out
	silent '... the largest first' \
		awk '$1 != "rxe0" { above = "" } $1 == "rxe0" { if (above != "" && $4 + $5 > above) print; above = $4 + $5 }' top.out

	is "$(awk '$2 == "rpcrdma" { print $6, $7 }' top.out | sort -u | xargs)" 'NFS client NFS server' '... each with its name'

	is "$(grep requests, sizes.out | tally)" \
		"$(recorded "$BY_USER"'of("post_send") | map(select(.length > 0)) | group_by([.owner, .opcode])[]
			| "\(.[0].owner) IB_WR_\(.[0].opcode): \(length) requests, \(map(.length) | add) bytes"')" 'sizes: the recorded totals'
	like "$(sed -n '/nvmet_rdma IB_WR_RDMA_READ/,/^$/p' sizes.out)" "$block \|@+ +16" '... and a histogram'

	is "$(awk -F': ' '/ completions, / { sum[$1] += $2 } END { for (row in sum) print row ":", sum[row] }' latency.out | tally)" \
		"$(recorded "$BY_USER"'of("completion") | map(select(.opcode and .opcode != "RECV")) | group_by([.owner, .opcode])[]
			| "\(.[0].owner) IB_WC_\(.[0].opcode): \(length)"')" "latency: its intervals add up to each completed send, with NFS's ends apart"
	# The two clocks are read at different moments of the same calls.
	text=$(query all 'map(select(.owner == "nvmet_rdma" and .opcode == "RDMA_READ")) | (total("completion"; .ts) - total("post_send"; .ts)) / 16000 | floor')
	ok "... whose mean is within a factor of 4 of the recording's $text us" awk -v recorded="$text" \
		'/^nvmet_rdma IB_WC_RDMA_READ/ { mean += $3 * $9 / 16 } END { exit !(mean > recorded / 4 && mean < recorded * 4) }' latency.out

	is "$(awk -v address="$(<address)" '$1 == address && $3 == "target" { sent += $4; got += $5 } END { print sent, got }' peers.out)" \
		"$(query all 'map(select(.owner == "nvmet_rdma" and (.event == "post_send" or .opcode == "RECV")))
			| (map(select(.opcode | IN("RECV", "RDMA_READ")).length) | add) as $in | "\((map(.length) | add) - $in) \($in)"')" "peers: the target's bytes, under its peer's address"
	is "$(awk '$3 == "host" { got += $5 } END { print (got >= 32 * 65536) }' peers.out) $(awk '$3 == "host" { print $5 ~ /\+$/ }' peers.out | uniq)" '1 1' \
		"... and the host's, as lower bounds that hold its reads"
	is "$(awk '$4 == "nvme0" { posts[$3] += $7 } END { for (qp in posts) print qp, posts[qp] }' queue-depth.out | tally)" \
		"$(recorded 'of("post_send") | map(select(.owner == "nvme_rdma" and .index == 0)) | group_by(.qp_num)[] | "\(.[0].qp_num) \(length)"')" \
		"queue-depth: each post of the NVMe host"
	like "$(awk '$4 == "nvme0" && $5 == "queue" { print $9 }' queue-depth.out | sort -n | tail -n 1)" '^[2-4]$' "... at the depth of one dd's requests"
	is "$(awk -v block=$block '$2 == "dd" && $6 == block { print $3, $4 }' io-path.out | tally)" '32 nvme0n1 READ, 16 nvme0n1 WRITE' 'io-path: each I/O, with its process'
	silent '... and parts that add up' awk '$2 == "dd" && ($10 < 1 || $8 - $9 - $10 - $11 > 3 || $8 < $9 + $10 + $11 || $12 < $7 + $8)' io-path.out

	is "$(awk '$8 == "NFS" { print $3, $4 }' slow-commands.out | tally)" \
		"$(recorded 'of("command_done")[] | select(.role == "NFS_CLIENT") | "\(.operation) \(.bytes)"')" 'slow-commands: each NFS call, when all count as slow'
	like "$(<slow-commands.out)" "rxe0 +[0-9]+ WRITE +$block +[0-9]+\.[0-9]{3} +[1-9][0-9]* dd +NVMe nvme0n1 LBA [1-9]" "... and the NVMe host's commands, with their process"
	is "$(awk '$2 == "nvmet_rdma" && /sends waited/ { sum += $5 } END { print sum }' loss.out)" \
		"$(query all 'of("completion") | map(select(.owner == "nvmet_rdma" and .opcode and .opcode != "RECV")) | length')" 'loss: each send, when any wait counts'

	like "$(<payload.out)" 'nvmet_rdma QP [0-9]+ IB_WR_RDMA_WRITE.sge 0: .* length 4096 .*\|ibtap example pa\|.*\.\.\. cut: 3072 more' \
		"payload: the disk's bytes"
	is "$(grep -c IB_WR_ payload.out)" 2 '... and it ends by itself'

	decode capture
	is "$(query capture 'map(select(.event | test("^(post_|completion|qp_[cd]|modify)"))) | tally("\(.owner) \(.event)")')" \
		"$(query all 'map(select(.owner == "nvmet_rdma" and (.event | test("^(post_|completion|qp_[cd]|modify)"))))
			| tally("\(.owner) \(.event)")')" "capture: one owner's events, through the tracebuf"
	is "$(query capture 'of("mark")[].text')" 'the capture begins' '... and its mark'
	like "$(<ipoib.out)" $'DETAIL\n0 sends, 0 completions\nIPoIB was idle' "ipoib: silent about the others' traffic"
}

# of_program FILE FIRST_COLUMN CONDITION
of_program() { awk "$3 { \$1 = \"\"; for (i = 2; i < $2; i++) \$i = \"\"; sub(/^ */, \"\"); print }" "$1.out"; }

check_control_path() {
	local text

	# The change is printed when its call returns, and the queue may have drained by then.
	is "$(of_program qp-states 6 "\$4 == $(granted .pid) && \$5 == $(granted .sender)" |
		sed -Ez 's/(IB_EVENT_SQ_DRAINED\n)(RTS -> SQD\n)/\2\1/')" \
		"$(granted '.limits | "created: RC, \(.[0]) sends of \(.[2]) SGEs, \(.[1]) receives of \(.[3]) SGEs, \(.[4]) bytes inline"')
RESET -> RTS refused with EINVAL, given IB_QP_STATE
RESET -> INIT
INIT -> RTR
RTR -> RTS
RTS -> SQD
IB_EVENT_SQ_DRAINED
SQD -> ERR
destroyed" "qp-states: a QP's life"
	is "$(grep -c -- ' -> ' qp-states.out)" "$(query all 'count("modify_qp")')" '... and every recorded change'

	is "$(rows connections 'sub(/:$/, "", $5); if ($4 !~ /^red/) print $4, $5, $(NF - 2), $NF')" \
		"$(recorded '.[] | select(.event | test("^cm_")) | select(.owner | test("^red") | not)
			| "\(.owner) \(.kind // .event[3:]) \(.src // "-") \(.dst // "-")"')" 'connections: each recorded call and event, with its addresses'
	text=$(awk '$4 == "control_calls" && $5 == "REJECTED" { print $3; exit }' connections.out)
	like "$(awk -v id="$text" '$3 == id { print $2, $5, $6, $7 }' connections.out | paste -sd' ')" \
		'^- create_id .* [0-9.]+ connect .* [0-9.]+ REJECTED status 28 .* resolve_route: EINVAL .* destroy_id [^ ]+ >$' "... and one id's timeline"

	text=$(query all 'of("completion") | map(select(.status | IN("SUCCESS", "WR_FLUSH_ERR") | not))[0] | "QP \(.qp_num): IB_WC_\(.status)"')
	like "$(grep IB_WC_ errors.out)" "^[ 0-9.]+rxe0 +rpcrdma +$text, vendor_err 0x0, for svc_rdma_wc_receive$" \
		"errors: the NFS server's receive that was too small, and no other completion"
	like "$(<errors.out)" "QP $(granted .sender): the change to IB_QPS_RTS is refused with EINVAL.*RDMA_CM_EVENT_REJECTED, status 28.*\
rdma_resolve_route fails with EINVAL.*port 1: IB_EVENT_PORT_ERR" '... refused calls and bad events'
	like "$(<errors.out)" 'nvmet_rdma .*NVMe target admin queue\): opcode 0xc0 fails with status 0x6001.*nvme0 admin queue\): opcode 0xc0 fails with status 0x6001.*NFS client\): REMOVE fails with ENOTEMPTY' \
		'... failed commands and calls'
	is "$(grep -c 'fails with status' errors.out)" 2 '... and no command of a healthy disconnect'
	like "$(<errors.out)" 'refuses the connect from .*the connect to [^ ]+ is refused' '... both ends of a refused connect'
	is "$(awk '/^Not shown/ { print $10 }' errors.out)" "$(query all 'map(select(.status == "WR_FLUSH_ERR")) | length')" '... and the flushes as a count'
	like "$(<before-error.out)" "^Waiting[^Q]*${text%:*} \(NFS server\): ${text#*: }, .*Its last requests:(.  *[0-9]+ us earlier  a receive [^x]*x[0-9a-f]{16}){8}.  The request \
that failed was posted from:.    rxe_post_recv.*svc_rdma_accept" 'before-error: the last requests, and where the one that failed was posted'

	like "$(grep 20480 nfs-maps.out)" '^still mapped after [0-9]+ ms: rxe0 rkey 0x[0-9a-f]+, 20480 bytes, DMA_FROM_DEVICE.unmapped after' \
		'nfs-maps: the read that the server sat on'
	text=$(query all 'count("dma_map")')
	is "$(grep -v 'mapped after' nfs-maps.out | sed 1d)" "$text maps, $text unmaps, 0 unmaps of a map not seen" '... and none left at the end'

	for text in errors qp-states connections; do
		ok "$text: shows a program's escape character as text" grep -qF "$escaped_name" "$text.out"
	done
	lacks '... and no output holds one' $'\e' < <(cat ./*.out)
}

# shown PROBE_PATTERN [CONDITION]: the probe's last word and its values, from variables.stp.
shown() { awk -F'\t' "\$1 ~ /^ib\\.($1)\$/ && (${2:-1}) { sub(/.*\\./, \"\", \$1); print \$1, \$6 }" variables.out; }

check_variables() {
	local own ulp module post

	own="\$5 == $(granted .pid) && \$4 == \"control_calls\""
	is "$(cut -f2,3 variables.out | sort -u)" $'rxe0\trxe' 'variables: device and driver, in every probe'
	is "$(shown 'device.*' | xargs)" 'remove 1 remove next add 1 add next' "... ib.device, whose probes run in the script's order"
	is "$(shown '(pd|cq|srq|mr).*' "$own" | head -n8)" "$(granted '"alloc 1", "create \(.cqe) \(.cqe)", "create \(.srq | join(" "))",
		"reg \(.mr | join(" "))", "destroy 1", "dereg \(.mr | join(" "))", "destroy \(.cqe) \(.cqe)", "dealloc 1"')" '... ib.pd, cq, srq and mr'
	is "$(shown 'qp.*|modify_qp' "$own" | grep " $(granted .sender) " | cut -d' ' -f1,3- | paste -sd,)" \
		'create 2 IB_QPT_RC,modify_qp 0 3 1 -22,modify_qp 0 1 1 0,modify_qp 1 2 1 0,modify_qp 2 3 1 0,modify_qp 3 4 1 0,modify_qp 4 6 1 0,destroy 2 IB_QPT_RC' \
		'... ib.qp and ib.modify_qp'
	is "$(shown event "$own"; shown event '$6 ~ /PORT_ERR/ && $4 $5 == "0"' | uniq)" "event 15 IB_EVENT_SRQ_LIMIT_REACHED 0 -1 0 1
event 5 IB_EVENT_SQ_DRAINED 0 $(granted .sender) 0 0
event 10 IB_EVENT_PORT_ERR 1 -1 0 0" '... ib.event'
	like "$(shown 'cm.*' "$own" | xargs)" 'event 4 RDMA_CM_EVENT_CONNECT_REQUEST reject 28 event 8 RDMA_CM_EVENT_REJECTED' '... ib.cm'
	is "$(shown mr.map | tally)" "$(recorded 'of("mr_map")[] | "map \(.length) 1"')" '... ib.mr.map'
	is "$(shown 'xprtrdma.*' | tally)" "$(recorded '.[] | select(.direction)
		| "\(.event) 1 \(.length) \({TO_DEVICE: 1, FROM_DEVICE: 2}[.direction]) DMA_\(.direction)"')" '... ib.xprtrdma'
	while read -r ulp module post; do
		is "$(shown "$ulp.$post" | awk '{ sum += $2 } END { print sum }')" \
			"$(query all "map(select(.owner == \"$module\")) | count(\"$post\")")" "... ib.$ulp.$post"
		[ "$ulp" = mad ] || is "$(shown "$ulp.poll_cq" | cut -d' ' -f2 | tally)" \
			"$(recorded "of(\"completion\")[] | select(.owner == \"$module\").handler")" "... ib.$ulp.poll_cq, by handler"
	done <<-END
		nvme nvme_rdma post_send
		nvmet nvmet_rdma post_recv
		rpcrdma rpcrdma post_send
		mad ib_core post_recv
	END
	is "$(shown nvmet.completion | cut -d' ' -f2- | tally)" "$(recorded 'of("completion")[] | select(.owner == "nvmet_rdma")
		| "\(.qp_num) IB_WC_\(.status) \(if .opcode then "IB_WC_" + .opcode else "UNDEF" end) \(.length // 0)"')" '... ib.nvmet.completion, once for each'
	for post in nvme.command:NVME_HOST:start nvme.command.done:NVME_HOST:done nvmet.command:NVME_TARGET:start nvmet.command.done:NVME_TARGET:done; do
		IFS=: read -r ulp module post <<<"$post"
		is "$(shown "$ulp" | cut -d' ' -f2- | tally)" "$(recorded "of(\"command_$post\")[] | select(.role == \"$module\")"'
			| "\(.qp_num) \(.id) \(.opcode) \(.operation // "UNDEF") \(.nsid // -1) \(.lba // -1) \(.bytes) \(.status // "-")"')" "... ib.$ulp"
	done
	is "$(shown nfs.call | cut -d' ' -f2- | tally)" \
		"$(recorded 'of("command_start")[] | select(.role == "NFS_CLIENT") | "\(.qp_num) \(.id) \(.operation)"')" '... ib.nfs.call'
	is "$(shown nfs.post_send | cut -d' ' -f2- | tally)" "$(recorded 'of("post_send")[] | select(.owner == "rpcrdma" and .rkey) | "IB_WR_\(.opcode) \(.rkey)"')" \
		'... ib.nfs.post_send, with the key of every request that has one'
}

compile() {
	ok 'every example compiles, through ibtap example' "$LAB_SRC/testsuite/examples/compile_scripts.sh"
	silent '... without a warning' cat ./*.compile
	is "$(size -A modules/*/*.ko | awk '$1 == ".data..percpu" { print $2 <= 128 }' | uniq)" 1 \
		'... and leaves the per-CPU space of modules to other modules'
	is "$(<ahead.list) $(stat -c %a ahead/*)" 'ahead/ibtap_payload.ko 644' '... and one ahead, through ibtap build'
}

guest() { ok 'they run at once, and end on Ctrl-C' "$LAB_SRC/testsuite/examples/examples_guest.sh"; }

judge() {
	[ "$tap_failures" = 0 ] || done_testing
	silent '... without an error' sed '/^ibtap: /d' ./*.err
	is "$(printf '%s\n' ./*.out | sed 's|^./||; s/.out$//; /variables/d' | sort)" "$("$IBTAP" examples | cut -d' ' -f1 | sort)" '... and none is left out'
	decode all
	check_data_path
	check_control_path
	check_variables
}

run_in_guest --timeout 1200
