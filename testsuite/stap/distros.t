#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# One end-to-end pass on Debian 12 and 13, or on the DISTROs given, whose SystemTaps each need something else.
# Each reads all traces.
# Needs: lab
# Starts: early
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/main_job.sh
. "$(dirname "$0")/../lib/main_job.sh"
DISTROS=(debian12 debian13)
[ $# = 0 ] || DISTROS=("$@")
# A line for each hit would overrun stap 4.8's buffer.
user_script='global hits
	probe begin { println("armed") }
	probe ib.user.post_send { hits[opcode_str, bytes] <<< 1 }
	probe ib.user.post_recv { hits["receive", bytes] <<< 1 }
	probe end { foreach ([what, size] in hits) printdln(" ", what, size, @count(hits[what, size])) }'

compile() {
	mkdir "$DISTRO"
	cd "$DISTRO" || exit
	if [ "$DISTRO" = debian13 ]; then
		like "$(ibtap stap -r "$LAB_KERNEL" -p4 -e "$user_script" 2>&1)" 'ib.user.* cannot work.*uprobe_unregister.*fix: ' \
			"$DISTRO: ib.user.* is refused with the reason"
	else
		ok "$DISTRO: ib.user.* compiles" ibtap stap -r "$LAB_KERNEL" -p4 -m user -e "$user_script"
	fi

	export SYSTEMTAP_DIR=$PWD/state
	mkdir state
	ln -s ~/.systemtap/cache state
	ok "$DISTRO: doctor --fix" ibtap doctor --fix -r "$LAB_KERNEL"
	ok "$DISTRO: then plain stap compiles" stap -p4 -r "$LAB_KERNEL" -m plain \
		-e 'probe begin { println(ib_wr_opcode_num2str(2)); exit() }'
	# Only there do they need a workaround. tapset/everything.slow has the other systems' tracepoints.
	[ "$DISTRO" != debian13 ] || like "$(stap -r "$LAB_KERNEL" -l 'kernel.trace("block_rq_issue")' 2>&1)" 'block:block_rq_issue' "$DISTRO: and finds tracepoints"
}

hits() { sed -n "s/^$* //p" /tmp/user.out; }

user_probes() {
	local counted=(ibtap stat --user -- ibv_rc_pingpong -g 1 -p 18600 -n 5 -r 20 -s 250) server

	"${counted[@]}" &>>/tmp/stat.log &
	server=$!
	lab-await-port 18600 "$server"
	staprun ./user.ko >/tmp/user.out &
	wait_for grep -q armed /tmp/user.out
	ibtap record --user -o /tmp/user.ibt -- lab-pingpong -n 5 -s 1000
	[ "$DISTRO" = debian11 ] || ibtap stat --user -- lab-pingpong -n 5 -s 500 --new_send &>>/tmp/stat.log
	"${counted[@]}" "$LAB_ADDR" &>>/tmp/stat.log
	kill $!
	wait $! "$server"
	is "$(hits IB_WR_SEND 1000)" 10 "$DISTRO: ib.user.post_send fires for each send"
	if [ "$DISTRO" = debian11 ]; then
		skip "$DISTRO: and through ibv_wr_*" "its provider for soft-RoCE lacks them"
	else
		is "$(hits IB_WR_SEND 500)" 10 "$DISTRO: and through ibv_wr_* with no recorder"
	fi
	is "$(hits IB_WR_SEND 250)" 10 "$DISTRO: and in a program that was running before the probe"
	is "$(hits receive 250)" 20 "$DISTRO: ib.user.post_recv fires for each receive posted since"
}

guest() {
	cd "$DISTRO" || exit
	is "$(staprun ./plain.ko)" IB_WR_SEND "$DISTRO: plain stap's module runs"
	like "$(SYSTEMTAP_DIR=$PWD/state ibtap doctor)" 'ok +plain stap.*covered: rdma_rxe.*ok +probe' "$DISTRO: doctor is content"
	record_reads "$DISTRO" "$(lab-nvme up)" kernel.ibt
	ok "$DISTRO: record of a program exits 0" ibtap record -o both.ibt -- lab-pingpong -n 5 -s 1000
	is "$(count_events both.ibt '.event == "post_send" and .side == "user" and .length == 1000')" 10 \
		"$DISTRO: dump shows the program's sends"
	[ ! -e user.ko ] || user_probes
}

read_traces() {
	local maker

	for maker in debian*; do
		ibtap dump --json "$maker"/{kernel,both}.ibt >"$maker/read-by-$DISTRO"
		is "$? $(grep -c '"length": *20480' "$maker/read-by-$DISTRO" | sed 's/^[1-9].*/reads/')" '0 reads' \
			"$DISTRO reads the traces of $maker"
	done
}

# Making an image mostly waits for downloads, so make them side by side.
prepare() {
	for DISTRO in "${DISTROS[@]}"; do
		native true &
	done
	wait
}

judge() {
	local maker

	for DISTRO in "${DISTROS[@]}"; do
		run_part read_traces native
	done
	for maker in "${DISTROS[@]}"; do
		is "$(md5sum "$maker"/read-by-* | cut -d' ' -f1 | uniq -c | awk '{ print $1 }')" "${#DISTROS[@]}" "all read the same from $maker"
	done
}

run_in_guest --timeout 900
