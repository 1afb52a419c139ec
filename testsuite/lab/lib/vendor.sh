# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# For --vendor: the rebuilt RDMA stack, as a folder and as a disk image.
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with common.sh

build_vendor() {
	[ -e "$base/source/linux.tar.xz" ] || die "--vendor needs the kernel's source, which only debian13 has"
	say "rebuilding the RDMA modules in a vendor's layout (once; a few minutes)"
	rm -rf "$vendor"
	mkdir -p "$vendor/root/opt/vendor"
	"${entry[@]}" '' "$base/source" /mnt/source "$lab/guest" /mnt/lab "$vendor/root/opt/vendor" /opt/vendor -- \
		/mnt/lab/build-vendor /mnt/source/linux.tar.xz
	mke2fs -q -t ext4 -O ^has_journal -d "$vendor/root/opt/vendor" "$vendor/disk.img" 256M >/dev/null
}

# Sets $vendor.
need_vendor() {
	vendor=$base/vendor-$(digest <"$lab/guest/build-vendor")
	once "$vendor.done" build_vendor
}
