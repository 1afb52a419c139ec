# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For the tests that build ibtap afresh.
# shellcheck shell=bash
unset MAKEFLAGS MAKELEVEL MFLAGS TESTS_ONLY TEST_SCOPE

# clone_sources FOLDER: through a git URL, the checkout as it is on disk. Skips the test outside git.
clone_sources() {
	local git=(git -c safe.directory="$SRCDIR" -c user.name=test -c user.email=test@ibtap.invalid)

	if [ ! -e "$SRCDIR/.git" ]; then
		skip 'a build from a clone' 'this is not a git checkout'
		done_testing
	fi
	git init -q --bare "$SCRATCH/origin.git"
	git+=(--git-dir="$SCRATCH/origin.git" --work-tree="$SRCDIR")
	"${git[@]}" add -A && "${git[@]}" commit -qm snapshot
	builds 'git clone' git clone "file://$SCRATCH/origin.git" "$1"
}

# builds NAME COMMAND...: a step that the rest depends on. Its output shows only on failure.
builds() { logged "$SCRATCH/step.log" "$@" || done_testing; }
