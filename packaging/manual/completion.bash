# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Bash completion for ibtap. The build fills the tables from each command's help.
# shellcheck shell=bash
declare -gA _ibtap_options=() _ibtap_choices=()

_ibtap() {
	local word=${COMP_WORDS[COMP_CWORD]} verb=${COMP_WORDS[1]:-?} words i

	for ((i = 2; i < COMP_CWORD; i++)); do
		if [ "${COMP_WORDS[i]}" = -- ]; then
			# The rest is a command line of its own, which bash-completion knows how to complete.
			! declare -F _command_offset >/dev/null || _command_offset $((i + 1))
			return
		fi
	done
	if [ "$COMP_CWORD" = 1 ]; then
		words="${!_ibtap_options[*]} --help --version"
	elif [ "$verb" = help ]; then
		words=${!_ibtap_options[*]}
	elif [[ $word == -* ]]; then
		words=${_ibtap_options[$verb]-}
	else
		words=${_ibtap_choices[$verb ${COMP_WORDS[COMP_CWORD - 1]}]-}
	fi
	mapfile -t COMPREPLY < <(compgen -W "$words" -- "$word")
}
complete -o default -F _ibtap ibtap

