# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The library that is loaded into traced programs. It links the C library alone.
pkglib_LTLIBRARIES += libibtap-preload.la
libibtap_preload_la_SOURCES = \
	runtime/preload/checking/bindings.c runtime/preload/checking/forks.c runtime/preload/checking/pages.c \
	runtime/preload/checking/releases.c runtime/preload/checking/requests.c \
	runtime/preload/core/code_files.c runtime/preload/core/copies.c runtime/preload/core/dynamic.c \
	runtime/preload/core/emit.c runtime/preload/core/frames.c \
	runtime/preload/core/functions.c runtime/preload/core/growth.c runtime/preload/core/loader.c runtime/preload/core/memcheck.c \
	runtime/preload/core/memory.c runtime/preload/core/missed.c runtime/preload/core/no_rdma.c runtime/preload/core/objects.c \
	runtime/preload/core/peek.c runtime/preload/core/puller.c runtime/preload/core/rings.c \
	runtime/preload/core/sandbox.c runtime/preload/core/stacks.c runtime/preload/counting/count.c \
	runtime/preload/counting/segment.c runtime/preload/counting/tallies.c runtime/preload/verbs/builders.c runtime/preload/verbs/cm.c \
	runtime/preload/verbs/cq.c runtime/preload/verbs/device.c runtime/preload/verbs/direct.c \
	runtime/preload/verbs/empty_polls.c runtime/preload/verbs/mlx5.c runtime/preload/verbs/mlx5_rings.c \
	runtime/preload/verbs/mr.c runtime/preload/verbs/paths.c runtime/preload/verbs/poll.c \
	runtime/preload/verbs/ports.c runtime/preload/verbs/post.c runtime/preload/verbs/qp.c \
	runtime/preload/verbs/srq.c runtime/preload/verbs/calls.c runtime/preload/verbs/cm_events.c \
	runtime/preload/verbs/refusals.c runtime/preload/verbs/mpi.c \
	runtime/preload/verbs/devx.c runtime/preload/verbs/devx_objects.c runtime/preload/verbs/devx_qps.c
libibtap_preload_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
libibtap_preload_la_LDFLAGS = -module -avoid-version -shared -Wl,-Bsymbolic-functions \
	-Wl,-z,nodelete -Wl,-z,now -Wl,--version-script=runtime/preload/versions.map
libibtap_preload_la_LIBADD = runtime/tracebuf/libtracebuf.la runtime/mlx5/libmlx5rings.la -ldl -lpthread
EXTRA_libibtap_preload_la_DEPENDENCIES = runtime/preload/versions.map
CLEANFILES += runtime/preload/versions.map

# Each wrapper has its function's version, so a program bound to an older one never reaches it.
runtime/preload/versions.map: runtime/preload/core/functions.h
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -F '[(,"]' \
		'$$1 == "\tX" && $$4 { names[$$4] = names[$$4] " " $$2 ";" } \
		END { for (v in names) print v " { global:" names[v] " };" }' $< | LC_ALL=C sort >$@
