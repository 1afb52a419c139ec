# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What the counters' tests on this machine share. Each has tables of its own, in a new IPC namespace.
# shellcheck shell=bash disable=SC2034,SC2016 # the variables are the tests', and jq's

if [ -z "${OWN_SEGMENTS-}" ]; then
	isolate=(unshare --ipc)
	# With processes of its own too, a test is the host of the containers that it makes.
	[ -z "${IS_HOST-}" ] || isolate+=(--pid --fork --kill-child --mount-proc)
	[ "$EUID" = 0 ] || isolate+=(--map-root-user)
	"${isolate[@]}" true || { echo '1..0 # SKIP no IPC namespace can be made here' && exit 0; }
	OWN_SEGMENTS=1 exec "${isolate[@]}" "$0"
fi
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"
# shellcheck source=testsuite/lib/programs.sh
. "$(dirname "${BASH_SOURCE[0]}")/programs.sh"

cd "$SCRATCH" || exit 1
{ cp "$BUILDDIR/.libs/libibtap-preload.so" . && compile_mock &&
	compile_user counted counted.c -pthread -L. -lmock -Wl,-rpath,'$ORIGIN'; } || bail_out 'the workload compiles'
library=$SCRATCH/libibtap-preload.so
hostile_name=$'a"b\\\n\e[2J\xff}'

counted() { LD_PRELOAD=$library ./counted "$@"; }

# in_background COMMAND...: sets $pid, and ends the process with the test.
in_background() {
	"$@" &
	pid=$!
	running[pid]=1
}

end() {
	kill "-${2:-KILL}" "$1"
	unset "running[$1]"
	wait "$1" 2>/dev/null
}

running=()
at_exit 'for pid in "${!running[@]}"; do end "$pid"; done'

# start STEP...: a preloaded workload, which has done its steps and waits. Sets $pid.
start() {
	rm -f ready
	in_background "${as_user[@]}" env LD_PRELOAD="$library" ./counted "$@" hold 600 >ready
	wait_for grep -qs ready ready
}
as_user=()

# now FILTER [OPTION...]: jq, over the totals so far.
now() { "$IBTAP" stat --user --once --json "${@:2}" | jq -c "$1"; }

# summary FILTER COMMAND...: jq, over the command's counts.
summary() { "$IBTAP" stat --user --json -- "${@:2}" 2>summary.log | tail -1 | jq -c "$1"; }
