// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// Sums a lane's samples up into equal bins of the time in view.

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
 * The index of the first sample that is not over by `time`.
 * @type {(samples: Sample[], time: number) => number}
 */
function sampleAt(samples, time) {
	let low = 0, high = samples.length;

	while (low < high) {
		const middle = (low + high) >> 1;

		if (samples[middle].to < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

/** @type {(lane: Lane, view: Span) => Sample[]} */
function samplesIn({ samples }, view) {
	const first = sampleAt(samples, view.from);
	let end = first;

	while (end < samples.length && samples[end].from <= view.to)
		end++;
	return samples.slice(first, end);
}

/** @type {(bin: Bin, sample: Sample, share: number) => void} */
function addShare(bin, sample, share) {
	bin.events += sample.events * share;
	bin.errors += sample.errors * share;
	bin.bytesOut += sample.bytesOut * share;
	bin.bytesIn += sample.bytesIn * share;
	bin.mostSends = Math.max(bin.mostSends, sample.mostSends);
	bin.fewestReceives = Math.min(bin.fewestReceives, sample.fewestReceives);
	bin.timed += sample.timed * share;
	bin.latencySum += sample.timed * share * sample.meanLatency;
	bin.maxLatency = Math.max(bin.maxLatency, sample.maxLatency);
}

/**
 * A sample that covers several bins is spread evenly over them.
 * @type {(lane: Lane, view: Span, count: number) => Bin[]}
 */
function makeBins({ samples }, view, count) {
	const width = (view.to - view.from) / count;
	const sums = { events: 0, errors: 0, bytesOut: 0, bytesIn: 0 };
	const latency = { timed: 0, latencySum: 0, maxLatency: 0 };
	let next = sampleAt(samples, view.from);

	return Array.from({ length: count }, (_, index) => {
		const from = view.from + index * width;
		const to = index + 1 < count ? from + width : view.to + 0.001;
		const mostSends = next ? samples[next - 1].sends : 0;
		const fewestReceives = next ? samples[next - 1].receives : 0;
		const bin = { from, ...sums, ...latency, mostSends, fewestReceives };

		for (; next < samples.length && samples[next].from < to; next++) {
			const sample = samples[next], length = sample.to - sample.from;
			const inside = Math.min(sample.to, to) - Math.max(sample.from, from);

			addShare(bin, sample, length ? inside / length : 1);
			if (sample.to >= to)
				break;
		}
		return bin;
	});
}
