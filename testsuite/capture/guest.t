#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# record and pull on a real kernel, with NVMe-oF and rping on soft-RoCE.
# Needs: lab
# shellcheck disable=SC2016 # jq and sh expand their own variables
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/events.sh
. "$(dirname "$0")/../lib/events.sh"

compile() {
	echo 'probe ib.post_send { ib_trace() }' >posts.stp
	ok 'a script compiles' ibtap stap -p4 -r "$LAB_KERNEL" -m posts posts.stp
}

# query NAME FILTER: jq, over NAME.ibt as one array.
query() {
	[ -e "$1.json" ] || ibtap dump --json "$1.ibt" >"$1.json" 2>"$1.warnings"
	query_events "$1.json" 'def reads: of("post_send") | map(select(.opcode == "RDMA_WRITE"));'"$2"
}
read_disk() { dd if="$disk" of=/dev/null bs=4k count="$1" iflag=direct status=none; }
sessions() { find /proc -maxdepth 1 -name 'ibtap-*' -printf '%f\n'; }
has_no_session() { [ -z "$(sessions)" ]; }
has_reads() { [ "$(ibtap dump --event post_send "$1" 2>/dev/null | grep -c RDMA_WRITE)" -ge "$2" ]; }

# start NAME VERB OPTION...: in the background, into NAME.ibt; sets pid once it is ready.
start() {
	rm -f "$1.err"
	ibtap "${@:2}" -o "$1.ibt" 2>"$1.err" &
	pid=$!
	wait_for grep -qsE 'armed|attached|error' "$1.err"
}

test_inventory() {
	local reader server client qps

	rping -s -a "$LAB_ADDR" -p 7471 &
	server=$!
	lab-await-port 7471 "$server"
	rping -c -a "$LAB_ADDR" -p 7471 &
	client=$!
	wait_for sh -c '[ "$(rdma resource show qp | grep -c "RTS.*rping")" = 2 ]'
	kill -STOP "$client"
	(while [ ! -e enough ]; do read_disk 20 && sleep 0.5; done) &
	reader=$!
	start midway record
	wait_for has_reads midway.ibt 20
	touch enough
	wait "$reader"
	ip address add 198.51.100.9/24 dev "$(cat /sys/class/infiniband/rxe0/parent)"
	wait_for sh -c 'ibtap dump --event gid midway.ibt 2>/dev/null | grep -q 198.51.100.9'
	wait_for sh -c 'ibtap dump --event symbol midway.ibt 2>/dev/null | grep -q nvme_rdma_recv_done'
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null
	ok 'the recorder unloads when record is killed' wait_for has_no_session
	qps=$(rdma -j resource show qp | jq -c 'map(.lqpn) | sort')
	is "$(query midway 'of("qp_existing") | map(.qp_num) | sort')" "$qps" 'its file is readable, and lists the QPs that were there'
	like "$(<midway.warnings)" 'cut short' 'and says that it is cut short'
	is "$(query midway '(of("qp_existing") | map([.qp_num, .owner])) as $before | of("post_send") | map([.qp_num, .owner]) | unique | [. - $before, (map(.[1]) | unique)]')" \
		'[[],["nvme_rdma","nvmet_rdma"]]' 'each with the owner that its traffic has'
	is "$(query midway 'of("qp_existing") | map(select(.owner == "rping") | .pid) | sort')" "$(jq -nc "[$server, $client] | sort")" 'or its process'
	is "$(query midway '[of("pd_existing", "cq_existing", "mr_existing", "cm_existing") | length]')" \
		"$(rdma -j resource show | jq -c '.[0] | [.pd, .cq, .mr, .cm_id]')" 'and as many other objects as rdma resource'
	is "$(query midway 'of("cm_existing") | map(select(.state == "LISTEN" and .owner == "rping").src)')" "[\"$LAB_ADDR:7471\"]" 'with their addresses'
	is "$(query midway '(map(select(.event | endswith("_existing")).ts) | max) < (map(select(.wr_id).ts) | min)')" true 'all before the first traffic'
	is "$(query midway '[(of("port")[0] | .driver, .state), (of("gid") | map(select(.gid_index >= 1).gid)[])] | join(" ")')" \
		"rxe ACTIVE ::ffff:$LAB_ADDR ::ffff:198.51.100.9" 'the port and its GIDs, with one added later'
	like "$(query midway 'of("completion") | map(.handler) | unique')" '"nvme_rdma_recv_done"' 'handlers have names'
	kill -KILL "$client" "$server" 2>/dev/null
	wait "$client" "$server" 2>/dev/null
}

