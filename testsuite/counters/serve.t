#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap serve on loopback, scraped by a real Prometheus, over a synthetic libibverbs.
IS_HOST=1
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"
# shellcheck source=testsuite/lib/prometheus.sh
. "$SRCDIR/testsuite/lib/prometheus.sh"
shipped=$SRCDIR/packaging

quietly() { "$@" >said || ! cat said; }

# serve OPTION...: sets $address and $pid.
serve() {
	rm -f serve.log
	in_background "$IBTAP" serve --user --listen 127.0.0.1:0 "$@" 2>serve.log
	wait_for grep -qs serving serve.log
	address=$(grep -o '127.0.0.1:[0-9]*' serve.log)
}

NAME=$hostile_name start writes 300 mrs 2
hostile=$pid
start mixed 10
start
serve --processes 2
get "$address/metrics" >named
ok 'promtool accepts the metrics, with a name of any bytes' promtool check metrics <named
is "$(grep '^ibtap_process_total_bytes_total{name="a' named)" \
	'ibtap_process_total_bytes_total{name="a\"b\\\\\\x0a\\x1b[2J\\xff}",pid="'"$hostile"'",uid="0"} 1228800' 'which stays text'
is "$(grep -c '^ibtap_process_mrs{' named) $(grep '^ibtap_processes_unlabelled' named)" '2 ibtap_processes_unlabelled 1' 'their number is bounded'
end "$pid" TERM
is $? 0 'SIGTERM ends it'

serve
get "$address/metrics" >plain
ok 'promtool accepts the default metrics' promtool check metrics <plain
unlike "$(cat plain)" 'pid=|name=' 'which name no process'
is "$(grep -E '^ibtap_(send_bytes_total|mr_bytes|processes|side_counted)[{ ]' plain)" 'ibtap_side_counted{side="kernel"} 0
ibtap_side_counted{side="user"} 1
ibtap_send_bytes_total{device="mock0",owner="_Total",side="user"} 700
ibtap_mr_bytes{device="mock0",owner="_Total",side="user"} 2000
ibtap_processes 3' 'and are exact'
is "$(get -o /dev/null -w '%{http_code} ' "$address/else" --next --noproxy '*' -s -o /dev/null -w '%{http_code}' -d x "$address/metrics")" \
	'404 405' 'other paths and methods are refused'
exec {idle}<>"/dev/tcp/${address/://}"
printf 'GET /met' >&"$idle"
like "$(get "$address/metrics")" ibtap_build_info 'a stalled client holds nobody up'
exec {idle}>&-
"$IBTAP" serve --user --listen "$address" 2>log
is "$? $(cat log)" "1 ibtap: error: cannot listen on $address: Address already in use" 'a port that is taken'
for wrong in 9746 127.0.0.1 127.0.0.1:65536 '[::1]' localhost:1; do
	"$IBTAP" serve --user --listen "$wrong" 2>/dev/null
	is $? 2 "--listen $wrong is wrong use"
done

cp "$shipped/alerts.yml" "$SRCDIR/testsuite/counters/alerts_test.yml" .
sed "s/127.0.0.1:9746/$address/; s/15s/1s/" "$shipped/prometheus.yml" >prometheus.yml
ok 'the shipped configuration and rules are valid' quietly promtool check config "$shipped/prometheus.yml"
ok 'an alert fires on synthetic errors' quietly promtool test rules alerts_test.yml
lacks 'the rules use only metrics that exist' -vxFf <(grep -o '^ibtap_[a-z_]*' plain) < <(grep -o 'ibtap_[a-z_]*' alerts.yml)

in_background prometheus --config.file=prometheus.yml --storage.tsdb.path=tsdb --web.listen-address=127.0.0.1:0 2>prometheus.log
prometheus=$pid
ask() { get "$port/api/v1/query" --data-urlencode "query=$1" 2>/dev/null | jq -r '.data.result[0].value[1]' 2>/dev/null; }
answers() { [ "$(ask "$1")" = "$2" ]; }
wait_for port_known "$prometheus"
series='ibtap_rdma_write_bytes_total{device="mock0"}'
ok 'Prometheus scrapes the exact total' wait_for answers "$series" 1229800
counted writes 1000
ok 'and what a process added before it ended' wait_for answers "$series" 5325800
like "$(ask "rate(${series}[5m]) > 0")" '^[0-9.]+$' 'it answers a rate query'
is "$(ask "resets(${series}[5m])")" 0 'over a counter that never fell'

end "$prometheus"

serve
server=$pid
# keeps COUNT: the server has so many IPC namespaces open, its own among them.
keeps() { [ "$(find "/proc/$server/fd" -lname 'ipc:*' 2>/dev/null | wc -l)" = "$1" ]; }

# in_container WRITES COMMAND...: runs the workload under the command, with no scrape meanwhile.
in_container() {
	as_user=("${@:2}")
	start writes "$1"
	wait_for keeps 2 || return
	end "$pid"
	wait_for keeps 1
}

before=$(get "$address/metrics" | awk '/^ibtap_rdma_write_bytes_total/ { print $2 }')
gained() { get "$address/metrics" | awk -v before="$before" '/^ibtap_rdma_write_bytes_total/ { print ($2 - before) / 4096 }'; }
WAIT_LIMIT=60
ok 'a container that has ended is let go, with no scrape' in_container 7 unshare --ipc
in_container 20 unshare --ipc
is "$(gained) $(gained)" '27 27' 'containers that lived between two scrapes are in the total, once'
touch pod
unshare --ipc=pod true
at_exit 'umount pod'
wait_for keeps 1
in_container 100 nsenter --ipc=pod
in_container 300 nsenter --ipc=pod
is "$(gained)" 427 '... also those that follow one another in the namespace of a pod'
as_user=(unshare --ipc)
start writes 1000
is "$(gained)" 1427 'a living container is in the total'
end "$pid"
start writes 2000
is "$(gained)" 3427 '... and so is the one that takes its place'

make_in_stage() { MAKEFLAGS='' make -s -C "$BUILDDIR" DESTDIR="$SCRATCH/stage" "$@" >/dev/null; }
make_in_stage install-systemdsystemunitDATA
like "$(find stage -name ibtap-serve.service -exec cat {} +)" 'ExecStart=/[^ ]*/ibtap serve' 'the unit is installed'
make_in_stage uninstall-systemdsystemunitDATA
silent 'and removed' find stage -type f
done_testing
