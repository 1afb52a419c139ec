# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Turns the --help text of $VERB into rows of the completion's tables.

/^Examples:/ { in_examples = 1 }

# "  -f, --format ctf|trace-event  what it does"
!in_examples && /^(  |      )--?[A-Za-z]/ {
	sub(/^ +/, "")
	sub(/  .*/, "")
	gsub(/,|\[?=/, " ")
	choices = $NF ~ /^[a-z][a-z0-9|-]*$/ && $NF ~ /\|/ ? $NF : ""
	gsub(/\|/, " ", choices)
	for (i = 1; i <= NF; i++) {
		if ($i !~ /^--?[A-Za-z][A-Za-z0-9-]*$/)
			continue
		options = options " " $i
		if (choices)
			printf "_ibtap_choices[%s %s]='%s'\n", ENVIRON["VERB"], $i, choices
	}
}

END { printf "_ibtap_options[%s]='--help%s'\n", ENVIRON["VERB"], options }
