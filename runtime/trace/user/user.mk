# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The source of events from programs. It adds to capture_sources.
include runtime/preload/preload.mk
