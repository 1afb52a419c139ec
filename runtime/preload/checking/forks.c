/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A child that lacks its parent's registered pages tells where it faults, and then faults as it
 * would have. */
#include "preload/checking/pages.h"

#include <signal.h>
#include <ucontext.h>

static struct sigaction programs_action;

/* A stack's first address is taken to lie just past its instruction. */
static struct frame frame_at_fault(const ucontext_t *context)
{
	const mcontext_t *machine = &context->uc_mcontext;

#if defined(__x86_64__)
	return (struct frame){ machine->gregs[REG_RIP] + 1, machine->gregs[REG_RSP],
			       machine->gregs[REG_RBP] };
#elif defined(__aarch64__)
	return (struct frame){ machine->pc + 1, machine->sp, machine->regs[29] };
#else
	return (struct frame){ !machine };
#endif
}

static void on_fault(int signal, siginfo_t *info, void *context)
{
	UNOBTRUSIVE();
	struct frame frame = frame_at_fault(context);
	uintptr_t address = (uintptr_t)info->si_addr;
	struct ibtap_pages_record record;
	struct sigaction present;

	if (info->si_code == SEGV_MAPERR &&
	    find_hidden_page((struct bytes){ address, address + 1 }, &record))
		emit_with_stack(&record.head, &frame);
	/* A handler that the program has set since may be calling this one, as the former one. */
	if (!sigaction(signal, NULL, &present) && present.sa_sigaction != on_fault &&
	    programs_action.sa_handler != SIG_DFL && programs_action.sa_handler != SIG_IGN)
		return programs_action.sa_sigaction(signal, info, context);
	sigaction(signal, &programs_action, NULL);
	/* A fault comes again by itself, and a signal that was sent does not. */
	if (info->si_code <= 0)
		raise(signal);
}

void watch_child(void)
{
	UNOBTRUSIVE();
	const struct sigaction ours = { .sa_sigaction = on_fault,
					.sa_flags = SA_SIGINFO | SA_ONSTACK };
	struct sigaction present;

	if (find_hidden_page(ALL_BYTES, NULL) && !sigaction(SIGSEGV, NULL, &present) &&
	    present.sa_sigaction != on_fault && present.sa_handler != SIG_IGN)
		sigaction(SIGSEGV, &ours, &programs_action);
}
