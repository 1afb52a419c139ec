#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# A program that uses RDMA out of the library's sight gets a notice with the cause, also beside a recorded one.
# The libibverbs is synthetic, and so is its device.
# shellcheck disable=SC2016 # the variables in single quotes are another shell's, or the loader's
# shellcheck source=testsuite/lib/counting.sh
. "$(dirname "$0")/../lib/counting.sh"

built_in=("$workloads/plugin.c" "$workloads/mock_verbs.c" -DWITH_DEVICE_FILE)
{ compile_user libdevice.so mock_verbs.c -DWITH_DEVICE_FILE -shared -fPIC -Wl,--version-script="$workloads/mock_verbs.map" &&
	compile_user plugin.so plugin.c -shared -fPIC -L. -ldevice -Wl,-rpath,"$PWD" && cp plugin.so other.so &&
	compile_user plugins plugins.c && compile_user built_in plugins.c "${built_in[@]}" &&
	compile_user static plugins.c "${built_in[@]}" -static 2>static.log; } || bail_out 'the programs compile'

recorded='./plugins local ./plugin.so work ./plugin.so'
notices() { decode unseen && query unseen 'of("notice") | map(.text | sub("^process [0-9]+ "; "")) | join(" | ")'; }

# noticed WHAT COMMAND REGEX: the command follows a recorded program, and lives until ibtap has told of it. cat waits for daemons too.
noticed() {
	rm -f told log
	"$IBTAP" record --user -o unseen.ibt -- sh -c "$recorded; { $2 await told; } | cat" 2>log &
	wait_for grep -qsE "$3" log
	touch told && wait $!
	like "$(notices)" "^[^|]*$3[^|]*\$" "$1"
}

absent='uses RDMA without the preloaded library.*: it'
past='has opened a device past the preloaded library'
noticed 'a static program' './static linked -' "\(static\) $absent is linked statically"
noticed 'a replaced LD_PRELOAD' "LD_PRELOAD=libm.so.6 $recorded" "$absent was started with an LD_PRELOAD that replaces"
noticed 'a cleared environment' "env -i $recorded" "$absent was started without LD_PRELOAD"
noticed '... but for LD_PRELOAD' "env -i LD_PRELOAD=$library $recorded" 'started without IBTAP_RECORDER'
noticed 'libibverbs linked into a dynamic program' './built_in linked -' "\(built_in\) $past"
noticed RTLD_DEEPBIND './plugins deep ./plugin.so' "$past"
noticed dlmopen './plugins apart ./plugin.so' "$past"
noticed 'dlmopen in a recorded program' "$recorded apart ./plugin.so" "$past"
noticed 'RTLD_DEEPBIND in a recorded program' "$recorded deep ./other.so" 'a library calls libibverbs past the preloaded library'
noticed 'a static daemon' 'setsid --fork ./static linked -' "$absent is linked statically"

# The recording lasts until a static program, which starts last, has been noticed.
noticed 'recorded programs, one a daemon, and a static one without RDMA get no notice' \
	"setsid --fork $recorded await told; $recorded await told & ./static await told & ./built_in linked -" "\(built_in\) $past"

rm told
{ "$IBTAP" record --user -o unseen.ibt -- setsid --fork ./plugins await told 2>log; touch told; } | cat
like "$(notices)" '^[^|]* outlives the command[^|]*$' 'a daemon that is still starting when the command ends'
done_testing
