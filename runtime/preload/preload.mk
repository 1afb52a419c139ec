# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The library that is loaded into traced programs. It links the C library alone.
pkglib_LTLIBRARIES += libibtap-preload.la
libibtap_preload_la_SOURCES = \
	runtime/preload/builders.c runtime/preload/cm.c runtime/preload/count.c \
	runtime/preload/count_table.c runtime/preload/cq.c runtime/preload/device.c \
	runtime/preload/direct.c runtime/preload/emit.c runtime/preload/frames.c \
	runtime/preload/functions.c runtime/preload/loader.c runtime/preload/memcheck.c \
	runtime/preload/memory.c runtime/preload/missed.c runtime/preload/modules.c runtime/preload/mr.c \
	runtime/preload/objects.c runtime/preload/paths.c runtime/preload/peek.c runtime/preload/poll.c \
	runtime/preload/ports.c runtime/preload/post.c runtime/preload/qp.c runtime/preload/recorder.c \
	runtime/preload/rings.c runtime/preload/sandbox.c runtime/preload/srq.c runtime/preload/stacks.c
libibtap_preload_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libibtap_preload_la_LDFLAGS = -module -avoid-version -shared -Wl,-Bsymbolic-functions \
	-Wl,-z,nodelete -Wl,-z,now -Wl,--version-script=runtime/preload/versions.map
libibtap_preload_la_LIBADD = runtime/tracebuf/libtracebuf.la -ldl -lpthread
EXTRA_libibtap_preload_la_DEPENDENCIES = runtime/preload/versions.map
CLEANFILES += runtime/preload/versions.map

# Each wrapper has its function's version, so a program bound to an older one never reaches it.
runtime/preload/versions.map: runtime/preload/functions.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -F '[(,"]' \
		'$$1 == "\tX" && $$4 { names[$$4] = names[$$4] " " $$2 ";" } \
		END { for (v in names) print v " { global:" names[v] " };" }' $< | LC_ALL=C sort >$@
