# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
LAB_TOOLS += testsuite/stack/control_calls
testsuite_stack_control_calls_LDADD = $(VERBS_LIBS)
