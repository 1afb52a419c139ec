# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# make check, and what the lab and a release take from this folder.

# EXTRA_DIST would also take these folders' twins in the build tree.
dist-hook:
	tar -cf - -C $(top_srcdir) --exclude='*.o' --exclude='*.l[oa]' --exclude=.deps --exclude=.libs \
		--exclude=.dirstamp --exclude='*~' testsuite docs | tar -xf - -C '$(distdir)' --skip-old-files
	chmod -R u+w '$(distdir)'
	cd '$(distdir)' && rm -f $(check_PROGRAMS) $(LAB_TOOLS)

# TESTS_ONLY: words, of which a test's path must hold one. PROVE_FLAGS: -v shows every check.
PROVE_FLAGS = -j2
run_prove = SRCDIR='$(abs_top_srcdir)' BUILDDIR='$(abs_top_builddir)' TESTS_ONLY='$(TESTS_ONLY)' \
	PROVE_FLAGS='$(PROVE_FLAGS)' CC='$(CC)' $(top_srcdir)/testsuite/lib/prove

# make distcheck leaves out the tests that need the lab.
export TEST_SCOPE := $(if $(filter distcheck,$(MAKECMDGOALS)),native,$(or $(TEST_SCOPE),usual))

check-local: all-am $(check_PROGRAMS)
	@$(run_prove) $(TEST_SCOPE) $(check_PROGRAMS)

check-native: all
	@$(MAKE) $(AM_MAKEFLAGS) check-programs
	@$(run_prove) native $(check_PROGRAMS)

check-programs: $(check_PROGRAMS) $(check_LTLIBRARIES)

install-lab-tools: $(BUILT_SOURCES)
	@$(MAKE) $(AM_MAKEFLAGS) lab-tools
	$(MKDIR_P) '$(DESTDIR)/opt/ibtap-lab/bin'
	for tool in $(LAB_TOOLS); do \
		$(LIBTOOL) --quiet --mode=install $(INSTALL_PROGRAM) $$tool '$(DESTDIR)/opt/ibtap-lab/bin' || exit; \
	done

lab-tools: $(LAB_TOOLS)

CLEANFILES += $(LAB_TOOLS)
.PHONY: check-native check-programs lab-tools install-lab-tools
CLEANFILES += check.log
