#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Jobs of 16 ranks on the model of the card: the rank that slows, stops or leaves them is named, and no other.
# These few show that jobs are captured. The corpus has the other mishaps, and all_jobs.slow runs them at this size.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"

RANKS=16

are_saved() { [ "$(ibtap report --json traces 2>&1 | jq '.processes | length' 2>&1)" = "$1" ]; }

one_recorder_each() {
	start_job each 16 16 rc_verbs kill each
	wait "$job"
	like "$(cd traces && echo *.rank2.*)" "^$HOSTNAME\\.rank2\\.[0-9]+\\.ibt\$" 'a file is named after its host, rank and pid'
	lacks 'with --quiet the recorders say nothing' '^ibtap' <log
	blames file_for_each_rank traces process-died observed SIGKILL
	report all traces 2>warnings
	is "$(jq -c '[([.owners[].rank] | sort == [range(16)]), .unrecorded_peers, .missing_ranks, .findings[0].culprit.pid]' all.json)" \
		"[true,[],null,$(<victim)]" 'every owner has its rank, and nobody is missing'
	is "$(jq '[.qps[].peer | values | .device == "mlx5_\(.rank % 4)" and .host != null] | length > 64 and all' all.json)" true \
		'every peer has its host, rank and device'
	cp -r traces some && rm some/*.rank[23].*
	keep two_files_missing 'traces/*.rank[!23]*.ibt'
	like "$(ibtap report some 2>warnings)" "^No findings.*peers were not recorded; the files lack ranks 2-3.*Not recorded: the peer of" \
		'without two of the files, the job does not look whole, and those that the launcher killed are not blamed'
}

unattended() {
	start_job unattended 4 16 ring stop each --flight 1M --until stall=3
	ok "each rank's recording is saved" wait_for are_saved 4
	blames until_stall_in_each_rank traces stalled-process observed 'was stopped'
	is "$(ibtap dump --json traces | jq -s 'map(select(.event == "post_send").pid) | unique | length')" 4 "... saves every rank's last requests"
	kill -CONT "$(<victim)"
	ok '... and the job runs on' wait "$job"
}

rotated() {
	start_job rotated 4 16 ring stop each --rotate 1s --until stall=3
	ok "each rank's recording is saved" wait_for are_saved 4
	blames stall_longer_than_each_part traces stalled-process observed 'was stopped'
	kill -CONT "$(<victim)"
	ok '... and that job runs on too' wait "$job"
}

# The recording lasts to the exits, so --until stall has not ended it.
checkpoint() {
	mkdir checkpoint && cd checkpoint || exit
	recorded checkpoint --until stall=3 -- "${CALL[@]}" launch 4 16 ring checkpoint
	healthy checkpoint '[.processes[].exit_code]' '[0,0,0,0]'
}

running_service() {
	local pids

	LD_PRELOAD=$LD_PRELOAD:$(find /usr -name libibtap-preload.so) start_job service 4 0 ring none
	wait_for test -e going.0
	pids=$(pgrep -d, -P "$job" -x ring_job)
	for round in 1 2; do
		ibtap record --user --pid "$pids" -o "$round.ibt" 2>"$round.log" &
		wait_for grep -qs armed "$round.log" && wait_for has_traffic "$round.ibt"
		kill -TERM $! && wait $!
		report_and_keep "$round" "$round.ibt"
		healthy "$round" '[([.owners[].rank] | sort), ([.qps[].peer.rank] | length), all(.qps[]; .peer)]' '[[0,1,2,3],12,true]'
	done
	like "$(ibtap inspect --stacks)" '^No findings' 'inspect finds nothing in a job that moves'
	touch enough
	ok 'the service ends well' wait "$job"
}

mpi_jobs() {
	compile_mpi_job
	try_jobs rc_verbs slow stop skip
	is "$(ibtap report --json rc_verbs.stop/so_far 2>/dev/null | jq -c '[.qps[] | select(.messages.posted > .messages.polled).peer.rank] | unique')" \
		'[2]' 'every unpolled message was addressed to the stopped rank'
	is "$(ibtap report --json rc_verbs.slow/job.ibt | jq '.findings[0].lost_ns > 2.4e9')" true 'the straggler costs most of its 4.8 s'
	try_jobs rc_mlx5 skip
	judge_without_stacks
	inspect_unaware rc_mlx5
	judge_unaware rc_mlx5
	one_recorder_each
}

rings() {
	try_jobs proxy stop kill
	checkpoint
	unattended
	rotated
	running_service
}

on_cards mpi_jobs --cards 4
on_cards rings --cards 4
done_testing
