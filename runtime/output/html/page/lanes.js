// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// A QP's lane: a strip of its activity, and below that, if it is chosen, its single requests.

/** @typedef {{request: WorkRequest, top: number, height: number}} Bar */

const STRIP_HEIGHT = 24;
const REQUEST_ROWS_MAX = 200;

/** @type {(lane: Lane, view: Span) => WorkRequest[]} */
const requestsIn = (lane, view) => lane.requests.filter(request => overlap(request, view));

/**
 * Gives each request the first row that is free at its post.
 * @type {(requests: WorkRequest[], top: number, room: number) => Bar[]}
 */
function stack(requests, top, room) {
	/** @type {number[]} */
	const ends = [];
	const rows = requests.map((request, index) => {
		const free = ends.findIndex(end => end < request.from);
		const spare = ends.length < room ? ends.length : index % ends.length;
		const row = free >= 0 ? free : spare;

		ends[row] = Math.max(ends[row] ?? 0, request.to);
		return row;
	});
	const pitch = Math.min(room / ends.length, 14), height = pitch > 2.5 ? pitch - 1 : pitch;

	return requests.map((request, index) =>
				    ({ request, top: top + rows[index] * pitch, height }));
}

/**
 * Sends lie above receives.
 * @type {(surface: Surface, lane: Lane) => Bar[]}
 */
function barsOf(surface, lane) {
	const requests = requestsIn(lane, surface.view);
	const sends = requests.filter(request => request.isSend);
	const receives = requests.filter(request => !request.isSend);
	const room = surface.height - STRIP_HEIGHT - 8 - marksHeight(lane);
	const sendRoom = !receives.length ? room : sends.length ? Math.floor(room * 0.6) : 0;

	if (room <= 0)
		return [];
	return [
		...stack(sends, STRIP_HEIGHT, sendRoom),
		...stack(receives, STRIP_HEIGHT + sendRoom + 4, room - sendRoom),
	];
}

/**
 * Whether only the sum of its events is known, and it is too wide on the screen to pass for one.
 * @type {(surface: Surface, period: Period) => boolean}
 */
const isWideSum = ({ view, width }, { from, to, events }) =>
	events > 0 && (to - from) * width / (view.to - view.from) > 4;

/**
 * Of a wide sum, only the first and the last event have a known time.
 * @type {(surface: Surface, lane: Lane) => Bin[]}
 */
function stripOf(surface, lane) {
	/** @type {(period: Period, time: number) => Period} */
	const single = (period, time) => ({...period, from: time, to: time, events: 1, errors: 0 });
	const periods = periodsIn(lane, surface.view)
				.flatMap(period => isWideSum(surface, period)
							   ? [single(period, period.from), single(period, period.to)]
							   : period);

	return makeBins({...lane, periods }, surface.view, Math.ceil(surface.width / 2) || 1);
}

/** @type {(surface: Surface, lane: Lane) => Period[]} */
const wideSumsOf = (surface, lane) =>
	periodsIn(lane, surface.view).filter(period => isWideSum(surface, period));

/** @type {(surface: Surface, lane: Lane) => void} */
function drawStrip(surface, lane) {
	const { context } = surface, bins = stripOf(surface, lane);
	const most = Math.max(...bins.map(bin => bin.events));

	context.fillStyle = colour("life");
	fillSpan(surface, lane, 5, STRIP_HEIGHT - 10);
	if (!lane.isVisible) {
		context.fillStyle = colour("muted");
		context.fillText("traffic not visible", 6, STRIP_HEIGHT / 2 + 0.5);
	}
	for (const sum of wideSumsOf(surface, lane)) {
		context.fillStyle = colour(sum.errors ? "failed" : "muted");
		fillSpan(surface, sum, STRIP_HEIGHT / 2, 1);
	}
	context.fillStyle = colour("send");
	bins.forEach(({ events }, index) => {
		context.globalAlpha = 0.3 + 0.7 * Math.sqrt(events / most);
		if (events)
			context.fillRect(index * 2, 5, 2, STRIP_HEIGHT - 10);
	});
	context.globalAlpha = 1;
	context.fillStyle = colour("failed");
	bins.forEach(({ errors }, index) => {
		if (errors)
			context.fillRect(index * 2 - 1, 2, 3, STRIP_HEIGHT - 4);
	});
}

/** @type {(surface: Surface, bar: Bar) => void} */
function drawBar(surface, { request, top, height }) {
	const { context } = surface, left = Math.max(xOf(surface, request.from), 0);
	const isFailed = request.kind === "failed";
	const label = isFailed ? `${request.name}: ${request.outcome}` : request.name;

	context.fillStyle = colour(request.kind);
	fillSpan(surface, request, top, isFailed ? Math.max(height, 3) : height, isFailed ? 3 : 1);
	if (height >= 11 &&
	    context.measureText(label).width + 8 < xOf(surface, request.to) - left) {
		context.fillStyle = request.kind === "flushed" ? colour("text") : colour("page");
		context.fillText(label, left + 4, top + height / 2 + 0.5);
	}
}

