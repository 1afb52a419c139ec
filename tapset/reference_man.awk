# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Writes man pages into `folder`, named as SystemTap's are: probe::NAME and function::NAME for what
# reference_read.awk has read, and the overview tapset::ofed from the file named by `introduction`.

function escape(words,    count, piece, i, result) {
	count = split(words, piece, /\\/)
	for (i = 1; i <= count; i++)
		result = result (i > 1 ? "\\e" : "") piece[i]
	gsub(/-/, "\\-", result)
	gsub(/'/, "\\(aq", result)
	return "\\&" result
}

function prose(words) {
	while (match(words, /\[[^]]*\]\([^)]*\)/))
		words = substr(words, 1, RSTART - 1) \
			substr(words, RSTART + 1, index(substr(words, RSTART), "]") - 2) \
			substr(words, RSTART + RLENGTH)
	words = escape(words)
	while (sub(/`/, "\\fB", words))
		sub(/`/, "\\fR", words)
	return words
}

function put(line) { print line > page }

function begin_page(title, purpose) {
	page = folder "/" title ".3stap"
	put(".TH " title " 3stap \"\" \"" version "\" \"The OFED tapset\"\n.nh\n.ad l")
	put(".SH NAME\n" title " \\- " substr(prose(purpose), 3))
}

function write_link(title, target,    link) {
	link = folder "/" title ".3stap"
	print ".so man3/" target ".3stap" > link
	close(link)
}

function write_entry(e,    title, i, count, paragraph, alias) {
	title = kind[e] "::" name[e]
	begin_page(title, summary[e])
	put(".SH SYNOPSIS\n.B " escape(kind[e] == "probe" ? "probe " name[e] : signature[e]))
	if (items[e])
		put(kind[e] == "probe" ? ".SH VARIABLES" : ".SH PARAMETERS")
	for (i = 1; i <= items[e]; i++)
		put(".TP\n.I " item[e, i] "\n" prose(meaning[e, i]))
	put(".SH DESCRIPTION\n" prose(summary[e]) ".")
	count = split(text[e], paragraph, "\n")
	for (i = 1; i <= count; i++)
		put(".PP\n" prose(paragraph[i]))
	if (kind[e] == "probe")
		put(".PP\nThe overview lists the variables that every probe has.")
	put(".SH SEE ALSO\n.BR tapset::ofed (3stap)")
	close(page)
	for (i = 1; i <= ulps && title ~ /ULP/; i++) {
		alias = title
		sub(/ULP/, ulp[i], alias)
		write_link(alias, title)
	}
}

# The introduction has headings, paragraphs, blocks of code, and tables of two columns.
function put_introduction(    line, in_code, row, column) {
	while ((getline line < introduction) > 0) {
		row = !in_code && line ~ /^\|/ ? row + 1 : 0
		if (line ~ /^```/)
			put((in_code = !in_code) ? ".RS\n.EX" : ".EE\n.RE")
		else if (in_code)
			put(escape(line))
		else if (line ~ /^# /)
			put(".SH DESCRIPTION")
		else if (line ~ /^## /)
			put(".SH " toupper(substr(line, 4)))
		else if (row > 2 && split(line, column, / ?\| ?/))
			put(".TP\n" prose(column[2]) "\n" prose(column[3]))
		else if (!row && line !~ /^<!--/)
			put(line == "" ? ".PP" : prose(line))
	}
}

function write_overview(    g, e, titled) {
	begin_page("tapset::ofed", "SystemTap probes and functions for RDMA")
	put_introduction()
	put(".SH PROBES AND FUNCTIONS")
	for (g = 1; g <= groups; g++) {
		titled = 0
		for (e = 1; e <= entries; e++) {
			if (group[e] == g && !titled++)
				put(".SS " prose(group_title[g]))
			if (group[e] == g)
				put(".TP\n.BR " kind[e] "::" name[e] " (3stap)\n" prose(summary[e]))
		}
	}
	put(".SH SEE ALSO\n.BR ibtap (1),\n.BR ibtap\\-examples (1),\n.BR stap (1)")
	close(page)
}

END {
	for (e = 1; e <= entries; e++)
		write_entry(e)
	write_overview()
}
