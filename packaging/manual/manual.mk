# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Man pages and bash completion, made by asking the program. A cross build cannot run it, and
# takes the copies that make dist ships.
manual_tools = packaging/manual/generate packaging/manual/page.awk \
	packaging/manual/options.awk packaging/manual/completion.bash
completiondir = $(datadir)/bash-completion/completions
EXTRA_DIST += $(manual_tools)
CLEANFILES += manual.stamp

manual.stamp: ibtap$(EXEEXT) $(manual_tools)
	$(AM_V_GEN)if test '$(host_triplet)' = '$(build_triplet)' || ./ibtap$(EXEEXT) --version >/dev/null 2>&1; then \
		AWK='$(AWK)' $(srcdir)/packaging/manual/generate ./ibtap$(EXEEXT) manual; \
	elif test -d $(srcdir)/docs/manual; then \
		rm -rf manual && cp -R $(srcdir)/docs/manual manual && chmod -R u+w manual; \
	else \
		echo 'note: a cross build has man pages only from the tarball of make dist' >&2; \
	fi && touch $@

all-local: manual.stamp
install-data-local: install-manual
uninstall-local: uninstall-manual
clean-local: clean-manual
dist-hook: dist-manual

install-manual: manual.stamp
	if test -d manual; then \
		$(MKDIR_P) '$(DESTDIR)$(mandir)/man1' '$(DESTDIR)$(completiondir)' && \
		$(INSTALL_DATA) manual/*.1 '$(DESTDIR)$(mandir)/man1' && \
		$(INSTALL_DATA) manual/ibtap '$(DESTDIR)$(completiondir)'; \
	fi

uninstall-manual: manual.stamp
	for page in manual/*.1; do rm -f '$(DESTDIR)$(mandir)/man1/'"$${page#manual/}"; done
	rm -f '$(DESTDIR)$(completiondir)/ibtap'

clean-manual:
	rm -rf manual

dist-manual:
	@$(MAKE) $(AM_MAKEFLAGS) all
	rm -rf '$(distdir)/docs/manual'
	$(MKDIR_P) '$(distdir)/docs' && cp -R manual '$(distdir)/docs/manual'

.PHONY: install-manual uninstall-manual clean-manual dist-manual
