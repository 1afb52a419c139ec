# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap report.
include runtime/analysis/analysis.mk
