#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ib_trace() and the recorder against the poster module: every field is right, and every request is accounted for.
# Needs: lab
# shellcheck disable=SC2016 # jq has $variables too
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/events.sh
. "$(dirname "$0")/../lib/events.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$(dirname "$0")/../lib/kernel.sh"

CALLS=150
NESTED=120 # more than stap tolerates by default
REQUESTS=$(((4 * CALLS + NESTED) * 3))

compile() {
	ok 'a script with ib_trace() compiles' build_script whole -e "$SAY_ARMED"'
		probe begin { ib_trace_mark("hello") }
		probe ib.post_send { ib_trace() }'
	ok 'so does a second' build_script tiny -e "$SAY_ARMED"' probe ib.post_send { ib_trace() }'
	ok 'and one that posts from its own handler' build_script busy -g -e "$SAY_ARMED"'
		global post = "", own_skips
		function skips_of_stap:long() %{ STAP_RETURN(atomic_read(skipped_count())); %}
		function call(address:long) %{ ((void (*)(void))(unsigned long)STAP_ARG_address)(); %}
		probe timer.ms(10) { call(strtol(substr(post, 2, 8), 16) << 32 | strtol(substr(post, 10, 8), 16)); own_skips = skips_of_stap() }
		probe end { printf("own skips %d\n", own_skips) }
		probe ib.post_send, ib.post_send.return { ib_trace() }'
}

# pull NAME: drains that script into /tmp/NAME.ibt. Sets $puller once it is attached.
pull() {
	rm -f "/tmp/$1.pull"
	ibtap pull --session "$(module_of "$1")" -o "/tmp/$1.ibt" 2>"/tmp/$1.pull" &
	puller=$!
	wait_for test -s "/tmp/$1.pull"
}

# query NAME FILTER: jq over all events of /tmp/NAME.ibt. `at(N)` is the address of the poster's byte N.
query() {
	[ -e "/tmp/$1.json" ] || ibtap dump --json "/tmp/$1.ibt" >"/tmp/$1.json" 2>/dev/null
	query_events "/tmp/$1.json" '
		def hex: ltrimstr("0x") | explode | reduce .[] as $c (0; . * 16 + $c - (if $c > 96 then 87 else 48 end));
		def offset: if startswith($page[:-3]) then .[-3:] | hex else . end;
		def total(name): total(name; .count);
		def key: if . == $lkey then "dma" elif . == $mr then "mr" else . end;
		def brief: del(.ts, .cpu, .side, .device, .owner, .pid, .tid, .qp_num, .cq, .srq)
			| if .remote_addr then .remote_addr |= offset else . end
			| if .rkey then .rkey |= key else . end
			| if .sges then .sges |= map([(.addr | offset), .length, (.lkey | key)]) else . end
			| to_entries | map(select(.value != [])) | map("\(.key)=\(.value)" | gsub("\""; "")) | join(" ");
		'"$2" --arg page "$(fact memory)" --argjson lkey "$(fact lkey)" --argjson rkey "$(fact rkey)" --argjson mr "$(fact mr_rkey)"
}

accounted() { query "$1" '(of("post_send") | length) + total("loss") + 3 * total("skipped")'; }

check_chains() {
	is "$(query "$1" 'of("post_send") | map([.side, .device, .owner, .pid]) | unique')" '[["kernel","rxe0","poster",0]]' \
		"$1: the owner is the module, whoever was interrupted"
	is "$(query "$1" 'of("post_send") | map(.wr_id |= hex % 16 | brief) | unique[]')" \
		'event=post_send wr_id=0 remote_addr=2048 length=30 opcode=RDMA_WRITE send_flags=0 num_sge=2 index=0 rkey=dma sges=[[0,10,dma],[64,20,dma]]
event=post_send wr_id=1 remote_addr=2048 length=40 opcode=RDMA_READ send_flags=0 num_sge=1 index=1 rkey=dma sges=[[128,40,dma]]
event=post_send wr_id=2 remote_addr=2048 length=0 opcode=RDMA_WRITE send_flags=SIGNALED num_sge=0 index=2 rkey=dma' "$1: every field of every request"
	is "$(query "$1" 'of("post_send") | map(.id = (.wr_id | hex) | select(.id < 4194304)) | group_by(.id / 1048576 | floor)
		| map([(map(.cpu) | unique), (map(.qp_num) | unique | length), (map(.id) | . == unique)])')" \
		'[[[0],1,true],[[0],1,true],[[1],1,true],[[1],1,true]]' "$1: both contexts of both CPUs, each in order on its own QP"
}

