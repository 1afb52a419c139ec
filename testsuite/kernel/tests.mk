# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
check_PROGRAMS += testsuite/kernel/clock testsuite/kernel/used_ports
testsuite_kernel_used_ports_LDADD = $(TRACE_LIBS)
