// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
// Sorts a table by the column whose heading is pressed.

/** @type {Record<string, number>} */
const UNIT_FACTORS = {
	us: 1e3,
	"µs": 1e3,
	ms: 1e6,
	s: 1e9,
	min: 60e9,
	h: 3600e9,
	KiB: 2 ** 10,
	MiB: 2 ** 20,
	GiB: 2 ** 30,
	TiB: 2 ** 40,
	PiB: 2 ** 50
};

/**
 * A cell with no figure counts as less than any that has one.
 * @type {(text: string) => number}
 */
function figureIn(text) {
	const [, figure, unit] = /(0x[\da-f]+|[\d.]+) ?(\S*)/.exec(text) ?? [];

	return figure ? Number(figure) * (UNIT_FACTORS[unit] ?? 1) : -1;
}

/** @type {(table: HTMLElement) => void} */
const forgetOrder = table =>
	findAll("th", table).forEach(heading => heading.removeAttribute("aria-sort"));

/**
 * Figures begin with the largest, and words with the first.
 * @type {(table: HTMLElement, heading: HTMLElement, column: number) => void}
 */
function sortTable(table, heading, column) {
	const isFigure = heading.classList.contains("n"), was = heading.getAttribute("aria-sort");
	const sign = (was ? was === "ascending" : isFigure) ? -1 : 1;
	const { compare } = new Intl.Collator("en", { numeric: true });
	const rows = findAll("tbody tr", table)
			     .map(row => ({ row, text: row.children[column]?.textContent ?? "" }));

	rows.sort((a, b) => sign * (isFigure ? figureIn(a.text) - figureIn(b.text)
					     : compare(a.text, b.text)));
	rows.forEach(({ row }) => row.parentElement?.append(row));
	forgetOrder(table);
	heading.setAttribute("aria-sort", sign < 0 ? "descending" : "ascending");
}

for (const table of findAll("table"))
	findAll("thead th", table).forEach((heading, column) => {
		const title = heading.textContent ?? "";

		heading.textContent = "";
		append(heading, "button", "", title)
			.addEventListener("click", () => sortTable(table, heading, column));
	});
