#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The HTML report of synthetic traces, in Chromium. synthetic_trace.c says what they hold.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=testsuite/output/browser.sh
. "$(dirname "$0")/browser.sh"
cd "$SCRATCH" || exit 1

# show NAME QPS WRITES FAILING_QPS [OWNER]
show() {
	"$BUILDDIR/testsuite/output/synthetic_trace" "$1.ibt" "${@:2}" || bail_out "the trace $1 is written"
	"$IBTAP" report --html page.html "$1.ibt" || bail_out "the page of $1 is written"
	open_page page.html
}

# The bytes under the throughput chart's first curve.
charted_bytes() {
	evaluate 'Math.round(charts[0].rows.reduce((sum, row) => sum + row[1], 0) / charts[0].rows.length * (state.view.to - state.view.from) / 1e9)'
}

check_first_sight() {
	is "$(shown h2 | head -n 3 | paste -sd,)" 'Findings,Timeline,Coverage' 'findings come first'
	is "$(shown .file)" 'small.ibt, recorded on synthetic (Linux 0.0) at 1970-01-02 00:00:00 UTC' 'the page says where it is from'
	is "$(shown '.figures dd' | paste -sd,)" '1,11.0 ms,2008,77,4,3.91 MiB,5.00 us / 5.00 us / 5.00 us' 'the figures are those of the trace'
	like "$(shown '#latency dt')" 'of 999 signaled sends' 'the latency says what it rests on'
	is "$(shown .cause)" "$("$IBTAP" report --json small.ibt | jq -r '.findings[].cause')" 'the finding is that of the report'
	is "$(shown '.lane b' | cut -d' ' -f3 | paste -sd,)" 100,102,101,99 "a lane per QP, the finding's first"
	like "$(shown '#coverage')" '77 lost. Figures are too low.*traffic of 1 QP is not visible.*NOT_VISIBLE: synthetic: read fault' 'what is missing is listed'
	like "$(shown '#findings .caveat')" 'does not show everything' 'and the findings point to it'
	like "$(shown '#qps tbody tr' | grep 'QP 99 ')" 'not visible( -){7}$' 'a QP that was not visible has no figures of 0'
	is "$(view)" '[0,11000000]' 'the whole trace is in view'
	is "$(charted_bytes)" $((1000 * 4096)) 'the throughput adds up to the bytes written, without the write that failed'
	is "$(evaluate '[...new Set(charts[1].rows.flatMap(row => row.slice(1)))].sort()')" '[5000,null]' 'every latency is 5 us'
	is "$(evaluate 'Math.max(...charts[2].rows.map(row => row[1]))')" 1 'one send is outstanding at most'
	ok 'the chart is drawn' test "$(painted '#throughput-chart' send)" -gt 0
	ok 'the loss is shaded in a chart' test "$(painted '#latency-chart' loss)" -gt 0
	ok 'and in the lanes' test "$(painted '#lanes' loss)" -gt 0
	mouse '#ruler' "$(evaluate 'Math.round(ruler.clientWidth * (3.495 / 11 - 0.5))'),0"
	like "$(shown '#tooltip')" '^0.003[45][0-9]* s 77 events lost$' 'pointing at it gives its time and size'
}

