# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What Debian, Prometheus and systemd need.
EXTRA_DIST += debian/changelog debian/control debian/copyright debian/rules debian/source/format \
	debian/ibtap.docs debian/ibtap.install debian/ibtap.postrm debian/libibtap1.install \
	debian/libibtap-dev.install


