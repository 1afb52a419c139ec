#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Each failure gets its cause under the real libmlx5, with the statuses that the model of the card gives.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"

provoke_into() { "$here/provoke" "$1.list" 0 "${@:2}" >"$1.runs"; }

# check_list NAME [OPTION...] <LINES: the common scenarios, and those of this link layer.
check_list() {
	cat "$SRCDIR/testsuite/card/faults.list" - >"$1.list"
	recorded "$1" -- "${CALL[@]}" provoke_into "$@"
	check_runs "$1" "$1.list" "$1.runs" "$1.json"
	is "$(jq '.findings | length' "$1.json")" "$(grep -c '^[^#]*|' "$1.list")" "$1: there is no other finding"
}

# of_scenario NAME FILTER
of_scenario() {
	jq -c --argjson pid "$(awk -v name="$1" '$1 == name { print $3 }' infiniband.runs)" \
		"(.qps, .srqs) |= map(select(.pid == \$pid)) | $2" infiniband.json
}

infiniband() {
	check_list infiniband <<<'peer_unreachable_lid|peer-unreachable|observed|at LID 99, and the QP that expects it is .*, at LID 1'
	is "$(of_scenario healthy_gpu_rings '.qps | map([.visible, .sampled, .dest_qp_num == .qp_num, .state])')" '[[false,null,true,"RTS"]]' \
		"a QP whose rings no CPU may read is listed with its peer, and its traffic is not"
	like "$(<infiniband.log)" "rings are not in the host's memory" '... which a notice says'
	is "$(of_scenario healthy_dc '[(.qps | map(.qp_num) | unique | length, all(. > 0)), (.qps | map([.sends, .recv_bytes, .unmatched]) | sort)]')" \
		'[3,true,[[0,0,0],[0,320,0],[10,0,0]]]' 'two DCTs each have their number, and their traffic'
	# shellcheck disable=SC2016 # a variable of jq's
	is "$(of_scenario healthy_xrc '[(.srqs | map(.srq)) as $srqs | .qps[] | select(.qp_type == "XRC_TGT") | (.srq | IN($srqs[])), .recv_bytes, .unmatched, .peer != null]')" \
		'[true,448,0,true]' "an XRC target's receives are found in its two SRQs"
	check_samples
}

check_samples() {
	local rings='.qps[].sampled | values | [.slots_posted, .receives_posted, .outstanding, .unsignaled, .send_cq.completions, .send_cq.unpolled]'
	local recorder pid
	recorded at_exit -- faults sampled_at_exit
	is "$(jq -c "$rings" at_exit.json)" '[14,5,4,1,10,6]' 'the last look at the rings gives what the program did'
	like "$(ibtap report --all at_exit.ibt)" 'only sampled.*Sampled queues.*faults.[0-9]+. +14 +[0-9.]+ s +4 +1 +6 +-' 'the report says that it is sampled'
	ibtap report --html at_exit.html at_exit.ibt
	like "$(<at_exit.html)" 'Sampled queues.*<td class="n">14<td' '... and so does the page'

	exec 3< <(exec ibtap record --user -o outside.ibt -- faults sampled_from_outside 2>outside.log)
	recorder=$!
	read -r -u 3 pid
	wait_for eval 'ibtap dump outside.ibt 2>/dev/null | grep -q "qp_sample.*slots_posted=14"'
	kill -KILL "$pid"
	wait "$recorder"
	report_and_keep outside outside.ibt
	is "$(jq -c "$rings" outside.json)" '[14,5,4,1,10,6]' 'samples from outside give the same for a process that is killed'
}

roce() {
	check_list roce --wr <<-'END'
		modify_qp_invalid|modify-qp-invalid|observed|is_global is 0
		peer_unreachable_gid|peer-unreachable|observed|found no way to GID ::ffff:192.0.2.99.*ETIMEDOUT
	END
}

on_cards infiniband
on_cards roce --roce
done_testing
