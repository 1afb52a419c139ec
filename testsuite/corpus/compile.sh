# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Builds programs, in the current folder, on an analysis that is compiled with other flags: for sanitizers, libFuzzer
# or gcov. The rest of the product comes from $BUILDDIR as it is.
# shellcheck shell=bash

# shellcheck disable=SC2034 # for those who source this
corpus=$SRCDIR/testsuite/corpus
includes=(-std=gnu11 -D_GNU_SOURCE -I"$SRCDIR/runtime" -I"$BUILDDIR/runtime" -I"$SRCDIR/testsuite")

# compile_analysis COMPILER FLAG...: leaves its objects in objects/. The helpers that write into its buffers are among them.
compile_analysis() {
	local source

	compiler=("$@")
	mkdir objects || return
	while read -r source; do
		"${compiler[@]}" "${includes[@]}" -c "$SRCDIR/runtime/$source" -o "objects/${source//\//-}.o" || return
	done < <(cd "$SRCDIR/runtime" && find analysis util -name '*.c' | grep -E '^analysis/|/(arena|hash|text|units)\.c$')
}

# link_with_analysis PROGRAM ARGUMENT...: the arguments are its own sources and flags.
link_with_analysis() {
	"$BUILDDIR/libtool" --quiet --tag=CC --mode=link "${compiler[@]}" "${includes[@]}" -o "$1" "${@:2}" objects/*.o \
		"$BUILDDIR"/runtime/{capture/libcapture,util/libutil,trace/libfile}.la
}
