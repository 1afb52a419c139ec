// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// Sums a lane's periods up into equal bins of the time in view.

/**
 * @typedef {object} Bin
 * @property {number} from
 * @property {number} events
 * @property {number} errors
 * @property {number} bytesOut
 * @property {number} bytesIn
 * @property {number} timed
 * @property {number} latencySum
 * @property {number} maxLatency
 * @property {number} mostSends
 * @property {number} fewestReceives
 */

/**
 * The index of the first period that is not over by `time`.
 * @type {(periods: Period[], time: number) => number}
 */
function periodAt(periods, time) {
	let low = 0, high = periods.length;

	while (low < high) {
		const middle = (low + high) >> 1;

		if (periods[middle].to < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/** @type {(lane: Lane, view: Span) => Period[]} */
function periodsIn({ periods }, view) {
	const first = periodAt(periods, view.from);
	let end = first;

	while (end < periods.length && periods[end].from <= view.to)
		end++;
	return periods.slice(first, end);
}

/**
 * The longest time in view of which only sums are known.
 * @type {(lane: Lane, view: Span) => number}
 */
function coarseness(lane, view) {
	return periodsIn(lane, view)
		.reduce((most, { from, to, events }) => events ? Math.max(most, to - from) : most,
			0);
}

/** @type {(bin: Bin, period: Period, share: number) => void} */
function addShare(bin, period, share) {
	bin.events += period.events * share;
	bin.errors += period.errors * share;
	bin.bytesOut += period.bytesOut * share;
	bin.bytesIn += period.bytesIn * share;
	bin.mostSends = Math.max(bin.mostSends, period.mostSends);
	bin.fewestReceives = Math.min(bin.fewestReceives, period.fewestReceives);
	bin.timed += period.timed * share;
	bin.latencySum += period.timed * share * period.meanLatency;
	bin.maxLatency = Math.max(bin.maxLatency, period.maxLatency);
}

/**
 * A period that covers several bins is spread evenly over them.
 * @type {(lane: Lane, view: Span, count: number) => Bin[]}
 */
function makeBins({ periods }, view, count) {
	const width = (view.to - view.from) / count;
	const sums = { events: 0, errors: 0, bytesOut: 0, bytesIn: 0 };
	const latency = { timed: 0, latencySum: 0, maxLatency: 0 };
	let next = periodAt(periods, view.from);

	return Array.from({ length: count }, (_, index) => {
		const from = view.from + index * width;
		const to = index + 1 < count ? from + width : view.to + 0.001;
		const mostSends = next ? periods[next - 1].sends : 0;
		const fewestReceives = next ? periods[next - 1].receives : 0;
		const bin = { from, ...sums, ...latency, mostSends, fewestReceives };

		for (; next < periods.length && periods[next].from < to; next++) {
			const period = periods[next], length = period.to - period.from;
			const inside = Math.min(period.to, to) - Math.max(period.from, from);

			addShare(bin, period, length ? inside / length : 1);
			if (period.to >= to)
				break;
		}
		return bin;
	});
}
