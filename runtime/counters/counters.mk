# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
noinst_LTLIBRARIES += runtime/counters/libcounters.la
runtime_counters_libcounters_la_SOURCES = \
	runtime/counters/command.c runtime/counters/containers.c runtime/counters/kernel_users.c runtime/counters/ports.c \
	runtime/counters/processes.c runtime/counters/resources.c runtime/counters/rings.c runtime/counters/sample.c runtime/counters/watch.c
