#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The unit under real systemd; then the dashboard's queries, asked of a real Prometheus about two of its scrapes.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/main_job.sh
. "$(dirname "$0")/../lib/main_job.sh"
# shellcheck source=testsuite/lib/prometheus.sh
. "$(dirname "$0")/../lib/prometheus.sh"

scrape() { get 127.0.0.1:9746/metrics >"$1"; }
property() { systemctl show --value -p "$1" ibtap-serve; }
has_restarted() { [ "$(property NRestarts)" = 1 ] && scrape /tmp/again; }
has_written() { scrape "$1" && grep -q "^ibtap_io_bytes_total{.*nvme_rdma.*} $2\$" "$1"; }

make_traffic() {
	dd if="$1" of=/dev/null bs=60k count=100 iflag=direct status=none
	runuser -u user1 -- env LD_PRELOAD=/usr/lib/ibtap/libibtap-preload.so faults rkey_deregistered
}

guest() {
	local disk

	wait_for systemctl -q is-active basic.target 2>/dev/null
	is "$(</proc/1/comm)" systemd 'systemd is the first process'
	disk=$(lab-nvme up)
	# udev reads each new disk, and those bytes would count too.
	udevadm settle --timeout 300
	ok 'the unit starts' systemctl start ibtap-serve
	wait_for scrape first
	is "$(grep -c '^ibtap_side_counted.* 1$' first)" 2 '... and counts both sides, inside its sandbox'
	make_traffic "$disk"
	ok '... with exact bytes' wait_for has_written first 6144000
	make_traffic "$disk"
	wait_for has_written second 12288000

	pkill -KILL -P "$(property MainPID)" stapio
	ok 'when its recorder dies, systemd starts it again' wait_for has_restarted
	ok 'it stops' systemctl stop ibtap-serve
	is "$(property Result) $(recorders | wc -l)" 'success 0' '... cleanly, and leaves no module'
}

# The two scrapes, a minute apart.
backfill() {
	local moment=$((now - 60)) file

	for file in first second; do
		sed -E "/^#/d; s/^([a-z_]+)\{/\1{instance=\"lab\",/; s/^([a-z_]+) /\1{instance=\"lab\"} /; s/\$/ $moment/" $file
		moment=$now
	done | sort -s -t' ' -k1,1
	echo '# EOF'
}

# panel TITLE: its series, as Grafana would ask for them.
panel() {
	# shellcheck disable=SC2016 # Grafana's variables
	get "$port/api/v1/query" -d "time=$now" --data-urlencode "query=$(jq -r --arg title "$1" \
		'.panels[] | select(.title == $title) | .targets[0].expr | sub("\\$__rate_interval"; "1m") | sub("\\$instance"; ".*")' \
		"$dashboard")" | jq -r '.data.result[] | "\(.metric | .owner // .counter // .side // .instance) \(.value[1] | tonumber * 100 | round / 100)"'
}

judge() {
	local title

	dashboard=$SRCDIR/packaging/grafana.json now=$EPOCHSECONDS
	backfill >samples
	logged backfill.log 'Prometheus takes the scrapes' promtool tsdb create-blocks-from openmetrics samples tsdb
	prometheus --config.file=/dev/null --storage.tsdb.path=tsdb --web.listen-address=127.0.0.1:0 2>prometheus.log &
	prometheus=$!
	at_exit "kill $prometheus"
	wait_for port_known "$prometheus"
	wait_for get -o /dev/null "$port/-/ready"
	while read -r title; do
		like "$(panel "$title")" '^[_a-zA-Z]+ [0-9]' "the panel '$title' has data"
	done < <(jq -r '.panels[].title' "$dashboard")
	like "$(panel 'Storage I/O')" 'nvme_rdma 102400($|[^0-9.])' 'storage I/O is the bytes of that minute, by the second'
	like "$(panel 'Failed requests')" '_Total 0.02' 'one request failed in it'
	is "$(panel 'Sides that are not counted' | sort | xargs)" 'kernel 0 user 0' 'no side is left out'
	lacks "the ports' counters that it names are ones that ibtap reads" -vxFf <(grep -o '"[a-z_]*"' "$SRCDIR/runtime/util/port_counters.c" | tr -d '"') \
		< <(grep -o 'counter=~\\"[a-z_|]*' "$dashboard" | cut -d'"' -f2 | tr '|' '\n')
}

run_in_guest --systemd --timeout 600
