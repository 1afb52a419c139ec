# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Records workloads/on_demand.c, and tells it when to make requests.
# shellcheck shell=bash

# shellcheck source=testsuite/lib/programs.sh
. "$(dirname "${BASH_SOURCE[0]}")/programs.sh"

# start_on_demand LOG OPTION...: sets $recorder. Its stderr goes to LOG.
start_on_demand() {
	coproc program { exec "$IBTAP" record --user "${@:2}" -- ./on_demand 2>"$1"; }
	recorder=$!
}

# request COUNT: returns once they are made.
request() { echo "$1" >&"${program[1]}" && read -r _ <&"${program[0]}"; }

has_state() { [[ $(ps -o stat= -p "$2") = $1* ]]; }
pause_puller() { kill -STOP "$(puller_of "$recorder")" && wait_for has_state T "$(puller_of "$recorder")"; }
resume_puller() { kill -CONT "$(puller_of "$recorder")"; }

finish() {
	local input=${program[1]}

	exec {input}>&-
	wait "$recorder"
}
