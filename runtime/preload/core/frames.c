/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Reads DWARF call frame information, as far as ordinary functions use it. The C library's unwinder
 * takes the loader's lock and trusts what it reads. Here every read is checked, since the stack may
 * lead anywhere, and a library may be unloaded meanwhile.
 */
#include "preload/core/frames.h"

#include <string.h>

#include "preload/core/peek.h"

/* DWARF's numbers. On other CPUs no rule is found. */
#if defined(__x86_64__)
#define SP_REGISTER 7
#define FP_REGISTER 6
#elif defined(__aarch64__)
#define SP_REGISTER 31
#define FP_REGISTER 29
#else
#define SP_REGISTER UINT64_MAX
#define FP_REGISTER (UINT64_MAX - 1)
#endif

/* DW_CFA_*. The last three hold an operand in their low six bits. */
enum {
	CFA_NOP = 0x00,
	CFA_ADVANCE_LOC1 = 0x02,
	CFA_ADVANCE_LOC2,
	CFA_ADVANCE_LOC4,
	CFA_OFFSET_EXTENDED,
	CFA_RESTORE_EXTENDED,
	CFA_UNDEFINED,
	CFA_SAME_VALUE,
	CFA_REGISTER,
	CFA_REMEMBER_STATE,
	CFA_RESTORE_STATE,
	CFA_DEF_CFA,
	CFA_DEF_CFA_REGISTER,
	CFA_DEF_CFA_OFFSET,
	CFA_DEF_CFA_EXPRESSION,
	CFA_EXPRESSION,
	CFA_OFFSET_EXTENDED_SF,
	CFA_NEGATE_RA_STATE = 0x2d,
	CFA_GNU_ARGS_SIZE,
	CFA_ADVANCE_LOC = 0x40,
	CFA_OFFSET = 0x80,
	CFA_RESTORE = 0xc0,
};

/* DW_OP_* */
enum {
	OP_DEREF = 0x06,
	OP_FP_PLUS = 0x70 + FP_REGISTER % 32,
};

enum {
	ENTRY_SIZE_MAX = 1 << 16,
	REMEMBERED_MAX = 4,
};

struct input {
	struct window window;
	uintptr_t at, end;
	bool failed;
};

struct machine {
	struct input input;
	uint64_t code_factor, return_register;
	int64_t data_factor;
	uint8_t address_size;
	bool has_augmentation;
	uintptr_t location;
	struct frame_rule rule, initial, remembered[REMEMBERED_MAX];
	unsigned int depth;
};

/* Little-endian, as both CPUs are. */
static uint64_t take(struct input *input, size_t size)
{
	uint64_t value = 0;

	input->failed |= !peek_through(&input->window, &value, input->at, size);
	input->at += size;
	return input->failed ? 0 : value;
}

static uint64_t take_leb128(struct input *input, bool is_signed)
{
	uint64_t value = 0, byte = 0x80;
	unsigned int shift = 0;

	for (; byte & 0x80 && shift < 64; shift += 7) {
		byte = take(input, 1);
		value |= (byte & 0x7f) << shift;
	}
	return is_signed && byte & 0x40 && shift < 64 ? value | UINT64_MAX << shift : value;
}

static uint64_t take_number(struct input *input)
{
	return take_leb128(input, false);
}

static void skip_block(struct input *input)
{
	uint64_t size = take_number(input);

	input->failed |= size > ENTRY_SIZE_MAX;
	input->at += size;
}

/*
 * Takes an expression. Returns whether it is the frame pointer plus *offset, or with `load` what is
 * stored there. GCC writes those for a function that realigns its stack.
 */
static bool take_expression(struct input *input, bool load, int32_t *offset)
{
	uint64_t size = take_number(input);
	uintptr_t end = input->at + size;
	bool known = take(input, 1) == OP_FP_PLUS;

	*offset = known ? take_leb128(input, true) : 0;
	known = known && (!load || take(input, 1) == OP_DEREF) && input->at == end;
	input->failed |= size > ENTRY_SIZE_MAX;
	input->at = end;
	return known;
}

