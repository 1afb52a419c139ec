# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
check_PROGRAMS += testsuite/kernel/clock
