# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The layer: this checkout, built against the base and installed, as a folder and as a small disk image.
# Each state of the sources gets a layer of its own, so that a rebuild never disturbs a running guest.
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with common.sh

# The checkout's source files, relative to it and ended by NULs.
source_files() {
	local file

	if [ -e "$checkout/.git" ] && command -v git >/dev/null; then
		git -c safe.directory="$checkout" -C "$checkout" ls-files -z --cached --others --exclude-standard
	else
		(cd "$checkout" && find . \( -path ./build -o -path ./Makefile -o -path ./config.h -o -path ./config.status \
			-o -path ./config.log -o -path ./libtool -o -path ./stamp-h1 -o -name autom4te.cache -o -name .git \
			-o -name .deps -o -name .libs -o -name '*.o' -o -name '*.l[oa]' -o -name '*.ibt' ! -path './testsuite/*' \
			-o -samefile "$cache" \) -prune -o ! -type d -printf '%P\0')
	fi | while IFS= read -r -d '' file; do
		[ ! -f "$checkout/$file" ] || printf '%s\0' "$file"
	done | LC_ALL=C sort -zu
}

source_digest() (
	cd "$checkout" || exit
	{ source_files | xargs -0 sha256sum --; source_files | xargs -0 stat -c %a --; } | digest
)

# Copies by content and stamps what changed with the present time, so that make also notices a step back.
copy_sources() {
	source_files >"$work/files.new"
	touch "$work/files"
	mkdir -p "$work/tree/src"
	LC_ALL=C comm -z23 "$work/files" "$work/files.new" >"$work/files.gone"
	# make would still look for a removed file through the dependencies that it recorded.
	if grep -qzE '\.(c|mk)$' "$work/files.gone"; then
		rm -rf "$work/tree/obj"
	fi
	(cd "$work/tree/src" && xargs -0 rm -f -- <"$work/files.gone")
	mv "$work/files.new" "$work/files"
	rsync --checksum --copy-links --executability --from0 --files-from="$work/files" "$checkout/" "$work/tree/src/"
}

# Sets $entry to the words that run a command in the base. Its operands are those of lib/enter, from LAYERS on.
set_entry() {
	mkdir -p "$base/stap/cache" "$base/recorders" "$base/mnt"
	# The tests' scripts and stap's queries for tracepoints would push each other out of its usual 256 MiB.
	echo 1024 >"$base/stap/cache/cache_mb_limit"
	entry=(setpriv --pdeathsig KILL unshare --mount --pid --fork --kill-child "$lab/lib/enter" "$base" "$kernel")
}

seal_layer() {
	mke2fs -q -t ext4 -O ^has_journal -d "$layer/root" "$layer/disk.img" 2G >/dev/null
	touch "$layer/done"
}

build_layer() {
	[ ! -e "$layer/done" ] || return 0
	copy_sources
	# After an edit in the meantime, the layer's name would be a lie: the caller starts over.
	[ "$(source_digest)" = "${layer##*/}" ] || return 0
	say "building this checkout for $distro"
	rm -rf "$layer" "$work/tree/stage"
	# Recorders are named by their content, so all checkouts share them. Only the newest are worth their space.
	find "$base/recorders" -mindepth 1 -maxdepth 1 -printf '%T@ %p\0' | sort -zrn | tail -zn +17 | cut -zd' ' -f2- |
		xargs -0 rm -rf --
	if ! "${entry[@]}" '' "$base/recorders" /var/cache/ibtap "$work/tree" /build -- \
		/build/src/testsuite/lab/guest/build >"$work/build.log" 2>&1; then
		tail -n 60 "$work/build.log"
		die "this checkout does not build on $distro; the whole log is $work/build.log"
	fi
	mkdir "$layer"
	mv "$work/tree/stage" "$layer/root"
	seal_layer
}

# For --clean: the tests' scripts and the guest's helpers, and nothing of the product.
build_clean_layer() {
	local lab_folder=$layer/root/opt/ibtap-lab

	[ ! -e "$layer/done" ] || return 0
	rm -rf "$layer"
	mkdir -p "$lab_folder/src" "$layer/root/var/cache/ibtap" "$layer/root/root/.systemtap"
	source_files | grep -z '^testsuite/' | rsync --perms --from0 --files-from=- "$checkout/" "$lab_folder/src/"
	cp -a "$lab/guest/bin" "$lab_folder"
	chmod -R a+rX,go-w "$layer/root"
	seal_layer
}

# Sets $layer and $entry.
need_layer() {
	work=$cache/checkout/${base##*/}-$(digest <<<"$checkout")
	hold "$work"
	set_entry
	until layer=$work/layers/$(source_digest)${clean:+-clean} && hold "$layer" && [ -e "$layer/done" ]; do
		exclusively "$work/lock" "build_${clean:+clean_}layer"
		[ ! -e "$layer/done" ] || break
	done
	prune "$work/layers" 1
}
