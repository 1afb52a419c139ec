// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// Reads what ibtap put in the page. Times are in ns from the trace's first event.
"use strict";

/**
 * @typedef {{from: number, to: number}} Span
 * @typedef {Span & {lost: number, skipped: number}} Loss
 * @typedef {[number, number, number, number, number, number, number, string]} RawRequest
 * @typedef {Span & {isVisible: boolean, hasAllRequests: boolean, usesSrq: boolean}} LaneFacts
 * @typedef {LaneFacts & {periods: number[][], requests: RawRequest[]}} RawLane
 * @typedef {LaneFacts & {periods: Period[], requests: WorkRequest[]}} Lane
 * @typedef {ReturnType<typeof readPeriod>} Period
 * @typedef {ReturnType<typeof readRequest>} WorkRequest
 * @typedef {Record<number, string>} Names
 * @typedef {{losses: Loss[], portGains: (Span & {gains: number[]})[]}} Troubles
 * @typedef {Troubles & {span: number, opcodes: Names, statuses: Names}} TraceFacts
 */

/** @type {(selector: string, within?: ParentNode) => HTMLElement[]} */
const findAll = (selector, within = document) => Array.from(within.querySelectorAll(selector));

/** @type {(selector: string, within?: ParentNode) => HTMLElement} */
function findOne(selector, within = document) {
	const [found] = findAll(selector, within);

	if (!found)
		throw new Error(`the page lacks ${selector}`);
	return found;
}

/** @type {(parent: Element, tag: string, className?: string, text?: string) => HTMLElement} */
function append(parent, tag, className = "", text = "") {
	const child = document.createElement(tag);

	child.className = className;
	child.textContent = text;
	return parent.appendChild(child);
}

/** @type {TraceFacts & {total: RawLane, lanes: RawLane[]}} */
const trace = JSON.parse(findOne("#data").textContent ?? "");

/**
 * @param {number[]} columns
 * @param {number} from
 */
function readPeriod(columns, from) {
	const [length, events, errors, bytesOut, bytesIn] = columns.slice(1);
	const [timed, meanLatency, maxLatency] = columns.slice(6);
	const [sends, receives, mostSends, fewestReceives] = columns.slice(9);
	const traffic = { from, to: from + length, events, errors, bytesOut, bytesIn };

	return {
		...traffic,
		timed,
		meanLatency,
		maxLatency,
		sends,
		receives,
		mostSends,
		fewestReceives
	};
}

/** @param {RawRequest} columns */
function readRequest([from, length, isSend, opcode, status, bytes, isSignaled, wrId]) {
	const name = isSend ? trace.opcodes[opcode] ?? `opcode ${opcode}` : "receive";
	let outcome = trace.statuses[status] ?? `status ${status}`;
	/** @type {"send" | "receive" | "failed" | "flushed" | "unfinished"} */
	let kind = isSend ? "send" : "receive";

	if (status === -1) {
		kind = "unfinished";
		outcome = isSignaled ? "no completion" : "unsignaled, and no later completion";
	} else if (status) {
		kind = outcome === "WR_FLUSH_ERR" ? "flushed" : "failed";
	} else if (!isSignaled) {
		outcome = "unsignaled; ends with a later completion";
	}
	const isTimed = kind === "send" && !!isSignaled;

	return {
		from,
		to: from + length,
		isSend: !!isSend,
		isTimed,
		name,
		kind,
		outcome,
		bytes,
		wrId
	};
}

/**
 * A request that fails takes its bytes back, from the latest posts before it.
 * @type {(periods: Period[]) => Period[]}
 */
function settleBytes(periods) {
	for (const key of /** @type {const} */ (["bytesOut", "bytesIn"]))
		periods.reduceRight((debt, period) => {
			const rest = period[key] + debt;

			period[key] = Math.max(rest, 0);
			return Math.min(rest, 0);
		}, 0);
	return periods;
}

/** @type {(raw: RawLane) => Lane} */
function readLane(raw) {
	let from = 0;

	return {
		...raw,
		periods: settleBytes(
			raw.periods.map(columns => readPeriod(columns, from += columns[0]))),
		requests: raw.requests.map(readRequest).sort((a, b) => a.from - b.from),
	};
}

const total = readLane(trace.total);
const lanes = trace.lanes.map(readLane);

/** @type {(element: HTMLElement) => number} */
const timeOf = element => Number(element.dataset.time);

/** @type {(parts: Iterable<Element>) => string} */
const textOf = parts => Array.from(parts, part => part.textContent?.trim()).join("  ");

/**
 * @param {HTMLElement} element
 * @param {number} index
 */
function readFinding(element, index) {
	return {
		number: index + 1,
		time: timeOf(element),
		lane: Number(element.dataset.lane),
		text: textOf(findAll(".cause, .where", element)),
		posted: Number(element.dataset.request),
		key: element.dataset.key ?? "",
		cited: findAll(".cited", element)
			       .map(event => ({ time: timeOf(event), text: textOf([event]) })),
	};
}

/** @typedef {ReturnType<typeof readFinding>} Finding */
const findings = findAll(".finding").map(readFinding);

const connectionEvents =
	findAll("#connections tr[data-time]").map(row => ({
							  time: timeOf(row),
							  isFailure: row.classList.contains("bad"),
							  text: textOf(row.children),
						  }));

/** @type {(a: Span, b: Span) => boolean} */
const overlap = (a, b) => a.from <= b.to && b.from <= a.to;
