# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Prints the probes, variables and functions that reference_read.awk has read. A parameter's name is no interface.

END {
	for (e = 1; e <= entries; e++) {
		if (kind[e] == "function") {
			types = substr(signature[e], length(name[e]) + 1)
			gsub(/[a-z0-9_]+:/, "", types)
			print "tapset " name[e] types
			continue
		}
		print "tapset " name[e]
		for (i = 1; i <= items[e]; i++)
			print "tapset " name[e] " " item[e, i]
	}
	for (i = 1; i <= ulps; i++)
		print "tapset ULP " ulp[i]
}
