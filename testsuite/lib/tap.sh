# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# TAP for bash tests. A check that fails says why, and the test goes on. See docs/lab.md.
# shellcheck shell=bash

tap_count=0
tap_failures=0
tap_cleanups=()

SRCDIR=${SRCDIR:-$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)}
BUILDDIR=${BUILDDIR:-$SRCDIR/build}
IBTAP=${IBTAP:-$(if [ -n "${LAB_SRC-}" ]; then echo ibtap; else echo "$BUILDDIR/ibtap"; fi)}

# at_exit COMMAND: evaluates COMMAND when the test ends, last first. Use it in place of an EXIT trap.
at_exit() { tap_cleanups=("$1" "${tap_cleanups[@]}"); }

tap_clean_up() {
	local cleanup

	for cleanup in "${tap_cleanups[@]}"; do
		eval "$cleanup"
	done
}
trap tap_clean_up EXIT

# A folder for the test's files. A guest part inherits its host part's.
if [ -n "${TAP_SCRATCH-}" ]; then
	SCRATCH=$TAP_SCRATCH
	unset TAP_SCRATCH
else
	SCRATCH=$(mktemp -d "${TMPDIR:-/tmp}/ibtap-test.XXXXXX") || exit 1
	chmod 755 "$SCRATCH"
	# shellcheck disable=SC2016 # expanded at exit
	at_exit 'if [ -n "${KEEP_SCRATCH-}" ]; then diag "kept $SCRATCH"; else rm -rf "$SCRATCH"; fi'
fi

# diag TEXT: always shown. note TEXT: shown by prove -v.
diag() { note "$@" >&2; }

note() {
	local text=$*

	printf '# %s\n' "${text//$'\n'/$'\n'# }"
}

tap_result() {
	local name=${2//$'\n'/ }

	tap_count=$((tap_count + 1))
	printf '%s %d - %s%s\n' "$1" "$tap_count" "${name//#/\\#}" "${3-}"
}

# pass NAME
pass() { tap_result ok "$1"; }

# fail NAME [DETAIL...]
fail() {
	local detail

	tap_result 'not ok' "$1"
	tap_failures=$((tap_failures + 1))
	diag "failed: $1"
	for detail in "${@:2}"; do
		diag "  $detail"
	done
	return 1
}

# skip NAME REASON
skip() { tap_result ok "$1" " # SKIP $2"; }

# ok NAME COMMAND...: the command succeeds. Its stdout goes to stderr, out of TAP's way.
ok() {
	[ $# -ge 2 ] || bail_out "ok takes a name and a command, and got: $*"
	if "${@:2}" >&2; then pass "$1"; else fail "$1" "status $? from: ${*:2}"; fi
}

# logged FILE NAME COMMAND...: like ok, with the output in FILE, whose end shows on failure.
logged() { if "${@:3}" >"$1" 2>&1; then pass "$2"; else fail "$2" "status $? from: ${*:3}" "$(tail -n 40 "$1")"; fi; }

# A command that fails prints nothing too, so no check takes an empty text as proof. These two expect nothing.

# silent NAME COMMAND...: the command succeeds, as does each part of its pipelines, and prints nothing at all.
silent() {
	local said status=0

	[ $# -ge 2 ] || bail_out "silent takes a name and a command, and got: $*"
	said=$(set -o pipefail && "${@:2}" 2>&1) || status=$?
	if [ "$status$said" = 0 ]; then pass "$1"; else fail "$1" "status $status from: ${*:2}" "printed: $said"; fi
}

# lacks NAME GREP_ARGUMENT...: stdin has lines, and grep finds none of them.
lacks() {
	local text found status=0

	text=$(cat)
	found=$(grep "${@:2}" <<<"$text" 2>&1) || status=$?
	if [ -n "$text" ] && [ "$status" = 1 ]; then pass "$1"; else fail "$1" "in ${#text} characters, found: $found"; fi
}

# is GOT EXPECTED NAME, and isnt. Either text may come from a command, so isnt refuses an empty one on both sides.
is() {
	if [ -n "$2" ] && [ "$1" = "$2" ]; then pass "$3"; else fail "$3" "     got: $1" "expected: ${2:-nothing; use silent or lacks}"; fi
}

isnt() {
	if [ -n "$1" ] && [ -n "$2" ] && [ "$1" != "$2" ]; then
		pass "$3"
	else
		fail "$3" "         got: ${1:-nothing}" "expected not: ${2:-nothing; use like}"
	fi
}

# like GOT REGEX NAME, and unlike. The expression is extended; ^ and $ are the ends of the whole text.
like() { if [[ $1 =~ $2 ]]; then pass "$3"; else fail "$3" "     got: $1" "expected: /$2/"; fi; }

unlike() {
	local status=0

	# shellcheck disable=SC2319 # the status of the condition is what is wanted
	[[ $1 =~ $2 ]] || status=$?
	# A malformed expression gives 2, and must not pass.
	if [ -n "$1" ] && [ "$status" = 1 ]; then pass "$3"; else fail "$3" "         got: $1" "expected not: /$2/"; fi
}

# wait_for COMMAND...: repeats the command until it succeeds, for at most $WAIT_LIMIT seconds.
wait_for() {
	local deadline=$((SECONDS + ${WAIT_LIMIT:-300}))

	until "$@"; do
		if [ "$SECONDS" -ge "$deadline" ]; then
			diag "gave up waiting for: $*"
			return 1
		fi
		sleep 0.2
	done
}

# puller_of PID: the child that does the work, for an ibtap that runs a command.
puller_of() { pgrep -P "$1" -x ibtap-puller; }

# bail_out REASON: ends this test file as a failure. The other files still run.
bail_out() {
	fail "$1"
	done_testing
}

done_testing() {
	[ "$tap_count" != 0 ] || fail 'the test checks something'
	echo "1..$tap_count"
	exit $((tap_failures != 0))
}
