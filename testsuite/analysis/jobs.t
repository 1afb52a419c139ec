#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Jobs on soft-RoCE, where RDMA netlink answers: inspect without root, and programs in containers.
# The mishaps of Open MPI's jobs are in all_jobs.slow.
# Needs: lab
# shellcheck source=testsuite/analysis/jobs.sh
. "$(dirname "$0")/jobs.sh"

as_user=(setpriv --reuid user1 --regid user1 --init-groups)
# It keeps the host's network, as soft-RoCE needs.
# shellcheck disable=SC2016 # for that shell
container=(unshare --pid --ipc --uts --mount --fork --mount-proc sh -c 'mount -t tmpfs tmp /run && exec "$@"' sh)

inspect_as_user() {
	inspect_unaware ring
	start_job moving 4 0 ring none
	wait_for test -e going.0
	ibtap inspect --stacks -o moving.ibt >moving.txt
	touch enough
	wait "$job"
}

# The freezer of cgroup v2 leaves its threads looking asleep.
freeze() {
	mkdir "$SCRATCH/groups" && mount -t cgroup2 none "$SCRATCH/groups" && mkdir "$SCRATCH/groups/frozen" || return
	start_job frozen 4 16 ring spin
	wait_for test -e victim
	cat victim >../groups/frozen/cgroup.procs
	echo 1 >../groups/frozen/cgroup.freeze
	wait_for grep -q 'frozen 1' ../groups/frozen/cgroup.events
	ibtap inspect -q -o frozen.ibt
	echo 0 >../groups/frozen/cgroup.freeze
	touch wake
	wait "$job"
	umount "$SCRATCH/groups"
}

inspect_others() {
	start_job others 4 0 ring none
	wait_for test -e going.0
	"${as_user[@]}" ibtap inspect --json >stranger.json
	touch enough
	wait "$job"
}

has_moved() { [ "$(ibtap stat --user --once --json | tee stat.json | jq '[.processes[] | select(.rdma_write_bytes > 0)] | length')" = 2 ]; }

from_the_host() {
	mkdir -m 777 "$SCRATCH/contained" && cd "$SCRATCH/contained" || exit
	"${container[@]}" "${as_user[@]}" env LD_PRELOAD="$(find /usr/lib -name libibtap-preload.so)" "${CALL[@]}" launch 2 0 ring none &
	wait_for test -e going.0
	ok 'root on the host counts programs in a container' wait_for has_moved
	pgrep -d, -x ring_job >pids
	ibtap record --user --pid "$(<pids)" -o host.ibt 2>record.log &
	wait_for has_traffic host.ibt
	kill -TERM $! && wait $!
	touch enough
	wait
}

from_inside() {
	mkdir -m 777 "$SCRATCH/inside" && cd "$SCRATCH/inside" || exit
	logged log 'a user records inside a container of their own' "${as_user[@]}" unshare --map-root-user "${container[@]}" \
		"${CALL[@]}" launch 2 8 ring none each
}

has_qps() { [ "$(ibtap report --json "$1" 2>/dev/null | jq '.qps | length')" = 3 ]; }

# Its one rank makes its QPs, and waits for another.
as_command() {
	mkdir "$SCRATCH/command" && cd "$SCRATCH/command" || exit
	# shellcheck disable=SC2016 # for that shell
	ibtap record --user -o command.ibt -- unshare --net --pid --ipc --mount --fork --kill-child \
		sh -c 'mount -t tmpfs tmp /tmp && RANK=0 WORLD_SIZE=2 exec ring_job 1 none' 2>log &
	ok 'root records a command that shares neither /tmp nor the network' wait_for has_qps command.ibt
	pkill -KILL -P "$(pgrep -P "$(puller_of $!)" -x unshare)"
	wait 2>/dev/null
}

guest() {
	chmod 777 "$SCRATCH"
	ok 'a user inspects their own job' "${as_user[@]}" "${CALL[@]}" inspect_as_user
	inspect_others
	freeze
	from_the_host
	from_inside
	as_command
}

judge() {
	local joined='[.findings, ([.owners[].rank] | sort), all(.qps[]; .peer), .total.rdma_write_bytes > 0]'

	judge_unaware ring
	blames frozen frozen/frozen.ibt stalled-process "$UNSTATED" 'was stopped throughout'
	like "$(<moving/moving.txt)" '^No findings' 'a job that moves gets no finding'
	report_and_keep moving moving/moving.ibt
	is "$(jq -c '[.pauses, .unrecorded_peers, ([.qps[] | select(.peer) | "\(.rank)>\(.peer.rank)"] | sort | join(" "))]' moving.json)" \
		'[[],[],"0>1 0>3 1>0 1>2 2>1 2>3 3>0 3>2"]' '... and netlink alone shows its progress and its ring'
	ok 'an inspection takes a few KiB a process' test "$(stat -c %s moving/moving.ibt)" -lt $((4 * 8192))
	is "$(jq -c '[.processes, any(.notices[]; .text | test("other users are left out"))]' others/stranger.json)" '[[],true]' \
		"another user's job is out of sight, and inspect says so"
	is "$(jq -r '[.processes[].pid] | sort | join(",")' contained/stat.json)" "$(<contained/pids)" "stat gives the host's pids"
	report_and_keep host contained/host.ibt
	is "$(jq -c "$joined" host.json)" '[[],[0,1],true,true]' 'root on the host records them'
	report_and_keep inside inside/traces
	is "$(jq -c "$joined" inside.json)" '[[],[0,1],true,true]' '... as does the user from inside'
}

run_in_guest --timeout 900
