# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For a test that runs in the lab: it says "# Needs: lab", defines its parts, and ends with run_in_guest. See docs/lab.md.
# shellcheck shell=bash

# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/tap.sh"

DISTRO=${IBTAP_LAB_DISTRO:-debian13}
# A test may name several, to be run on each in turn.
DISTROS=("$DISTRO")
# Options for both native and run, such as --clean.
LAB_OPTIONS=()
test_file=$(realpath "$0")
test_arguments=("$@")
# "${CALL[@]}" FUNCTION ARGUMENT...: one of the test's functions as a program, for ibtap to run.
# shellcheck disable=SC2034 # for the tests
CALL=(env TAP_SCRATCH="$SCRATCH" TAP_PART=call bash "$test_file")
grep -qx '# Needs: lab' "$test_file" || bail_out "a test that uses the lab has the line '# Needs: lab'"

# native COMMAND...: runs at host speed in the guest's root file system, in $SCRATCH.
native() { "$SRCDIR/testsuite/lab/native" --distro "$DISTRO" --dir "$SCRATCH" "${LAB_OPTIONS[@]}" -- "$@" </dev/null; }

# lab_run [OPTION...] -- COMMAND...: boots a guest in $SCRATCH.
lab_run() { "$SRCDIR/testsuite/lab/run" --distro "$DISTRO" --dir "$SCRATCH" "${LAB_OPTIONS[@]}" "$@"; }

# in_lab PART COMMAND...: has COMMAND, native or lab_run, start this file again for one of its functions.
in_lab() {
	local copy=/opt/ibtap-lab/src/${test_file#"$(realpath "$SRCDIR")"/}

	"${@:2}" env TAP_SCRATCH="$(realpath "$SCRATCH")" TAP_PART="$1" TAP_CHECKS_SO_FAR="$tap_count" IBTAP_LAB_DISTRO="$DISTRO" \
		bash "$copy" "${called_function[@]}" </dev/null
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

# Inside the lab, the end of a part leaves the plan to this machine.
end_part() {
	echo "$tap_count $tap_failures" >"$SCRATCH/.tap"
	exit 0
}

# What this file does when it is started again.
be_part() {
	local part=$TAP_PART

	unset TAP_PART
	if [ "$part" = call ]; then
		"${test_arguments[@]}"
		exit
	fi
	cd "$SCRATCH" || exit 1
	tap_count=$TAP_CHECKS_SO_FAR
	unset TAP_CHECKS_SO_FAR
	done_testing() { end_part; }
	"$part"
	end_part
}

has_part() { declare -F "$1" >/dev/null; }

run_peer() {
	local called_function=(peer)

	in_lab call lab_run "$@" -- >&2
}

# boot_guests OPTION...
boot_guests() {
	local before=$tap_count status=0 port peer

	if has_part peer; then
		port=$(perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 1)->sockport')
		run_peer "$@" --link-connect "$port" &
		peer=$!
		set -- "$@" --link-listen "$port"
	fi
	run_part guest lab_run "$@" -- || status=$?
	[ "$tap_count" != "$before" ] || fail 'guest() checks something'
	is "$status" 0 "the $DISTRO guest ends with a clean kernel log"
	[ -z "${peer-}" ] || ok 'its peer succeeds, with a clean kernel log' wait "$peer"
}

# run_in_guest [OPTION...]: runs the parts that the test defines, each in $SCRATCH. The options are lab/run's.
#   prepare  here
#   compile  through native
#   guest    in one boot; the only one that is required
#   peer     meanwhile in a second guest, on a link to the first. It makes no checks, and its status counts
#   judge    here, where reading the results is quick
# shellcheck disable=SC2120
run_in_guest() {
	[ -z "${TAP_PART-}" ] || be_part
	cd "$SCRATCH" || exit 1
	! has_part prepare || prepare
	for DISTRO in "${DISTROS[@]}"; do
		! has_part compile || run_part compile native
		[ "$tap_failures" = 0 ] || bail_out 'the guest has what it needs'
		boot_guests "$@"
	done
	! has_part judge || judge
	done_testing
}
