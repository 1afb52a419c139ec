# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The library that is loaded into traced programs.
