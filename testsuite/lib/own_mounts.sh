# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For a test on this machine that needs small disks, or a /tmp of its own. It has the synthetic libibverbs.
# shellcheck shell=bash

if [ -z "${OWN_MOUNTS-}" ]; then
	isolate=(unshare --mount)
	[ "$EUID" = 0 ] || isolate+=(--map-root-user)
	"${isolate[@]}" true || { echo '1..0 # SKIP no mount namespace can be made here' && exit 0; }
	OWN_MOUNTS=1 exec "${isolate[@]}" "$0"
fi
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "${BASH_SOURCE[0]}")/traces.sh"
# shellcheck source=testsuite/lib/on_demand.sh
. "$SRCDIR/testsuite/lib/on_demand.sh"

compile_mock || bail_out 'the synthetic libibverbs compiles'

# new_tmp [MOUNT_OPTIONS]: puts an empty /tmp over the present one. The checkout and the test's folder stay in sight.
new_tmp() {
	local folder

	mkdir -p /dev/shm/tmp && mount -t tmpfs -o "mode=1777${1:+,$1}" tmp /dev/shm/tmp || return
	for folder in "$(realpath "$SRCDIR")" "$(realpath "$BUILDDIR")" "$SCRATCH"; do
		[[ $folder != /tmp/* ]] || { mkdir -p "/dev/shm$folder" && mount --rbind "$folder" "/dev/shm$folder"; } || return
	done
	mount --move /dev/shm/tmp /tmp && at_exit 'umount -l /tmp' && cd "$SCRATCH" || return
}

# new_disk FOLDER SIZE
new_disk() { mkdir "$1" && mount -t tmpfs -o "size=$2" disk "$1" && at_exit "umount -l '$SCRATCH/$1'"; }

{ mount -t tmpfs shm /dev/shm && new_tmp ''; } || bail_out 'the test gets a /tmp of its own'
