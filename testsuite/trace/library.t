#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# libibtap as installed: its headers, pkg-config file, symbols and example.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"

env -u MAKEFLAGS make -s -C "$BUILDDIR" DESTDIR="$SCRATCH/root" install-libLTLIBRARIES install-pkgincludeHEADERS \
	install-abiincludeHEADERS install-pkgconfigDATA install-dist_docDATA >log 2>&1 || bail_out "it installs: $(<log)"
library=$(find "$SCRATCH/root" -name libibtap.so)
read -ra flags < <(PKG_CONFIG_SYSROOT_DIR=$SCRATCH/root PKG_CONFIG_PATH=${library%/*}/pkgconfig pkg-config --cflags --libs ibtap)

ok 'the example compiles' cc -std=c11 -Wall -Wextra -Werror "$(find root -name count_bytes.c)" "${flags[@]}" -o count_bytes
synthesize story story.ibt
is "$(LD_LIBRARY_PATH=${library%/*} ./count_bytes story.ibt)" $'QP 419: 8192 bytes\n7 events lost' 'and reads a trace'
like "$(LD_LIBRARY_PATH=${library%/*} ./count_bytes missing 2>&1)" 'missing: No such file' 'or says why not'
echo '#include <ibtap/ibtap.h>
int main() { return !ibtap_event(IBTAP_EVENT_post_send); }' >user.cc
ok 'the header suits C++' c++ -Wall -Werror user.cc "${flags[@]}" -o user

is "$(nm -D --defined-only "$library" | awk '$2 != "A" { print $3 }' | sort)" \
	"$(grep -v '^static' "$SRCDIR/runtime/trace/ibtap.h" | grep '^[a-z]' | grep -oP 'ibtap_\w+(?=\()' | sed 's/_seek$/&@@IBTAP_2/; t; s/$/@@IBTAP_1/' | sort)" \
	"it exports the header's functions, with a version, and nothing else"
done_testing
