# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The arm64 base has two roots: an x86-64 one that cross-builds, and the guest's. No arm64 program runs on this machine.
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with common.sh

arm64_packages() { sed -n -e 's/#.*//' -e "$1" "$lab/arm64.list" | xargs -n1 | LC_ALL=C sort -u; }

# unpack ARCHITECTURE PACKAGES FOLDER TAR_ARGUMENT...
unpack() {
	bootstrap "$base/unpacked.tar" --variant=extract --architectures="$1" --include="$2"
	tar -xf "$base/unpacked.tar" -C "$3" --keep-directory-symlink "${@:4}"
	rm "$base/unpacked.tar"
}

share_arm64_kernel() {
	local release

	release=$(basename "$guest_root"/usr/lib/modules/*)
	unpack amd64 "linux-kbuild-${release%-arm64}" "$base/root" "./usr/lib/linux-kbuild-${release%-arm64}"
	depmod -b "$guest_root" "$release"
	(cd "$guest_root" && cp -al --parents boot usr/lib/modules usr/src "$base/root")
}

# The packages' scripts cannot run, so the little that they would have set up comes from the other root.
unpack_arm64_guest() {
	mkdir -p "$guest_root"/usr/{bin,sbin,lib}
	ln -s usr/bin usr/sbin usr/lib "$guest_root"
	unpack arm64 "$(arm64_packages 's/^guest://p' | paste -sd,)" "$guest_root" --exclude=./etc/apt
	share_arm64_kernel
	(cd "$base/root" && cp -a --parents etc/{passwd,group,shadow,hostname,hosts,nsswitch.conf,pam.d} home tmp "$guest_root")
	mkdir -p "$guest_root"/{proc,sys,run,root}
	ln -s mawk "$guest_root/usr/bin/awk"
	rm "$base/root.img"
	mke2fs -q -t ext4 -O ^has_journal -d "$guest_root" "$base/root.img" 8G >/dev/null
}
