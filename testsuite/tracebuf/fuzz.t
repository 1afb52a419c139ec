#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Fuzzes the ring's reader from a fixed seed. FUZZ_RUNS and FUZZ_SEED make a longer hunt.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

runs=${FUZZ_RUNS:-30000}
cd "$SCRATCH" || exit 1
clang -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -I"$SRCDIR/runtime" \
	-I"$SRCDIR/testsuite" "$SRCDIR/testsuite/tracebuf/fuzz_reader.c" \
	"$SRCDIR"/runtime/tracebuf/*.c -o fuzz || bail_out 'the target needs clang and libFuzzer'
./fuzz -seed="${FUZZ_SEED:-1}" -runs="$runs" -max_len=122 -len_control=0 -use_value_profile=1 2>log
like "$(tail -n 40 log)" "Done $runs runs" "$runs damaged rings are read without harm"
done_testing
