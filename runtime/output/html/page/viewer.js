// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// The time in view and the chosen QP, which all rows share, and which the address holds.

const SPAN_MIN = 100;
const LANES_UNFOLDED = 8;

/** @type {Span} */
const whole = {
	from: 0,
	to: Math.max(trace.span, SPAN_MIN)
};
const ruler = findOne("#ruler");
const laneRows = findAll(".lane").sort((a, b) => Number(a.dataset.lane) - Number(b.dataset.lane));
const state = {
	view: whole,
	chosen: -1,
	showsAllLanes: false,
	filter: ""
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
	allLanes.hidden = lanes.length <= LANES_UNFOLDED || !!state.filter;
	allLanes.textContent = showsAllLanes ? "Fewer lanes" : `All ${lanes.length} lanes`;
}

/**
 * Each word must be there, and a number must be whole: "rank 1" does not find rank 12. What a lane
 * is comes before where it leads, so peers are searched only if that finds nothing.
 * @type {(filter: string) => HTMLElement[]}
 */
function matchingRows(filter) {
	const terms = filter.toLowerCase().match(/(?:rank|qp|queue)\s*\d+|\S+/g) ?? [];
	const patterns =
		terms.map(term => new RegExp(term.replace(/[^\w\s]/g, "\\$&")
						     .replace(/^(rank|qp|queue)\s*/, "$1 ?")
						     .replace(/^\d/, "(?<!\\d)$&")
						     .replace(/\d$/, "$&(?!\\d)"),
					     "i"));
	/** @type {(withPeer: boolean) => HTMLElement[]} */
	const search = withPeer => laneRows.filter(row => {
		const label = Array.from(findOne("button", row).childNodes);
		const text =
			[row.parentElement?.firstChild, ...withPeer ? label : label.slice(0, -1)]
				.map(part => part?.textContent)
				.join(" ");

		return patterns.every(pattern => pattern.test(text));
	});
	const own = search(false);

	return own.length ? own : search(true);
}

function arrangeLanes() {
	const { chosen, showsAllLanes, filter } = state;
	const shown = filter ? matchingRows(filter)
			     : laneRows.slice(0, showsAllLanes ? Infinity : LANES_UNFOLDED);

	laneRows.forEach((row, index) => {
		const isChosen = index === chosen,
		      { isVisible, hasAllRequests, requests } = lanes[index];

		row.hidden = !isChosen && !shown.includes(row);
		row.classList.toggle(
			"open", isChosen && requests.length + marksOf(lanes[index]).length > 0);
		row.classList.toggle("partial", isChosen && isVisible && !hasAllRequests);
		findOne("button", row).setAttribute("aria-pressed", String(isChosen));
	});
	for (const group of findAll(".group"))
		group.hidden = findAll(".lane", group).every(row => row.hidden);
	findOne("#matches").textContent =
		filter ? `${shown.length} of ${formatCount(lanes.length, "lane")}` : "";
}

function draw() {
	const { view, chosen } = state;

	drawToolbar();
	arrangeLanes();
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
function show(change) {
	const view = change.view ?? state.view;
	// Beyond 2^53 ns, times are further apart than 1.
	const length = clamp(view.to - view.from, Math.max(SPAN_MIN, whole.to / 2 ** 40), whole.to);
	const from = clamp((view.from + view.to - length) / 2, 0, whole.to - length);

	Object.assign(state, change, { view: { from, to: from + length } });
	draw();
}

function address() {
	const { view, chosen } = state;

	return `#from=${Math.round(view.from)}&to=${Math.round(view.to)}${
		chosen < 0 ? "" : `&lane=${chosen}`}`;
}

let shownAddress = address();

// Makes what is shown a step that Back returns from.
function remember() {
	if (address() !== shownAddress)
		history.pushState(null, "", shownAddress = address());
}

/** @type {(change: Partial<typeof state>) => void} */
function update(change) {
	show(change);
	remember();
}

/** @type {(fraction: number, view?: Span) => number} */
const timeAt = (fraction, view = state.view) => view.from + fraction * (view.to - view.from);

/**
 * What lies between two fractions of a view's width.
 * @type {(from: number, to: number, view?: Span) => {view: Span}}
 */
const framing = (from, to, view) => ({ view: { from: timeAt(from, view), to: timeAt(to, view) } });

/** @type {(from: number, to: number) => void} */
const reframe = (from, to) => update(framing(from, to));

/**
 * It takes in the cited events that are not much further away than the rest.
 * @type {(finding: Finding) => {chosen: number, view: Span}}
 */
function framingOf({ lane, time, posted, cited }) {
	const CITED_REACH = 10;
	const near = surroundings(lanes[lane] ?? total, time), length = near.to - near.from;
	const times = cited.map(event => event.time)
			      .filter(other => Math.abs(other - time) < CITED_REACH * length)
			      .concat(posted < 0 ? [] : posted);

	return {
		chosen: lane,
		view: {
			from: Math.min(near.from, ...times.map(other => other - length / 20)),
			to: Math.max(near.to, ...times.map(other => other + length / 20))
		}
	};
}

function scrollToTimeline() {
	findOne("#timeline").scrollIntoView();
	laneRows[state.chosen]?.scrollIntoView({ block: "nearest" });
	findOne("#rows").focus({ preventScroll: true });
}

/**
 * Returns whether the address is one of the timeline's. Any other leaves the timeline as it is.
 * @type {(hash: string) => boolean}
 */
function followAddress(hash) {
	const finding = findings[Number(/^#moment-(\d+)$/.exec(hash)?.[1]) - 1];
	const fields = new URLSearchParams(hash.slice(1));
	const [from, to, lane] =
		["from", "to", "lane"].map(name => Number(fields.get(name) ?? NaN));
	const isRange = Number.isFinite(from + to) && from <= to;

	if (finding)
		show(framingOf(finding));
	else if (isRange)
		show({ view: { from, to }, chosen: lanes[lane] ? lane : -1 });
	else if (!hash)
		show({ view: whole, chosen: -1 });
	shownAddress = address();
	return !!finding || isRange;
}

/** @type {(index: number) => void} */
const toggleLane = index => update({ chosen: index === state.chosen ? -1 : index });