/* The bytes in an address with this DW_EH_PE_* encoding. */
static uint8_t take_encoding(struct input *input)
{
	static const uint8_t sizes[8] = { [0] = sizeof(uintptr_t), [2] = 2, [3] = 4, [4] = 8 };
	uint8_t size = sizes[take(input, 1) & 7];

	input->failed |= !size;
	return size;
}

static void enter_entry(struct input *input, uintptr_t entry)
{
	uint64_t size;

	input->at = entry;
	size = take(input, 4);
	input->failed |= size > ENTRY_SIZE_MAX;
	input->end = input->at + size;
}

/*
 * Finds the entry of the last function that starts at or before `pc`. Returns 0 if there is none.
 */
static uintptr_t find_function(struct input *input, uintptr_t index, uintptr_t pc, uintptr_t *start)
{
	/* The version and the three encodings that every linker chooses. */
	static const uint8_t usual[] = { 1, 0x1b, 0x03, 0x3b };
	uint8_t header[sizeof(usual)];
	uintptr_t entry = 0;
	uint32_t low = 0, high;

	if (!peek_through(&input->window, header, index, sizeof(header)) ||
	    memcmp(header, usual, sizeof(usual)))
		return 0;
	input->at = index + 8;
	for (high = take(input, 4); low < high && !input->failed;) {
		uint32_t middle = low + (high - low) / 2;
		uintptr_t function;

		input->at = index + 12 + (uintptr_t)middle * 8;
		function = index + (int32_t)take(input, 4);
		if (function > pc) {
			high = middle;
			continue;
		}
		*start = function;
		entry = index + (int32_t)take(input, 4);
		low = middle + 1;
	}
	return entry;
}

/* Reads the entry that functions share, up to its instructions. */
static void read_common(struct machine *machine, uintptr_t entry)
{
	struct input *input = &machine->input;
	char letters[8] = "";
	uint8_t version;

	enter_entry(input, entry);
	input->at += 4;
	version = take(input, 1);
	for (size_t i = 0; i < sizeof(letters) - 1 && (letters[i] = take(input, 1)); i++)
		;
	machine->code_factor = take_number(input);
	machine->data_factor = take_leb128(input, true);
	machine->return_register = version == 1 ? take(input, 1) : take_number(input);
	machine->address_size = sizeof(uintptr_t);
	machine->has_augmentation = letters[0] == 'z';
	if (machine->has_augmentation)
		take_number(input);
	for (const char *letter = letters + machine->has_augmentation; *letter; letter++) {
		uint8_t size = strchr("LPR", *letter) ? take_encoding(input) : 0;

		if (*letter == 'P')
			input->at += size;
		if (*letter == 'R')
			machine->address_size = size;
		/* 'B' only names a key for signed addresses. 'S' is a signal's frame. */
		input->failed |= !size && *letter != 'B';
	}
}

static void set_base(struct machine *machine, uint64_t number)
{
	machine->rule.base = number == SP_REGISTER   ? BASE_SP
			     : number == FP_REGISTER ? BASE_FP
						     : BASE_UNKNOWN;
}

static void set_register(struct machine *machine, uint64_t number, int32_t offset)
{
	if (number == FP_REGISTER)
		machine->rule.fp_offset = offset;
	if (number == machine->return_register)
		machine->rule.return_offset = offset;
}

static void save_register(struct machine *machine, uint64_t number, bool is_signed)
{
	set_register(machine, number,
		     take_leb128(&machine->input, is_signed) * machine->data_factor);
}

static void locate_register(struct machine *machine, uint64_t number)
{
	int32_t offset;
	bool is_at_fp = take_expression(&machine->input, false, &offset) && !offset;

	set_register(machine, number, is_at_fp ? REGISTER_AT_FP : REGISTER_LOST);
}

