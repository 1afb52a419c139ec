// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/* Makes the guest's kernel give up ftrace, as it does after an error, but with no warning. */
#include <linux/module.h>

static unsigned long ftrace_kill_at;
module_param(ftrace_kill_at, ulong, 0);
MODULE_PARM_DESC(ftrace_kill_at, "the address of ftrace_kill, which is not exported");

static int __init ftrace_killer_init(void)
{
	if (!ftrace_kill_at)
		return -EINVAL;
	((void (*)(void))ftrace_kill_at)();
	return 0;
}
module_init(ftrace_killer_init);

MODULE_DESCRIPTION("Ends ftrace until the next boot");
MODULE_LICENSE("Dual BSD/GPL");
