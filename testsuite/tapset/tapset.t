#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The tapset as scripts see it: variables, functions, bad pointers, every driver, and what it says when it is blind.
# Needs: lab
# shellcheck disable=SC2028 # the escapes are for stap
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/kernel.sh
. "$(dirname "$0")/../lib/kernel.sh"

TAPSET=/usr/share/systemtap/tapset
# NULL, nearly NULL, a user's, non-canonical, unmapped in the kernel, vsyscall, an ERR_PTR.
WILD='0 8 0x400000 0xdead000000000100 0xffffffffefff0000 0xffffffffff600000 -12'

# enumerators HEADER ENUM: the names in that enum of the kernel's headers.
enumerators() {
	sed -n "/^enum $2 {/,/^}/p" "/lib/modules/$LAB_KERNEL/source/include/rdma/$1" |
		sed -nE 's/^\s+((IB|RDMA)_[A-Z0-9_]+)\s*([,=].*|\/\*.*)?$/\1/p' |
		grep -vE '^IB_(UVERBS_.*|QPT_MAX|SEND_RESERVED_.*|ACCESS_(OPTIONAL|SUPPORTED))$'
}

# Prints a line for each enumerator whose helpers disagree with the compiler.
write_enum_checks() {
	local family name header

	for family in event:ib_event_type wc_status:ib_wc_status wr_opcode:ib_wr_opcode wc_opcode:ib_wc_opcode \
		qp_state:ib_qp_state qp_type:ib_qp_type cm_event:rdma_cm_event_type; do
		header=ib_verbs.h
		[ "${family%:*}" != cm_event ] || header=rdma_cm.h
		family=("${family%:*}" "${family#*:}")
		echo 'probe begin {'
		for name in $(enumerators "$header" "${family[1]}"); do
			echo "same(\"$name\", ib_${family[0]}_num2str(@const(\"$name\")), ib_${family[0]}_str2num(\"$name\") == @const(\"$name\"))"
		done
		echo "printf(\"unknown %s %s %s %d %d\\n\", ib_${family[0]}_num2str(-1), ib_${family[0]}_num2str(77777)," \
			"ib_${family[0]}_num2str(1 << 32), ib_${family[0]}_str2num(\"UNDEF\"), ib_${family[0]}_str2num(\"\")) }"
	done
	echo 'probe begin {'
	for header in send access wc; do
		for name in $(enumerators ib_verbs.h "ib_${header}_flags"); do
			echo "same(\"$name\", ib_${header}_flags_str(@const(\"$name\")), ib_${header}_flags_str2num(\"$name\") == @const(\"$name\"))"
		done
	done
	echo '}'
}

# Calls every public function that takes a pointer with each wild one.
write_wild_calls() {
	local pointer

	echo 'function attempt(p:long) {'
	sed -nE 's/^function (ib_[a-z_]+|next_sge|hexdump)(:[a-z]+)?\((wr|qp|cq|wc|mr|sge|sg_list|addr):long(.*)\)$/\1 \2 \4/p' "$TAPSET"/ofed*.stp |
		while read -r name rest; do
			local call="$name(p)"

			[[ $rest != *,* ]] || call="$name(p, 1)"
			[[ $rest != :* ]] || call="println($call)"
			echo "try { $call; printf(\"uncaught $name %x\\n\", p) } catch (e) { printf(\"caught $name: %s\\n\", e) }"
		done
	echo '}'
	for pointer in $WILD; do
		echo "probe begin { attempt($pointer) }"
	done
}

compile() {
	{
		echo 'function same(name, back, forth) { printf("enum %s %s\n", name == back && forth ? "agrees" : "DIFFERS", name) }'
		write_enum_checks
		write_wild_calls
		cat "$LAB_SRC/testsuite/tapset/limits.stp"
	} >functions.stp
	# Only this test's own @const needs -g.
	ok 'a script with every function compiles' build_script functions -g functions.stp
	ok 'a script with every data path probe compiles without -g' build_script variables "$LAB_SRC/testsuite/tapset/variables.stp"
	[ "$DISTRO" != debian13 ] || like "$(<variables.log)" '^ibtap: warning: the wildcard leaves out ib.user[^'$'\n'']*$' '... and its only warning is of what its wildcard lacks'
	check_listing
}

translate() { ibtap stap -r "$LAB_KERNEL" "$@" 2>&1; }

