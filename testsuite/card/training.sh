# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Runs the jobs of workloads/training.h on Open MPI, MPICH, Gloo and NCCL's network code. Each rank needs a card of the model.
# shellcheck shell=bash

workloads=$(dirname "${BASH_SOURCE[0]}")/../workloads
STALL_SECONDS=3
TRAINING_DEFAULTS=(LIBRARY=gloo TRANSPORT=verbs RANKS=4 RECORDER=one STEPS=40 BYTES=16384 COMPUTE_MS=30 WORK=sleep SHAPE=ring FAULT=none VICTIMS=0 FROM_STEP=8
	LATE_PERCENT=100 CHANCE_PERCENT=100 TIMEOUT_MS=0)

# fetch_from_conda PACKAGE FILE: outside the lab, copies that file of conda-forge's package into the current folder.
fetch_from_conda() {
	local prefix=${IBTAP_LAB_CACHE:-$HOME/.cache/ibtap-lab}/conda/${1%=*}

	[ -e "$prefix/$2" ] || micromamba create -q -y -p "$prefix" -c conda-forge --no-deps "$1" >&2 || return
	cp -L "$prefix/$2" .
}

# compile_training LIBRARY: into the current folder.
compile_training() {
	local flags=(-g -O2 -Wall -Wextra -Werror -D_GNU_SOURCE -o "train_$1")

	case $1 in
	openmpi | mpich) "mpicc.$1" "${flags[@]}" "$workloads/train_mpi.c" ;;
	gloo) g++ "${flags[@]}" -Wno-sign-compare "$workloads/train_gloo.cc" -lgloo -libverbs -pthread ;;
	nccl) gcc "${flags[@]}" "$workloads/train_nccl.c" -pthread -lucp && nm libnccl.so.2 | grep -Po '^\w+(?= . ncclNetIb$)' >nccl_offset ;;
	esac
}

# start_ranks COMMAND...: as torchrun does. It ends all ranks when one fails, or on SIGTERM. In the shape "nodes", each two
# ranks seem to have a host of their own.
start_ranks() {
	local rank pids=() status=0 ended node=()

	for ((rank = 0; rank < RANKS; rank++)); do
		# shellcheck disable=SC2016 # for that shell
		[ "$SHAPE" != nodes ] || node=(unshare --uts --mount sh -c \
			'hostname "$0" && echo "$0" >"boot.$$" && mount --bind "boot.$$" /proc/sys/kernel/random/boot_id && exec "$@"' "node$((rank / 2))")
		RANK=$rank WORLD_SIZE=$RANKS "${node[@]}" "$@" &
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

# launch_training PREFIX...: becomes the launcher, which starts each rank through the prefix. The programs are in the folder above.
launch_training() {
	# shellcheck disable=SC2016 # for each rank's shell
	local on_card=(sh -c 'export UCX_NET_DEVICES=mlx5_${OMPI_COMM_WORLD_RANK-$PMI_RANK}:1; exec "$@"' sh)

	echo "$BASHPID" >launcher
	ulimit -c 0
	export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 HWLOC_COMPONENTS=no_os,stop MPIR_CVAR_NOLOCAL=1
	export UCX_HANDLE_ERRORS=none UCX_WARN_UNUSED_ENV_VARS=n
	case $TRANSPORT in
	verbs) export UCX_TLS=rc_verbs,ud_verbs,self UCX_{UD,RC}_VERBS_RX_QUEUE_LEN=256 ;;
	# Between hosts, UCX chooses the first for a small job and the second for a large one.
	rc_mlx5) export UCX_TLS=^sm,tcp ;;
	dc_mlx5) export UCX_TLS=dc_mlx5,self ;;
	esac
	export NCCL_IB_TIMEOUT=18 NCCL_IB_DATA_DIRECT=0 NCCL_SOCKET_IFNAME=lo NCCL_IB_MERGE_NICS=0
	case $LIBRARY in
	openmpi)
		exec mpirun.openmpi -n "$RANKS" --oversubscribe --bind-to none --mca mpi_yield_when_idle 1 --mca btl self --mca osc ^ucx \
			--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any "${on_card[@]}" "$@" ../train_openmpi
		;;
	# After unsignaled sends, MPI_Finalize flushes each connection, and hangs if its peer has just closed it.
	mpich) UCX_RC_VERBS_TX_CQ_MODERATION=0 exec mpiexec.mpich -n "$RANKS" "${on_card[@]}" "$@" ../train_mpich ;;
	gloo) mkdir store && start_ranks "$@" ../train_gloo ;;
	nccl) start_ranks "$@" ../train_nccl "$(realpath ../libnccl.so.2)" "$(<../nccl_offset)" ;;
	esac
}

