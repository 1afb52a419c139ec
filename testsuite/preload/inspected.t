#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# A program cannot tell that inspect takes its threads' stacks, and the stacks are whole.
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"

compile_on_mock sandboxed -lseccomp || bail_out 'the programs compile'

# stack_of FUNCTION: the different stacks that hold it, as the program's own functions.
stack_of() {
	query stacks 'of("thread_stack") | map([.stack[] | select(test("sensitive.c")) | sub(" .*"; "")] | select(index("'"$1"'")) | join(" < ")) | unique[]'
}

# inspect WHAT FLAGS [WRAPPER...]
inspect() {
	# shellcheck disable=SC2086 # a list of flags
	compile_user sensitive sensitive.c -pthread $2 || bail_out 'the program compiles'
	rm -f input output && mkfifo input output
	./sensitive <input >output &
	exec 7>input 8<output
	read -r _ <&8
	"${@:3}" "$IBTAP" inspect --stacks -q -o stacks.ibt $!
	exec 7>&-
	is "$(cat <&8)" '0 short, 0 interrupted, 0 woken' "$1: the program notices nothing"
	decode stacks
	is "$(stack_of sleep_on_word) / $(stack_of spin)" 'sleep_on_word < miss_wakeup / spin' '... and its sleeper and its spinner have their stacks'
}

inspect 'without frame pointers' -fomit-frame-pointer
is "$(query stacks 'count("thread_stack")')" 18 '... as has each of its 6 threads, in each of 3 looks'
inspect 'unoptimised' -O0
inspect 'with frame pointers, where the kernel gives no samples' -fno-omit-frame-pointer ./sandboxed exec refuse perf_event_open
done_testing
