// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/* Warns when it is loaded, to show that the lab notices. */
#include <linux/module.h>

static int __init lab_warn_init(void)
{
	WARN(1, "a warning on purpose\n");
	return 0;
}
module_init(lab_warn_init);

MODULE_DESCRIPTION("Raises a kernel warning");
MODULE_LICENSE("Dual BSD/GPL");