check_listing() {
	translate -L 'ib.**' >listing
	lacks '-L lists public names alone, each once, and warns of nothing' -vE '^ib(\.[a-z_]+)+( \$?[a-z][a-z_0-9]*:(long|string))+$' <listing
	is "$(grep -cE '^ib\.(completion|nfsd?\.(call|reply|post_send|completion)|nvmet?\.command(\.done)?) ' listing)" 13 '... with those for storage'
	# shellcheck disable=SC2016 # the warning's backticks
	like "$(translate -p2 -e 'global rows, bytes; probe ib.post_send { rows++; bytes[owner]++ }')" \
		'^ibtap: warning: the global `bytes` is also a variable of ib.post_send[^'$'\n'']*Rename[^'$'\n'']*.semantic error' 'a global that clashes is explained'
	silent "... and one that only another probe has is no clash" sed -n '/warning/Ip' < <(translate -p2 -e 'global cq; probe ib.post_send { print(cq++) }')
}

lines() { grep -E "$1" "/tmp/$2.out"; }

check_functions() {
	local key parameters=() calls

	for key in memory sges looping_chain huge_request wc; do
		parameters+=("$key=$(($(fact "$key")))")
	done
	logged /tmp/functions.err 'the functions run' staprun -o /tmp/functions.out functions/*.ko "${parameters[@]}"

	lacks "each enum helper agrees with the kernel's headers" '^enum DIFFERS' </tmp/functions.out
	is "$(lines '^enum agrees' functions | wc -l)" "$(grep -c '^same(' functions.stp)" 'for every enumerator'
	ok 'of which there are over a hundred' test "$(grep -c '^same(' functions.stp)" -gt 100
	is "$(lines '^unknown' functions | uniq -c | xargs)" '7 unknown UNDEF UNDEF UNDEF -1 -1' 'unknown values and names'
	is "$(lines '^flags' functions)" 'flags IB_SEND_FENCE|IB_SEND_SIGNALED IB_SEND_INLINE|0x4000100 0 0x8000' 'flags'
	is "$(lines '^bits' functions)" 'bits 3 3 2 67109128 0 33 -1 -1 -1' '... and their bits, as people type the names'
	like "$(</tmp/functions.err)" '"IB_SEND_SIGNALLED" does not name flags' '... with a warning for a wrong one'

	calls=$(grep -c '^try' functions.stp)
	ok 'over fifty functions take a pointer' test "$calls" -gt 50
	lacks 'none returns a value for a wild pointer' '^uncaught' </tmp/functions.out
	is "$(lines '^caught [a-z_]+: .*cannot read' functions | wc -l)" $((calls * $(wc -w <<<"$WILD"))) \
		'each gives an error that a script can catch'

	is "$(lines '^walk' functions)" 'walk -1 -1 -1 1 -1' 'a looping chain and a huge num_sge are marked'
	is "$(lines '^wc' functions)" 'wc 1 2 3 fffffff4 5 6 6000000 7 8 9 10 11 12 13 a1a2a3a4a5a6 14 15' "a completion's fields"
	is "$(sed -n '/^short:/,/^long:/p' /tmp/functions.out)" 'short:
0000  48 65 6c 6c 6f 2c 20 74 72 61 63 65 62 75 66 21  |Hello, tracebuf!|
0010  1b 5b 30 6d                                      |.[0m|
long:' 'hexdump'
	is "$(sed -n '/^long:/,/^sges:/p' /tmp/functions.out | tail -n 3 | cut -c 1-40)" '03f0  00 00 00 00 00 00 00 00 00 00 00 0
... cut: 9223372036854774783 more bytes
sges:' 'a huge hexdump is cut, and says so'
	is "$(lines '^sge [0-9]' functions | wc -l) $(lines 'more SGEs' functions)" '32 ... cut: 2147483615 more SGEs' 'so is a huge SGE list'
	is "$(lines '^bytes not' functions | uniq)" 'bytes not shown: the device is known only in a post probe' 'whose bytes stay hidden'
	is "$(lines '^refused' functions)" "refused hexdump: the length -1 is negative
refused ib_sg_dump: num_sge -1 is negative
refused the batch has no completion -1
refused ib_trace() works only in the kernel's ib.* probes; see ib_trace_mark()" 'wrong arguments and places are errors'
}

at() { printf '0x%x' $(($(fact memory) + $1)); }

check_variables() {
	local lkey rkey server

	lkey=$(fact lkey) rkey=$(fact rkey)
	ok 'the poster posts each kind of request' poster kinds
	ok 'and some that are refused' poster refused
	ibv_rc_pingpong -g 1 -n 5 >/dev/null &
	server=$!
	wait_for ibv_rc_pingpong -g 1 -n 5 localhost >/dev/null 2>&1
	wait "$server"
	wait_for grep -q "doorbell.*pid=$server" /tmp/variables.out

	is "$(lines ' ib.post_send ' variables)" \
		"b1 ib.post_send rxe0 rxe poster 0 IB_WR_SEND_WITH_IMM IB_SEND_FENCE|IB_SEND_SIGNALED|IB_SEND_INLINE count=1 bytes=20
b2 ib.post_send rxe0 rxe poster 0 IB_WR_RDMA_WRITE_WITH_IMM IB_SEND_SIGNALED count=1 bytes=20
b3 ib.post_send rxe0 rxe poster 0 IB_WR_REG_MR IB_SEND_SIGNALED count=1 bytes=0
b4 ib.post_send rxe0 rxe poster 0 IB_WR_ATOMIC_FETCH_AND_ADD IB_SEND_SIGNALED count=1 bytes=8
b5 ib.post_send rxe0 rxe poster 0 IB_WR_RDMA_READ IB_SEND_SIGNALED count=1 bytes=16
b6 ib.post_send rxe0 rxe poster 0 IB_WR_LOCAL_INV IB_SEND_SIGNALED count=1 bytes=0
b7 ib.post_send rxe0 rxe poster 0 IB_WR_SEND IB_SEND_SIGNALED count=1 bytes=5
c3 ib.post_send rxe0 rxe poster 0 IB_WR_RDMA_WRITE 0 count=1 bytes=-1" "ib.post_send's variables"
	is "$(lines '^b[124] fields' variables)" "b1 fields imm=0x1020304 sges=1 next=0 remote=a request with opcode 3 has no remote_addr
b2 fields imm=0xfffffffe sges=1 next=0 remote=$(at 2048)/$rkey
b4 fields imm=0x0 sges=1 next=0 remote=$(at 3072)/$(fact mr_rkey)" 'the remote fields follow the opcode'
	is "$(lines '^b[17] qp' variables)" 'b1 qp IB_QPT_RC number=1 cqs=31 srq=0 user=0 context=0 parents=1
b7 qp IB_QPT_UD number=1 cqs=31 srq=1 user=0 context=0 parents=1' "a QP's fields"
	is "$(lines '^(sge|00|bytes)' variables | sed 's/ lkey.*//; s/  .*|\(.*\)|/ \1/')" "sge 0: addr $(at 0) length 20
0000 Hello, tracebuf!
0010 .[0m
sge 0: addr $(at 256) length 16
bytes not shown: the address is relative to an MR
sge 0: addr $(at 0) length 5
0000 Hello" 'ib_sg_dump shows bytes only where that is safe'
	is "$(lines ' ib.post_(srq_)?recv ' variables)" \
		"a1 ib.post_recv rxe0 poster count=2 bytes=600 next=1 $(at 1024)+100/$lkey $(at 1280)+200/$lkey
a3 ib.post_srq_recv rxe0 poster count=1 bytes=400 next=0 $(at 1024)+400/$lkey
c1 ib.post_recv rxe0 poster count=2 bytes=8 next=1 $(at 0)+1/$lkey
c4 ib.post_recv rxe0 poster count=-1 bytes=-1 next=1 $(at 0)+1/$lkey" 'receives, and a looping chain that is really posted'
	is "$(lines '^ib.*return' variables | sort | uniq -c | xargs -L 1)" '1 ib.post_recv.return poster ret=-12 bad=0
1 ib.post_recv.return poster ret=-22 bad=c2
1 ib.post_recv.return poster ret=0 bad=0
1 ib.post_send.return poster ret=-22 bad=c3
7 ib.post_send.return poster ret=0 bad=0
1 ib.post_srq_recv.return poster ret=0 bad=0' 'the return probes'
	is "$(lines ' ib.poll_cq ' variables | sort | sed 's/ ib.poll_cq poster poster IB_WC_SUCCESS IB_WC_\(.*\) \[\]/=\1/' | xargs)" \
		'a1=RECV a2=RECV_RDMA_WITH_IMM a3=RECV b1=SEND b2=RDMA_WRITE b3=REG_MR b4=FETCH_ADD b5=RDMA_READ b6=LOCAL_INV b7=SEND' 'ib.poll_cq'
	is "$(lines ' ib.completion ' variables | sort | sed 's/ ib.completion poster IB_WC_/=/; s/ /:/' | xargs)" \
		'a1=RECV:20 a2=RECV_RDMA_WITH_IMM:20 a3=RECV:45 b1=SEND:0 b2=RDMA_WRITE:0 b3=REG_MR:0 b4=FETCH_ADD:8 b5=RDMA_READ:16 b6=LOCAL_INV:0 b7=SEND:0' 'ib.completion'
	lacks "other users' and other drivers' probes stay silent" ' stranger ' </tmp/variables.out
	is "$(lines '^([0-9-]+$|past)' variables | uniq)" 'past the batch: caught' 'ib_wc_at stays within the batch'
	is "$(lines " pid=$server\$" variables | uniq -c | xargs)" "5 ib.doorbell rxe0 ibv_rc_pingpong user=1 pid=$server" \
		"a program's posts are doorbells"
	is "$(lines ' 2009 1$' variables | cut -d ' ' -f 1 | xargs)" 'a1 b1 b2 b3 b4 b5 b6 b7 c1 c3 c4' 'the aliases of 2009'
}

# The functions in each driver's operations table, from the drivers' source.
SHIPPED='mlx5_ib mlx5_ib_ post_send post_recv post_srq_recv poll_cq
mlx4_ib mlx4_ib_ post_send post_recv post_srq_recv poll_cq
ib_mthca mthca_ tavor_post_send tavor_post_receive tavor_post_srq_recv arbel_post_send arbel_post_receive arbel_post_srq_recv poll_cq
rdmavt rvt_ post_send post_recv post_srq_recv poll_cq
irdma irdma_ post_send post_recv poll_cq
bnxt_re bnxt_re_ post_send post_recv post_srq_recv poll_cq
iw_cxgb4 c4iw_ post_send post_receive post_srq_recv poll_cq
qedr qedr_ post_send post_recv post_srq_recv poll_cq
ocrdma ocrdma_ post_send post_recv post_srq_recv poll_cq
rdma_rxe rxe_ post_send post_recv post_srq_recv poll_cq'

# Loads the drivers while the script runs, and asks the kernel what is armed.
check_drivers() {
	local module prefix verbs verb armed missing others

	while read -r module prefix verbs; do
		modprobe "$module"
		armed=$(grep -F "$module" /sys/kernel/debug/kprobes/list | grep -v GONE) missing=
		for verb in $verbs; do
			grep -q "^$prefix$verb " /sys/kernel/tracing/enabled_functions || missing+=" $verb.ftrace"
			grep -qE " r +$prefix$verb\+" <<<"$armed" || missing+=" $verb.return"
			[ "$verb" = poll_cq ] || grep -qE " k +$prefix$verb\+" <<<"$armed" || missing+=" $verb"
		done
		silent "the probes on $module resolve" printf %s "$missing"
	done <<<"$SHIPPED"
	others=$(find "/lib/modules/$LAB_KERNEL"/kernel/drivers/infiniband/{hw,sw} -name '*.ko*' -printf '%f\n' | sed 's/\..*//' |
		grep -vxF "$(cut -d ' ' -f 1 <<<"$SHIPPED")" | sort | xargs)
	like "$others" '^hfi1( ib_qib)?( mana_ib)?( siw)? usnic_verbs$' 'the others post through rdmavt, or not in the kernel, or have traffic of their own in the lab'
}

check_blindness() {
	silent 'a script that sees everything has nothing to warn of' cat /tmp/variables.err
	insmod "$LAB_MODULES/stranger.ko"
	ok 'a device of an unknown driver is reported when it comes' \
		wait_for grep -q 'stranger0 (driver stranger) is not covered: its post_send is stranger_post_send' /tmp/variables.err
	stop_script "$script_pid"
	start_script variables
	like "$(</tmp/variables.err)" 'stranger0 .* is not covered' 'and when it is there at the start'
	stop_script "$script_pid"

	rmmod stranger poster
	rdma link delete rxe0
	cut -d ' ' -f 1 <<<"$SHIPPED" | xargs rmmod
	start_script variables
	like "$(</tmp/variables.err)" 'there is no RDMA device, and no driver is probed' 'a script says so when nothing is armed'
	rdma link add rxe0 type rxe netdev lab0
	insmod "$LAB_MODULES/poster.ko"
	ok 'traffic on a driver that loads later' wait_for poster kinds
	stop_script "$script_pid"
	like "$(lines '^b7 ib.post_send' variables)" 'rxe0 rxe poster' 'is seen'
}

guest() {
	insmod "$LAB_MODULES/poster.ko"
	check_functions
	start_script variables
	check_variables
	check_drivers
	check_blindness
}

run_in_guest --timeout 900
