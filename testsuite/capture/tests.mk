# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
check_PROGRAMS += testsuite/capture/pulling testsuite/capture/in_flight testsuite/capture/demangling \
	testsuite/capture/following testsuite/capture/storage_watch
testsuite_capture_storage_watch_LDADD = $(TRACE_LIBS)
testsuite_capture_following_LDADD = $(TRACE_LIBS)
testsuite_capture_demangling_LDADD = $(TRACE_LIBS)
testsuite_capture_pulling_LDADD = $(TRACE_LIBS)
testsuite_capture_in_flight_LDADD = runtime/analysis/libanalysis.la $(TRACE_LIBS)