check_scripts() {
	local whole tiny whole_puller rings

	start_script whole
	whole=$script_pid
	start_script tiny ibtap_buffer_size=4096
	tiny=$script_pid
	rings=/proc/ibtap-$(module_of whole)
	is "$(stat -c '%a %U' "$rings")" '400 root' "the rings are root's alone"
	like "$(bash -c ": >>$rings" 2>&1)" 'Permission denied' 'and not even root can write to them'
	pull whole
	whole_puller=$puller
	pull tiny

	ok 'the poster posts from both CPUs and both contexts' poster storm "$CALLS"
	ok 'and from where no probe can run' poster nested "$NESTED"
	stop_script "$whole"
	stop_script "$tiny"
	ok 'the pullers end with their scripts' wait "$whole_puller" "$puller"

	check_chains whole
	is "$(accounted whole)" "$REQUESTS" 'requests pulled, lost and in skipped calls add up'
	is "$(query whole "[total(\"loss\"), total(\"skipped\") >= $NESTED, of(\"mark\")[].text]")" '[0,true,"hello"]' \
		'none is lost, the skipped calls are counted apart, and the mark is there'
	is "$(accounted tiny)" "$REQUESTS" 'they add up in a second script with a tiny ring'
	ok 'which has lost some' test "$(query tiny 'total("loss")')" -gt 0
	# What the whole trace has for a CPU says what the tiny one must have at each place in that CPU's stream.
	is "$(query tiny 'map(select(.event == "post_send" or .event == "loss")) | group_by(.cpu) | map(
		reduce .[] as $event ({ next: {}, lost: 0, missing: 0, wrong: 0 };
			if $event.event == "loss" then .lost += $event.count else
				($event.wr_id | hex) as $id | ($id / 1048576 | floor | tostring) as $source
				| (($id % 1048576 / 16 | floor) * 3 + $id % 16) as $place
				| .missing += $place - (.next[$source] // 0) | .next[$source] = $place + 1
				| if .missing > .lost + 3 * '"$(query tiny "total(\"skipped\") - $NESTED")"' then .wrong += 1 else . end
			end) | .wrong)')" '[0,0]' 'and each gap in a sequence comes after the loss that explains it'
}

check_busy_stap() {
	start_script busy "post=$(fact post_if_lent)"
	pull busy
	ok 'the poster posts while stap is busy' poster lent 20
	stop_script "$script_pid"
	wait "$puller"
	# stap skips a timer probe that interrupts a read of its control channel, and the trace counts that too.
	is "$(query busy "[(of(\"post_send\") | length), total(\"skipped\") - $(sed -n 's/^own skips //p' /tmp/busy.out)]")" '[0,20]' \
		'a call that two probes miss is skipped once'
}

# What must not depend on how the recorder attached.
comparable() {
	query "$1" 'map(select(.owner == "poster" and (.event | test("^(post_|completion)"))) | del(.remote_qpn, .src_qp) | brief) | sort[]'
}

check_recorder() {
	local attach run=/sys/module/poster/parameters/run

	for attach in direct probes; do
		ibtap record --kernel --attach "$attach" -o "/tmp/kinds-$attach.ibt" -- sh -c "
			grep -c rxe_post_send /sys/kernel/debug/kprobes/list >/tmp/$attach.kprobes
			echo kinds >$run && echo refused >$run" 2>/dev/null
		comparable "kinds-$attach" >"/tmp/$attach.txt"
		ibtap record --kernel --attach "$attach" -o "/tmp/$attach.ibt" -- sh -c "
			echo storm $CALLS >$run && echo nested $NESTED >$run" 2>/dev/null
		check_chains "$attach"
		is "$(accounted "$attach")" "$REQUESTS" "$attach: the requests add up"
	done
	is "$(cat /tmp/{direct,probes}.kprobes | xargs)" '0 2' 'the two ways to attach are different ways'
	is "$(query direct '[total("skipped"), (of("completion") | length)]')" "[0,$((REQUESTS / 3))]" 'direct hooks skip nothing'
	ok 'and give the same trace as the probes' diff /tmp/{direct,probes}.txt
	is "$(grep -v 'post_recv wr_id=0xc4' /tmp/direct.txt)" "$(<"$LAB_SRC/testsuite/kernel/kinds.expected")" 'each kind of request, completion and refusal'
	is "$(grep -c 'post_recv wr_id=0xc4' /tmp/direct.txt) $(query kinds-direct 'of("notice")[] | .kind')" '8192 CUT' 'a looping chain is cut, with a notice'
	is "$(query kinds-direct 'map(select(.remote_qpn or .src_qp) | (.remote_qpn // .src_qp) == .qp_num)')" '[true,true]' "a datagram's two ends"
}

guest() {
	insmod "$LAB_MODULES/poster.ko"
	check_scripts
	check_busy_stap
	check_recorder
}

run_in_guest --timeout 900
