#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The HTML report of a synthetic job, used in Chromium as a reader would. synthetic_job.c says what the traces hold.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=testsuite/output/browser.sh
. "$(dirname "$0")/browser.sh"
cd "$SCRATCH" || exit 1

# show RANKS
show() {
	(mkdir "$1" && cd "$1" && "$BUILDDIR/testsuite/output/synthetic_job" "$1") || bail_out 'the traces are written'
	"$IBTAP" report --html page.html "$1" || bail_out 'the page is written'
	open_page page.html
}

place() { echo "$(view) $(shown '#scope')"; }
is_at() { [ "$(place)" = "$1" ]; }
go() { webdriver "/$1" '{}' && wait_for is_at "$2"; }
# lane_of RANK QP
lane_of() { evaluate "laneRows.findIndex(row => /rank $1 /.test(row.parentElement.firstChild.textContent) && /QP $2\$/.test(findOne('b', row).textContent))"; }
open_lane() { click ".lane[data-lane=\"$(lane_of "$@")\"] button"; }
# cell TABLE COLUMN: of the first row, counted from 1.
cell() { evaluate "findOne('$1 tbody td:nth-child($2)').textContent"; }

check_address() {
	local whole finding zoomed

	whole=$(place)
	click .moment
	finding=$(place)
	click '#zoom-in'
	zoomed=$(place)
	like "$(evaluate location.hash)" '^#from=[0-9]+&to=[0-9]+&lane=0$' 'the address holds the zoom and the QP'
	ok 'Back undoes the zoom' go back "$finding"
	ok '... and then the link' go back "$whole"
	ok 'Forward does it again' go forward "$finding"
	click '#zoom-in'
	open_page "page.html$(evaluate location.hash)"
	is "$(place)" "$zoomed" 'the address opens at the same place'
	open_page 'page.html#from=x&to=-1&lane=999'
	is "$(place)" "$whole" 'and one that makes no sense at the whole trace'
}

check_marks() {
	click .moment
	is "$(evaluate 'marksOf(lanes[state.chosen]).map(mark => mark.text).join("; ")')" \
		'the key was registered; the key was deregistered; the request of finding 1, rkey 0x200' 'the lane marks the request, its key and the cited events'
	like "$(evaluate 'marksOf(lanes[state.chosen]).map(mark => captionOf(mark, state.view))[1]')" '^the key was deregistered$' '... with the near ones in view'
	ok '... and they are drawn' test "$(painted '.lane.open' text)" -gt 0
	click '#requests summary'
	like "$(shown '#requests .marked')" 'RDMA_WRITE 64 B 0x77777 5 ms REM_ACCESS_ERR; finding 1, rkey 0x200$' 'so does the list of requests'
}

check_lanes() {
	open_page page.html
	is "$(shown '.group h3' | paste -sd,)" "$(for rank in 0 1 2 3; do echo "node-$rank.rack-7.cluster.example rank $rank synthetic[100$rank]"; done | paste -sd,)" \
		'lanes are grouped by host and rank'
	is "$(shown '.lane[data-lane="0"] .peer')" 'to mlx5_0 QP 11 of rank 0 synthetic[1000]@node-0.rack-7.cluster.example' '... and name their peers'
	is "$(evaluate 'findAll(".label").filter(label => label.scrollWidth > label.clientWidth || label.scrollHeight > label.clientHeight + 1).length')" 0 '... with nothing cut off'
	is "$(evaluate 'findAll("#matrix td[title]").map(cell => cell.title).join()')" \
		'0 to 1: 1.83 MiB,1 to 2: 128 B,2 to 3: 192 B,3 to 0: 256 B; a QP failed' 'the matrix has the bytes from rank to rank'
}

check_slowest() {
	click '#latency a'
	click '#requests summary'
	like "$(shown '#requests tbody tr')" 'RDMA_WRITE 64 B 0x[0-9a-f]+ 3 ms SUCCESS' 'a click on the maximum reaches that request, among 30,000'
	click '#zoom-all'
	click '#all-qps'
	mouse '#latency-chart .plot' "$(evaluate 'Math.round(ruler.clientWidth * (slowestIn(lanes, whole).request.to / whole.to - 0.5))'),0" down up
	is "$(view | jq '.[1] - .[0] | . > 3e6 and . < 6e6')" true 'so does one on its point in the chart'
	click '#qp-latency th:nth-child(7) button'
	is "$(cell '#qp-latency' 7)" '3.00 ms' 'a table sorts by a column, across units'
	is "$(evaluate '["599 s", "10.0 min", "2.00 h"].map(figureIn)')" '[599000000000,600000000000,7200000000000]' '... also minutes and hours'
	click '#qps th:nth-child(2) button'
	click '#qps th:nth-child(2) button'
	like "$(cell '#qps' 2)" '^rank 3 ' '... and backwards'
}

