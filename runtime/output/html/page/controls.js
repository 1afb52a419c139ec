// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// The mouse and the keyboard.

const DRAG_MIN = 4;

/**
 * Where the pointer is on the row under it.
 * @param {MouseEvent} event
 */
function locate(event) {
	const plot = event.target instanceof Element ? event.target.closest(".plot") : null;
	const { left, width } = ruler.getBoundingClientRect();
	const box = (plot ?? ruler).getBoundingClientRect(),
	      x = clamp(event.clientX - left, 0, width);
	const { context } = startDrawing(document.createElement("canvas"), state.view);

	return {
		plot,
		x,
		y: event.clientY - box.top,
		fraction: x / width,
		lane: laneRows.findIndex(row => row === plot?.parentElement),
		surface: { context, left: 0, width, height: box.height, view: state.view },
	};
}

/** @type {(place: ReturnType<typeof locate>) => string[]} */
function describe({ plot, x, y, fraction, lane, surface }) {
	if (plot === ruler)
		return describeRuler(surface, x);
	if (lane >= 0)
		return describeLane(surface, lanes[lane], x, y);
	return charts.find(chart => chart.row === plot?.parentElement)?.describe(fraction) ?? [];
}

/** @type {(from: number, to: number) => void} */
function showBand(from, to) {
	const band = findOne("#band");

	band.hidden = false;
	band.style.left = `${ruler.offsetLeft + Math.min(from, to)}px`;
	band.style.width = `${Math.abs(to - from)}px`;
}

function hidePointer() {
	findOne("#band").hidden = findOne("#tooltip").hidden = true;
}

/** @type {(event: MouseEvent) => void} */
function hover(event) {
	const LINES_MAX = 10;
	const place = locate(event), tooltip = findOne("#tooltip");
	const lines = [...describeLosses(place.surface, place.x), ...describe(place)];
	const pixel = (state.view.to - state.view.from) / place.surface.width;

	hidePointer();
	if (!place.plot)
		return;
	if (lines.length > LINES_MAX)
		lines.splice(LINES_MAX, Infinity, `and ${lines.length - LINES_MAX} more`);
	showBand(place.x, place.x);
	tooltip.textContent = [formatTime(timeAt(place.fraction), pixel), ...lines].join("\n");
	tooltip.hidden = false;
	tooltip.style.top = `${event.clientY + 14}px`;
	tooltip.style.left =
		`${clamp(event.clientX + 14, 0, innerWidth - tooltip.offsetWidth - 24)}px`;
}

/** @type {{start: ReturnType<typeof locate>, isPanning: boolean} | null} */
let drag = null;

/** @type {(event: MouseEvent) => void} */
function press(event) {
	const start = locate(event);

	if (!start.plot || event.button)
		return;
	event.preventDefault();
	hidePointer();
	drag = { start, isPanning: event.shiftKey };
}

/** @type {(event: MouseEvent) => void} */
function move(event) {
	if (!drag)
		return hover(event);
	const { start, isPanning } = drag, place = locate(event);
	const shift = start.fraction - place.fraction;

	if (isPanning)
		show(framing(shift, 1 + shift, start.surface.view));
	else
		showBand(start.x, place.x);
}

/** @type {(fraction: number) => void} */
function showSlowestAt(fraction) {
	const REACH = 0.01;
	const found = slowestIn(state.chosen < 0 ? lanes : [lanes[state.chosen]],
				framing(fraction - REACH, fraction + REACH).view);

	if (found)
		update({
			chosen: lanes.indexOf(found.lane),
			...framing(-0.25, 1.25, found.request)
		});
}

/** @type {(event: MouseEvent) => void} */
function release(event) {
	const ended = drag, { x, fraction } = locate(event);

	drag = null;
	hidePointer();
	if (!ended)
		return;
	if (ended.isPanning)
		return remember();
	const { start } = ended;

	if (Math.abs(x - start.x) >= DRAG_MIN)
		reframe(Math.min(start.fraction, fraction), Math.max(start.fraction, fraction));
	else if (start.plot === ruler)
		findingsAt(start.surface, x)
			.slice(0, 1)
			.forEach(finding => update(framingOf(finding)));
	else if (start.lane >= 0)
		update({ chosen: start.lane });
	else if (start.plot?.closest("#latency-chart"))
		showSlowestAt(fraction);
}

// The turns of one gesture are one step for Back.
const WHEEL_REST_MS = 300;
let wheelRest = 0;

/**
 * The wheel alone scrolls the page. A pinch on a touchpad comes as Ctrl and the wheel.
 * @type {(event: WheelEvent) => void}
 */
function turnWheel(event) {
	const { plot, fraction } = locate(event), scale = 2 ** clamp(event.deltaY / 100, -1, 1);

	if (!plot || !event.ctrlKey)
		return;
	event.preventDefault();
	show(framing(fraction * (1 - scale), fraction + (1 - fraction) * scale));
	clearTimeout(wheelRest);
	wheelRest = setTimeout(remember, WHEEL_REST_MS);
}

/** @type {Record<string, string>} */
const BUTTON_OF_KEY = {
	"+": "#zoom-in",
	"=": "#zoom-in",
	"-": "#zoom-out",
	"0": "#zoom-all",
	ArrowLeft: "#pan-left",
	ArrowRight: "#pan-right",
	Escape: "#all-qps",
};

/** @type {(event: KeyboardEvent) => void} */
function pressKey(event) {
	const button = BUTTON_OF_KEY[event.key];

	if (!button || event.ctrlKey || event.altKey || event.metaKey ||
	    event.target instanceof HTMLInputElement)
		return;
	event.preventDefault();
	findOne(button).click();
}

/** @type {(event: MouseEvent) => void} */
function followLink(event) {
	const link = event.target instanceof Element ? event.target.closest("a") : null;

	if (link && !event.ctrlKey && !event.metaKey && followAddress(link.hash))
		scrollToTimeline();
}

function listen() {
	const filter = findOne("#filter");
	const rows = findOne("#rows");
	/** @type {Record<string, () => void>} */
	const buttons = {
		"#zoom-all": () => update({ view: whole }),
		"#zoom-in": () => reframe(0.25, 0.75),
		"#zoom-out": () => reframe(-0.5, 1.5),
		"#pan-left": () => reframe(-0.5, 0.5),
		"#pan-right": () => reframe(0.5, 1.5),
		"#all-qps": () => update({ chosen: -1 }),
		"#all-lanes": () => update({ showsAllLanes: !state.showsAllLanes }),
	};

	for (const [selector, action] of Object.entries(buttons))
		findOne(selector).addEventListener("click", action);
	laneRows.forEach((row, index) => {
		findOne("button", row).addEventListener("click", () => toggleLane(index));
	});
	filter.addEventListener(
		"input",
		() => show(
			{ filter: filter instanceof HTMLInputElement ? filter.value.trim() : "" }));
	rows.addEventListener("keydown", pressKey);
	addEventListener("click", followLink);
	matchMedia("(prefers-color-scheme: dark)").addEventListener("change", draw);
	rows.addEventListener("mousedown", press);
	rows.addEventListener("wheel", turnWheel, { passive: false });
	addEventListener("mousemove", move);
	addEventListener("mouseup", release);
	addEventListener("scroll", hidePointer);
	addEventListener("resize", draw);
	addEventListener("popstate", () => followAddress(location.hash));
}

listen();
draw();
if (followAddress(location.hash))
	scrollToTimeline();
