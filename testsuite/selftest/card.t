#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap selftest over the real libmlx5, on the model of the card.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/../card/cards.sh"

# passes_on NAME [PATTERN]: the pattern is for the port's description, and is NAME by default.
passes_on() {
	logged selftest.log "$1: it passes" ibtap selftest --user --device mlx5_1
	like "$(<selftest.log)" "^Testing mlx5_1 port 1: ${2-$1}.*ok +ibv_wr_.: requests.*All 22 checks passed" '... every check, on the card that was named'
}

infiniband() {
	local down

	passes_on InfiniBand
	unlike "$(<selftest.log)" 'GID index' '... with paths by LID alone'
	card-model require-grh 1
	like "$(ibv_rc_pingpong -d mlx5_1 2>&1 & lab-await-port 18515 $! && ibv_rc_pingpong -d mlx5_0 localhost 2>&1; wait)" \
		'Failed to modify QP to RTR' 'a port that requires a GRH (modelled) refuses a path without one'
	passes_on 'that port' 'InfiniBand, .*GID index 0'
	for down in 0 1; do
		card-model restore && card-model drop-card "$down"
		like "$(ibtap selftest --user 2>&1)" "^Testing mlx5_$((1 - down)) .*All 22" "mlx5_$down is passed over while its port is down"
	done
}

roce() { passes_on RoCE; }

on_cards infiniband --cards 2
on_cards roce --cards 2 --roce
done_testing
