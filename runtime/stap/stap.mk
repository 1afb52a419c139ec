# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
noinst_LTLIBRARIES += runtime/stap/libstap.la
runtime_stap_libstap_la_SOURCES = \
	runtime/stap/advice.c runtime/stap/cache.c runtime/stap/check_loading.c runtime/stap/check_rdma.c \
	runtime/stap/check_toolchain.c runtime/stap/checks.c runtime/stap/compile.c runtime/stap/workarounds.c \
	runtime/stap/example_modules.c runtime/stap/examples.c runtime/stap/fix.c runtime/stap/loaded.c runtime/stap/module.c \
	runtime/stap/recorder.c runtime/stap/run.c runtime/stap/script.c runtime/stap/toolchain.c \
	runtime/stap/clashes.c runtime/stap/symbols.c runtime/stap/module_files.c runtime/stap/vendor.c
runtime_stap_libstap_la_LIBADD = $(DW_LIBS)
