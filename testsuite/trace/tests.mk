# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Tests of the trace file and the verbs that write and print it.
check_PROGRAMS += testsuite/trace/round_trip testsuite/trace/damage testsuite/trace/pulling \
	testsuite/trace/in_flight
testsuite_trace_round_trip_LDADD = $(TRACE_LIBS)
testsuite_trace_damage_LDADD = $(TRACE_LIBS)
testsuite_trace_pulling_LDADD = $(TRACE_LIBS)
testsuite_trace_in_flight_LDADD = $(TRACE_LIBS)
