# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For tests and benchmarks that run scripts beside the poster module.
# shellcheck shell=bash

# build_script NAME STAP_ARGUMENT...: through native; leaves the one module NAME/*.ko.
build_script() {
	local module

	module=$(ibtap stap -r "$LAB_KERNEL" -p4 "${@:2}" 2>"$1.log") || { cat "$1.log" >&2; return 1; }
	mkdir "$1" && cp "$module" "$1"
}

# module_of NAME: the name that the kernel gives the script's module.
module_of() { basename "$1"/*.ko .ko; }

# start_script NAME [PARAMETER...]: runs it into /tmp/NAME.out and .err, and returns once it is armed, if the
# script prints "armed" from a timer probe. Sets $script_pid.
start_script() {
	rm -f "/tmp/$1.out" "/tmp/$1.err"
	staprun "$1"/*.ko "${@:2}" >"/tmp/$1.out" 2>"/tmp/$1.err" &
	# shellcheck disable=SC2034 # for the caller
	script_pid=$!
	wait_for grep -qs '^armed' "/tmp/$1.out"
}

is_ready_or_gone() { [ -e "/tmp/$1.ready" ] || ! kill -0 "$2"; }

# start_silent_script NAME [PARAMETER...]: likewise for any script. staprun starts its command once every probe is armed.
start_silent_script() {
	rm -f "/tmp/$1.ready"
	staprun -c "touch /tmp/$1.ready; exec sleep infinity" "$1"/*.ko "${@:2}" >"/tmp/$1.out" 2>"/tmp/$1.err" &
	# shellcheck disable=SC2034 # for the caller
	script_pid=$!
	wait_for is_ready_or_gone "$1" $!
}

stop_script() {
	kill -INT "$1"
	wait "$1"
}

# start_recorder NAME [OPTION...]: records into /tmp/NAME.ibt. Sets $recorder once it is armed.
start_recorder() {
	rm -f "/tmp/$1.err"
	ibtap record --kernel --buffer-size 4M -o "/tmp/$1.ibt" "${@:2}" 2>"/tmp/$1.err" &
	# shellcheck disable=SC2034 # for the caller
	recorder=$!
	wait_for grep -qs 'ibtap: armed' "/tmp/$1.err"
}

stop_recorder() { kill -TERM "$1" && wait "$1"; }

# shellcheck disable=SC2034 # for the scripts of those who source this
SAY_ARMED='global said; probe timer.ms(20) if (!said) { println("armed"); said = 1 }'

poster() { echo "$*" >/sys/module/poster/parameters/run; }

# fact KEY: what the poster says about itself.
fact() { sed -n "s/^$1=//p" /sys/module/poster/parameters/run; }
