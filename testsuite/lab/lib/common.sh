# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What run and native share: options, privileges, and the cache with its locks.
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with the commands and the files beside this one

readonly EXIT_USAGE=2 EXIT_KERNEL=123 EXIT_TIMEOUT=124 EXIT_LAB=125

checkout=$(cd "$lab/../.." && pwd -P)
cache=${IBTAP_LAB_CACHE:-${XDG_CACHE_HOME:-$HOME/.cache}/ibtap-lab}
distro=debian13
dir=.
clean=
vendor=

# shellcheck source=testsuite/lab/lib/arm64.sh
. "$lab/lib/arm64.sh"
# shellcheck source=testsuite/lab/lib/base.sh
. "$lab/lib/base.sh"
# shellcheck source=testsuite/lab/lib/layer.sh
. "$lab/lib/layer.sh"
# shellcheck source=testsuite/lab/lib/vendor.sh
. "$lab/lib/vendor.sh"

say() { printf 'lab: %s\n' "$*" >&2; }

die() {
	say "$@"
	exit "$EXIT_LAB"
}

wrong_use() {
	say "$@"
	usage | sed '/^$/,$d' >&2
	exit "$EXIT_USAGE"
}

digest() { sha256sum | cut -c1-12; }

need_value() { [ $# -ge 2 ] || wrong_use "$1 needs a value"; }

# Sets $distro, $suite, $architecture, $flavour, $dir, $inner_dir and $command. The caller's own_option takes the options
# that are not known here, and sets $taken to the number of words that it used.
parse_arguments() {
	while [ "${1-}" != -- ]; do
		taken=2
		case ${1-} in
		'') wrong_use "no command: name one after --" ;;
		-h | --help) usage; exit 0 ;;
		--distro) need_value "$@"; distro=$2 ;;
		--clean) clean=1 taken=1 ;;
		--vendor) vendor=1 taken=1 ;;
		--dir) need_value "$@"; dir=$2 ;;
		-*) own_option "$@" || wrong_use "unknown option '$1'" ;;
		*) wrong_use "put -- before the command '$1'" ;;
		esac
		shift "$taken"
	done
	shift
	[ $# -gt 0 ] || wrong_use "no command: name one after --"
	command=("$@")

	architecture=amd64 flavour=amd64
	case $distro in
	debian11) suite=bullseye ;;
	debian12) suite=bookworm ;;
	debian13) suite=trixie ;;
	debian13-rt) suite=trixie flavour=rt-amd64 ;;
	debian13-arm64) suite=trixie architecture=arm64 ;;
	debian14) suite=forky ;;
	*) wrong_use "unknown distribution '$distro': choose debian11, debian12, debian13, debian13-rt, debian13-arm64 or debian14" ;;
	esac

	[ -d "$dir" ] || wrong_use "'$dir' is not a folder"
	dir=$(realpath -- "$dir")
	case $dir in
	/ | /proc | /proc/* | /sys | /sys/* | /dev) wrong_use "will not share $dir: name a work folder with --dir" ;;
	# At its own path, such a folder would hide a part of the lab's system.
	/tmp | /root | /home | /opt | /run | /dev/shm | /var | /var/cache | /var/lib | /var/tmp | /boot | /etc | /etc/* | \
		/usr | /usr/* | /opt/ibtap-lab*) inner_dir=/mnt/dir ;;
	*) inner_dir=$dir ;;
	esac
}

become_root() {
	[ "$EUID" != 0 ] || return 0
	command -v sudo >/dev/null || die "the lab needs root, and sudo is not installed"
	mkdir -p "$cache"
	exec sudo env IBTAP_LAB_CACHE="$cache" IBTAP_LAB_MIRROR="${IBTAP_LAB_MIRROR-}" "$0" "$@"
}

# Under sudo, what the command made in DIR should belong to the caller.
return_files() {
	[ "${SUDO_UID:-0}" != 0 ] && [ "$(stat -c %u "$dir")" = "$SUDO_UID" ] || return 0
	find "$dir" -xdev -path "$cache" -prune -o -uid 0 -newermt "@$started" \
		-execdir chown -h "$SUDO_UID:$SUDO_GID" {} +
}

# hold ENTRY: keeps a cache entry from being pruned for as long as this process lives.
hold() {
	local fd

	mkdir -p "${1%/*}"
	exec {fd}>>"$1.held"
	flock -s "$fd"
	touch "$1.held"
}

# exclusively LOCK COMMAND...
exclusively() {
	local fd

	exec {fd}>>"$1"
	flock -n "$fd" || { say "waiting for another run's build"; flock "$fd"; }
	"${@:2}" {fd}>&- </dev/null >&2
	exec {fd}>&-
}

make_marked() { [ -e "$1" ] || { "${@:2}"; touch "$1"; }; }

# once MARK COMMAND...: makes a part of the base. The mark comes last, so an interrupted step is done again.
once() { [ -e "$1" ] || exclusively "$base.lock" make_marked "$@"; }

# prune FOLDER MINUTES: removes the entries that nobody holds, and nobody has used for so long.
prune() {
	local held

	while IFS= read -r -d '' held; do
		[ ! -e "${held%.held}" ] || (
			flock -n 9 || exit 0
			rm -f "${held%.held}/done"
			rm -rf --one-file-system "${held%.held}"
		) 9>>"$held"
	done < <(find "$1" -ignore_readdir_race -maxdepth 1 -name '*.held' -mmin "+$2" -print0)
}

# Builds whatever is missing. Until the caller drops the ERR trap, a failure is the lab's and not the command's.
prepare() {
	set -E
	trap 'die "cannot prepare the lab: \"$BASH_COMMAND\" failed"' ERR
	PATH=/usr/sbin:/sbin:$PATH
	started=$(date +%s)
	"$checkout/testsuite/setup" lab </dev/null >&2
	[ "$architecture" = amd64 ] || "$checkout/testsuite/setup" cross </dev/null >&2
	mkdir -p "$cache"
	cache=$(realpath -- "$cache")
	case $cache in *[,:]*) die "the cache's path may hold no comma or colon: set IBTAP_LAB_CACHE" ;; esac
	need_base
	need_layer
	[ -z "$vendor" ] || need_vendor
	prune "$cache/base" $((30 * 24 * 60))
	prune "$cache/checkout" $((3 * 24 * 60))
}
