// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// The time in view and the chosen QP, which all rows share, and the ways to change them.

const SPAN_MIN = 100;
const LANES_UNFOLDED = 8;
const DRAG_MIN = 4;

/** @type {Span} */
const whole = {
	from: 0,
	to: Math.max(trace.span, SPAN_MIN)
};
const ruler = findOne("#ruler");
const laneRows = findAll(".lane");
const state = {
	view: whole,
	chosen: -1,
	showsAllLanes: false
};

findOne("#no-script").hidden = true;
findOne("#viewer").hidden = false;
const charts = CHART_KINDS.map(kind => new Chart(kind));

function drawToolbar() {
	const { view, chosen, showsAllLanes } = state, length = view.to - view.from;
	const range = findOne("#range"), allLanes = findOne("#all-lanes");

	range.textContent = `${formatTime(view.from, length / 100)} to ` +
			    `${formatTime(view.to, length / 100)} (${formatDuration(length)})`;
	range.dataset.from = String(view.from);
	range.dataset.to = String(view.to);
	findOne("#scope").textContent =
		`Charts of ${chosen < 0 ? "all QPs" : findOne("b", laneRows[chosen]).textContent}`;
	findOne("#all-qps").hidden = findOne("#requests").hidden = chosen < 0;
	allLanes.hidden = lanes.length <= LANES_UNFOLDED;
	allLanes.textContent = showsAllLanes ? "Fewer lanes" : `All ${lanes.length} lanes`;
}

function draw() {
	const { view, chosen, showsAllLanes } = state;

	drawToolbar();
	laneRows.forEach((row, index) => {
		const isChosen = index === chosen,
		      { isVisible, hasAllRequests, requests } = lanes[index];

		row.hidden = !showsAllLanes && !isChosen && index >= LANES_UNFOLDED;
		row.classList.toggle("open", isChosen && requests.length > 0);
		row.classList.toggle("partial", isChosen && isVisible && !hasAllRequests);
		findOne("button", row).setAttribute("aria-pressed", String(isChosen));
	});
	drawRuler(startDrawing(ruler, view));
	for (const chart of charts)
		chart.draw(lanes[chosen] ?? total, view);
	laneRows.forEach((row, index) => {
		if (!row.hidden)
			drawLane(startDrawing(findOne("canvas", row), view), lanes[index]);
	});
	if (chosen >= 0)
		listRequests(lanes[chosen], view);
}

/** @type {(change: Partial<typeof state>) => void} */
function update(change) {
	const view = change.view ?? state.view;
	// Beyond 2^53 ns, times are further apart than 1.
	const length = clamp(view.to - view.from, Math.max(SPAN_MIN, whole.to / 2 ** 40), whole.to);
	const from = clamp((view.from + view.to - length) / 2, 0, whole.to - length);

	Object.assign(state, change, { view: { from, to: from + length } });
	draw();
}

/** @type {(fraction: number, view?: Span) => number} */
const timeAt = (fraction, view = state.view) => view.from + fraction * (view.to - view.from);

/**
 * Shows what lies between two fractions of a view's width.
 * @type {(from: number, to: number, view?: Span) => void}
 */
const reframe = (from, to, view) =>
	update({ view: { from: timeAt(from, view), to: timeAt(to, view) } });

/** @type {(number: number) => void} */
function showFinding(number) {
	const finding = findings[number - 1];

	if (!finding)
		return;
	update({
		chosen: finding.lane,
		view: surroundings(lanes[finding.lane] ?? total, finding.time)
	});
	findOne("#timeline").scrollIntoView();
	laneRows[finding.lane]?.scrollIntoView({ block: "nearest" });
}

function followLink() {
	showFinding(Number(/^#moment-(\d+)$/.exec(location.hash)?.[1]));
}

/** @type {(index: number) => void} */
const toggleLane = index => update({ chosen: index === state.chosen ? -1 : index });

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
		reframe(shift, 1 + shift, start.surface.view);
	else
		showBand(start.x, place.x);
}

/** @type {(event: MouseEvent) => void} */
function release(event) {
	const ended = drag, { x, fraction } = locate(event);

	drag = null;
	hidePointer();
	if (!ended || ended.isPanning)
		return;
	const { start } = ended;

	if (Math.abs(x - start.x) >= DRAG_MIN)
		reframe(Math.min(start.fraction, fraction), Math.max(start.fraction, fraction));
	else if (start.plot === ruler)
		showFinding(findingsAt(start.surface, x)[0]?.number);
	else if (start.lane >= 0)
		update({ chosen: start.lane });
}

/**
 * The wheel alone scrolls the page. A pinch on a touchpad comes as Ctrl and the wheel.
 * @type {(event: WheelEvent) => void}
 */
function turnWheel(event) {
	const { plot, fraction } = locate(event), scale = 2 ** clamp(event.deltaY / 100, -1, 1);

	if (!plot || !event.ctrlKey)
		return;
	event.preventDefault();
	reframe(fraction * (1 - scale), fraction + (1 - fraction) * scale);
}

function listen() {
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
		const button = findOne("button", row);

		button.title = button.textContent ?? "";
		button.addEventListener("click", () => toggleLane(index));
	});
	// A second click on one link changes no address.
	findAll(".moment").forEach(
		(link, index) => { link.addEventListener("click", () => showFinding(index + 1)); });
	rows.addEventListener("mousedown", press);
	rows.addEventListener("wheel", turnWheel, { passive: false });
	addEventListener("mousemove", move);
	addEventListener("mouseup", release);
	addEventListener("scroll", hidePointer);
	addEventListener("resize", draw);
	addEventListener("hashchange", followLink);
}

listen();
draw();
followLink();
