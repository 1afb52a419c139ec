// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// A finding on its lane: a frame round its request, and a line of text for each event that it cites.

const MARK_HEIGHT = 15;
const MARKS_MAX = 5;

/** @type {(lane: Lane) => Finding[]} */
const findingsOn = lane => findings.filter(finding => lanes[finding.lane] === lane);

/** @type {(finding: Finding) => string} */
const labelOf = ({ number, key }) => `finding ${number}${key ? `, ${key}` : ""}`;

/**
 * Those of one call have one time, and the one that failed is meant.
 * @type {(finding: Finding) => WorkRequest | undefined}
 */
function requestOf({ lane, posted }) {
	const call = lanes[lane].requests.filter(request => request.from === posted);

	return call.find(request => request.kind === "failed") ?? call[0];
}

/** @type {(lane: Lane) => {time: number, text: string, kind: string}[]} */
function marksOf(lane) {
	return findingsOn(lane)
		.flatMap(finding => [...finding.cited.map(event => ({...event, kind: "text" })),
				     ...finding.posted < 0 ? [] : [{
					     time: finding.posted,
					     text: `the request of ${labelOf(finding)}`,
					     kind: "failed"
				     }],
	])
		.slice(0, MARKS_MAX)
		.sort((a, b) => a.time - b.time);
}

/** @type {(lane: Lane) => number} */
const marksHeight = lane => marksOf(lane).length * MARK_HEIGHT;

/**
 * One that is out of view stands at that edge, and says how far away it is.
 * @type {(mark: {time: number, text: string}, view: Span) => string}
 */
function captionOf({ time, text }, view) {
	if (time < view.from)
		return `\u2190 ${text}, ${formatDuration(view.from - time)} earlier`;
	return time > view.to ? `${text}, ${formatDuration(time - view.to)} later \u2192` : text;
}

/** @type {(surface: Surface, lane: Lane, bars: Bar[]) => void} */
function drawMarks(surface, lane, bars) {
	const { context, view, width, height } = surface, marks = marksOf(lane);
	const marked = findingsOn(lane).map(requestOf);

	context.strokeStyle = colour("text");
	context.lineWidth = 1.5;
	for (const { request, top, height } of bars.filter(bar => marked.includes(bar.request))) {
		const left = xOf(surface, request.from);

		context.strokeRect(left - 2, top - 1.5,
				   Math.max(xOf(surface, request.to) - left, 3) + 4,
				   Math.max(height, 3) + 3);
	}
	/** @type {(index: number) => number} */
	const yOf = index => height - (marks.length - index - 0.5) * MARK_HEIGHT - 2;

	// The lines come first, so that none crosses a caption.
	marks.forEach(({ time, kind }, index) => {
		context.fillStyle = colour(kind);
		fillSpan(surface, { from: time, to: time }, STRIP_HEIGHT - 4,
			 yOf(index) - STRIP_HEIGHT + 10);
	});
	marks.forEach((mark, index) => {
		const y = yOf(index);
		const x = clamp(xOf(surface, mark.time), 0, width), caption = captionOf(mark, view);
		const size = context.measureText(caption).width;
		const left = Math.max(x + 5 + size < width ? x + 5 : x - 5 - size, 2);

		context.fillStyle = colour("page");
		context.fillRect(left - 1, y - 7, size + 2, 14);
		context.fillStyle = colour(mark.kind);
		context.fillText(caption, left, y);
	});
}
