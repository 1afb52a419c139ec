// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// Throughput, latency and queue depth, drawn by dygraphs.

/**
 * @typedef {object} Curve
 * @property {string} name
 * @property {string} kind - its class, and the name of its colour
 * @property {(bin: Bin, width: number, from: number) => number | null} value
 *
 * @typedef {object} ChartKind
 * @property {string} id
 * @property {string} title
 * @property {Curve[]} curves
 * @property {(value: number) => string} format
 * @property {(least: number, most: number) => number[]} ticks - the outer two are the range
 * @property {DygraphOptions} options
 * @property {(lane: Lane) => string} [whyEmpty]
 * @property {boolean} [isOfPorts] - and so the same for every lane
 */

/** @type {(most: number, step: number) => number[]} */
function linearTicks(most, step) {
	const length = Math.max(Math.ceil(most / step), 1) + 1;

	return Array.from({ length }, (_, index) => index * step);
}

/** @type {ChartKind["ticks"]} */
function powersOfTen(least, most) {
	const low = Math.floor(Math.log10(least)), high = Math.floor(Math.log10(most)) + 1;
	const step = Math.ceil((high - low) / 3), length = Math.ceil((high - low) / step) + 1;

	return Array.from({ length }, (_, index) => 10 ** (low + index * step));
}

/** @type {(bytes: number, ns: number) => number} */
const rate = (bytes, ns) => Math.max(bytes, 0) * 1e9 / ns;

/** @type {(value: number) => number} */
const roundUpBinary = value => 2 ** Math.ceil(Math.log2(Math.max(value, 1)));

const AREA = {
	stepPlot: true,
	fillGraph: true,
	fillAlpha: 0.12,
	strokeWidth: 1.25
};

/** @type {Pick<ChartKind, "format" | "ticks" | "options">} */
const QUEUE_CHART = {
	format: String,
	ticks: (_, most) => linearTicks(most, roundUp(most / 3)),
	options: AREA
};

/** @type {ChartKind[]} */
const CHART_KINDS = [
	{
		id: "throughput",
		title: "Throughput",
		curves: [
			{
				name: "sent, written",
				kind: "send",
				value: (bin, ns) => rate(bin.bytesOut, ns)
			},
			{
				name: "received, read",
				kind: "receive",
				value: (bin, ns) => rate(bin.bytesIn, ns)
			},
		],
		format: value => `${formatSize(value)}/s`,
		ticks: (_, most) => linearTicks(most, roundUpBinary(most / 3)),
		options: AREA,
	},
	{
		id: "latency",
		title: "Send latency",
		curves: [
			{
				name: "longest",
				kind: "longest",
				value: bin => bin.timed ? bin.maxLatency || 1 : null
			},
			{
				name: "mean",
				kind: "send",
				value: bin => bin.timed ? bin.latencySum / bin.timed || 1 : null
			},
		],
		format: formatDuration,
		ticks: powersOfTen,
		options: { logscale: true, drawPoints: true, pointSize: 1.75, strokeWidth: 0 },
	},
	{
		...QUEUE_CHART,
		id: "sends",
		title: "Send queue",
		curves: [{ name: "most outstanding", kind: "send", value: bin => bin.mostSends }],
	},
	{
		...QUEUE_CHART,
		id: "receives",
		title: "Receive queue",
		curves: [
			{ name: "fewest posted", kind: "receive", value: bin => bin.fewestReceives }
		],
		whyEmpty: lane => lane.usesSrq ? "this QP takes its receives from an SRQ" : "",
	},
];

/**
 * A counter is read once a second, so its gain is spread over the time between two readings.
 * @type {(name: string, kind: string, index: number) => Curve}
 */
const portCurve = (name, kind, index) => ({
	name,
	kind,
	value: (_, width, from) => trace.portGains.reduce(
		(sum, span) => {
			const shared = Math.min(span.to, from + width) - Math.max(span.from, from);

			return sum + (shared > 0 ? rate(span.gains[index] * shared /
								(span.to - span.from),
							width)
						 : 0);
		},
		0),
});

if (trace.portGains.length)
	CHART_KINDS.push({
		...QUEUE_CHART,
		id: "ports",
		title: "Counters of all ports",
		curves: [
			portCurve("retransmissions", "failed", 0),
			portCurve("congestion", "unfinished", 1),
			portCurve("other errors", "longest", 2),
		],
		format: value => `${Number(value.toPrecision(3))}/s`,
		isOfPorts: true,
	});

const BINS_MAX = 320;

/**
 * A request's bytes count at one instant, so bins with few events would show rates that no link
 * has. The other charts can be as fine as the screen, but no finer than what is known.
 * @type {(kind: ChartKind, lane: Lane, view: Span) => number}
 */
