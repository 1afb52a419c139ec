# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Slow runs on the model of 16 cards, each with its fix, for tests and benchmarks. The rates and delays are modelled.
# shellcheck shell=bash

RING_OF_16='cards=0123456789abcdef flows=01,12,23,34,45,56,67,78,89,9a,ab,bc,cd,de,ef,f0'
ALL_OF_4='cards=0123 flows=01,02,03,10,12,13,20,21,23,30,31,32'
LARGE='size=262144 events=1'

# NAME|CAUSE|what card-model is told|the options of streams|the fix: more options, or after a ! more for card-model
SLOW_RUNS="read_depth|depth-limited|path-delay all all 5000|op=read window=32 count=160 read_depth=1 events=1|read_depth=16
queue_depth|depth-limited|path-delay all all 30000|window=4 queue=4 count=128 events=1|window=64 queue=64
window|depth-limited|path-delay all all 40000|window=2 count=64 events=1|window=64
adjoining|small-requests|path-delay all all 3000|size=256 stride=256 count=256|size=65536 count=1
napping|slow-poller||nap_us=5000 count=120|nap_us=0
registering|slow-setup|path-delay all all 50|size=64 events=1 register=1 count=10000|register=0
connecting|slow-setup|path-delay all all 50|cards=0 flows=00 size=64 events=1 connect=1 count=2000|connect=0
path|slow-path|path-rate all all 40,path-rate 5 6 20|$RING_OF_16 $LARGE count=24|!path-rate 5 6 40
sender|slow-path|path-rate all all 200,path-rate 2 all 50|$ALL_OF_4 $LARGE count=20|!path-rate 2 all 200
receiver|slow-path|path-rate all all 200,path-rate all 1 50|$ALL_OF_4 $LARGE count=20|!path-rate all 1 200
rails|uneven-rails|card-rate all 200|cards=00004567 flows=04,15,26,37 $LARGE count=24 window=2|cards=01234567"

# set_fact CARD FILE VALUE: a file of that card's folder in sysfs.
set_fact() { echo "$3" >"/sys/class/infiniband/mlx5_$1/$2"; }

# shape_fabric ORDERS: starts from no rate and no delay. A card's rate is also the one that sysfs states.
shape_fabric() {
	local orders order words card

	IFS=, read -ra orders <<<"card-rate all 0,path-rate all all 0,path-delay all all 0${1:+,$1}"
	for order in "${orders[@]}"; do
		read -ra words <<<"$order"
		card-model "${words[@]}" || return
		[ "${words[0]} ${words[1]}" = 'card-rate all' ] || continue
		for card in /sys/class/infiniband/*; do
			awk -v mbps="${words[2]}" 'BEGIN { print (mbps ? mbps / 1000 : 100), "Gb/sec" }' >"$card/ports/1/rate"
		done
	done
}

# stream NAME ORDERS OPTIONS: writes NAME.ibt, NAME.json, and in NAME.ns how long the program says that it took.
stream() {
	# shellcheck disable=SC2086 # a list of options
	shape_fabric "$2" && ibtap record --user --quiet -o "$1.ibt" -- streams $3 >"$1.ns" 2>"$1.log" &&
		ibtap report --json "$1.ibt" >"$1.json"
}

# stream_both NAME: that row of SLOW_RUNS, and as NAME.fixed with its fix. Sets $cause.
stream_both() {
	local orders options fix

	# shellcheck disable=SC2034 # for the caller
	IFS='|' read -r _ cause orders options fix < <(grep "^$1|" <<<"$SLOW_RUNS")
	stream "$1" "$orders" "$options" || return
	if [[ $fix = '!'* ]]; then stream "$1.fixed" "$orders,${fix#!}" "$options"; else stream "$1.fixed" "$orders" "$options $fix"; fi
}

# savings NAME: the one that its first finding predicts, and the one that the program has measured, in ms.
savings() { echo "$(($(jq '.findings[0].saving_ns // 0' "$1.json") / 1000000)) $((($(<"$1.ns") - $(<"$1.fixed.ns")) / 1000000))"; }

# budget_error SEED: runs `delays` with settings from the seed. Prints the largest error of a part, in percent of the run.
# A rank cannot time its own exit, so its true own time is what the other three parts leave of the run.
budget_error() {
	local delays=(0 200 1000 4000) rates=(0 400 2000) events=$(($1 % 2))

	shape_fabric "path-delay all all ${delays[$1 / 2 % 4]},path-rate all all ${rates[$1 / 8 % 3]}" &&
		ibtap record --user --quiet -o "delays.$1.ibt" -- delays seed="$1" events="$events" ranks=$((events ? 3 + $1 / 2 % 3 : 2)) \
			>"delays.$1.truth" 2>"delays.$1.log" || return
	ibtap report --json "delays.$1.ibt" | jq -r '.owners[] | [.rank, (.time | .own_ns, .waiting_ns, .transfer_ns, .control_ns, .total_ns)] | @tsv' |
		awk 'FILENAME != "-" { for (i = 2; i <= 5; i++) truth[$1, i] = $i; next }
			{ truth[$1, 2] = $6 - truth[$1, 3] - truth[$1, 4] - truth[$1, 5] }
			{ for (i = 2; i <= 5; i++) { error = 100 * ($i - truth[$1, i]) / $6; if (error < 0) error = -error; if (error > most) most = error } }
			END { printf "%.1f\n", most }' "delays.$1.truth" -
}
