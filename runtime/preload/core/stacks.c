/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Takes call stacks, as addresses. It holds no lock and cannot fault, whatever the stack holds. */
#include "preload/core/emit.h"
#include "preload/core/code_files.h"
#include "preload/core/peek.h"
#include "preload/core/sandbox.h"

/* On arm64, the top bits of a saved return address may hold its signature. */
#ifdef __aarch64__
#define ADDRESS_BITS 0xffffffffffffu
#else
#define ADDRESS_BITS UINTPTR_MAX
#endif

static uint64_t check_word(uintptr_t pc, const struct frame_rule *rule)
{
	uint64_t words[2];

	memcpy(words, rule, sizeof(words));
	return pc ^ words[0] ^ words[1] * 0x9e3779b97f4a7c15ull;
}

/* False if `pc` is in no file of code. An entry that two threads wrote at once fails its check. */
static bool find_rule(struct process *process, uintptr_t pc, struct frame_rule *rule)
{
	struct known_rule *known = &process->rules[(pc ^ pc >> 9) % RULES_KEPT];
	struct known_rule copy = *(volatile struct known_rule *)known;
	struct code_range code;

	*rule = copy.rule;
	if (copy.check && copy.check == check_word(pc, rule))
		return true;
	if (!find_code_file(process, pc, &code))
		return false;
	*rule = frame_rule_at(code.frame_index, pc);
	*known = (struct known_rule){ check_word(pc, rule), *rule };
	return true;
}

static bool move_to_caller(struct window *stack, struct frame *frame, const struct frame_rule *rule)
{
	uintptr_t sp = (rule->base == BASE_SP ? frame->sp : frame->fp) + rule->size;

	if (rule->base == BASE_SAVED && !peek_through(stack, &sp, sp, sizeof(sp)))
		return false;
	if (rule->base == BASE_UNKNOWN || sp <= frame->sp ||
	    !peek_through(stack, &frame->pc, sp + rule->return_offset, sizeof(frame->pc)))
		return false;
	frame->pc &= ADDRESS_BITS;
	frame->sp = sp;
	if (rule->fp_offset == REGISTER_LOST)
		frame->fp = 0;
	if (rule->fp_offset == REGISTER_AT_FP)
		return peek_through(stack, &frame->fp, frame->fp, sizeof(frame->fp));
	return rule->fp_offset & 1 ||
	       peek_through(stack, &frame->fp, sp + rule->fp_offset, sizeof(frame->fp));
}

/* Returns the depth. The first address is known to be a caller's; any other must lie in code. */
static size_t unwind(struct process *process, struct frame frame, uint64_t *addresses, size_t most)
{
	struct window stack = { 0 };
	struct frame_rule rule;
	size_t depth = 0;
	char byte;

	if (most > 1 && !peek_through(&stack, &byte, frame.sp - 1, 1))
		tell_trouble(IBTAP_TROUBLE_NO_STACKS);
	/* The call is the instruction before the return address. */
	while (find_rule(process, frame.pc - 1, &rule)) {
		addresses[depth++] = frame.pc;
		if (depth == most || !move_to_caller(&stack, &frame, &rule))
			break;
	}
	return depth ?: 1;
}

/* Each puller must be told of the files of code, which happens when a rule is not yet known. */
static void forget_other_pullers(struct process *process)
{
	uint32_t serial = invitation_serial();

	if (__atomic_exchange_n(&process->code_serial, serial, __ATOMIC_RELAXED) == serial)
		return;
	__atomic_store_n(&process->code_file_count, 0, __ATOMIC_RELAXED);
	memset(process->rules, 0, sizeof(process->rules));
}

size_t take_stack(const struct frame *caller, uint64_t *addresses, size_t most)
{
	UNOBTRUSIVE();
	struct process *process = this_process();

	if (!process || process->gone_serial == invitation_serial())
		return 0;
	forget_other_pullers(process);
	addresses[0] = caller->pc;
	if (control_block.invitation.no_stacks)
		return 0;
	if (!is_sandboxed())
		return unwind(process, *caller, addresses, most);
	tell_trouble(IBTAP_TROUBLE_SANDBOX);
	return 1;
}

void emit_with_frames(const struct ibtap_record *head, const struct frame *caller, size_t most)
{
	uint64_t addresses[IBTAP_STACK_MAX];
	size_t depth = take_stack(caller, addresses, most);

	emit_with_tail(head, addresses, depth * sizeof(*addresses));
}
