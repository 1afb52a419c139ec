// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/*
 * Models a tracer that calls the body of rxe_post_send itself, whoever else has diverted the call.
 * Load it first: ftrace runs the oldest callback last.
 */
#include <linux/ftrace.h>
#include <linux/module.h>

static notrace void undo_diversion(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
				   struct ftrace_regs *regs)
{
	((struct pt_regs *)regs)->ip = ip + MCOUNT_INSN_SIZE;
}

static struct ftrace_ops ops = { .func = undo_diversion };

static int __init bypasser_init(void)
{
	char name[] = "rxe_post_send";

	return ftrace_set_filter(&ops, name, strlen(name), 1) ?: register_ftrace_function(&ops);
}
module_init(bypasser_init);

static void __exit bypasser_exit(void)
{
	unregister_ftrace_function(&ops);
	ftrace_free_filter(&ops);
}
module_exit(bypasser_exit);

MODULE_DESCRIPTION("Takes calls past a diverting hook");
MODULE_LICENSE("Dual BSD/GPL");
