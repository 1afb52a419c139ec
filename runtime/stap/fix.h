/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes plain stap work for this user, by one line in stap's own file of default options. */
#ifndef IBTAP_STAP_FIX_H
#define IBTAP_STAP_FIX_H

#include "stap/toolchain.h"

/* Each prints what it changed. Returns 0, or -1 having said why. */
int fix_apply(const struct toolchain *tools);
int fix_undo(void);

#endif
