#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The lab's native command, and how both commands refuse wrong use.
# Needs: lab
# shellcheck disable=SC2016 # the lab's shell expands these
. "$(dirname "$0")/../../lib/guest.sh"

# refuses MESSAGE COMMAND ARGUMENT...
refuses() {
	local errors

	errors=$("$SRCDIR/testsuite/lab/$2" "${@:3}" 2>&1 >/dev/null)
	like "$? $errors" "^2 lab: .*$1" "refused: ${*:2}"
}

for tool in run native; do
	refuses 'no command' $tool --
	refuses 'put -- before' $tool true
	refuses 'unknown option' $tool --fast -- true
	refuses 'needs a value' $tool --distro
	refuses 'unknown distribution' $tool --distro debian1 -- true
	refuses 'not a folder' $tool --dir /dev/null -- true
	refuses 'will not share' $tool --dir / -- true
done
refuses 'takes a number' run --timeout 1s -- true
refuses 'takes a number' run --link-listen 65536 -- true
refuses 'which --clean leaves out' run --clean --parallel -- true
refuses 'only one link' run --link-listen 1 --link-connect 2 -- true

cd "$SCRATCH" || exit
output=$(native sh -c 'printf "[%s]" "$@"; echo kept >file; echo lost >/usr/file; sleep 9999 & exit 7' sh '' 'a  b' '$x*')
is "$? $output" '7 [][a  b][$x*]' 'native passes arguments and status, and a leftover process does not hold it up'
is "$(<file)" kept 'a write to DIR is kept'
ok 'a write elsewhere is not' native test ! -e /usr/file
ok 'LAB_KERNEL has headers' native sh -c 'test -e "/lib/modules/$LAB_KERNEL/build/Makefile"'
# Signals from 32 on are the C library's own.
is $((0x$(native sed -n 's/^SigIgn:\t//p' /proc/self/status) & 0x7fffffff)) 0 'no standard signal is ignored'
done_testing
