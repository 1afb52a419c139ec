#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# A build from a git URL, under an odd prefix, and the .deb each do the main job in a guest that has no other ibtap.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/main_job.sh
. "$(dirname "$0")/../lib/main_job.sh"
# shellcheck source=testsuite/packaging/sources.sh
. "$(dirname "$0")/sources.sh"
LAB_OPTIONS=(--clean)
prefix=/opt/elsewhere

prepare() {
	clone_sources clone
	cp -a clone package
	builds 'dpkg-buildpackage' env -C package DEB_BUILD_OPTIONS='noopt noautodbgsym parallel=2' dpkg-buildpackage -b -uc -us
	rm -rf package
}

compile() {
	# shellcheck disable=SC2016 # expanded inside
	builds 'make install from the clone' env -C clone sh -ec 'autoreconf -i
		./configure --prefix="$0" --with-tapsetdir="$0/tapset" CFLAGS=-O0; make -j2; make install' "$prefix"
	rm -rf clone
	# The lab has run stap's slow tests of the kernel's features already.
	mkdir -p /var/cache/ibtap/stap
	ln -s ~/.systemtap/cache /var/cache/ibtap/stap
	builds 'it compiles the recorder' "$prefix/bin/ibtap" build -r "$LAB_KERNEL"
	builds 'dpkg installs the packages' dpkg -i ./*.deb
	builds "the package's ibtap compiles its recorder" ibtap build -r "$LAB_KERNEL"
	tar -cf installed.tar -C / "${prefix#/}" --exclude=stap var/cache/ibtap
}

guest() {
	local disk

	lacks 'the guest has no ibtap' -E '^(ibtap$|ofed)' < <(compgen -c && ls /usr/share/systemtap/tapset)
	disk=$(lab-nvme up)
	tar -xf installed.tar -C /
	cd /tmp || exit
	PATH=$prefix/bin:$PATH record_reads 'from git' "$disk" git.ibt
	rm -r "$prefix"

	builds 'dpkg installs the packages in the guest' dpkg -i "$SCRATCH"/*.deb
	unlike "$(ibtap build 2>&1)" compiling 'a cache that was filled outside serves the guest'
	record_reads 'from the .deb' "$disk" deb.ibt
	ibtap record --user -o user.ibt -- ibv_devinfo >/dev/null
	isnt "$(count_events user.ibt '.side == "user"')" 0 '... and it finds its preloaded library'
	ok '... and has man pages and completion' \
		ls /usr/share/man/man1/ibtap{,-record}.1.gz /usr/share/bash-completion/completions/ibtap 2>/dev/null
	ok '... and a library that pkg-config finds' pkgconf --exists ibtap
}

run_in_guest --timeout 900
