// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// The part of dygraphs that the page uses, for the type checker.

interface DygraphAxis {
	drawAxis?: boolean;
	drawGrid?: boolean;
	axisLabelWidth?: number;
	ticker?: (min: number, max: number) => {
		v: number;
		label: string
	}[];
}

interface DygraphArea {
	x: number;
	y: number;
	w: number;
	h: number;
}

type DygraphRow = (number|null)[];

interface DygraphOptions {
	file?: DygraphRow[];
	labels?: string[];
	colors?: string[];
	dateWindow?: number[];
	valueRange?: number[];
	axes?: { x: DygraphAxis; y: DygraphAxis };
	underlayCallback?: (context: CanvasRenderingContext2D, area: DygraphArea) => void;
	interactionModel?: object;
	highlightCircleSize?: number;
	axisLabelFontSize?: number;
	axisLineColor?: string;
	gridLineColor?: string;
	rightGap?: number;
	yRangePad?: number;
	strokeWidth?: number;
	stepPlot?: boolean;
	fillGraph?: boolean;
	fillAlpha?: number;
	drawPoints?: boolean;
	pointSize?: number;
	logscale?: boolean;
}

declare class Dygraph {
	static PLUGINS: object[];
	static Plugins: { Legend: object };
	constructor(element: HTMLElement, rows: DygraphRow[], options: DygraphOptions);
	updateOptions(options: DygraphOptions): void;
	resize(): void;
}
