#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What was written against a release keeps working: its names, and a program compiled against its headers.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"
here=$SRCDIR/testsuite/abi
sample=$SRCDIR/testsuite/trace/version1
libraries=$BUILDDIR/runtime/trace/.libs
export LC_ALL=C

"$here/names" >names || bail_out 'the names can be listed'
for kind in verb option tapset example 'json dump' 'json report' 'json stat' metric function; do
	grep "^$kind " "$here/released/names" >released || bail_out "the release has names of the kind $kind"
	silent "$kind: all $(wc -l <released) released names remain" comm -23 released names
done

# The help could outlive an option. That of stap and example is stap's.
lacks 'each option is taken' 'unknown option' < <(sed -En '/^option (stap|example) /d; s/^option //p' "$here/released/names" |
	while read -r verb option; do
		"$IBTAP" "$verb" "$option" --help --help 2>&1 </dev/null
	done)
like "$(outcome record --never --help)" 'unknown option' '... as another is not'

# The copy has one stream, and none of the symbol records that the reader keeps to itself.
without_names() { jq -cS 'del(.cpu, .stack, .handler)'; }

# consumer NAME HEADERS: compiles it, links it to today's library, and runs it.
consumer() {
	"${CC:-cc}" -Wall -Wextra -Werror -I"$2" "$here/consumer.c" -L"$libraries" -libtap -o "$1" &&
		LD_LIBRARY_PATH=$libraries "./$1" "$sample.ibt" "$1.ibt" >"$1.out"
}

ok "a program compiled against the released headers agrees with today's library" consumer old "$here/released" ||
	diag "$(grep changed old.out)"
is "$(tail -n 1 old.out)" "$(jq -rs '"\(length) events, \(map(select(.event == "post_send").length // 0) | add) bytes"' "$sample.json")" \
	'... reads a trace through its structs'
ok '... and writes it again' cmp <("$IBTAP" dump --json old.ibt | without_names) <(without_names <"$sample.json")
is "$(readelf -d old | grep -o 'libibtap[^]]*') $(nm -D old | grep -o '@IBTAP.*' | sort -u)" 'libibtap.so.1 @IBTAP_1' \
	'... under the released name and symbol version'
mkdir -p today/ibtap
cp -r "$SRCDIR/runtime/trace/ibtap.h" "$SRCDIR/runtime/abi" today/ibtap
ok "it compiles against today's headers" consumer new today
ok '... whose structs are laid out the same' diff old.out new.out

# hash_after FILE SED_SCRIPT: the layout hash of today's headers with that change.
hash_after() {
	rm -rf changed && cp -r "$SRCDIR/runtime/abi" changed && sed -Ei "$2" "changed/$1"
	printf '%s\n' '#include <stdio.h>' '#include "changed/layout_hash.h"' 'int main(void) { printf("%x\n", ibtap_layout_hash()); }' |
		"${CC:-cc}" -x c -o hash - && ./hash
}

{
	hash_after records.h ''
	hash_after fields_data.h 's/, rkey,/, swap,/; s/, imm_data,/, rkey,/; s/, swap,/, imm_data,/'
	hash_after records.h 's/ 2, post_recv/ 3, post_recv/; t; s/ 3, post_srq_recv/ 2, post_srq_recv/'
	hash_after enums.h 's/X\(DRIVER_GONE, 9\)/X(DRIVER_GONE, 99)/'
	hash_after records.h 's/\bpid\b/swap/; s/\btid\b/pid/; s/swap/tid/'
} >hashes
is "$(sort -u hashes | wc -l)" 5 "the handshakes' hash changes when fields are swapped, or an event or a value is renumbered"
is "$(hash_after records.h 's/a device came/a device arrived/')" "$(head -n 1 hashes)" '... and not with the wording'
done_testing
