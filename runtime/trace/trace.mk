# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# libfile is libibtap with its inner functions, for this tree's own programs.
noinst_LTLIBRARIES += runtime/trace/libfile.la
runtime_trace_libfile_la_SOURCES = \
	runtime/trace/crc.c runtime/trace/description_read.c runtime/trace/description_write.c \
	runtime/trace/meaning.c runtime/trace/packer.c runtime/trace/reader.c runtime/trace/reader_block.c \
	runtime/trace/reader_file.c runtime/trace/reader_index.c runtime/trace/reader_joining.c \
	runtime/trace/reader_merge.c runtime/trace/reader_overlap.c runtime/trace/reader_symbols.c \
	runtime/trace/schema.c runtime/trace/transport.c runtime/trace/value.c runtime/trace/writer.c
runtime_trace_libfile_la_CFLAGS = $(AM_CFLAGS) -fvisibility=hidden
runtime_trace_libfile_la_LIBADD = runtime/util/libbase.la $(ZSTD_LIBS)

lib_LTLIBRARIES += runtime/trace/libibtap.la
runtime_trace_libibtap_la_SOURCES =
runtime_trace_libibtap_la_LIBADD = runtime/trace/libfile.la
runtime_trace_libibtap_la_LDFLAGS = -version-info 2:0:1 -no-undefined \
	-Wl,--version-script=$(top_srcdir)/runtime/trace/libibtap.map
EXTRA_runtime_trace_libibtap_la_DEPENDENCIES = runtime/trace/libibtap.map

pkginclude_HEADERS = runtime/trace/ibtap.h
abiincludedir = $(pkgincludedir)/abi
abiinclude_HEADERS = runtime/abi/records.h runtime/abi/types.h runtime/abi/enums.h \
	runtime/abi/fields_control.h runtime/abi/fields_data.h runtime/abi/fields_meta.h \
	runtime/abi/fields_calls.h runtime/abi/fields_process.h runtime/abi/fields_storage.h runtime/abi/fields_user.h

pkgconfig_DATA = runtime/trace/ibtap.pc
runtime/trace/ibtap.pc: runtime/trace/ibtap.pc.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed -e 's|[@]libdir@|$(libdir)|' -e 's|[@]includedir@|$(includedir)|' \
		-e 's|[@]VERSION@|$(VERSION)|' $< >$@
CLEANFILES += runtime/trace/ibtap.pc
EXTRA_DIST += runtime/trace/libibtap.map runtime/trace/ibtap.pc.in

# strerrorname_np() needs glibc 2.32.
BUILT_SOURCES += runtime/trace/errno_names.inc
CLEANFILES += runtime/trace/errno_names.inc
runtime/trace/errno_names.inc:
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(CC) $(CPPFLAGS) -E -dM -include errno.h -xc /dev/null >$@.all && \
		sed -n 's/^.define \(E[A-Z0-9]*\) [0-9]*$$/[\1] = "\1",/p' $@.all >$@ && rm $@.all
