# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Turns one --help text into a man page. NAME, SUMMARY, RELATED and VERSION come from the environment.

function escape(text,    i, character, result) {
	for (i = 1; i <= length(text); i++) {
		character = substr(text, i, 1)
		result = result (character in glyph ? glyph[character] : character)
	}
	return "\\&" result
}

# `this` becomes bold.
function prose(text) {
	text = escape(text)
	while (sub(/\\\(ga/, bold ? "\\fR" : "\\fB", text))
		bold = !bold
	print text
}

function end_block() {
	if (literal)
		print ".EE"
	literal = in_item = 0
}

function start_section(title) {
	end_block()
	print ".SH " title
	section = title
	gap = 0
}

function start_item(line) {
	match(line, /  +/)
	print ".TP\n.B " escape(RSTART ? substr(line, 1, RSTART - 1) : line)
	if (RSTART)
		prose(substr(line, RSTART + RLENGTH))
	in_item = 1
}

BEGIN {
	glyph["\\"] = "\\e"
	glyph["-"] = "\\-"
	glyph["'"] = "\\(aq"
	glyph["\""] = "\\(dq"
	glyph["`"] = "\\(ga"
	glyph["~"] = "\\(ti"
	glyph["^"] = "\\(ha"
	printf ".TH %s 1 \"\" \"%s\" \"User Commands\"\n", toupper(ENVIRON["NAME"]), ENVIRON["VERSION"]
	print ".nh\n.ad l\n.SH NAME\n" ENVIRON["NAME"] " \\- " escape(ENVIRON["SUMMARY"])
	start_section("SYNOPSIS")
}

{
	match($0, /^ */)
	indent = RLENGTH
	text = substr($0, indent + 1)
}

text == "" {
	end_block()
	if (section == "SYNOPSIS")
		start_section("DESCRIPTION")
	else
		gap = 1
	next
}

section == "SYNOPSIS" {
	if (sub(/^(Usage|or): +/, "", text) + (text ~ /^ibtap /) && NR > 1)
		print ".br"
	print ".B " escape(text)
	next
}

gap && /^[A-Z][A-Za-z ]*:$/ && NF <= 3 {
	start_section(toupper(substr(text, 1, length(text) - 1)))
	next
}

indent && section != "EXAMPLES" && (text ~ /^--?[A-Za-z]/ && indent <= 6 || indent == 2 && text ~ /  /) {
	end_block()
	start_item(text)
	gap = 0
	next
}

indent && in_item {
	prose(text)
	next
}

{
	if (!indent && (literal || in_item)) {
		end_block()
		gap = 1
	}
	if (gap)
		print ".PP"
	gap = 0
	if (indent && !literal++)
		print ".EX"
	if (indent)
		print escape(substr($0, 3))
	else
		prose(text)
}

END {
	start_section("SEE ALSO")
	count = split(ENVIRON["RELATED"], pages)
	for (i = 1; i <= count; i++)
		print ".BR " escape(pages[i]) " (1)" (i < count ? "," : "")
}