is_hang() { [[ $FAULT =~ ^(asleep|spin|stop|stuck-gpu|path)$ ]]; }

is_gone() { ! kill -0 "$1" 2>/dev/null; }

# await SECONDS COMMAND...: until it succeeds.
await() {
	local deadline=$((SECONDS + $1))

	until "${@:2}"; do
		((SECONDS < deadline)) || return
		sleep 0.05
	done
}

# train FOLDER SETTING=VALUE...: runs a job there, and leaves its traces in FOLDER/traces. Beside those of training.h, the settings are:
#   LIBRARY    openmpi, mpich, gloo or nccl
#   TRANSPORT  for MPI: verbs, or rc_mlx5 or dc_mlx5, whose queues UCX drives itself
#   RANKS
#   CHECKED    if not empty, with --check-memory
#   RECORDER   one, around the launcher; each, one for each rank; or flight, a flight recorder for each rank
# A job that hangs and has no TIMEOUT_MS is recorded with --until stall, then inspected into FOLDER/stacks.ibt, and ended.
# FOLDER/times then has the clock's readings at the job's last step, at the stall's notice, and after the inspection.
train() (
	local record=(ibtap record --user --no-report --output-dir traces) started

	mkdir "$1" && cd "$1" || exit
	export "${TRAINING_DEFAULTS[@]}" "${@:2}"
	[ "$TIMEOUT_MS" != 0 ] || record+=(--until "stall=$STALL_SECONDS")
	[ -z "${CHECKED-}" ] || record+=(--check-memory)
	[ "$RECORDER" != flight ] || record+=(--flight 1M)
	export -f launch_training start_ranks
	if [ "$RECORDER" = one ]; then
		"${record[@]}" -- bash -c launch_training &
	else
		launch_training "${record[@]}" -- &
	fi >log 2>&1 </dev/null
	started=$!
	if is_hang && [ "$TIMEOUT_MS" = 0 ]; then
		await 60 test -e victim
		await 15 grep -q 'the recording ends at a stall' log && echo "stall $EPOCHREALTIME" >>./times
		echo "standstill $(date -r stepped +%s.%N)" >>./times
		echo "inspection $EPOCHREALTIME" >>./times
		ibtap inspect --stacks -o stacks.ibt >stacks.txt 2>&1
		echo "verdict $EPOCHREALTIME" >>./times
		kill -TERM "$(<launcher)"
		kill -CONT "$(<victim)"
		# Now and then Open MPI's launcher hangs after all its ranks have ended.
		await 20 is_gone "$(<launcher)" || { echo "$1: the launcher hangs" >&2 && kill -KILL "$(<launcher)"; }
	fi
	wait "$started"
	echo $? >status
	# A puller finishes its file after the launcher has killed its rank.
	await 30 eval '! pgrep -x ibtap-puller >/dev/null'
	card-model restore
)

# named_by TRACE...: a line for each finding, with its cause and the ranks that it names.
named_by() {
	ibtap report --json "$@" | jq -r '.findings[] | [.cause, (.culprit // .suspects[]? | .rank)] | join(" ")'
}
