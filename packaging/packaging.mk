# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What Debian, RPM, the portable archive, Prometheus and systemd need.
EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	debian/ibtap.docs debian/ibtap.install debian/ibtap.postrm debian/libibtap1.install \
	debian/libibtap-dev.install packaging/ibtap.spec packaging/debian-mirror packaging/portable/build \
	packaging/portable/sysroot

# ARCH may be x86_64 or aarch64.
portable:
	$(top_srcdir)/packaging/portable/build $(ARCH)
.PHONY: portable

prometheusdir = $(pkgdatadir)/prometheus
dist_prometheus_DATA = packaging/prometheus.yml packaging/alerts.yml packaging/grafana.json
dist_pkgdata_DATA += packaging/daemonset.yml

systemdsystemunit_DATA = ibtap-serve.service
EXTRA_DIST += packaging/ibtap-serve.service.in
CLEANFILES += ibtap-serve.service
ibtap-serve.service: packaging/ibtap-serve.service.in Makefile
	$(AM_V_GEN)sed 's|@bindir[@]|$(bindir)|' $< >$@
