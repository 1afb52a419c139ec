#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Scripts that join the tapset to the block layer, to peers and to files, and that time sends and commands.
# Needs: lab
# Starts: early
# shellcheck disable=SC2016 # jq's and stap's variables
# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "$0")/../analysis/findings.sh"
# shellcheck source=testsuite/lib/events.sh
. "$here/../lib/events.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$here/../lib/kernel.sh"

DISTROS=(debian13)
READS=400 # by each of two jobs
nfs=/mnt/lab-nfs
# An emulated CPU can stall for any time, which stap would take for overload, or for a lock that stays taken.
PATIENT=(-DSTP_NO_OVERLOAD -DMAXTRYLOCK=10000000)

translate() { { ibtap stap -r "$LAB_KERNEL" -p2 -e "$1" >/dev/null; echo "status $?"; } 2>&1; }

check_advice() {
	like "$(translate 'probe ib_post_send { println($qp->qp_num, $wr, $nothing) }')" \
		'semantic error.*`\$qp` needs debuginfo.* Use `qp`, .*ib_qp__qp_num.*Use `wr`.*`\$nothing` needs .*-L PROBE.*status 1$' '$qp is explained'
	like "$(translate 'probe ioblock.request, scheduler.wakeup { println(name) }' | grep '^ibtap\|^status')" \
		'^ibtap: the probe ioblock.request needs the kernel.s debuginfo.*block_rq_issue.*linux-image-[^ ]*-dbg.status 1$' \
		'so is a stock probe that needs debuginfo, and not one beside it that works'
	like "$(translate 'probe ib.post_send { println(@cast(qp, "ib_qp")->qp_num) }')" 'kernel<rdma/ib_verbs.h>' 'so is a cast without its header'
	is "$(translate 'probe ib.post_send { println(@choose_defined($qp, qp)) } probe scheduler.wakeup { println(task_pid) }' | grep '^ibtap\|^status')" \
		'status 0' 'a script that does without gets no advice'
	is "$(translate 'probe kernel.trace("nothing") { } probe nothing.else { }' | grep '^ibtap\|^status')" 'status 1' 'nor does a wrong name'
}

compile() {
	local name scripts=$LAB_SRC/testsuite/tapset

	for name in histogram join keys; do
		ok "$name.stp compiles" build_script "$name" "${PATIENT[@]}" "$scripts/$name.stp"
	done
	ok 'so does a script that traces no end' build_script starts "${PATIENT[@]}" -e \
		'probe ib.nvme.command, ib.post_send { ib_trace() }
		probe ib.nvme.command { if (lba == 8) ib_trace_value("a \"name\"", -(1 << 40) - bytes) }'
	ok 'and one that can leave some out' build_script ends "${PATIENT[@]}" -e \
		'global all probe ib.nvme.command, ib.post_send { ib_trace() } probe ib.nvme.command.done, ib.completion { if (all || status) ib_trace() }'
	ok 'the histogram has under 10 lines, and the join under 15' test "$(wc -l <"$scripts/histogram.stp")" -lt 10 -a "$(wc -l <"$scripts/join.stp")" -lt 15
	check_advice
}

# start_pulled NAME AS [PARAMETER...]: traces into AS.ibt.
start_pulled() {
	start_silent_script "$1" "${@:3}"
	ibtap pull --session "$(module_of "$1")" -o "/tmp/$2.ibt" 2>"/tmp/$2.pull" &
	puller=$!
	wait_for test -s "/tmp/$2.pull"
}

# A report takes a command for stuck after a second.
trace_reads() {
	local end

	start_pulled "$@" && end=$((SECONDS + 2)) || return
	until ((SECONDS > end)); do
		dd if="$disk" of=/dev/null bs=4k count=20 iflag=direct status=none || return
	done
	stop_script "$script_pid" && wait "$puller"
}

read_in_parallel() {
	fio --name=reads --filename="$disk" --rw=randread --bs=4k --direct=1 --ioengine=libaio --iodepth=8 --numjobs=2 \
		--cpus_allowed=0,1 --cpus_allowed_policy=split --number_ios="$READS" --group_reporting --output-format=json >fio.json
}

# The histogram comes first and hooks the posts directly. The others must share them.
run_fio() {
	local scripts=()

	start_silent_script histogram && scripts+=("$script_pid") && start_silent_script join && scripts+=("$script_pid") &&
		start_recorder fio --buffer-size 16M && read_in_parallel && stop_recorder "$recorder" &&
		stop_script "${scripts[0]}" && stop_script "${scripts[1]}"
}

run_keys() {
	start_recorder all && start_silent_script keys && cp /bin/dd /tmp/reader || return
	/tmp/reader if="$disk" of=/dev/null bs=4k skip=333 count=1 iflag=direct status=none &
	echo $! >reader.pid
	wait $! && dd if=/dev/zero of="$nfs/one" bs=8k seek=5 count=1 oflag=direct status=none &&
		dd if=/dev/zero of="$nfs/two" bs=4k count=1 oflag=direct status=none &&
		dd if="$nfs/one" of=/dev/null bs=4k skip=11 count=1 iflag=direct status=none &&
		poster kinds && poster refused && poster reused && poster storm 20 && lab-pingpong -n 1 >/dev/null || return
	lab-nvme down && lab-nvme up >/dev/null &&
		stop_script "$script_pid" && stop_recorder "$recorder"
}

