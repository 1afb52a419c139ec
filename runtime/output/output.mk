# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
noinst_LTLIBRARIES += runtime/output/liboutput.la
runtime_output_liboutput_la_SOURCES = \
	runtime/output/counters/metrics.c runtime/output/counters/server.c \
	runtime/output/counters/stat_print.c runtime/output/counters/top_screen.c \
	runtime/output/counters/top_terminal.c runtime/output/counters/view.c runtime/output/ctf.c \
	runtime/output/address_filter.c runtime/output/events.c runtime/output/findings.c runtime/output/html/html.c \
	runtime/output/html/lane.c runtime/output/html/markup.c runtime/output/html/plot.c \
	runtime/output/html/sieve.c runtime/output/html/summary.c runtime/output/html/tables.c \
	runtime/output/html/timeline.c runtime/output/html/matrix.c runtime/output/report_json.c \
	runtime/output/report_text.c runtime/output/tables/calls.c runtime/output/tables/coverage.c \
	runtime/output/tables/events.c runtime/output/tables/jobs.c runtime/output/tables/ports.c \
	runtime/output/tables/queues.c runtime/output/tables/runs.c runtime/output/tables/storage.c \
	runtime/output/tables/table.c runtime/output/tables/traffic.c runtime/output/trace_event.c \
	runtime/output/tables/time.c runtime/output/diff.c runtime/output/verdict.c
runtime_output_liboutput_la_LIBADD = $(CURSES_LIBS) $(HTTP_LIBS)

# The HTML page's own style and scripts are compiled into the program.
html_style = runtime/output/html/page/style.css
# They become one script, in this order.
html_scripts = runtime/output/html/page/data.js runtime/output/html/page/units.js \
	runtime/output/html/page/bins.js runtime/output/html/page/canvas.js \
	runtime/output/html/page/charts.js runtime/output/html/page/lanes.js \
	runtime/output/html/page/marks.js runtime/output/html/page/tables.js \
	runtime/output/html/page/viewer.js runtime/output/html/page/controls.js
html_includes = runtime/output/html/style.inc runtime/output/html/script.inc

runtime/output/html/style.inc: $(html_style)
runtime/output/html/script.inc: $(html_scripts)
$(html_includes):
	$(AM_V_GEN)$(MKDIR_P) $(@D) && od -An -v -tu1 $^ >$@.tmp && sed -i 's/[0-9][0-9]*/&,/g' $@.tmp && mv $@.tmp $@

BUILT_SOURCES += $(html_includes)
CLEANFILES += $(html_includes)
EXTRA_DIST += $(html_style) $(html_scripts) runtime/output/html/page/dygraphs.d.ts \
	runtime/output/html/page/tsconfig.json runtime/output/html/page/.clang-format
