#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# With two copies of a synthetic libibverbs in one process, each call reaches the copy that it reaches untraced.
# shellcheck disable=SC2016 # $ORIGIN is the loader's
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"

# liba.so and libb.so print the calls that they get. a.so and b.so are plugins that are linked with them.
for copy in a b; do
	{ compile_user "lib$copy.so" mock_verbs.c "$workloads/tell_calls.c" -O0 -finstrument-functions -shared -fPIC \
		"-Wl,-soname,lib$copy.so,--version-script=$workloads/mock_verbs.map" &&
		compile_user "$copy.so" plugin.c -shared -fPIC -L. "-l$copy"; } || bail_out 'the libraries compile'
done
{ compile_user plugins plugins.c && compile_user linked plugins.c -Wl,--no-as-needed -L. -la &&
	compile_user both.so plugin.c -shared -fPIC -Wl,--no-as-needed -L. -la -l:b.so &&
	compile_user wrapper.so telling_wrapper.c -shared -fPIC; } || bail_out 'the programs compile'
export LD_LIBRARY_PATH=$PWD

# The library asks the context's own copy for GIDs.
calls() { { "$@" 2>log; echo "status $?"; } | grep -v ibv_query_gid; }

# What is tried, the command, and how often it makes its three writes.
while IFS='|' read -r what command rounds; do
	read -ra command <<<"$command"
	untraced=$(calls "${command[@]}")
	recorded=$(calls "$IBTAP" record --user -o copies.ibt -- "${command[@]}")
	decode copies
	is "${untraced##*$'\n'} $recorded $(query copies '[count("qp_create"), count("post_send")]')" \
		"status 0 $untraced [$((rounds)),$((3 * rounds))]" "$(xargs <<<"$what")"
done <<'END'
an unused copy, loaded first          | ./plugins local libb.so local a.so work a.so | 1
an unused copy, loaded last           | ./plugins local a.so local libb.so work a.so | 1
an unused copy with its own plugin    | ./plugins local b.so local a.so work a.so | 1
lazy binding                          | ./plugins lazy b.so lazy a.so work a.so work b.so | 2
a copy that comes after the first use | ./plugins local a.so work a.so local b.so work b.so work a.so | 3
a global copy takes later plugins     | ./plugins global libb.so local a.so work a.so | 1
but not one that was bound before     | ./plugins local a.so global libb.so work a.so | 1
the copy of the program itself        | ./linked local b.so work b.so | 1
the scope of the file that was opened | ./plugins local libb.so local both.so work b.so | 1
tail calls beside an unused copy      | ./plugins local libb.so local a.so tail a.so | 1
tail calls beside an unused plugin    | ./plugins lazy b.so lazy a.so tail a.so | 1
tail calls into both copies           | ./plugins local a.so local b.so tail_device b.so tail_device a.so | 2
dlsym beside an unused copy           | ./plugins local b.so local liba.so lookup liba.so | 1
dlsym in one, a plugin with the other | ./plugins local b.so local liba.so lookup liba.so work b.so | 2
dlsym in both                         | ./plugins local liba.so local libb.so lookup liba.so lookup libb.so lookup liba.so | 3
a local copy is not in global scope   | ./plugins local a.so default ibv_open_device work a.so global libb.so default ibv_open_device | 1
END

wrapped=(./plugins global liba.so local a.so work a.so)
is "$(calls env LD_PRELOAD="$library:./wrapper.so" "${wrapped[@]}")" "$(calls env LD_PRELOAD=./wrapper.so "${wrapped[@]}")" \
	'a wrapper that is preloaded after the library still gets its calls'
done_testing