/** @type {(surface: Surface, lane: Lane) => void} */
function drawLane(surface, lane) {
	const bars = barsOf(surface, lane);

	drawBackdrop(surface);
	drawStrip(surface, lane);
	for (const isFailed of [false, true])
		for (const bar of bars)
			if ((bar.request.kind === "failed") === isFailed)
				drawBar(surface, bar);
	if (surface.height > STRIP_HEIGHT)
		drawMarks(surface, lane, bars);
}

/** @type {(request: WorkRequest) => string} */
function formatTook({ kind, from, to }) {
	return `${kind === "unfinished" ? "over " : ""}${formatDuration(to - from)}`;
}

/** @type {(surface: Surface, lane: Lane, x: number, y: number) => string[]} */
function describeLane(surface, lane, x, y) {
	if (y < STRIP_HEIGHT) {
		const bin = stripOf(surface, lane)[Math.floor(x / 2)];

		const sum = wideSumsOf(surface, lane).find(period => isUnder(surface, period, x));

		if (sum)
			return [`${formatCount(sum.events, "event")} within ${
				formatDuration(sum.to - sum.from)}, summed up`];
		if (!bin?.events)
			return [];
		return [formatCount(Math.ceil(bin.events), "event")].concat(
			bin.errors ? formatCount(Math.ceil(bin.errors), "error") : []);
	}
	const request =
		barsOf(surface, lane)
			.find(({ request, top, height }) => top <= y && y < top + height + 1 &&
							    isUnder(surface, request, x))
			?.request;

	if (!request)
		return [];
	return [
		`${request.name} of ${formatSize(request.bytes)}, wr_id ${request.wrId}`,
		`${formatTook(request)}, ${request.outcome}`,
	];
}

/**
 * Lists the requests in view, and if there are too many, those in the middle of it.
 * @type {(lane: Lane, view: Span) => void}
 */
function listRequests(lane, view) {
	const requests = requestsIn(lane, view), body = findOne("#requests tbody");
	const middle = requests.filter(request => request.from < (view.from + view.to) / 2).length;
	const first = clamp(middle - REQUEST_ROWS_MAX / 2, 0, requests.length - REQUEST_ROWS_MAX);
	const listed = requests.slice(first, first + REQUEST_ROWS_MAX);

	forgetOrder(findOne("#requests table"));
	findOne("#requests summary").textContent =
		`${formatCount(requests.length, "request")} in view` +
		(listed.length < requests.length ? `, ${listed.length} listed` : "");
	const marked = new Map(findingsOn(lane).map(finding => [requestOf(finding), finding]));

	body.replaceChildren();
	for (const request of listed) {
		const row = append(body, "tr", request.kind === "failed" ? "bad" : "");
		const finding = marked.get(request);

		row.classList.toggle("marked", !!finding);

		append(row, "td", "n", formatTime(request.from, 1));
		append(row, "td", "", request.name);
		append(row, "td", "n", formatSize(request.bytes));
		append(row, "td", "n", request.wrId);
		append(row, "td", "n", formatTook(request));
		append(row, "td", "", request.outcome + (finding ? `; ${labelOf(finding)}` : ""));
	}
}

/**
 * The time around a moment that holds its nearest events, and the sends in flight at it.
 * @type {(lane: Lane, time: number) => Span}
 */
function surroundings(lane, time) {
	const NEIGHBOURS = 60;
	const distances =
		lane.periods.map(({ from }) => Math.abs(from - time)).sort((a, b) => a - b);
	let radius = distances[Math.min(NEIGHBOURS, distances.length - 1)] || trace.span / 20;

	for (const { isSend, kind, from, to } of requestsIn(lane, { from: time, to: time }))
		if (isSend)
			radius = Math.max(radius, time - from,
					  kind === "unfinished" ? 0 : to - time);
	return { from: time - radius * 1.2, to: time + radius * 1.2 };
}

/**
 * The slowest of these lanes' kept requests that ended in a span.
 * @type {(among: Lane[], span: Span) => {lane: Lane, request: WorkRequest} | undefined}
 */
function slowestIn(among, span) {
	return among
		.flatMap(lane => lane.requests
					 .filter(({ isTimed, to }) => isTimed && span.from <= to &&
								      to <= span.to)
					 .map(request => ({ lane, request })))
		.sort((a, b) => b.request.to - b.request.from - (a.request.to - a.request.from))[0];
}
