#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Storage that stalls is captured: commands in flight, the kernel's log, NVMe's paths, and the triggers.
# all_stalls.slow has every incident, also from the host alone, and the corpus has its traces.
# Needs: lab
# shellcheck source=testsuite/analysis/stalls.sh
. "$(dirname "$0")/stalls.sh"

DISTROS=(debian13)

guest() { stage_stalls disk-times-out hung-before until-failed until-slow; }

judge() {
	judge_stalls
	is "$(jq -c '[.paths[] | select(.nsid == 2) | [.controller, .address, .ana_state, .count > 20]]' disk-times-out.json)" \
		'[[0,"10.9.0.2:4420","optimized",true]]' 'a path has its address, its ANA state and its commands'
	is "$(jq -c '.slowest_commands[0] | [.outcome, .older_than_recording, .latency_ns > 5e9]' hung-before.inspected.json)" \
		'["outstanding",true,true]' 'inspect lists a command in flight, with its age'
	like "$(<until-failed.err)" 'the recording ends at the first error: .*command_done.*lba=800' '--until error ends at a failed command'
	like "$(<until-slow.err)" 'the recording ends at a slow storage command' '--until slow ends at a command with no reply'
}

run_in_guest --timeout 900
