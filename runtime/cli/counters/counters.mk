# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap stat, top and serve, and what Prometheus and systemd need.
ibtap_SOURCES += runtime/counters/sample.h runtime/counters/sample.c runtime/counters/sources.h \
	runtime/counters/processes.c runtime/counters/kernel_users.c runtime/counters/resources.c \
	runtime/cli/counters/watch.h runtime/cli/counters/watch.c runtime/cli/counters/view.h \
	runtime/cli/counters/view.c runtime/cli/counters/stat.c runtime/cli/counters/stat_print.h \
	runtime/cli/counters/stat_print.c runtime/cli/counters/top.c \
	runtime/cli/counters/top_screen.h runtime/cli/counters/top_screen.c \
	runtime/cli/counters/serve.c runtime/cli/counters/metrics.h runtime/cli/counters/metrics.c
ibtap_CPPFLAGS += $(CURSES_CFLAGS) $(HTTP_CFLAGS)
cli_libs += $(CURSES_LIBS) $(HTTP_LIBS)

prometheusdir = $(pkgdatadir)/prometheus
dist_prometheus_DATA = runtime/cli/counters/prometheus.yml runtime/cli/counters/alerts.yml

systemdsystemunit_DATA = ibtap-serve.service
EXTRA_DIST += runtime/cli/counters/ibtap-serve.service.in
CLEANFILES += ibtap-serve.service
ibtap-serve.service: runtime/cli/counters/ibtap-serve.service.in Makefile
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|' $< >$@
