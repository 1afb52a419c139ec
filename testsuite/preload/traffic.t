#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Real programs on soft-RoCE: what is recorded matches what each was asked to do.
# Needs: lab
# shellcheck disable=SC2016 # the variables in single quotes are jq's, or another shell's
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/programs.sh
. "$(dirname "$0")/../lib/programs.sh"

compile() {
	ok 'extended compiles' compile_user extended extended.c -libverbs -lrdmacm
	ok 'late_binding compiles' compile_user late_binding late_binding.c
	ok 'uninitialised compiles' compile_user uninitialised uninitialised.c -libverbs
}

# pair NAME SERVER CLIENT: records both commands, and starts the client once the server listens.
pair() {
	logged "$1.log" "$1 runs" "$IBTAP" record --user --buffer-size 1M -o "$1.ibt" -- timeout 200 bash -c \
		"$2 & lab-await-port any \$! && $3 && wait \$!"
}

# both NAME COMMAND: for a program whose client is its server with an address added.
both() { pair "$1" "$2" "$2 $LAB_ADDR"; }

guest() {
	local test

	both rc 'ibv_rc_pingpong -g 1 -n 20 -s 1000 -e'
	both rc_extended 'ibv_rc_pingpong -g 1 -n 20 -s 1000 -N'
	both ud 'ibv_ud_pingpong -g 1 -n 20 -s 500'
	both srq 'ibv_srq_pingpong -g 1 -n 20 -s 1000 -q 1'
	pair rping "rping -s -a $LAB_ADDR -C 5 -S 100" "rping -c -a $LAB_ADDR -C 5 -S 100"
	for test in send write read atomic; do
		local options='-F -n 20 -Q 1'

		[ "$test" = atomic ] || options+=' -s 1000'
		both "perf_$test" "ib_${test}_bw $options -x 1"
		both "perf_${test}_cm" "lab-await-listener ib_${test}_bw $options -R"
	done
	if command -v fi_pingpong ucx_perftest >/dev/null; then
		both fabric 'fi_pingpong -p verbs -e msg -I 20 -S 1000'
		# Debian's ucx_perftest starts Open MPI, whose libfabric transport aborts on rxe.
		OMPI_MCA_pml=ob1 OMPI_MCA_btl=self OMPI_MCA_osc=sm both ucx 'ucx_perftest -P 0 -t put_bw -x rc_verbs -d rxe0:1 -D zcopy -s 1000 -n 20 -w 0'
	fi
	ok 'both sides record' "$IBTAP" record -o sides.ibt -- ./late_binding
	ok 'late_binding runs' "$IBTAP" record --user -o late.ibt -- ./late_binding
	mkdir -m 777 /tmp/plain
	cp extended /tmp/plain
	runuser -u user1 -- "$IBTAP" record -o /tmp/plain/extended.ibt -- \
		timeout 120 prlimit --memlock=131072 /tmp/plain/extended "$LAB_ADDR" 2>extended.log
	is $? 0 'extended runs without root' || diag "$(cat extended.log)"
	cp /tmp/plain/extended.ibt .
	"$IBTAP" record --user -o unseen.ibt -- timeout 120 bash -c \
		"env -i $(command -v ibv_rc_pingpong) -g 1 & until grep -q 'not visible' unseen.log; do sleep 0.2; done; kill \$!" \
		>unseen.out 2>unseen.log
	valgrind -q ./uninitialised 2>memcheck_alone.log
	"$IBTAP" record --user -o memcheck.ibt -- valgrind -q ./uninitialised 2>memcheck.log
	is $? 0 'a program runs under valgrind'
	chmod a+r ./*.ibt
}

sends() { query "$1" 'of("post_send") | tally("\(.opcode) \(.length)")'; }
completions() { query "$1" 'of("completion") | tally("\(.status) \(.opcode) \(.length // "-")")'; }
readers() { grep -o 'at 0x[0-9A-F]*: use_[a-z_]*' "$1" | sed 's/.* //' | xargs; }

check_tools() {
	local name

	for name in rc rc_extended srq; do
		is "$(sends $name)" '40 SEND 1000' "$name: the sends of both ends"
		is "$(completions $name)" '40 SUCCESS RECV 1000, 40 SUCCESS SEND -' "$name: the completions"
	done
	is "$(query rc '[count("cq_wait") > 0, count("cq_wait") == count("cq_event"),
		count("req_notify_cq") - count("cq_event")]')" '[true,true,2]' 'rc: waits, events and arming'
	is "$(query rc 'of("modify_qp") | map(select(.new_state == "RTR")) | tally("\(.old_state) \(.sgid) \(.gid_type) \(.netdev) \(.link_layer)")')" \
		'2 INIT ::ffff:192.0.2.1 ROCE_V2 lab0 ETHERNET' 'rc: the GID at that moment'
	is "$(query srq '[count("post_srq_recv"), count("post_recv"), count("srq_create")]')" '[1000,0,2]' 'srq: its receives'
	is "$(sends ud)" '40 SEND 500' 'ud: the sends'
	is "$(query ud 'of("completion") | map(select(.opcode == "RECV")) | tally("\(.length) \(.src_qp != null)")')" '40 540 true' \
		'ud: receives have a GRH and a source'
	is "$(sends rping)" '5 RDMA_READ 100, 5 RDMA_WRITE 100, 20 SEND 16' 'rping: the requests'
	is "$(query rping 'of("cm_event") | map(select(.kind == "ESTABLISHED")) | tally(.qp_num != null and .src != null and .dst != null)')" \
		'2 true' 'rping: both ends connect'
	is "$(query rping '[count("cm_listen"), count("cm_connect"), count("cm_accept"), count("qp_create")]')" '[1,1,1,2]' \
		"rping: librdmacm's calls, and its own verbs"
	for name in send:SEND write:RDMA_WRITE read:RDMA_READ atomic:ATOMIC_FETCH_AND_ADD; do
		local size=1000 variant

		[ "${name%:*}" != atomic ] || size=8
		for variant in '' _cm; do
			is "$(query "perf_${name%:*}$variant" "of(\"post_send\") | map(select(.opcode == \"${name#*:}\" and .length == $size)) | length")" \
				20 "ib_${name%:*}_bw${variant:+ -R}: 20 requests of $size bytes"
		done
	done
	if [ -e fabric.ibt ]; then
		is "$(query fabric 'of("post_send") | map(select(.length == 1000)) | tally(.opcode)')" '40 SEND' 'fi_pingpong: the sends'
		is "$(query ucx 'of("post_send") | map(select(.length == 1000)) | tally(.opcode)')" '21 RDMA_WRITE' \
			'ucx_perftest: 20 writes, and the one that tells its peer to stop'
	else
		skip 'libfabric and UCX' "not in the $DISTRO guest"
	fi
}

check_workloads() {
	is "$(sends late)" '3 RDMA_WRITE 100' 'dlvsym: the requests'
	is "$(query late '[count("mr_reg"), count("mr_dereg"), count("qp_create"), count("modify_qp"), count("completion")]')" \
		'[1,1,2,6,3]' 'dlvsym: the control calls'
	is "$(query sides 'map(select(.event == "post_send" or .event == "doorbell") | .side[0:1]) | add')" ukukuk \
		"both sides: each request is there once, before the kernel's doorbell"
	is "$(query sides 'map(select(.event == "modify_qp") | .side[0:1]) | add')" ukukukukukuk 'both sides: control calls are on one clock'
	is "$(query extended 'of("post_send") | map("\(.wr_id) \(.opcode) \(.length)") | join(", ")')" \
		"0x1 SEND 30, 0x2 SEND_WITH_IMM 5, 0x3 RDMA_WRITE 7, 0x4 RDMA_WRITE_WITH_IMM 40, 0x5 RDMA_READ 50,\
 0x6 ATOMIC_FETCH_AND_ADD 8, 0x7 ATOMIC_CMP_AND_SWP 8, 0x8 SEND 30, 0x9 BIND_MW 0, 0xa BIND_MW 0, 0xb LOCAL_INV 0, 0xc SEND 60,\
 0xd SEND 0" 'builders: each request once, and none from an aborted batch'
	is "$(query extended 'of("post_send") | [.[1].imm_data, .[1].send_flags, .[3].imm_data, .[6].index, (.[0].sges | length),
		.[11].remote_qpn == .[11].qp_num]')" '[77,"SIGNALED|INLINE",88,6,2,true]' 'builders: their arguments'
	is "$(query extended '[(of("post_refused")[] | .wr_id, .requests), of("wr_abort")[].requests]')" '["0x8",1,1]' \
		'builders: the refusal and the abort'
	is "$(query extended 'of("completion") | [length, all(.qp_num != null), map(select(.wr_id == "0x99").length)]')" \
		'[15,true,[30,5,40,100]]' 'an extended CQ gives QPs and lengths that the program did not ask for'
	is "$(query extended 'of("async_event")[0] as $e | [$e.kind, $e.srq == of("srq_create")[0].srq]')" \
		'["SRQ_LIMIT_REACHED",true]' 'an asynchronous event'
	like "$(query extended 'map(select(.event | test("multicast"))) | tally(.dst)')" '^2 239\.1\.2\.3' 'multicast'
	is "$(query extended 'of("mr_reg") | [length, (.[2] | .error != 0, .length, .memlock_limit, .pinned > 0, .uid > 0)]')" \
		'[3,true,1048576,131072,true,true]' 'a refused registration has the limit and the pinned total'
	like "$(query extended 'of("mr_reg")[2].stack[0]')" '^register_too_much \(extended\.c:[0-9]+\)$' 'and its call site'
	is "$(grep -ci 'kernel' extended.log)" 1 'without root, one line says what is left out'
	like "$(query unseen 'of("notice")[0] | "\(.kind) \(.owner)"')" '^NOT_VISIBLE ibv_rc_pingpong' 'a child out of sight is named'
	is "$(readers memcheck_alone.log)" 'use_received use_beyond_received use_read use_beyond_read' 'memcheck alone has false reports'
	is "$(readers memcheck.log)" 'use_beyond_received use_beyond_read' 'under ibtap only the true ones are left'
	unlike "$(cat memcheck.log)" 'at 0x[^=]*(ibtap|\((post|poll|emit|rings|ports|puller|memcheck)\.c)' 'and none is about the library'
}

# The traces are read here, where jq is quick.
judge() {
	local trace

	for trace in *.ibt; do
		decode "${trace%.ibt}"
	done
	is "$(cat ./*.json | jq -s 'map(select(.event == "loss" or .event == "skipped")) | length')" 0 'nothing is lost'
	check_tools
	check_workloads
}

run_in_guest --timeout 900
