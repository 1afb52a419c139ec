# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Names each public probe, function, parameter and probe variable that has no doc comment, and each
# doc comment that describes nothing. Runs after reference_read.awk. A probe's variables are what
# its body assigns, with those of the macros that it uses and of the probes that it is an alias of.

function is_public(word) { return word !~ /^_ib/ }

function variables_of(unit, found, seen,    rest, word) {
	if (seen[unit]++)
		return
	for (rest = body[unit]; match(rest, /[@.a-z0-9_]+( = )?/); ) {
		word = substr(rest, RSTART, RLENGTH)
		rest = substr(rest, RSTART + RLENGTH)
		if (sub(/ = $/, "", word)) {
			if (word !~ /[@.]/ && is_public(word))
				found[word] = 1
		} else if (word in body) {
			# @_ib_on and its kin assign to their first argument.
			if (body[word] ~ /\(variable,/ && match(rest, /^\([a-z_]+,/))
				found[substr(rest, 2, RLENGTH - 2)] = 1
			variables_of(word, found, seen)
		}
	}
}

function add_items(e, documented,    i) {
	for (i = 1; i <= items[e]; i++)
		documented[item[e, i]] = 1
}

# A probe also has the variables of one that its comment points to, or that it is an alias of.
function documented_for(probe, documented,    e, other) {
	e = entry_of[probe]
	add_items(e, documented)
	for (other = 1; other <= entries; other++)
		if (index(body[probe], "= " name[other] "\n"))
			documented_for(name[other], documented)
		else if (text[e] ~ "variables are those of " name[other] "([,.]( |$)|$)")
			add_items(other, documented)
}

function check_probe(probe,    found, seen, documented, word, e, i) {
	e = entry_of[probe]
	variables_of(probe, found, seen)
	documented_for(probe, documented)
	for (word in found)
		if (!(word in documented) && !(word in common))
			complain("the variable " word " of " probe " has no doc comment")
	for (i = 1; i <= items[e]; i++)
		if (!(item[e, i] in found))
			complain(probe " has no variable " item[e, i])
}

function check_function(e,    declared, described, i) {
	declared = signature[e]
	gsub(/.*\(|\)|:[a-z]*/, "", declared)
	for (i = 1; i <= items[e]; i++)
		described = described (i > 1 ? ", " : "") item[e, i]
	if (declared != described)
		complain(name[e] " takes (" declared "), and its doc comment describes (" described ")")
}

/^%\{/ { in_c = 1 }
in_c { in_c = !/^%\}/; next }
/^(\/\*| \*|\/\/)/ { next }

$1 == "function" || $1 == "probe" && $3 == "=" || $1 == "@define" {
	unit = $2
	sub(/[:(].*/, "", unit)
	sub(/@ulp/, "ULP", unit)
	if ($1 == "@define")
		unit = "@" unit
	else if (is_public(unit))
		declared_as[unit] = $1
	if ($1 == "function")
		unit = ""
	else
		body[unit] = body[unit] substr($0, index($0, $2) + ($1 == "probe" ? length($2) : 1)) "\n"
	next
}

$1 == "probe" { unit = "" }
unit != "" {
	code = $0
	gsub(/"[^"]*"/, "", code)
	body[unit] = body[unit] code "\n"
}
/^(\}|%\))/ { unit = "" }

END {
	while ((getline line < introduction) > 0) {
		if (line ~ /^## /)
			in_common = line ~ /Variables/
		if (in_common && split(line, column, "`") > 2 && column[1] == "| ")
			common[column[2]] = 1
	}
	for (unit in declared_as) {
		if (!(unit in entry_of))
			complain("the " declared_as[unit] " " unit " has no doc comment")
		else if (declared_as[unit] == "probe")
			check_probe(unit)
		else
			check_function(entry_of[unit])
	}
	for (e = 1; e <= entries; e++)
		if (declared_as[name[e]] != kind[e])
			complain("there is no " kind[e] " " name[e])
	exit failed
}
