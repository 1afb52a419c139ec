# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
abi_headers = $(addprefix runtime/abi/,$(notdir $(wildcard $(top_srcdir)/runtime/abi/*.h)))
