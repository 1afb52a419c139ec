# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The ibtap program. A verb's file goes into ibtap_SOURCES: the linker would drop it from a library.
bin_PROGRAMS += ibtap
ibtap_SOURCES = runtime/cli/cli.h runtime/cli/main.c runtime/cli/message.c runtime/cli/parse.c \
	runtime/cli/text.c
ibtap_CPPFLAGS = $(AM_CPPFLAGS)
ibtap_LDADD = $(cli_libs) $(TRACE_LIBS)
cli_libs =

include runtime/cli/setup/setup.mk
include runtime/cli/report/report.mk
