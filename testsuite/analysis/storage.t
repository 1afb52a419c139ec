#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# NVMe-oF's commands agree with fio, and incidents on the wire are captured and get their one cause.
# all_storage.slow has every incident under every user, and the corpus has its traces.
# Needs: lab
# shellcheck source=testsuite/analysis/incidents.sh
. "$(dirname "$0")/incidents.sh"

DISTROS=(debian13)

guest() {
	lab-wire up || bail_out 'the wire comes up'
	stage_all nvme media-error loss black-hole flap
	logged shallow.log 'fio reads at depth 1' measure shallow 2 1 5
	ROTATE=2s logged deep.log '... and at depth 32, recorded in parts' measure deep 3 32 6
	nvme_down
	stage_all nfs media-error
	nfs_down
	stage_all program loss
	program_down
}

# reads NAME FILTER: of the host's reads.
reads() { jq -c --slurpfile fio "$1.fio" "\$fio[0].jobs[0].read as \$fio | .commands[] | select(.role == \"NVMe host\" and .kind == \"READ\") | $2" "$1.json"; }

# check_commands NAME DISK_MS DEPTH
check_commands() {
	report "$1" "$1".*ibt
	keep "$1" "$1.*ibt"
	silent "$1: no finding" findings "$1.json"
	# shellcheck disable=SC2016 # jq's variable
	{
		is "$(reads "$1" '[.count, .latency.count, .in_target.count, .bytes / 4096] | unique == [$fio.total_ios]')" true "$1: each of fio's reads is followed at both ends"
		is "$(jq --slurpfile fio "$1.fio" '.owners[] | select(.owner == "nvme_rdma") | .peer_write_bytes == $fio[0].jobs[0].read.io_bytes' "$1.json")" \
			true "... and their bytes count as the host's"
		note "$1: ours, fio's: $(reads "$1" '[.latency.p50_ns, $fio.lat_ns.percentile["50.000000"]]')"
		is "$(reads "$1" '.latency.p50_ns / $fio.lat_ns.percentile["50.000000"] | . > 0.9 and . < 1.1')" true "... its latency is within a tenth of fio's"
	}
	is "$(reads "$1" ".in_target.p50_ns / $2e6 | . > 0.97 and . < 1.1")" true "... and the disk's $2 ms are placed in the target"
	is "$(jq "[.qps[] | select(.owner == \"nvme_rdma\").send_queue.peak] | max <= 2 * $3" "$1.json")" true "... and no queue is deeper than $3 reads need"
}

judge() {
	judge_incidents
	check_commands shallow "$BRISK_MS" 1
	check_commands deep "$SLOW_MS" 32
	is "$(jq -c '[.qps[] | select(.owner == "nvme_rdma") | [.name, .peer_address, .peer.owner, .send_queue.depth]] | sort' deep.json)" \
		"$(jq -nc '[["admin queue", 127], ["queue 1", 255], ["queue 2", 255]] | map(["nvme0 " + .[0], "10.9.0.2:4420", "nvmet_rdma", .[1]])')" \
		'old QPs have their names, peers and depths'
	is "$(for part in deep.*ibt; do "$IBTAP" report --json "$part"; done | jq -sc '[length > 2, (map([.findings, ([.qps[] | select(.name and .peer)] | length)]) | unique)]')" \
		'[true,[[[],6]]]' '... in each part of a rotated recording alone, none of which has a finding'
	is "$(jq '.total | .latency.max_ns < 1e9 and .latency.uncertain == 0 and .latency.count > .completions / 2 - 5' nvme-media-error.json)" true \
		'a recording that begins and ends in mid-traffic matches its requests'
	is "$(jq -c '[.ports[] | select(.counters.completer_retry_err >= 8 or .counters.duplicate_request > 8).device] | length > 0' nvme-loss.json)" true "the ports' gains are listed"
	is "$(jq '.findings[0] | .lost_ns > 5e9 and .recovered_ts == .ts + .lost_ns' nvme-black-hole.json)" true 'an outage has its start, length and recovery'
	is "$(jq -c '[.qps[].name | values] | unique' nfs-media-error.json)" '["NFS client","NFS server"]' "NFS's two ends are told apart"
	is "$(jq '.commands[] | select(.role == "NFS client" and .kind == "READ") | .failed > 0 and .in_target.count > 40 and .bytes == (.count - .failed) * 8192' nfs-media-error.json)" \
		true '... and its calls are followed at both'
}

run_in_guest --timeout 1500
