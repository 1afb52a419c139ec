# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Tests and the benchmark of the ring.
check_PROGRAMS += testsuite/tracebuf/api testsuite/tracebuf/property testsuite/tracebuf/lapping \
	testsuite/tracebuf/interleave testsuite/tracebuf/damaged
LAB_TOOLS += testsuite/bench/tracebuf_push

testsuite_tracebuf_api_LDADD = runtime/tracebuf/libtracebuf.la
testsuite_tracebuf_property_LDADD = runtime/tracebuf/libtracebuf.la
testsuite_tracebuf_lapping_LDADD = runtime/tracebuf/libtracebuf.la -lpthread
testsuite_bench_tracebuf_push_LDADD = runtime/tracebuf/libtracebuf.la -lpthread

# These two need a ring compiled with the hook.
testsuite_tracebuf_interleave_SOURCES = testsuite/tracebuf/interleave.c $(TRACEBUF_FILES)
testsuite_tracebuf_interleave_CPPFLAGS = $(AM_CPPFLAGS) -DENABLE_DEBUG_HOOK
testsuite_tracebuf_damaged_SOURCES = testsuite/tracebuf/damaged.c $(TRACEBUF_FILES)
testsuite_tracebuf_damaged_CPPFLAGS = $(AM_CPPFLAGS) -DENABLE_DEBUG_HOOK
