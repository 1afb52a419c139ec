#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap selftest over the real libmlx5, on the model of the card.
# Needs: lab
# shellcheck source=testsuite/card/cards.sh
. "$(dirname "$0")/../card/cards.sh"

passes_on() {
	logged selftest.log "$1: it passes" ibtap selftest --user --device mlx5_1
	like "$(<selftest.log)" "^Testing mlx5_1 port 1: $1.*ok +ibv_wr_.: requests.*All 22 checks passed" '... every check, on the card that was named'
}

infiniband() {
	local down

	passes_on InfiniBand
	for down in 0 1; do
		card-model restore && card-model drop-card "$down"
		like "$(ibtap selftest --user 2>&1)" "^Testing mlx5_$((1 - down)) .*All 22" "mlx5_$down is passed over while its port is down"
	done
}

roce() { passes_on RoCE; }

on_cards infiniband --cards 2
on_cards roce --cards 2 --roce
done_testing
