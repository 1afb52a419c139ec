# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap examples and ibtap example.
ibtap_SOURCES += runtime/cli/examples/examples.c
