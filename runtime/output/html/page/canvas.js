// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// What every row of the timeline draws alike: the grid, losses and findings. And the ruler.

/**
 * @typedef {object} Surface
 * @property {CanvasRenderingContext2D} context
 * @property {number} left
 * @property {number} width
 * @property {number} height
 * @property {Span} view
 */

const pageStyle = getComputedStyle(document.documentElement);

/** @type {(name: string) => string} */
const colour = name => pageStyle.getPropertyValue(`--${name}`).trim();

/** @type {(surface: Surface, time: number) => number} */
function xOf({ left, width, view }, time) {
	return left + clamp((time - view.from) / (view.to - view.from), -1, 2) * width;
}

/** @type {(surface: Surface, span: Span, top: number, height: number, least?: number) => void} */
function fillSpan(surface, span, top, height, least = 1) {
	const x = xOf(surface, span.from), width = Math.max(xOf(surface, span.to) - x, least);

	if (overlap(span, surface.view))
		surface.context.fillRect(Math.min(x, surface.left + surface.width - least), top,
					 width, height);
}

/** @type {(surface: Surface) => {step: number, times: number[]}} */
function ticksOf({ view, width }) {
	const step = roundUp((view.to - view.from) * 105 / Math.max(width, 105));
	const first = Math.ceil(view.from / step), length = Math.floor(view.to / step) - first + 1;

	return { step, times: Array.from({ length }, (_, index) => (first + index) * step) };
}

/** @type {(surface: Surface) => void} */
function drawBackdrop(surface) {
	const { context, height } = surface;

	context.fillStyle = colour("grid");
	for (const time of ticksOf(surface).times)
		context.fillRect(Math.round(xOf(surface, time)), 0, 1, height);
	context.fillStyle = colour("loss");
	for (const loss of trace.losses)
		fillSpan(surface, loss, 0, height, 3);
	context.fillStyle = colour("finding-line");
	for (const { time } of findings)
		fillSpan(surface, { from: time, to: time }, 0, height);
}

/**
 * Clears the canvas, and gives it as many pixels as the screen does.
 * @type {(canvas: HTMLElement, view: Span) => Surface}
 */
function startDrawing(canvas, view) {
	const context = canvas instanceof HTMLCanvasElement && canvas.getContext("2d");
	const width = canvas.clientWidth, height = canvas.clientHeight;

	if (!context)
		throw new Error("this browser cannot draw");
	context.canvas.width = width * devicePixelRatio;
	context.canvas.height = height * devicePixelRatio;
	context.scale(devicePixelRatio, devicePixelRatio);
	context.font = `11px ${pageStyle.fontFamily}`;
	context.textBaseline = "middle";
	return { context, left: 0, width, height, view };
}

const BADGE_WIDTH = 20;

/**
 * The findings in view. One too close to the one before it shares that one's badge.
 * @type {(surface: Surface) => {x: number, members: typeof findings}[]}
 */
function badgesOf(surface) {
	/** @type {ReturnType<typeof badgesOf>} */
	const badges = [];

	for (const finding of findings) {
		const { time } = finding, last = badges[badges.length - 1];
		const x =
			clamp(xOf(surface, time), BADGE_WIDTH / 2, surface.width - BADGE_WIDTH / 2);

		if (!overlap({ from: time, to: time }, surface.view))
			continue;
		if (last && x - last.x < BADGE_WIDTH * 1.7)
			last.members.push(finding);
		else
			badges.push({ x, members: [finding] });
	}
	return badges;
}

/** @type {(surface: Surface) => void} */
function drawRuler(surface) {
	const { context, width, height } = surface, { step, times } = ticksOf(surface);

	drawBackdrop(surface);
	context.fillStyle = colour("muted");
	context.strokeStyle = colour("page");
	context.lineWidth = 4;
	for (const time of times) {
		const label = formatTime(time, step), x = xOf(surface, time) + 4;

		if (x + context.measureText(label).width >= width)
			continue;
		context.strokeText(label, x, 9);
		context.fillText(label, x, 9);
	}
	for (const { time, isFailure } of connectionEvents) {
		context.fillStyle = colour(isFailure ? "failed" : "muted");
		fillSpan(surface, { from: time, to: time }, height - 7, 7, 2);
	}
	context.textAlign = "center";
	for (const { x, members } of badgesOf(surface)) {
		const label = `${members[0].number}${members.length > 1 ? "+" : ""}`;
		const size = Math.max(BADGE_WIDTH, context.measureText(label).width + 4);

		context.fillStyle = colour("failed");
		context.fillRect(x - size / 2, 18, size, 17);
		context.fillStyle = colour("page");
		context.fillText(label, x, 27);
	}
}

/** @type {(surface: Surface, x: number) => typeof findings} */
function findingsAt(surface, x) {
	return badgesOf(surface).find(badge => Math.abs(badge.x - x) <= BADGE_WIDTH / 2)?.members ??
	       [];
}

/** @type {(surface: Surface, span: Span, x: number) => boolean} */
const isUnder = (surface, span, x) =>
	xOf(surface, span.from) - 3 <= x && x <= xOf(surface, span.to) + 3;

/** @type {(surface: Surface, x: number) => string[]} */
function describeRuler(surface, x) {
	return [
		...findingsAt(surface, x).map(({ number, text }) => `Finding ${number}: ${text}`),
		...connectionEvents
			.filter(({ time }) => isUnder(surface, { from: time, to: time }, x))
			.map(({ text }) => text),
	];
}

/** @type {(surface: Surface, x: number) => string[]} */
function describeLosses(surface, x) {
	let lost = 0, skipped = 0;

	for (const loss of trace.losses.filter(span => isUnder(surface, span, x))) {
		lost += loss.lost;
		skipped += loss.skipped;
	}
	return [
		lost ? `${formatCount(lost, "event")} lost` : "",
		skipped ? `${formatCount(skipped, "call")} unrecorded` : "",
	].filter(Boolean);
}
