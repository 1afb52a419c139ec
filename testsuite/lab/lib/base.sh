# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The base of a distribution: Debian's root file system as a folder and as a disk image. It never changes once made.
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with common.sh

root_packages() {
	[ "$architecture" = amd64 ] || { arm64_packages '/^guest:/!p'; return; }
	sed -e 's/#.*//' -e "s/^${distro%-rt}://" -e "s/FLAVOUR/$flavour/g" -e '/:/d' "$lab/guest.list" | xargs -n1 | LC_ALL=C sort -u
}

# bootstrap TARGET OPTION...
bootstrap() {
	local mirror

	# Without one, mmdebstrap chooses.
	mirror=$("$checkout/packaging/debian-mirror" 2>/dev/null || true)
	apt-config dump | grep -E '^Acquire::(Check-|Retries|Force|https?::)' >"$base/apt.conf" || true
	INITRD=No mmdebstrap --mode=root "${@:2}" \
		--keyring=/usr/share/keyrings/debian-archive-keyring.gpg --aptopt="$base/apt.conf" \
		--dpkgopt=force-unsafe-io --dpkgopt='path-exclude=/usr/share/doc/*' \
		--dpkgopt='path-exclude=/usr/share/locale/*' "$suite" "$1" ${mirror:+"deb $mirror $suite main"}
	# A proxy's address may hold a password, and the guest has no use for it.
	rm -f "$base/apt.conf" "$base/root/etc/apt/apt.conf.d/99mmdebstrap"
}

bootstrap_root() {
	local options=(--variant=apt --architectures=amd64 --include="$(root_packages | paste -sd,)") source

	[ "$architecture" = amd64 ] || options+=(--architectures="$architecture")
	# Later releases keep everything under /usr by themselves.
	# shellcheck disable=SC2016 # the hook's own argument
	[ "$suite" != bullseye ] ||
		options+=(--setup-hook='for top in bin sbin lib lib64; do mkdir -p "$1/usr/$top" && ln -s "usr/$top" "$1"; done')
	bootstrap "$base/root" "${options[@]}"
	mkdir "$base/source"
	for source in "$base"/root/usr/src/linux-source-*.tar.xz; do
		[ ! -e "$source" ] || ln "$source" "$base/source/linux.tar.xz"
	done
}

# Debian's kernels leave siw out, so it is built from their source, where the guest's list has that.
build_siw() {
	local source=("$base"/root/usr/src/linux-source-*.tar.xz) folder=drivers/infiniband/sw/siw release
	[ -e "${source[0]}" ] || return 0
	release=$(basename "$base"/root/usr/lib/modules/*)
	tar -xf "${source[0]}" -C "$base/root/usr/src" -I 'xz -T0' --strip-components=4 \
		"$(basename "${source[0]}" .tar.xz)/$folder"
	# It starts to read a connection only after it has accepted it, and never sees a message that comes in between.
	sed -i '/send mpa reply/i if (!wait_for_peer_rts) siw_qp_socket_assoc(cep, qp);' "$base/root/usr/src/siw/siw_cm.c"
	chroot "$base/root" make -s -j"$(nproc)" -C "/lib/modules/$release/build" M=/usr/src/siw CONFIG_RDMA_SIW=m modules
	install -D -m 644 -t "$base/root/usr/lib/modules/$release/kernel/$folder" "$base/root/usr/src/siw/siw.ko"
	chroot "$base/root" /usr/sbin/depmod "$release"
	rm -r "${source[0]}" "$base/root/usr/src/siw"
}

# With build_siw, part of the base's key: a change here makes a new base.
customize_root() {
	build_siw
	chroot "$base/root" /usr/sbin/useradd -m -u 1001 -s /bin/bash user1
	chroot "$base/root" /usr/sbin/useradd -m -u 1002 -s /bin/bash user2
	echo lab >"$base/root/etc/hostname"
	echo '127.0.0.1 localhost lab' >"$base/root/etc/hosts"
	rm -f "$base/root/etc/resolv.conf"
	mke2fs -q -t ext4 -O ^has_journal -d "$base/root" "$base/root.img" 8G >/dev/null
}

build_base() {
	say "making the $distro root file system (once; a few minutes)"
	rm -rf --one-file-system "$base"
	mkdir -p "$base"
	bootstrap_root
	say "making its disk image"
	customize_root
	[ "$architecture" = amd64 ] || unpack_arm64_guest
}

base_recipe() {
	root_packages
	declare -f build_siw customize_root | tr -d ' \t\n;'
	[ "$architecture" = amd64 ] || cat "$lab/arm64.list" "$lab/lib/arm64.sh"
}

# Sets $base, $guest_root and $kernel.
need_base() {
	base=$cache/base/$distro-$(base_recipe | digest)
	guest_root=$base/root
	[ "$architecture" = amd64 ] || guest_root=$base/$architecture
	hold "$base"
	once "$base/done" build_base
	kernel=$(basename "$base"/root/usr/lib/modules/*)
}