test_two_sessions() {
	local script puller recorder

	ibtap pull --wait --session posts -o script.ibt 2>script.err &
	puller=$!
	staprun "$SCRATCH/posts.ko" &
	script=$!
	wait_for grep -qE 'attached|error' script.err
	start filtered record --owner NVMET-rdma --buffer-size 1M
	recorder=$pid
	like "$(ibtap pull 2>&1)" 'several sessions are running: .*posts.*--session' 'with two sessions, pull asks which'
	like "$(runuser -u user1 -- ibtap pull --session posts 2>&1)" 'Permission denied; run as root' 'another user may not pull'
	start killed pull --session posts
	read_disk 25
	wait_for has_reads killed.ibt 25
	kill -KILL "$pid"
	wait "$pid" 2>/dev/null
	is "$(query killed 'reads | length')" 25 'a puller that is killed leaves a readable file'
	read_disk 5
	kill -INT "$recorder"
	wait "$recorder"
	is "$? $(query filtered '[(reads | length), (map(.owner // empty) | unique), (of("notice") | map(select(.kind == "FILTERED")) | length)]')" \
		'0 [30,["nvmet_rdma"],1]' 'Ctrl-C ends record; the filter holds for events and inventory, and is noted'
	kill -TERM "$script"
	wait "$puller"
	is "$? $(query script 'reads | length') $(<script.warnings)" '0 30 ' 'the other puller gets the same reads, and ends with its script'
	wait "$script"
}

test_commands() {
	local status

	ibtap record -o both.ibt -- sh -c "dd if=$disk of=/dev/null bs=4k count=8 iflag=direct status=none; ibv_devinfo >/dev/null; exit 3" 2>both.err
	is "$? $(query both '[(reads | length), (map(.side) | unique)]')" '3 [8,["kernel","user"]]' "as root, both sides, and the command's status"
	like "$(<both.err)" 'No findings' 'and its findings'

	runuser -u user1 -- ibtap record -o plain.ibt -- true 2>plain.err
	is "$? $(query plain '[of("notice")[0].kind, (of("port") | length)]')" '0 ["LEFT_OUT",1]' 'without root, the user side and the ports go on'
	runuser -u user1 -- ibtap record --kernel -o plain.ibt -- touch ran 2>plain.err
	status=$?
	like "$status $(ls ran 2>/dev/null) $(<plain.err)" '^1  .*root' 'but --kernel is an error'

	mkdir small
	mount -t tmpfs -o size=96k tmpfs small
	ibtap record --kernel -o small/cut.ibt -- sh -c "until grep -q 'only the newest' cut.err; do
		dd if=$disk of=/dev/null bs=4k count=100 iflag=direct status=none; done; dd if=/dev/zero of=small/checkpoint bs=48k count=1 status=none" 2>cut.err
	is "$? $(cp small/cut.ibt . && query cut '[(reads | length > 0), count("loss") > 0]')" '0 [true,true]' \
		'on a small disk the command keeps half of the space, and the trace its newest reads'
	ok 'no session is left' has_no_session
}

# A slow disk holds the puller up as SIGSTOP does.
test_held_up() {
	local job server

	ibtap record --user -o held.ibt -- sh -c "rping -s -a $LAB_ADDR -p 7472 & echo \$! >server; wait; : >reaped; until [ -e enough.held ]; do sleep 0.1; done" 2>held.err &
	job=$!
	wait_for sh -c 'ibtap dump --event cm_listen held.ibt 2>/dev/null | grep -q 7472'
	server=$(<server)
	kill -STOP "$(puller_of "$job")"
	wait_for grep -q '^State:.T' "/proc/$(puller_of "$job")/status"
	kill -KILL "$server"
	wait_for test -e reaped
	# Less than this is no delay worth correcting.
	sleep 0.1
	ibtap record --user -q -o later.ibt -- ibv_devinfo >/dev/null
	kill -CONT "$(puller_of "$job")"
	touch enough.held
	wait "$job"
	ok 'a puller that was held up dates an exit by the kernel' \
		test "$(query held "of(\"process_exit\") | map(select(.pid == $server))[0].ts")" -lt "$(query later 'of("process_start")[0].ts')"
}

guest() {
	mkdir -m 777 /tmp/work && cd /tmp/work || return
	disk=$(lab-nvme up) || bail_out 'NVMe-oF comes up'
	test_inventory
	test_two_sessions
	test_commands
	test_held_up
}

run_in_guest --timeout 1200
