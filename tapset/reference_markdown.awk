# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Prints docs/tapset.md: the file named by `introduction`, then what reference_read.awk has read.

function cell(words) {
	gsub(/\|/, "\\&#124;", words)
	gsub(/\n/, " ", words)
	return words
}

# Keeps Markdown from reading a name's underscores or star as emphasis.
function prose(words,    count, word, i, result) {
	count = split(words, word, / /)
	for (i = 1; i <= count; i++) {
		if (word[i] !~ /`/ && word[i] ~ /__|\*|^_/)
			gsub(/[_*]/, "\\\\&", word[i])
		result = result (i > 1 ? " " : "") word[i]
	}
	return result
}

function print_probe(e,    i, paragraphs) {
	printf "\n### %s\n\n%s.\n", name[e], prose(summary[e])
	if (items[e])
		print "\n| variable | meaning |\n|---|---|"
	for (i = 1; i <= items[e]; i++)
		printf "| `%s` | %s |\n", item[e, i], cell(prose(meaning[e, i]))
	paragraphs = prose(text[e])
	gsub(/\n/, "\n\n", paragraphs)
	if (paragraphs != "")
		print "\n" paragraphs
}

function print_function(e,    i, parameters) {
	for (i = 1; i <= items[e]; i++)
		parameters = parameters (i > 1 ? "; " : "") "`" item[e, i] "`: " prose(meaning[e, i])
	printf "| `%s` | %s | %s |\n", signature[e], cell(parameters),
		cell(prose(summary[e] "." (text[e] == "" ? "" : " " text[e])))
}

function print_group(g,    e, titled, listing) {
	for (e = 1; e <= entries; e++) {
		if (group[e] == g && !titled++)
			print "\n## " group_title[g]
		if (group[e] == g && kind[e] == "probe")
			print_probe(e)
	}
	for (e = 1; e <= entries; e++) {
		if (group[e] != g || kind[e] != "function")
			continue
		if (!listing++)
			print "\n| function | parameters | gives or does |\n|---|---|---|"
		print_function(e)
	}
}

END {
	print "<!-- Made from tapset/ by `make tapset-reference`. Edit the doc comments or reference.md there. -->"
	while ((getline line < introduction) > 0)
		if (line !~ /^<!--/)
			print line
	for (g = 1; g <= groups; g++)
		print_group(g)
}
