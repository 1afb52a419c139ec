#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The corpus gets its verdicts under the address and undefined-behaviour sanitizers too, and nothing leaks.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=testsuite/corpus/compile.sh
. "$SRCDIR/testsuite/corpus/compile.sh"
cd "$SCRATCH" || exit 1

# Optimising would cost more time than it saves.
compile_analysis "${CC:-cc}" -O0 -g -fsanitize=address,undefined -fno-sanitize-recover=all || bail_out 'the analysis compiles'
link_with_analysis replay "$corpus"/{replay,corpus}.c || bail_out 'the replay links'
replay() { SRCDIR=$SRCDIR ./replay >checks; }
logged replay.log 'the replay is clean' replay
is "$(grep -c '^ok ' checks)" "$(cat "$corpus"/traces/*/expected | grep -c '^case ')" '... over every case'
done_testing
