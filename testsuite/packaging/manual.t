#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The man pages and the bash completion hold every command and option of the help.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
manual=$BUILDDIR/manual

render() { LC_ALL=C groff -man -Tascii -P-cbou -rLL=500n -ww "$manual/$1.1" >"$SCRATCH/page"; }

# The words of a text, without the marks that a man page sets in its own way.
words() { tr -d '`' | tr -s ' \n' '\n' | tr '[:upper:]' '[:lower:]' | sed 's/:$//' | grep -vxE 'usage|or|' | sort -u; }

# completes WORD...: what bash offers for the last word.
completes() {
	COMP_WORDS=(ibtap "$@") COMP_CWORD=$# COMPREPLY=()
	_ibtap
	printf '%s\n' "${COMPREPLY[@]}" | sort | xargs
}

# shellcheck source=/dev/null
. "$manual/ibtap"
for verb in '' $("$IBTAP" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
	page=ibtap${verb:+-$verb}
	silent "$page(1) renders without a warning" render "$page"
	lacks '... has every word of the help' -vxFf <(words <"$SCRATCH/page") < <("$IBTAP" help ${verb:+"$verb"} | words)
	like "$(cat "$SCRATCH/page")" 'NAME.*SYNOPSIS.*DESCRIPTION.*EXAMPLES.*SEE ALSO' '... and the usual sections'
	[ -z "$verb" ] || like " $(completes "$verb") " " $verb " '... and bash completes the command'
done
is "$(completes doctor --)" '--fix --help --kernel --undo' "bash completes a command's options"
is "$(completes help doc)" doctor '... and the operand of help'
silent '... and leaves files and other commands to the shell' eval "completes dump '' && completes record -- ls - && completes '' -"
done_testing