static void restore_register(struct machine *machine, uint64_t number)
{
	set_register(machine, number,
		     number == FP_REGISTER ? machine->initial.fp_offset
					   : machine->initial.return_offset);
}

/* Runs one instruction. Returns false for one that we cannot follow. */
static bool step(struct machine *machine)
{
	struct input *input = &machine->input;
	uint8_t byte = take(input, 1), operand = byte & 0x3f;

	switch (byte & 0xc0 ? byte & 0xc0 : byte) {
	case CFA_ADVANCE_LOC:
		machine->location += operand * machine->code_factor;
		return true;
	case CFA_ADVANCE_LOC1 ... CFA_ADVANCE_LOC4:
		machine->location +=
			take(input, 1 << (byte - CFA_ADVANCE_LOC1)) * machine->code_factor;
		return true;
	case CFA_OFFSET:
		save_register(machine, operand, false);
		return true;
	case CFA_OFFSET_EXTENDED:
	case CFA_OFFSET_EXTENDED_SF:
		save_register(machine, take_number(input), byte == CFA_OFFSET_EXTENDED_SF);
		return true;
	case CFA_RESTORE:
	case CFA_RESTORE_EXTENDED:
		restore_register(machine,
				 byte == CFA_RESTORE_EXTENDED ? take_number(input) : operand);
		return true;
	case CFA_SAME_VALUE:
		set_register(machine, take_number(input), REGISTER_UNCHANGED);
		return true;
	case CFA_UNDEFINED:
	case CFA_REGISTER:
		set_register(machine, take_number(input), REGISTER_LOST);
		if (byte == CFA_REGISTER)
			take_number(input);
		return true;
	case CFA_EXPRESSION:
		locate_register(machine, take_number(input));
		return true;
	case CFA_REMEMBER_STATE:
		if (machine->depth == REMEMBERED_MAX)
			return false;
		machine->remembered[machine->depth++] = machine->rule;
		return true;
	case CFA_RESTORE_STATE:
		if (!machine->depth)
			return false;
		machine->rule = machine->remembered[--machine->depth];
		return true;
	case CFA_DEF_CFA:
		set_base(machine, take_number(input));
		/* fall through */
	case CFA_DEF_CFA_OFFSET:
		machine->rule.size = take_number(input);
		return true;
	case CFA_DEF_CFA_REGISTER:
		set_base(machine, take_number(input));
		return true;
	case CFA_DEF_CFA_EXPRESSION:
		machine->rule.base = take_expression(input, true, &machine->rule.size)
					     ? BASE_SAVED
					     : BASE_UNKNOWN;
		return true;
	case CFA_GNU_ARGS_SIZE:
		take_number(input);
		return true;
	default:
		return byte == CFA_NOP || byte == CFA_NEGATE_RA_STATE;
	}
}

static void run_up_to(struct machine *machine, uintptr_t pc)
{
	struct input *input = &machine->input;

	while (!input->failed && input->at < input->end && machine->location <= pc)
		input->failed |= !step(machine);
}

struct frame_rule frame_rule_at(uintptr_t index, uintptr_t pc)
{
	struct machine machine = { .rule = { BASE_UNKNOWN, 0, REGISTER_LOST, REGISTER_UNCHANGED } };
	const struct frame_rule unknown = machine.rule;
	struct input *input = &machine.input;
	uintptr_t start = 0, function = find_function(input, index, pc, &start);

	if (!function)
		return unknown;
	input->at = function + 4;
	read_common(&machine, function + 4 - take(input, 4));
	run_up_to(&machine, pc);
	machine.initial = machine.rule;

	enter_entry(input, function);
	input->at += 4 + machine.address_size;
	if (pc - start >= take(input, machine.address_size))
		return unknown;
	if (machine.has_augmentation)
		skip_block(input);
	machine.location = start;
	run_up_to(&machine, pc);
	return input->failed || machine.rule.return_offset & 1 ? unknown : machine.rule;
}
