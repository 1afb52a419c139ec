#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Fuzzes the reader of trace files from a fixed seed, under the sanitizers. FUZZ_RUNS and FUZZ_SEED make a longer hunt.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"

runs=${FUZZ_RUNS:-5000}
printf '#include "%s"\n' "$SRCDIR"/runtime/{util/{util,output_file},trace/{crc,schema,value,description_*,reader*}}.c \
	"$SRCDIR/testsuite/trace/fuzz_file.c" >all.c
clang -O1 -g -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all -D_GNU_SOURCE -I"$SRCDIR/runtime" \
	-I"$BUILDDIR/runtime" -I"$SRCDIR/testsuite" all.c -lzstd -o fuzz || bail_out 'the target needs clang and libFuzzer'

# step ACTION COUNT TIMES_SIZE BYTES: see struct step.
step() {
	local size

	size=$(printf '%b' "$4" | wc -c)
	printf '%b' "$(printf '\\x%02x' "$1" "$size" "$2" "$3" 10 100 128 0)$4"
}
# record TYPE SIZE: its type, and the word that holds its type and size, doubled.
record() { printf '\\x%02x\\x0f\\0\\0\\0\\0\\x%02x\\x%02x\\x%02x\\0\\0' "$1" $(($2 * 2 % 256)) $(($2 / 128)) $(($1 * 2)); }
symbol='event\t84\tsymbol\t72\tTEXT\nfield\taddress\tu64\t64\t8\tHEX\n'

mkdir corpus
{ step 0 0 0 '' && step 2 2 2 "\\x01\\x02$(record 1 144)$(record 6 120)"; } >corpus/current
{ step 1 0 0 "$symbol" && step 3 1 1 "\\x01$(record 84 80)" && step 4 0 0 "totals\\t1\\t0\\t0\\n$symbol"; } >corpus/symbols
{
	step 1 0 0 'start\t1\t2\nevent\t9\tpost_send\t72\tSGES\nfield\twr_id\tu32\t64\t4\tHEX\nevent\t3\tnew\t64\tNONE\n'
	step 2 2 2 "\\x01\\x02$(record 9 88)$(record 3 64)" && step 5 0 0 noise && step 2 1 1 "\\x01$(record 9 72)" && step 6 3 0 ''
} >corpus/other
./fuzz -seed="${FUZZ_SEED:-1}" -runs="$runs" -max_len=600 corpus 2>log
like "$(tail -n 40 log)" "Done $runs runs" "$runs forged traces are read without harm"
done_testing
