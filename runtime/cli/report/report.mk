# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap report.
ibtap_SOURCES += runtime/cli/report/report.h runtime/cli/report/report.c \
	runtime/cli/report/findings.h runtime/cli/report/findings.c \
	runtime/cli/report/columns.h runtime/cli/report/columns.c \
	runtime/cli/report/report_text.c runtime/cli/report/report_json.c
cli_libs += runtime/analysis/libanalysis.la

include runtime/cli/html/html.mk
include runtime/analysis/analysis.mk
include testsuite/causes/tests.mk
