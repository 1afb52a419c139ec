#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What passes between the lab's caller and the guest: arguments, streams, status and kernel faults.
# Needs: lab
# shellcheck disable=SC2016 # the guest's shell expands these
. "$(dirname "$0")/../../lib/guest.sh"
cd "$SCRATCH" || exit

head -c 3000000 /dev/urandom >input
arguments=('' 'a  b' $'line\nbreak' $'\xff\x01' '$HOME `id` \ "'\' '*' -- é)
lab_run -- bash -c 'printf "%s\0" "$@" >arguments; tee /dev/stderr; sleep 9999 & exit 42' bash "${arguments[@]}" \
	<input >output 2>errors
is $? 42 'the status passes, and a leftover process does not hold the guest up'
ok 'arguments arrive byte for byte' cmp arguments <(printf '%s\0' "${arguments[@]}")
ok 'stdin and stdout are whole' cmp input output
ok "stderr is whole, after the lab's own messages" cmp input <(tail -c 3000000 errors)

# The guest goes on only when the host has seen its first line.
lab_run -- bash -c 'echo first; until [ -e seen ]; do sleep 0.2; done; insmod "$LAB_MODULES/lab_warn.ko"; echo last' \
	</dev/null >output 2>errors &
ok 'output comes while the command runs' wait_for grep -q first output
touch seen
wait $!
is "$? $(tail -n 1 output)" '123 last' 'a kernel warning fails a command that succeeded'
like "$(<errors)" 'WARNING: .*lab_warn' 'the warning is shown'
log=$(sed -n 's/^lab: the console log is //p' errors)
ok 'the console log is kept' grep -q 'a warning on purpose' "$log"

lab_run --timeout 1 -- sleep 9999 </dev/null 2>errors
like "$? $(<errors)" '^124 .*did not finish within 1 s' 'a guest that takes too long is stopped'
done_testing
