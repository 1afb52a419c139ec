# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
tapset_sources = $(addprefix tapset/,$(notdir $(wildcard $(top_srcdir)/tapset/ofed*.stp))) \
	tapset/ofed_macros.stpm
tapset_templates = $(addprefix tapset/,$(notdir $(wildcard $(top_srcdir)/tapset/*.stp.in)))
tapset_generated = tapset/ofed_embedded.stpm $(tapset_templates:.in=)
tapset_written = $(filter-out $(tapset_generated),$(tapset_sources))
kernel_sources = $(addprefix runtime/kernel/,$(notdir $(wildcard $(top_srcdir)/runtime/kernel/*.[ch])))

tapset_DATA = $(tapset_written) $(tapset_generated)
dist_pkgdata_DATA = runtime/kernel/recorder.stp
BUILT_SOURCES += runtime/abi/drivers.h
CLEANFILES += runtime/abi/drivers.h $(tapset_generated)
EXTRA_DIST += $(tapset_written) $(tapset_templates) $(kernel_sources) tapset/drivers.awk \
	tapset/embed.awk

runtime/abi/drivers.h: tapset/drivers.awk tapset/ofed_drivers.stp
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -f $^ >$@.new && mv $@.new $@

tapset/ofed_embedded.stpm: tapset/embed.awk $(tapset_written) $(kernel_sources) $(abi_headers) \
		runtime/abi/drivers.h $(wildcard $(top_srcdir)/runtime/tracebuf/*.[ch])
	$(AM_V_GEN)$(MKDIR_P) $(@D) && $(AWK) -v source=$(top_srcdir)/runtime -v generated=runtime \
		-f $< $(filter %.stp,$^) >$@.new && mv $@.new $@

tapset/%.stp: tapset/%.stp.in Makefile
	$(AM_V_GEN)$(MKDIR_P) $(@D) && sed 's|@pkglibdir[@]|$(pkglibdir)|g' $< >$@
