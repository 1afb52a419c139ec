# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Drives a headless Chromium through WebDriver, on loopback. Source it after lib/tap.sh.
# shellcheck shell=bash

# webdriver PATH [JSON]: prints the answer's value. With no JSON it is a GET.
webdriver() {
	local answer

	answer=$(curl -sS --noproxy '*' --max-time 300 ${2:+--data-binary "$2"} "$session$1") || return
	jq -rc '.value | if type == "object" and has("error") then .message + "\n" | halt_error(1) else values end' <<<"$answer"
}

start_browser() {
	local driver id flags=(--headless --disable-gpu --disable-quic --no-first-run --disable-sync --disable-dev-shm-usage
		--disable-background-networking --disable-component-update --host-resolver-rules='MAP * ~NOTFOUND'
		--user-data-dir="$SCRATCH/profile" '--window-size=1280,1400')

	[ "$EUID" != 0 ] || flags+=(--no-sandbox)
	command -v chromedriver >/dev/null || bail_out 'chromedriver is installed (testsuite/setup html)'
	HOME=$SCRATCH chromedriver --port=0 >"$SCRATCH/driver.log" 2>&1 &
	driver=$!
	at_exit "kill $driver; wait $driver"
	wait_for grep -qs 'started successfully' "$SCRATCH/driver.log" || bail_out 'chromedriver starts'
	session=http://127.0.0.1:$(sed -n 's/.*successfully on port \([0-9]*\).*/\1/p' "$SCRATCH/driver.log")/session
	id=$(webdriver '' "$(printf '%s\n' "${flags[@]}" | jq -Rn '{capabilities: {alwaysMatch: {
		"goog:chromeOptions": {args: [inputs]}, "goog:loggingPrefs": {browser: "ALL", performance: "ALL"}}}}')" |
		jq -er .sessionId) || bail_out 'Chromium starts'
	session+=/$id
	at_exit "curl -s --noproxy '*' --max-time 60 -X DELETE $session >/dev/null"
}

browser_log() { webdriver /se/log "{\"type\": \"$1\"}"; }

# open_page FILE[#FRAGMENT], in $SCRATCH
open_page() {
	webdriver /url '{"url": "about:blank"}'
	browser_log performance >/dev/null
	webdriver /url "$(jq -n --arg url "file://$SCRATCH/$1" '{$url}')" || bail_out "$1 opens"
}

# evaluate EXPRESSION: its value in the page.
evaluate() { webdriver /execute/sync "$(jq -n --arg script "return $1" '{$script, args: []}')"; }

# shown SELECTOR: the text of each match that is displayed, a line each.
shown() {
	evaluate "findAll('$1').filter(e => e.checkVisibility()).map(e => e.innerText.replace(/\s+/g, ' ').trim()).join('\n')"
}

element() { webdriver /element "$(jq -n --arg value "$1" '{using: "css selector", $value}')"; }

click() { webdriver "/element/$(element "$1" | jq -r '.[]')/click" '{}'; }

# mouse SELECTOR STEP...: a step is "down", "up", or "X,Y" to move there from the element's middle.
mouse() {
	evaluate "void findOne('$1').scrollIntoView({block: 'nearest'})"
	webdriver /actions "$(printf '%s\n' "${@:2}" | jq -Rn --argjson origin "$(element "$1")" '{actions: [{type: "pointer", id: "mouse",
		actions: [inputs | if . == "down" then {type: "pointerDown", button: 0} elif . == "up" then {type: "pointerUp", button: 0}
			else split(",") | map(tonumber) | {type: "pointerMove", $origin, x: .[0], y: .[1]} end]}]}')"
}

# The pixels of a colour in an element's canvases.
painted() {
	evaluate "findAll('$1 canvas').flatMap(c => c.width && c.height ? [c.getContext('2d').getImageData(0, 0, c.width, c.height).data] : [])
		.reduce((n, data) => n + new Uint32Array(data.buffer).filter(p => p >>> 24 && '#' + [0, 8, 16].map(
			shift => (p >> shift & 255).toString(16).padStart(2, 0)).join('') === colour('$2')).length, 0)"
}

# press KEY...: each is a character, or one of Tab, Enter, Left, Right and Escape.
press() {
	webdriver /actions "$(printf '%s\n' "$@" | jq -Rn '{Tab: "\ue004", Enter: "\ue007", Escape: "\ue00c", Left: "\ue012", Right: "\ue014"} as $named |
		{actions: [{type: "key", id: "keys", actions: [inputs | ($named[.] // .) as $value | {type: "keyDown", $value}, {type: "keyUp", $value}]}]}')"
}

# fill SELECTOR TEXT
fill() {
	evaluate "findOne('$1').select()" >/dev/null
	webdriver "/element/$(element "$1" | jq -r '.[]')/value" "$(jq -n --arg text "$2" '{text: ("\ue003" + $text)}')"
}

# devtools COMMAND JSON
devtools() { webdriver /goog/cdp/execute "{\"cmd\": \"$1\", \"params\": $2}" >/dev/null; }

# The time in view, as [FROM, TO] in ns.
view() { evaluate '["from", "to"].map(end => Math.round(findOne("#range").dataset[end]))'; }

# view_holds NAME TIME LONGEST: the view is around TIME, and no longer than that.
view_holds() { is "$(view | jq -c "if .[0] <= $2 and $2 <= .[1] and .[1] - .[0] <= $3 then true else . end")" true "$1"; }

# check_quiet NAME: since the page was opened.
check_quiet() {
	is "$(browser_log browser)" '[]' "$1: the console is empty"
	is "$(browser_log performance | jq -c '[.[].message | fromjson.message |
		select(.method == "Network.requestWillBeSent").params.request.url | .[:5]]')" '["file:"]' "$1: the page is the only request"
}
