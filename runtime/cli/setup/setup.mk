# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Everything between ibtap and SystemTap.
ibtap_SOURCES += \
	runtime/cli/setup/build.c \
	runtime/cli/setup/cache.c runtime/cli/setup/cache.h \
	runtime/cli/setup/check_loading.c \
	runtime/cli/setup/check_rdma.c \
	runtime/cli/setup/check_toolchain.c \
	runtime/cli/setup/checks.c runtime/cli/setup/checks.h \
	runtime/cli/setup/compile.c \
	runtime/cli/setup/cures.c runtime/cli/setup/cures.h \
	runtime/cli/setup/doctor.c \
	runtime/cli/setup/files.c runtime/cli/setup/files.h \
	runtime/cli/setup/fix.c runtime/cli/setup/fix.h \
	runtime/cli/setup/host.c runtime/cli/setup/host.h \
	runtime/cli/setup/loaded.c runtime/cli/setup/loaded.h \
	runtime/cli/setup/module.c runtime/cli/setup/module.h \
	runtime/cli/setup/process.c runtime/cli/setup/process.h \
	runtime/cli/setup/recorder.c runtime/cli/setup/recorder.h \
	runtime/cli/setup/script.c \
	runtime/cli/setup/stap.c
ibtap_CPPFLAGS += $(DW_CFLAGS) -DTAPSETDIR='"$(tapsetdir)"' -DPKGDATADIR='"$(pkgdatadir)"'
cli_libs += $(DW_LIBS)

# By this link an uninstalled ibtap knows itself, and finds its tapset.
BUILT_SOURCES += .source-tree
CLEANFILES += .source-tree
.source-tree:
	$(AM_V_GEN)ln -sfn '$(top_srcdir)' $@

EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	debian/ibtap.docs debian/ibtap.install debian/ibtap.postrm debian/libibtap1.install \
	debian/libibtap-dev.install

include runtime/cli/setup/manual/manual.mk