check_zoom() {
	click .moment
	view_holds 'a click on the finding zooms to it' 8505000 2200000
	is "$(shown '#scope')" 'Charts of synthetic QP 100' 'and chooses its QP'
	is "$(evaluate 'charts.every(chart => String(chart.graph.xAxisRange()) === [state.view.from, state.view.to].join())')" true 'all charts follow'
	is "$(evaluate 'new Set([ruler.getBoundingClientRect().left, ...charts.map(c => findOne(".graph", c.row).getBoundingClientRect().left + c.graph.getArea().x)]).size')" \
		1 'and line up with the lanes'
	click '#requests summary'
	is "$(shown '#requests .bad')" '0.008500000 s RDMA_WRITE 4 KiB 0x…770 5 µs REM_ACCESS_ERR; finding 1' 'the failed request is listed'
	click '#zoom-all'
	is "$(view)" '[0,11000000]' 'a button shows the whole trace again'
	click '#zoom-in'
	click '#pan-right'
	is "$(view)" '[5500000,11000000]' 'others zoom and move, and stop at its end'
	mouse '#latency-chart .plot' 0,0 down 50,0 100,0 up
	view_holds 'a drag zooms to what it covers' 8500000 700000
	click '.lane[data-lane="1"] button'
	click '#zoom-all'
	like "$(shown '#requests tbody tr')" RDMA_WRITE 'a click on a lane lists its requests'
	is "$(evaluate 'lanes[1].requests.filter(r => r.kind === "unfinished").map(r => r.from)')" '[11000000]' 'with the one that never completed'
	click '.lane[data-lane="3"] button'
	is "$(shown .note | uniq -c | xargs)" '4 not visible' 'a QP that was not visible has no charts of zeros'
}

start_browser
show small 3 1000 1
check_first_sight
check_zoom
check_quiet small
evaluate '(append(document.body, "script", "", "window.ran = 1"), 0)' >/dev/null
is "$(evaluate 'window.ran ?? 0')" 0 "the policy stops a script that is not the page's"
like "$(browser_log browser)" 'Content Security Policy' 'and the console would show it'
open_page 'page.html#moment-1'
view_holds 'a link to a moment opens there' 8505000 2200000

for name in '<img src=x id=evil>' '</script><i id=evil>' '"><!--&amp;{text}%n'; do
	show "${name//\//}" 3 100 1 "$name"
	click .moment
	is "$(shown '#scope')" "Charts of $name QP 100" "$name stays text in the timeline"
	is "$(shown .where)" "$name, $name QP 100" 'and in the finding'
	is "$(evaluate '[findAll("#evil").length, document.scripts.length, document.title]')" \
		"$(jq -nc --arg file "${name//\//}" '[0, 3, "\($file).ibt: 1 finding"]')" 'and makes no element'
	check_quiet "$name"
done
show bytes 3 100 1 $'a\e[\xff\xe2\x80\xaeb'
is "$(shown '.lane[data-lane="0"] b')" 'a\x1b[\xff\xe2\x80\xaeb QP 100' 'controls, bad UTF-8 and marks of direction are spelled out'

show long 2 200000 1
is "$(charted_bytes)" $((200000 * 4096)) 'a long trace is summed up without losing a byte'
is "$(evaluate 'lanes.map(lane => lane.requests.length)')" '[506,5,0]' 'single requests are kept only near the finding, and the slowest'
click .moment
view_holds 'whose link zooms to them' 1501005000 2000000
click '#requests summary'
like "$(shown '#requests .bad')" '^1.501000000 s .*REM_ACCESS_ERR; finding 1$' 'the failed one included'

show wide 10000 100000 1
is "$(shown .lane | wc -l)" 8 'of 10,000 QPs a few are shown at first'
click '#all-lanes'
is "$(shown .lane | sed -n '1p;201,$p' | paste -sd,)" 'synthetic QP 100,9801 other QPs' 'then 200, and the rest in one lane'
is "$(evaluate 'lanes.flatMap(lane => lane.periods).reduce((sum, period) => sum + period.bytesOut, 0)')" $((100000 * 4096)) \
	'together they hold every byte'
check_quiet wide

show broken 400 4000 300
is "$(evaluate 'findAll("#qps tr.bad").length')" 300 'every failed QP has a row, though there are more than lanes'

show idle 1 0 0
like "$(shown '#findings')" 'No findings in 5 events; the traffic of 1 QP is not visible.* The trace does not show everything' 'no findings is not passed off as all is well'
click '#zoom-in'
check_quiet idle
done_testing
