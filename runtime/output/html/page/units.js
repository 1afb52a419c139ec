// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// Numbers in words, and round numbers for axes.

/** @type {(value: number, step: number, units: string[]) => string} */
function inUnits(value, step, units) {
	let unit = 0;

	for (; Math.abs(value) >= 999.5 && unit + 1 < units.length; unit++)
		value /= step;
	return `${Number(value.toPrecision(3))} ${units[unit]}`;
}

/** @type {(ns: number) => string} */
const formatDuration = ns => inUnits(ns, 1000, ["ns", "µs", "ms", "s"]);

/** @type {(bytes: number) => string} */
const formatSize = bytes => inUnits(bytes, 1024, ["B", "KiB", "MiB", "GiB", "TiB"]);

/** @type {(count: number, noun: string) => string} */
const formatCount = (count, noun) => `${count} ${noun}${count === 1 ? "" : "s"}`;

/** @type {(value: number, low: number, high: number) => number} */
const clamp = (value, low, high) => Math.max(low, Math.min(value, high));

/**
 * In seconds, with the digits that tell times `step` apart.
 * @type {(ns: number, step: number) => string}
 */
function formatTime(ns, step) {
	return `${(ns / 1e9).toFixed(clamp(9 - Math.floor(Math.log10(step)), 0, 9))} s`;
}

/**
 * The least of 1, 2, 5, 10, 20, ... that is at least `value`.
 * @type {(value: number) => number}
 */
function roundUp(value) {
	const power = 10 ** Math.floor(Math.log10(Math.max(value, 1)));

	return power * ([1, 2, 5].find(factor => factor * power >= value) ?? 10);
}
