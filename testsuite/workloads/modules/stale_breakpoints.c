// SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
/*
 * Works around a race in QEMU, when each CPU has a thread. The kernel patches its code by way of a
 * breakpoint. A CPU that translates the breakpoint just as another removes it keeps that stale
 * translation, and traps where memory holds no such instruction. The kernel dies with "Oops: int3",
 * or, if a kprobe shares the address, takes the trap for that probe's and jumps to address 0.
 * A write to the byte makes QEMU translate it again. A real breakpoint is left to the kernel.
 */
#include <linux/ftrace.h>
#include <linux/module.h>
#include <asm/special_insns.h>

#define BREAKPOINT 0xcc

static unsigned int repaired;
module_param(repaired, uint, 0444);

/* Atomic, so that it cannot undo another CPU's next patch. write_cr0() keeps code read-only. */
static void touch(u8 *code)
{
	unsigned long protected = read_cr0();

	asm volatile("mov %1, %%cr0; lock orb $0, %0; mov %2, %%cr0"
		     : "+m"(*code)
		     : "r"(protected & ~X86_CR0_WP), "r"(protected));
}

/* Stands in for the kprobes' handler, and reports the trap as handled. */
static int repair(struct pt_regs *trap)
{
	touch((u8 *)--trap->ip);
	repaired++;
	return 1;
}

static notrace void on_trap(unsigned long ip, unsigned long parent, struct ftrace_ops *ops,
			    struct ftrace_regs *registers)
{
	struct pt_regs *call = ftrace_get_regs(registers);
	struct pt_regs *trap = (struct pt_regs *)regs_get_kernel_argument(call, 0);

	if (!user_mode(trap) && *(u8 *)(trap->ip - 1) != BREAKPOINT)
		call->ip = (unsigned long)repair;
}

static struct ftrace_ops hook = {
	.func = on_trap,
	.flags = FTRACE_OPS_FL_SAVE_REGS | FTRACE_OPS_FL_IPMODIFY,
};

static int __init stale_breakpoints_init(void)
{
	/* Kprobes see a trap before any die notifier does. */
	unsigned char handler[] = "kprobe_int3_handler";
	int error = ftrace_set_filter(&hook, handler, sizeof(handler) - 1, 0);

	return error ? error : register_ftrace_function(&hook);
}
module_init(stale_breakpoints_init);

MODULE_DESCRIPTION("Makes QEMU drop breakpoints that the kernel has removed");
MODULE_LICENSE("Dual BSD/GPL");
