# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The ring, linked into whatever writes or reads one.
noinst_LTLIBRARIES += runtime/tracebuf/libtracebuf.la
TRACEBUF_FILES = runtime/tracebuf/tracebuf.h runtime/tracebuf/tracebuf_port.h \
	runtime/tracebuf/tracebuf_layout.h runtime/tracebuf/tracebuf_write.c \
	runtime/tracebuf/tracebuf_read.c
runtime_tracebuf_libtracebuf_la_SOURCES = $(TRACEBUF_FILES)
runtime_tracebuf_libtracebuf_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
