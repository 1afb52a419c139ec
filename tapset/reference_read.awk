# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Reads the tapset's doc comments, for reference_markdown.awk and reference_man.awk. Entry E, from 1
# to `entries`, has kind[E], name[E], summary[E], text[E] (paragraphs, a line each), group[E], and
# items[E] variables or parameters in item[E, I] and meaning[E, I]. A function has a signature[E].
# ulp[1] to ulp[ulps] are what ULP stands for in a name.

function complain(message) {
	print "tapset reference: " message > "/dev/stderr"
	failed = 1
}

# The files' groups, in the order of the reference. A file that is not named here goes into the last.
function add_group(title, files,    count, file) {
	group_title[++groups] = title
	for (count = split(files, file, " "); count; count--)
		group_of[file[count]] = groups
}

function begin_entry(    file) {
	file = FILENAME
	sub(/.*\//, "", file)
	sub(/^ofed_/, "", file)
	sub(/\..*/, "", file)
	kind[++entries] = $2 == "probe" ? "probe" : "function"
	name[entries] = $3
	summary[entries] = substr($0, index($0, " - ") + 3)
	group[entries] = file in group_of ? group_of[file] : groups
	if ($4 != "-" || NF < 5)
		complain($3 " has no summary")
	if ($3 in entry_of)
		complain($3 " has two doc comments")
	entry_of[$3] = entries
	part = "items"
}

function continue_entry(line,    e) {
	e = entries
	if (line == "") {
		part = "gap"
	} else if (part == "items" && match(line, /^@[a-z0-9_]+: /)) {
		item[e, ++items[e]] = substr(line, 2, RLENGTH - 3)
		meaning[e, items[e]] = substr(line, RLENGTH + 1)
	} else if (part == "items" && items[e]) {
		meaning[e, items[e]] = meaning[e, items[e]] " " line
	} else {
		text[e] = text[e] (text[e] == "" ? "" : part == "gap" ? "\n" : " ") line
		part = "text"
	}
}

BEGIN {
	add_group("Posts and polls", "ofed")
	add_group("One kernel user's posts and polls", "ulp")
	add_group("Storage commands", "commands storage issuer")
	add_group("Latency and outstanding sends", "latency outstanding")
	add_group("A QP's name and peer", "qp_names peers")
	add_group("Objects and their events", "objects modify event")
	add_group("Connections", "cm")
	add_group("NFS/RDMA's maps", "xprtrdma")
	add_group("Programs", "user")
	add_group("The tracebuf", "trace")
	add_group("Fields", "fields_requests fields_completions fields_objects")
	add_group("Names", "enums")
	add_group("Printing memory and backtraces", "dump backtrace")
	add_group("Others", "")
}

/^ \*\// { in_comment = 0 }
in_comment { continue_entry(substr($0, 4)) }
opened && /^ \* (probe|sfunction) / { begin_entry(); in_comment = 1 }
{ opened = $0 == "/**" }

/^function / {
	function_name = $2
	sub(/[:(].*/, "", function_name)
	if (function_name in entry_of)
		signature[entry_of[function_name]] = substr($0, 10, index($0, ")") - 9)
}

/^@_ib_ulp\(/ { ulp[++ulps] = substr($1, 10, length($1) - 10) }

# A comment that says "All ib.cm probes have these variables" is pointed to from each of them.
function point_family_to(head,    family, e) {
	family = name[head]
	sub(/\.[a-z_]*$/, "", family)
	if (!index(text[head], "All " family " probes have these variables"))
		return
	for (e = 1; e <= entries; e++)
		if (e != head && index(name[e], family ".") == 1)
			text[e] = text[e] (text[e] == "" ? "" : "\n") (items[e] ? "The other" : "The") \
				" variables are those of " name[head] "."
}

END {
	if (failed)
		exit 1
	for (e = 1; e <= entries; e++)
		point_family_to(e)
}
