# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Prints each #include that goes against the table of folders. Usage: awk -f layout.awk architecture.md runtime/FILE...

# The nearest folder of the table that holds a path, or "".
function folder_of(path) {
	while (sub(/\/[^\/]*$/, "", path))
		if (path in folders)
			return path
	return ""
}

# A folder may also use whatever those that it names may use.
function add_row(cells,    folder, count, words, i, other) {
	split(cells[2], words, "`")
	folder = substr(words[2], 1, length(words[2]) - 1)
	count = split(cells[4], words, "`")
	for (i = 2; i < count; i += 2) {
		if (!(words[i] in folders))
			print folder " may use " words[i] ", which is not above it in the table"
		for (other in folders)
			if ((words[i], other) in may_use)
				may_use[folder, other]
	}
	folders[folder]
	may_use[folder, folder]
}

FILENAME ~ /\.md$/ {
	if (split($0, cells, "|") == 5 && cells[2] ~ /^ `[a-z0-9\/]+\/` $/)
		add_row(cells)
	next
}

FNR == 1 {
	path = substr(FILENAME, length("runtime/") + 1)
	own = folder_of(path)
	if (own == "")
		print FILENAME ": its folder is not in the table"
}

/^#[ \t]*include/ {
	split($0, words, /["<>]/)
	included = words[2]
	if (included ~ /^\.\./)
		for (included = path "/../" included; sub(/[^\/.][^\/]*\/\.\.\//, "", included);)
			;
	used = folder_of(included)
	if (own != "" && used != "" && !((own, used) in may_use))
		print FILENAME ": " own " may not use " used ": " $0
}
