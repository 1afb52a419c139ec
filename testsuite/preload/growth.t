#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# A program's rings take memory only as they need it, and its tables grow with its QPs. On a synthetic libibverbs.
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"
# shellcheck source=testsuite/lib/on_demand.sh
. "$SRCDIR/testsuite/lib/on_demand.sh"

{ compile_on_mock on_demand && compile_on_mock many; } || bail_out 'the programs compile'

# start NAME OPTION...
start() {
	start_on_demand "$1.log" -o "$1.ibt" "${@:2}"
	request 1
	pid=$(pgrep -P "$(puller_of "$recorder")" on_demand)
}
json() { "$IBTAP" report --json "$1.ibt" 2>/dev/null | jq -c "$2"; }
holds() { [ "$(json "$1" .total.completions)" = "$2" ]; }

# A request and its completion take 312 bytes, so this is four times what the ring takes ahead.
start quiet
for sent in $(seq 1001 1000 13001); do
	request 1000
	wait_for holds quiet "$sent"
done
ok "a program whose requests are read as they come keeps to under 2 MiB ($(ring_kib "$pid") KiB)" test "$(ring_kib "$pid")" -lt 2048
pause_puller
request 48000
ok "... and grows for a burst ($(ring_kib "$pid") KiB)" test "$(ring_kib "$pid")" -gt 14000
resume_puller
finish
is "$(json quiet '[.lost, .total.latency.count]')" '[0,61001]' '... of which it loses nothing, though the recorder is stopped'

# These many requests would take 15 MiB.
start ended --until error
request fail
wait_for grep -q ' events in ended.ibt' ended.log
request 48000
ok "once --until has ended the recording, the rings take no memory ($(ring_kib "$pid") KiB)" test "$(ring_kib "$pid")" -le 16
finish
is "$("$IBTAP" dump --json ended.ibt | jq -rs 'map(select(.kind == "ENDED_EARLY") | .text)[]')" \
	'the recording ended before its job: at the first error, as --until asked' '... and the trace says that the job went on'

start killed
puller=$(puller_of "$recorder")
kill -KILL "$puller"
wait_for test ! -e "/proc/$puller"
request 48000
ok "a ring whose puller was killed soon stops growing ($(ring_kib "$pid") KiB)" test "$(ring_kib "$pid")" -lt 3072
ok '... and ibtap stays for as long as the job does' kill -0 "$recorder"
finish
like "$? $(<killed.log)" "^1 .*was killed.*exit status is unknown" '... and then says what it does not know'

start asked --buffer-size 8M
is "$(($(ring_kib "$pid") / 1024))" 12 'a size that was asked for is taken at once'
finish

for shape in post build make; do
	is "$(summary '.total | [.send_bytes + .rdma_write_bytes, .skipped]' sh -c "./many $shape 100000 >/dev/null")" "[$((401000 * 4096)),0]" \
		"$shape: every byte is counted among 100,000 QPs"
done
"$IBTAP" record --user -q --no-stacks --buffer-size 128M -o many.ibt -- ./many build 20000 >/dev/null
is "$(json many '[.lost, .skipped, (.qps | length), (.qps | map(.sends) | min, max)]')" '[0,0,20001,0,17]' 'and each batch is recorded on its own QP'
done_testing
