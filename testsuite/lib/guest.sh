# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For a test that runs in the lab: it defines guest() and perhaps host(), and ends with run_in_guest. See docs/lab.md.
# shellcheck shell=bash

# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

DISTRO=${IBTAP_LAB_DISTRO:-debian13}
# Options for both native and run, such as --clean.
LAB_OPTIONS=()
test_file=$(realpath "$0")

# native COMMAND...: runs at host speed in the guest's root file system, in $SCRATCH.
native() { "$SRCDIR/testsuite/lab/native" --distro "$DISTRO" --dir "$SCRATCH" "${LAB_OPTIONS[@]}" -- "$@" </dev/null; }

# lab_run [OPTION...] -- COMMAND...: boots a guest in $SCRATCH.
lab_run() { "$SRCDIR/testsuite/lab/run" --distro "$DISTRO" --dir "$SCRATCH" "${LAB_OPTIONS[@]}" "$@"; }

# in_lab PART COMMAND...: has COMMAND, native or lab_run, start this file again for one of its functions.
in_lab() {
	local copy=/opt/ibtap-lab/src/${test_file#"$(realpath "$SRCDIR")"/}

	"${@:2}" env TAP_SCRATCH="$(realpath "$SCRATCH")" TAP_PART="$1" TAP_CHECKS_SO_FAR="$tap_count" IBTAP_LAB_DISTRO="$DISTRO" \
		bash "$copy" </dev/null
}

# run_part PART COMMAND...: passes the part's TAP through, and takes over its counts.
run_part() {
	local status=0 failures=0

	rm -f "$SCRATCH/.tap"
	in_lab "$@" || status=$?
	if [ -e "$SCRATCH/.tap" ]; then
		read -r tap_count failures <"$SCRATCH/.tap"
		tap_failures=$((tap_failures + failures))
	else
		diag "$1() did not reach its end (status $status)"
		exit 1
	fi
	return "$status"
}

# Inside the lab, the end of a part leaves the plan to the host.
end_part() {
	echo "$tap_count $tap_failures" >"$SCRATCH/.tap"
	exit 0
}

# run_in_guest [OPTION...]: runs host() here, then compile() through native, then guest() in one boot. Only guest() is
# required. Each starts in $SCRATCH, and may make checks. The options are those of testsuite/lab/run.
# shellcheck disable=SC2120
run_in_guest() {
	cd "$SCRATCH" || exit 1
	if [ -n "${TAP_PART-}" ]; then
		local part=$TAP_PART

		tap_count=$TAP_CHECKS_SO_FAR
		unset TAP_PART TAP_CHECKS_SO_FAR
		# shellcheck disable=SC2317 # called by the part, or by bail_out
		done_testing() { end_part; }
		"$part"
		end_part
	fi
	if declare -F host >/dev/null; then
		host
	fi
	if declare -F compile >/dev/null; then
		run_part compile native
	fi
	[ "$tap_failures" = 0 ] || bail_out 'the guest has what it needs'

	local before=$tap_count status=0
	run_part guest lab_run "$@" -- || status=$?
	[ "$tap_count" != "$before" ] || fail 'guest() checks something'
	is "$status" 0 'the guest ends with a clean kernel log'
	done_testing
}
