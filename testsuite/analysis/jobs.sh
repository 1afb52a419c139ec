# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For tests of whole jobs, on soft-RoCE or on the model of the card. See workloads/mishap.h.
# shellcheck shell=bash
# shellcheck source=testsuite/analysis/findings.sh
. "$(dirname "${BASH_SOURCE[0]}")/findings.sh"

export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 HWLOC_COMPONENTS=no_os,stop
export UCX_HANDLE_ERRORS=none UCX_WARN_UNUSED_ENV_VARS=n
WAIT_LIMIT=${WAIT_LIMIT:-100}
RANKS=4
STEPS=16
# The rank that a mishap befalls. Only a ring's can be changed.
VICTIM=${VICTIM:-2}
# What each rank is started through.
EACH=()

compile_mpi_job() {
	ok 'the MPI job compiles' mpicc.openmpi -g -O2 -Wall -Wextra -Werror -o mpi_job "$SRCDIR/testsuite/workloads/mpi_job.c"
}

# mpi TRANSPORT ARGUMENT...: becomes mpirun. The transport is one of UCX's, or ofi. Ranks go round the devices.
mpi() {
	local devices=(/sys/class/infiniband/*) options=(--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any)

	export UCX_TLS=$1,${1/rc/ud},self UCX_RNDV_SCHEME=get_zcopy
	if [ -e /sys/class/infiniband/rxe0 ]; then
		# Deep queues take long to fill in a guest, and rxe refuses a CQ as large as libfabric would like.
		export UCX_{UD,RC}_VERBS_RX_QUEUE_LEN=256 UCX_{UD,RC}_VERBS_TX_BUFS_GROW=128
		export UCX_IB_GID_INDEX=1 UCX_UD_VERBS_ETH_DGID_CHECK=n FI_PROVIDER=verbs,ofi_rxm FI_UNIVERSE_SIZE=8
		ulimit -l unlimited
	fi
	[ "$1" != ofi ] || options=(--mca pml cm --mca mtl ofi --mca mtl_ofi_provider_include 'verbs;ofi_rxm')
	# shellcheck disable=SC2016 # for each rank's shell
	exec mpirun.openmpi -n "$RANKS" --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca btl self --mca osc ^ucx \
		"${options[@]}" sh -c 'UCX_NET_DEVICES=$0$((OMPI_COMM_WORLD_RANK % $1)):1; export UCX_NET_DEVICES; shift; exec "$@"' \
		"$(basename "${devices[0]%0}")" "${#devices[@]}" "${EACH[@]}" "$SCRATCH/${JOB:-mpi_job}" "${@:2}"
}

# torch ARGUMENT...: starts ring_job as torchrun would, and like it ends all ranks when one fails, or on SIGTERM.
# ring_job takes its place in the ring from RANK, and the mishap befalls place 2. ibtap prefers Open MPI's variable.
torch() {
	local rank pids=() status=0 ended

	for ((rank = 0; rank < RANKS; rank++)); do
		if [ "$VICTIM" = 2 ]; then
			RANK=$rank WORLD_SIZE=$RANKS "${EACH[@]}" ring_job "$@" &
		else
			OMPI_COMM_WORLD_RANK=$rank RANK=$(((RANKS + rank - VICTIM + 2) % RANKS)) WORLD_SIZE=$RANKS "${EACH[@]}" ring_job "$@" &
		fi
		pids[$!]=1
	done
	trap 'status=143' TERM
	while [ "$status" = 0 ] && [ "${#pids[@]}" != 0 ]; do
		wait -n -p ended || status=$?
		[ -z "${ended-}" ] || unset "pids[$ended]"
	done
	[ "${#pids[@]}" = 0 ] || { kill -TERM "${!pids[@]}" && kill -CONT "${!pids[@]}"; } 2>/dev/null
	wait
	return "$status"
}

# launch RANKS STEPS KIND MISHAP [each OPTION...]: KIND is a transport for MPI, or ring, or proxy for a ring with
# such a thread. With "each", every rank has a recorder of its own. Leaves its pid in the file "launcher".
launch() {
	RANKS=$1
	[ -z "${5-}" ] || EACH=(ibtap record --user --quiet --output-dir traces "${@:6}" --)
	echo "$BASHPID" >launcher
	case $3 in
	ring | proxy) torch "$2" "$4" "$3" ;;
	*) mpi "$3" "$2" 16384 "$4" ;;
	esac
}

is_still() { ibtap report --json "$@" 2>/dev/null | jq -e '.findings[0] // (.pauses[] | select(.ongoing))' >/dev/null; }
has_finding() { ibtap report --json "$@" 2>/dev/null | jq -e '.findings[0]' >/dev/null; }
has_traffic() { ibtap report --json "$1" 2>/dev/null | jq -e '[.owners[].completions] | min > 50' >/dev/null; }
end_job() { kill -TERM "$(<launcher)"; }

# victim_of KIND MISHAP: a ring's victim differs from mishap to mishap, and is the same in every run.
victim_of() {
	case $1 in
	ring | proxy) echo $(($(cksum <<<"$1 $2" | cut -d' ' -f1) % RANKS)) ;;
	*) echo 2 ;;
	esac
}

# record_job KIND MISHAP [FOLDER]: to job.ibt in KIND.MISHAP. A job that hangs is ended through its launcher, once the
# growing trace shows it. One that is out of step is inspected first.
record_job() (
	mkdir "${3-$1.$2}" && cd "${3-$1.$2}" || exit
	VICTIM=$(victim_of "$1" "$2") ibtap record --user -o job.ibt -- "${CALL[@]}" launch "$RANKS" "$STEPS" "$1" "$2" >log 2>&1 &
	case $2 in
	stop | asleep | spin) wait_for test -e victim && wait_for has_finding job.ibt && cp job.ibt so_far ;;&
	skip) wait_for test -e victim && wait_for is_still job.ibt && ibtap inspect --stacks -q -o stacks.ibt ;;&
	stop | asleep | spin | skip) end_job ;;
	esac
	wait $!
	echo $? >status
)

# start_job FOLDER LAUNCH_ARGUMENT...: goes there, and starts a job with no ibtap around it. Sets $job.
start_job() {
	mkdir "$SCRATCH/$1" && cd "$SCRATCH/$1" || exit
	"${CALL[@]}" launch "${@:2}" >log 2>&1 &
	job=$!
}

# inspect_unaware KIND: a rank is stopped, goes on, falls asleep and is woken. Writes stopped.ibt and asleep.ibt.
inspect_unaware() {
	start_job "$1.unaware" "$RANKS" "$STEPS" "$1" asleep
	wait_for test -e victim
	kill -STOP "$(<victim)"
	ibtap inspect -q -o stopped.ibt
	kill -CONT "$(<victim)"
	ibtap inspect --stacks -o asleep.ibt >asleep.txt
	grep -c ibtap-preload "/proc/$(<victim)/maps" >libraries
	touch wake
	wait "$job"
	echo $? >status
	cd "$SCRATCH" || exit
}

judge_unaware() {
	local name=$1.unaware

	blames "$name.stopped" "$name/stopped.ibt" stalled-process "$UNSTATED" 'was stopped throughout'
	blames "$name.asleep" "$name/asleep.ibt" stalled-process inferred 'was asleep.* in await_input'
	like "$(<"$name/asleep.txt")" " 1 +rank 2 [a-z_]+\[$(<"$name/victim")\] +await_input \(mishap.h" '... and stands alone among the stacks'
	is "$(<"$name/libraries") $(<"$name/status")" '0 0' '... with no ibtap in the job, which then ends well'
}

# verdict FILE...: "CAUSE CERTAINTY rank N: the rest" for each finding.
verdict() {
	"$IBTAP" report --json "$@" | jq -r '.findings[] | "\(.cause) \(.certainty) rank \(.culprit.rank): \(.text) \(.evidence | join("; "))"'
}

# one_finding NAME VERDICT PATTERN
one_finding() { if [[ $2 == *$'\n'* ]]; then fail "$1: one finding" "$2"; else like "$2" "$3" "$1"; fi; }

# blames NAME TRACE CAUSE CERTAINTY PATTERN: the only finding of the file or folder is that, with the victim as its culprit.
# Only the corpus is held to the certainty, which in a live job can depend on the machine's load.
blames() {
	keep "$1" "$2"
	expect "$1" "$3" "$4" "rank$VICTIM"
	one_finding "$1: $3" "$(verdict "$2")" "^$3 [a-z]+ rank $VICTIM: .*$5"
}

# judge_job KIND MISHAP [FOLDER]: what record_job has left.
judge_job() {
	local name=${3-$1.$2} of_polls=observed VICTIM

	# Under rc_mlx5 the polls do not show.
	[ "$1" != rc_mlx5 ] || of_polls=inferred
	VICTIM=$(victim_of "$1" "$2")
	case $2 in
	slow | busy) blames "$name" "$name" straggler "$of_polls" 'the last, step after step' ;;
	stop) blames "$name" "$name" stalled-process observed 'was stopped for' ;;
	asleep) blames "$name" "$name" stalled-process "$UNSTATED" 'was asleep' ;;
	spin) blames "$name" "$name" stalled-process "$UNSTATED" '(was running|other threads run).*not polling' ;;
	skip) blames "$name" "$name" stalled-process inferred '(out of step: it waited in MPI_|odd one out: it was in (broadcast|run, called from main))' ;;
	kill) blames "$name" "$name" process-died observed '(before any other.*ended only afterwards|just as the others)' ;;
	crash) blames "$name" "$name" process-died observed 'SIGSEGV' ;;
	quit) blames "$name" "$name" process-died observed 'exited with status 3' ;;
	*)
		keep "$name" "$name"
		is "status $(<"$name/status"), findings: $(verdict "$name" || echo unknown)" 'status 0, findings: ' "$name: no finding"
		;;
	esac
}

# try_jobs KIND MISHAP...
try_jobs() {
	local mishap

	for mishap in "${@:2}"; do
		record_job "$1" "$mishap"
		judge_job "$1" "$mishap"
	done
}
