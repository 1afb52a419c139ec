# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Tests of the trace file and the verbs that write and print it.
