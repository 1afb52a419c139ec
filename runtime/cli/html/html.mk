# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap report --html. The page's own style and scripts are compiled into the program.
ibtap_SOURCES += \
	runtime/cli/html/html.c runtime/cli/html/html.h \
	runtime/cli/html/lane.c runtime/cli/html/lane.h \
	runtime/cli/html/markup.c runtime/cli/html/markup.h \
	runtime/cli/html/page.h \
	runtime/cli/html/plot.c runtime/cli/html/plot.h \
	runtime/cli/html/sieve.c runtime/cli/html/sieve.h \
	runtime/cli/html/summary.c \
	runtime/cli/html/tables.c \
	runtime/cli/html/timeline.c

html_style = runtime/cli/html/page/style.css
# They become one script, in this order.
html_scripts = runtime/cli/html/page/data.js runtime/cli/html/page/units.js \
	runtime/cli/html/page/bins.js runtime/cli/html/page/canvas.js \
	runtime/cli/html/page/charts.js runtime/cli/html/page/lanes.js \
	runtime/cli/html/page/viewer.js
html_includes = runtime/cli/html/style.inc runtime/cli/html/script.inc

runtime/cli/html/style.inc: $(html_style)
runtime/cli/html/script.inc: $(html_scripts)
$(html_includes):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $^ >$@.tmp && sed -i 's/[0-9][0-9]*/&,/g' $@.tmp && mv $@.tmp $@

BUILT_SOURCES += $(html_includes)
CLEANFILES += $(html_includes)
EXTRA_DIST += $(html_style) $(html_scripts) runtime/cli/html/page/dygraphs.d.ts \
	runtime/cli/html/page/tsconfig.json runtime/cli/html/page/.clang-format

include testsuite/html/tests.mk
