# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Each example is a script, its description and a sample of its output.
examplesdir = $(pkgdatadir)/examples
examples_DATA = $(addprefix examples/,$(notdir $(foreach kind,stp meta txt,$(wildcard $(top_srcdir)/examples/*.$(kind)))))
EXTRA_DIST += $(examples_DATA)

dist_doc_DATA = examples/count_bytes.c
