#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Programs that run already, on the synthetic libibverbs: record --pid, inspect, ranks, folders and containers.
IS_HOST=1
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"

# start_service [COMMAND...]: a preloaded program, inside that command, which writes when it is asked to. Sets $service.
start_service() {
	rm -f asks answers && mkfifo asks
	"$@" env LD_PRELOAD="$library" ./counted serve 100 <asks >answers &
	service=$!
	exec 7>asks
	wait_for grep -qs ready answers
	[ $# = 0 ] || service=$(pgrep -n -P "$service" -x counted)
	asked=0
}

has_answered() { [ "$(grep -c 'done' answers)" = "$asked" ]; }
ask() { asked=$((asked + 1)) && echo "$1" >&7 && wait_for has_answered; }
end_service() { exec 7>&- && wait; }
resident_rings() { ring_kib "$service"; }

# attach NAME [OPTION...], and detach NAME
attach() {
	"$IBTAP" record --user --pid "$service" -o "$1.ibt" "${@:2}" 2>"$1.log" 7>&- &
	recorder=$!
	wait_for grep -qs armed "$1.log"
}

detach() { kill -TERM "$recorder" && wait "$recorder" && decode "$1"; }

RANK=5 start_service
ask 10
attach first
ask 200
like "$("$IBTAP" record --user --pid "$service" -o other.ibt 2>&1; echo "$?")" 'recorded by another ibtap.*1$' 'a second recorder is refused'
ok 'SIGTERM ends the recording' detach first
is "$(query first '[count("post_send"), count("qp_existing"), of("process_rank")[].rank, count("loss"), count("skipped")]')" \
	'[200,1,5,0,0]' 'record --pid has the requests since it began, the older QP, and the rank'
ask 30
ok 'afterwards its rings take no memory' test "$(resident_rings)" -le 16
attach second --control-only
ask 40
detach second
is "$(query second '[count("post_send"), count("qp_existing")]')" '[0,1]' 'each recording has its own options'
attach third
ask 50
kill -KILL "$recorder" && wait "$recorder" 2>/dev/null
ask 60
attach fourth
ask 70
is "$(now '.processes[0].rdma_write_bytes / 4096')" 460 'the counters have missed nothing'
end_service
decode fourth
is "$(query fourth '[count("post_send"), count("process_exit")]')" '[70,1]' \
	'a recording can follow one that was killed, and ends with its process'

in_background sleep 600
like "$("$IBTAP" record --user --pid "$pid" -o no.ibt 2>&1; echo "$?")" "cannot record process $pid: it was not started with .*preloaded.1\$" 'a process without the library is refused'
end "$pid"
like "$("$IBTAP" record --user --pid "$pid" -o no.ibt 2>&1; echo "$?")" 'does not exist.*1$' '... as is one that has ended'
like "$("$IBTAP" inspect "$pid" 2>&1; echo "$?")" 'does not exist.*1$' '... by inspect too'
ok '... and no file is left' test ! -e no.ibt

# rank_of VARIABLE...
rank_of() { env "$@" "$IBTAP" record --user -q -o rank.ibt -- ./counted writes 1 && "$IBTAP" report --json rank.ibt | jq '.owners[0].rank'; }

for variable in OMPI_COMM_WORLD_RANK PMIX_RANK PMI_RANK SLURM_PROCID RANK; do
	is "$(rank_of "$variable=7")" 7 "$variable gives the rank"
done
is "$(rank_of SLURM_PROCID=0 OMPI_COMM_WORLD_RANK=3)" 3 "mpirun's counts before Slurm's"
is "$(rank_of OMPI_COMM_WORLD_RANK=0 RANK=4 TORCHELASTIC_RUN_ID=x)" 4 "torchrun's before mpirun's"
is "$(rank_of RANK=captain)" null 'a word is no rank'
rank_of SECRET=hunter2 RANK=1 >/dev/null
lacks 'no other variable is kept' hunter2 < <("$IBTAP" dump --json rank.ibt)

for rank in 0 1 3; do
	silent "--quiet prints nothing for rank $rank" env RANK=$rank "$IBTAP" record --user --quiet --output-dir 'new folder/traces/' -- ./counted writes 2
done
echo notes >'new folder/traces/notes.txt'
is "$("$IBTAP" report --json 'new folder/traces' | jq -c '[(.files | length), ([.owners[].rank] | sort), .total.sends]')" '[3,[0,1,3],6]' \
	'--output-dir makes the folder, and report joins the traces in it'
is "$("$IBTAP" dump 'new folder/traces' | grep -c post_send)" 6 '... as does dump'
mkdir empty
like "$("$IBTAP" report empty 2>&1; echo "$?")" 'empty.* no .*[12]$' 'a folder without traces is an error'

for wrong in 'record -o a --output-dir b true|either -o or --output-dir' 'record --until stall|give a COMMAND' \
	'record --until stall=0 true|above 0' 'record --until stall=soon true|soon' 'record --until error=1 true|takes no time' \
	'inspect --quiet|needs -o' 'inspect twelve|twelve'; do
	read -ra words <<<"${wrong%|*}"
	like "$("$IBTAP" "${words[@]}" 2>&1; echo "$?")" "${wrong#*|}.*2\$" "wrong use: ${wrong%|*}"
done

NAME=$hostile_name start_service
"$IBTAP" inspect --stacks --json -o inspected.ibt "$service" >inspected.json
lacks "a process's name stays text in the sections about it" $'\e' < <("$IBTAP" report inspected.ibt)
is "$(jq -c '[.findings, .processes[].pid, (.qps | length)]' inspected.json)" "[[],$service,1]" 'an idle service is no finding to inspect'
like "$(jq -r '.stacks[0].stack' inspected.json)" '^serve \(counted.c' '... which sees where it sleeps'
ok '... and leaves it working' ask 1
end_service

# shellcheck disable=SC2016 # for that shell; the test's folder stays in reach, as the current one
container=(unshare --pid --ipc --net --mount --fork --mount-proc sh -c 'mount -t tmpfs tmp /tmp && mkdir -p "$0" &&
	mount --no-canonicalize --bind . "$0" && exec "$@"' "$SCRATCH")
start_service "${container[@]}"
ask 3
is "$(now ".processes[] | select(.pid == $service) | .rdma_write_bytes / 4096")" 3 \
	'root on the host counts a program in a container'
attach contained
ask 20
detach contained
is "$(query contained 'of("post_send") | [length, .[0].pid]')" "[20,$service]" '... and records it, under the pid that the host has for it'
end_service
done_testing