run_reload() {
	mv /tmp/histogram.out /tmp/fio.out && mv /tmp/histogram.err /tmp/fio.err && lab-nvme down && lab-nfs down && start_silent_script histogram &&
		rmmod poster && rdma link delete rxe0 && wait_for rmmod rdma_rxe && rdma link add rxe0 type rxe netdev lab0 &&
		insmod "$LAB_MODULES/poster.ko" && wait_for poster kinds && stop_script "$script_pid"
}

run_all() {
	at_exit 'cp /tmp/*.{out,err,ibt} .'
	modprobe nvmet-rdma use_srq=1 srq_size=256 && disk=$(lab-nvme up) && lab-nfs up >/dev/null && insmod "$LAB_MODULES/poster.ko" && echo "$LAB_ADDR" >address || return
	run_fio && trace_reads starts starts && trace_reads ends some && trace_reads ends whole all=1 && run_keys && run_reload
}

guest() { logged guest.log 'the scripts run beside the traffic' run_all; }

check_fio() {
	local reads=$((2 * READS))

	is "$(jq '.jobs[0].read.total_ios' fio.json)" $reads 'fio reads from both CPUs'
	is "$(awk '$1 == "fio" && $3 + 0 == $7 + 0 { print $4, $5, $8, $9 }' join.out | tally)" "$reads nvme0n1 READ IB_WR_REG_MR IB_WR_SEND" \
		'the join has each read, with its sector, its command and its requests'
	silent 'no script skips a probe, or warns' cat {fio,join,keys,histogram}.err
	report report fio.ibt
	is "$(jq -r '.skipped' report.json)" 0 '... nor does the recorder beside them'
	is "$(awk '$1 == "QP" { print $2 + 0, $3 }' fio.out)" \
		"$(jq -r '.qps | sort_by(.qp_num)[] | select(.latency.count > 0) | "\(.qp_num) \(.latency.count)"' report.json)" \
		"the histogram has the report's sends for each QP"
	# Each reads its clock at its own moment of the same calls, which an emulated CPU draws apart.
	is "$(awk '$1 == "QP" { print "[" $2 + 0 "," $6 "]" }' fio.out | jq -cs --slurpfile report report.json \
		'map(. as [$qp, $mean] | $report[0].qps[] | select(.qp_num == $qp).latency.mean_ns / $mean | . > 0.9 and . < 1.1) | unique')" \
		'[true]' '... and its mean, to a tenth'
}

keys() { query_events keys.out "$1" --arg address "$(<address)" --argjson reader "$(<reader.pid)" --slurpfile report report.json; }

check_qps() {
	report report all.ibt
	is "$(keys 'map(select(.role | . and test("NVMe|NFS")) | select(.event != "ib.modify_qp") | [.qp_num, .name]) | unique
		| [length >= 12, . - ($report[0].qps | map([.qp_num, .name]))]')" '[true,[]]' "storage QPs have the report's names"
	is "$(keys 'map(select(.event | test("command|call|reply")) | [.role, .peer == $address, if .port | IN(4420, 20049) then .port else .port > 0 end]) | unique')" \
		'[["NFS client",true,20049],["NFS server",true,true],["NVMe host",true,4420],["NVMe target",true,true]]' \
		'... and their peers, whether they are older than the script or not'
	is "$(keys 'of("ib.qp.destroy") | map(select(.far > 0) | [.qp_num, .far]) | [length >= 8, . - map(reverse)]')" '[true,[]]' \
		"each QP's peer has it as its own, up to its end"
	is "$(keys 'of("ib.qp.destroy") | map(select(.name == "ibv_rc_pingpong") | [.peer == $address, .port, .outstanding]) | unique')" \
		'[[true,-1,-1]]' "a program's QP has its peer's address from its path, and no count of sends"
	is "$(keys 'map(select(.event | test("nfs.*post_send")) | [.event, .role]) | unique')" \
		'[["ib.nfs_client.post_send","NFS client"],["ib.nfsd.post_send","NFS server"]]' "each end of NFS has its own probes"
	"$IBTAP" dump --json all.ibt >all.json
	is "$(keys 'map(select(.event | test("srq"))) | tally(.event)')" \
		"$(query_events all.json 'of("post_srq_recv") | map(select(.owner == "nvmet_rdma")) | tally("ib.nvmet.post_srq_recv")')" "an SRQ's posts fire its user's probe"
}