function binCount(kind, lane, view) {
	const known = kind.isOfPorts
			      ? BINS_MAX
			      : clamp(Math.floor((view.to - view.from) / coarseness(lane, view)), 1,
				      BINS_MAX);

	if (kind.id !== "throughput")
		return known;
	const events = makeBins(lane, view, 1)[0].events;

	return Math.min(clamp(Math.round(events / 8), 10, BINS_MAX), known);
}

/** @type {(kind: ChartKind, lane: Lane, view: Span) => string} */
function whyEmpty(kind, lane, view) {
	if (kind.isOfPorts)
		return "";
	if (!lane.isVisible)
		return "not visible";
	if (coarseness(lane, view) > view.to - view.from)
		return "only sums are kept here: zoom out";
	return kind.whyEmpty?.(lane) ?? "";
}

// Its legend writes style attributes, which the page's policy forbids, even when it is hidden.
Dygraph.PLUGINS.splice(Dygraph.PLUGINS.indexOf(Dygraph.Plugins.Legend), 1);

class Chart {
	/** @param {ChartKind} kind */
	constructor(kind) {
		this.kind = kind;
		this.row = append(findOne("#charts"), "div", "row chart");
		this.row.id = `${kind.id}-chart`;
		const label = append(this.row, "div", "label");

		append(label, "b", "", kind.title);
		for (const curve of kind.curves)
			append(label, "span", `key ${curve.kind}`, curve.name);
		const plot = append(this.row, "div", "plot");
		const frame = append(plot, "div", "graph");

		this.note = append(plot, "span", "note");
		/** @type {Span} */
		this.view = { from: 0, to: 1 };
		/** @type {DygraphRow[]} */
		this.rows = [];
		/** @type {number[]} */
		this.ticks = [];
		this.graph = new Dygraph(frame, [[1, ...kind.curves.map(() => 1)]], this.options());
	}

	/** @returns {DygraphOptions} */
	options() {
		const { curves, format } = this.kind;
		const ticker = () => this.ticks.map(v => ({ v, label: format(v) }));

		return {
			...this.kind.options,
			labels: ["time", ...curves.map(curve => curve.name)],
			axes: {
				x: { drawAxis: false, drawGrid: false },
				// With its two gaps of 3, this is --axis-width.
				y: { axisLabelWidth: 70, ticker },
			},
			underlayCallback: (context, area) => {
				const { x: left, w: width, h: height } = area;

				drawBackdrop({ context, left, width, height, view: this.view });
			},
			interactionModel: {},
			highlightCircleSize: 0,
			axisLabelFontSize: 11,
			rightGap: 0,
			yRangePad: 7,
		};
	}

	/** @type {(lane: Lane, view: Span) => void} */
	draw(lane, view) {
		const { curves, options } = this.kind;
		const count = binCount(this.kind, lane, view),
		      width = (view.to - view.from) / count;
		const reason = whyEmpty(this.kind, lane, view);
		const offset = options.stepPlot ? 0 : width / 2;
		const cells =
			makeBins(lane, view, count)
				.map((bin, index) => curves.map(
					     curve => reason ? null
							     : curve.value(bin, width,
									   view.from +
										   index * width)));
		const values = cells.flat().flatMap(value => value ?? []);

		this.view = view;
		this.rows = cells.map((row, index) => [view.from + index * width + offset, ...row]);
		this.ticks = values.length
				     ? this.kind.ticks(Math.min(...values), Math.max(...values))
				     : [];
		this.note.textContent =
			reason || (values.length ? "" : "no signaled send to time here");
		this.graph.resize();
		this.graph.updateOptions({
			file: options.stepPlot ? [...this.rows, [view.to, ...cells[count - 1]]]
					       : this.rows,
			colors: curves.map(curve => colour(curve.kind)),
			axisLineColor: colour("border"),
			gridLineColor: colour("border"),
			dateWindow: [view.from, view.to],
			valueRange: [this.ticks[0] ?? 1, this.ticks[this.ticks.length - 1] ?? 10],
		});
	}

	/** @type {(fraction: number) => string[]} */
	describe(fraction) {
		const count = this.rows.length;
		const row = this.rows[clamp(Math.floor(fraction * count), 0, count - 1)];
		const lines = this.kind.curves.flatMap(({ name }, index) => {
			const value = row[index + 1];

			return value === null ? [] : `${name}: ${this.kind.format(value)}`;
		});
		const width = formatDuration((this.view.to - this.view.from) / count);

		return lines.length ? [...lines, `over ${width}`] : [];
	}
}
