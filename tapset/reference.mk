# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The tapset's reference, from its doc comments: docs/tapset.md, which is committed, and man pages.
reference_tools = tapset/reference.md tapset/reference_read.awk tapset/reference_markdown.awk \
	tapset/reference_man.awk tapset/reference_check.awk
reference_sources = $(addprefix $(top_srcdir)/,$(sort $(filter %.stp %.in,$(tapset_written) $(tapset_templates))))
reference_awk = $(AWK) -v introduction=$(top_srcdir)/tapset/reference.md -f $(top_srcdir)/tapset/reference_read.awk
EXTRA_DIST += $(reference_tools)
CLEANFILES += tapset/reference.stamp

tapset-reference:
	$(reference_awk) -f $(top_srcdir)/tapset/reference_markdown.awk $(reference_sources) >tapset.md.new
	mv tapset.md.new $(top_srcdir)/docs/tapset.md

# make cannot name the pages, which hold colons.
tapset/reference.stamp: $(reference_tools) $(reference_sources)
	$(AM_V_GEN)rm -rf tapset/man3 && $(MKDIR_P) tapset/man3 && \
		$(reference_awk) -f $(top_srcdir)/tapset/reference_man.awk -v folder=tapset/man3 \
		-v version='$(PACKAGE_STRING)' $(reference_sources) && touch $@

all-local: tapset/reference.stamp
install-data-local: install-reference
uninstall-local: uninstall-reference
clean-local: clean-reference

install-reference: tapset/reference.stamp
	$(MKDIR_P) '$(DESTDIR)$(mandir)/man3'
	$(INSTALL_DATA) tapset/man3/*.3stap '$(DESTDIR)$(mandir)/man3'

uninstall-reference: tapset/reference.stamp
	for page in tapset/man3/*.3stap; do rm -f '$(DESTDIR)$(mandir)/'"$${page#tapset/}"; done

clean-reference:
	rm -rf tapset/man3

.PHONY: tapset-reference install-reference uninstall-reference clean-reference