check_commands() {
	is "$(keys 'map(select(.lba == 2664) | [.event, .disk, .controller, .pid == $reader, .process, (.ns | if . > 0 then "timed" else . end)])[]')" \
		'["ib.nvme.command","nvme0n1","nvme0",true,"reader",-1]
["ib.nvmet.command.done","","",false,"","timed"]
["ib.nvme.command.done","nvme0n1","nvme0",true,"reader","timed"]' 'an NVMe read has its disk, its controller, its process and its times'
	is "$(keys 'map(select(.lba == 2664)) | .[1].ns < .[2].ns')" true "... of which the target's is the shorter"
	is "$(keys 'of("ib.completion") | map(select(.name | test("^nvme0 queue")) | [.op, .disk, .ns > 0])[0:2] | sort')" \
		'[["IB_WC_RECV","",false],["IB_WC_SEND","nvme0n1",true]]' "its send's completion leads to its request too"
	is "$(keys 'map(select(.offset >= 0 and .op != "COMMIT")) | group_by(.xid) | sort_by(.[0].offset)[]
		| [(map(.event[3:]) | sort), (map([.op, .offset, .bytes]) | unique[]), (map(.handle) | unique | length), (map(select(.ns > 0)) | length)]')" \
		'[["nfs.call","nfs.reply","nfsd.call","nfsd.reply"],["WRITE",0,4096],1,2]
[["nfs.call","nfs.reply","nfsd.call","nfsd.reply"],["WRITE",40960,8192],1,2]
[["nfs.call","nfs.reply","nfsd.call","nfsd.reply"],["READ",45056,4096],1,2]' 'an NFS call has one range and one handle at both ends, and a time at each'
	is "$(keys 'of("ib.nfs.reply") | map(select(.offset >= 0 and .op != "COMMIT")) | [map(.process), (map(.handle) | .[0] == .[2], .[0] != .[1], all(test("^([0-9a-f]{2}){8,}$")))]')" \
		'[["dd","dd","dd"],true,true,true]' '... and its process; a handle tells files apart'
}

check_sends() {
	is "$(keys 'map(select(.name == "poster" and .event == "ib.completion") | [(.op | test("RECV")), .ns >= 0]) | unique')" '[[false,true],[true,false]]' \
		'every send has a latency, and no receive has'
	is "$(keys 'map(select(.name == "poster" and (.event | test("post_send")))) | .[0:15] | map(.outstanding) | [.[range(0; 15; 2)]] | unique')" '[0]' \
		'a post does not count its own requests'
	is "$(keys 'of("ib.post_send.return")[7].outstanding')" 0 'a refused request is not outstanding'
	is "$(keys 'map(select(.name == "poster")) | group_by(.qp_num) | map(select(count("ib.post_send") == 20))
		| [length, (map(map(.outstanding % 3) | unique) | unique), (map(of("ib.completion")[-1].outstanding) | unique), (map(.[].outstanding) | max >= 3)]')" \
		'[4,[[0]],[0],true]' 'unsignaled sends count until their chain completes'
	is "$(awk '$1 == "QP" { print $3 }' histogram.out | tail -n 2 | xargs)" '6 1' 'sends are timed on a driver that was loaded anew'
}

verdict() { "$IBTAP" report "$1.ibt" | head -n 1; }
untraced() { "$IBTAP" dump --json "$1.ibt" | jq -r 'select(.event == "notice" and (.kind | test("SENDS|COMMANDS"))) | .text' | sort; }

check_partial_traces() {
	local name

	is "$(untraced starts)" $'the script has no probe on completions\nthe script has no probe on ends of commands' 'a trace knows what was never probed'
	is "$(untraced some)" $'the script\'s probes leave out completions\nthe script\'s probes leave out ends of commands' '... and what its probes left out'
	silent '... and says neither if it has all' untraced whole
	for name in starts some whole; do
		like "$(verdict $name)" '^No findings in [0-9]+ events; the script did not trace every kind of event\.$' "$name: the report claims no wait"
		report $name $name.ibt
	done
	is "$(jq -cs 'map([(.qps | map(select(.sends > 0).send_queue.outstanding) | unique), (.commands | map(.outstanding) | add // 0)])' {starts,some,whole}.json)" \
		'[[[null],0],[[null],0],[[0],0]]' 'without its completions, no request counts as outstanding'

	is "$("$IBTAP" dump --json starts.ibt | jq -c 'select(.event == "value") | [.text, .value]' | uniq)" '["a \"name\"",-1099511631872]' 'a value is a number in JSON'
	ok '... and exports' "$IBTAP" export --format trace-event -o starts.trace.json starts.ibt
	is "$(jq -c '.traceEvents[] | select(.ph == "C") | [.name, .args.value]' starts.trace.json | uniq)" '["a \"name\"",-1099511631872]' '... as a graph for Perfetto'
	ok '... and as CTF' "$IBTAP" export --format ctf -o starts.ctf starts.ibt
	like "$(babeltrace2 starts.ctf | grep -m1 ' value:')" 'value = -1099511631872, ' '... with its sign'
}

judge() {
	[ "$tap_failures" = 0 ] || done_testing
	check_fio
	check_qps
	check_commands
	check_sends
	check_partial_traces
}

run_in_guest --parallel --timeout 1200
