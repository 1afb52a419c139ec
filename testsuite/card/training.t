#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Jobs on real Gloo and MPICH. The corpus has more faults, and the other libraries: see all_training.slow.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/cards.sh"

gloo() {
	ok 'the Gloo job compiles' compile_training gloo
	trained timeout 'stalled-process 1' SHAPE=chunked FAULT=asleep VICTIMS=2 TIMEOUT_MS=1500 RECORDER=each
	trained straggler 'straggler 3' SHAPE=chunked FAULT=slow VICTIMS=8 COMPUTE_MS=0 STEPS=24 LATE_PERCENT=200
	trained stall 'stalled-process 0' SHAPE=ring FAULT=spin VICTIMS=1 RECORDER=flight
	like "$(<stall/times)" stall '... which ends a recording that sees one rank alone'
	like "$(<stall/stacks.txt)" 'stalled-process.*rank 0 .*waited in gloo::AllreduceRing::run' \
		'... and inspect names that rank, with readable stacks'
	trained checkpoint '' SHAPE=ring FAULT=checkpoint VICTIMS=4 STEPS=12 RECORDER=each
	is "$(grep -c 'ends at a stall' checkpoint/log) $(find checkpoint/traces -name '.*' | wc -l)" '0 0' \
		"... and no recorder takes another rank's checkpoint for a hang, or leaves a file behind"
}

hydra() {
	ok 'the MPICH job compiles' compile_training mpich
	trained abort 'process-died 2' LIBRARY=mpich SHAPE=allreduce FAULT=abort VICTIMS=4 RANKS=3 RECORDER=each
	like "$(verdict abort/traces)" 'called MPI_Abort with code 7' '... which has called MPI_Abort'
}

on_cards gloo --cards 4
on_cards hydra --cards 4
done_testing