check_honesty() {
	open_page page.html
	open_lane 1 10
	is "$(shown '#latency-chart .note')" 'no signaled send to time here' 'unsignaled traffic is not said to have failed'
	is "$(painted ".lane[data-lane=\"$(lane_of 2 11)\"]" send | jq '. <= 2 * 14')" true "a QP's end is not drawn as activity"
	# Between two of rank 0's bursts.
	open_page "page.html#from=$(evaluate "lanes[$(lane_of 0 10)].periods.find((period, i, all) => period.from > 1e9 && all[i + 1].from - period.to > 9e6).to" |
		awk '{ printf "%d&to=%d", $1 + 1e6, $1 + 8e6 }')&lane=$(lane_of 0 10)"
	is "$(painted '.lane.open' send) $(evaluate 'Math.max(...charts[0].rows.map(row => row[1]))')" '0 0' 'nor is a pause between bursts'
}

check_keyboard() {
	local whole

	open_page page.html
	whole=$(view)
	press Tab Tab Tab Enter
	is "$(shown '#scope')" 'Charts of mlx5_0 QP 10' "Tab and Enter follow a finding's link"
	press 0 Escape
	is "$(place)" "$whole Charts of all QPs" 'keys show the whole trace'
	press + Right
	is "$(view)" "$(jq -c '[.[1] / 2, .[1] | round]' <<<"$whole")" '... zoom and move'
}

# The contrast of two colours, as WCAG has it.
contrast() {
	evaluate "(pair => (Math.max(...pair) + 0.05) / (Math.min(...pair) + 0.05))(['$1', '$2'].map(name => [0.2126, 0.7152, 0.0722].reduce(
		(sum, weight, i) => sum + weight * ((parseInt(colour(name).substr(1 + 2 * i, 2), 16) / 255 + 0.055) / 1.055) ** 2.4, 0)))"
}

check_small_and_dark() {
	local name

	devtools Emulation.setDeviceMetricsOverride '{"width": 500, "height": 900, "deviceScaleFactor": 1, "mobile": false}'
	devtools Emulation.setEmulatedMedia '{"features": [{"name": "prefers-color-scheme", "value": "dark"}]}'
	open_page 'page.html#moment-1'
	is "$(evaluate '[innerWidth, document.documentElement.scrollWidth <= innerWidth, ruler.clientWidth > 350]')" '[500,true,true]' 'at 500 px the page fits, and so does a plot'
	is "$(evaluate 'getComputedStyle(document.documentElement).backgroundColor')" 'rgb(20, 24, 29)' 'a dark theme is followed'
	for name in text muted send failed unfinished; do
		is "$(contrast $name page | jq '. >= 4.5')" true "... and $name can be read on it"
	done
	ok '... in the charts too' test "$(painted '#throughput-chart' send)" -gt 0
	devtools Emulation.setDeviceMetricsOverride '{"width": 1280, "height": 720, "deviceScaleFactor": 1, "mobile": false}'
	devtools Emulation.setEmulatedMedia '{"features": []}'
}

check_many_ranks() {
	show 64
	is "$(evaluate 'findOne(".finding p").getBoundingClientRect().bottom < 400')" true 'with 64 files the finding is still at the top'
	is "$(evaluate 'findAll("#matrix tr").length')" 65 'the matrix has every rank'
	click '#all-lanes'
	evaluate 'findAll(".lane")[100].scrollIntoView()' >/dev/null
	is "$(evaluate '(box => box.top >= 0 && box.bottom < 120)(ruler.getBoundingClientRect())')" true 'the ruler stays in view, a hundred lanes down'
	fill '#filter' ' Rank 1 '
	is "$(shown '.group h3')" 'node-1.rack-7.cluster.example rank 1 synthetic[1001]' 'the filter finds rank 1, and not rank 12'
	fill '#filter' 'node-42 qp11'
	is "$(shown '.lane b') $(shown '#matches')" 'mlx5_0 QP 11 1 of 128 lanes' "... and a host's QP"
	fill '#filter' '(['
	is "$(shown '#matches')" '0 of 128 lanes' '... and takes any text as text'
}

start_browser
show 4
check_address
check_marks
check_lanes
check_slowest
check_honesty
check_keyboard
check_small_and_dark
check_many_ranks
check_quiet job
done_testing
