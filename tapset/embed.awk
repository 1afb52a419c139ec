# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Makes a stap macro for each @_ib_embed_NAME_c or _h that the given tapset files use, holding
# runtime/kernel/NAME.c or .h with its own includes pasted in. stap has no include path for a
# tapset's C, and its cache would not notice a change to an included file.
# Variables: source and generated, the two runtime folders.

function readable(path,    line, found) {
	found = (getline line < path) >= 0
	close(path)
	return found
}

function paste(path,    line, folder, name) {
	while (sub(/[^\/.]+\/\.\.\//, "", path))
		;
	if (path in pasted)
		return
	pasted[path] = 1
	if (!readable(path)) {
		print "embed.awk: cannot read " path > "/dev/stderr"
		exit 1
	}
	folder = path
	sub(/[^\/]*$/, "", folder)
	while ((getline line < path) > 0) {
		if (line !~ /^#include "/) {
			print line
			continue
		}
		name = line
		gsub(/^#include "|".*/, "", name)
		paste(name ~ /^abi\// ? generated "/" name : folder name)
	}
	close(path)
}

BEGIN {
	print "// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause"
	print "// Generated from runtime/ by embed.awk."
}

/^@_ib_embed_/ && !($1 in defined) {
	defined[$1] = 1
	file = substr($1, length("@_ib_embed_") + 1)
	file = substr(file, 1, length(file) - 2) "." substr(file, length(file))
	split("", pasted)
	print "@define " substr($1, 2) " %( %{"
	paste(source "/kernel/" file)
	print "%} %)"
}
