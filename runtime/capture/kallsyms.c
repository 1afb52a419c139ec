/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Looks new addresses up in one reading of /proc/kallsyms, and keeps no copy of it. */
#include "capture/kallsyms.h"

enum {
	SEEN_BITS = 14,
	SEEN_SLOTS = 1 << SEEN_BITS,
	LINES_PER_STEP = 2000,
	MODULES_CHECK_MS = 250,
	MODULE_NAME_SIZE = 64,
	READINGS_MAX = 8,
};

/* An address, and the nearest symbols read so far on each side of it. */
struct question {
	uint64_t address, ts;
	bool is_entry; /* a function's start, and not a return address */
	unsigned int readings;
	uint64_t below, above;
	bool below_is_code;
	char name[128], module[MODULE_NAME_SIZE], module_above[MODULE_NAME_SIZE];
};

struct questions {
	struct question *items;
	size_t count, capacity;
};

struct kallsyms {
	const char *proc;
	uint32_t code_fields[256]; /* a bit for each */
	bool has_stack[256];
	struct questions waiting, asked;
	FILE *file;
	uint64_t modules, modules_checked_at;
	uint64_t modules_read; /* as they were when the file was opened */
	uint64_t valid_from;   /* names hold from then on, since no module has changed */
	size_t seen_count;
	uint64_t seen[SEEN_SLOTS];
};

struct kallsyms *kallsyms_create(const char *proc, uint64_t start)
{
	struct kallsyms *kallsyms = calloc(1, sizeof(*kallsyms));

	if (!kallsyms)
		return NULL;
	kallsyms->proc = proc;
	kallsyms->valid_from = start;
	for (unsigned int type = 0; type < 256; type++) {
		const struct ibtap_layout *layout =
			ibtap_event(type) ? ibtap_event(type)->layout : NULL;

		for (unsigned int i = 0; layout && i < layout->field_count; i++)
			if (layout->fields[i].format == IBTAP_FORMAT_CODE)
				kallsyms->code_fields[type] |= 1u << i;
		kallsyms->has_stack[type] = layout && layout->tail == IBTAP_ENDS_IN_STACK;
	}
	return kallsyms;
}

void kallsyms_destroy(struct kallsyms *kallsyms)
{
	if (!kallsyms)
		return;
	if (kallsyms->file)
		fclose(kallsyms->file);
	free(kallsyms->waiting.items);
	free(kallsyms->asked.items);
	free(kallsyms);
}

static bool ask(struct questions *waiting, uint64_t address, uint64_t ts, bool is_entry,
		unsigned int readings)
{
	if (MAKE_ROOM(waiting->items, waiting->count, waiting->capacity))
		return false;
	waiting->items[waiting->count++] = (struct question){ .address = address,
							      .ts = ts,
							      .is_entry = is_entry,
							      .readings = readings,
							      .above = UINT64_MAX };
	return true;
}

static void see_address(struct kallsyms *kallsyms, uint64_t address, uint64_t ts, bool is_entry)
{
	size_t slot = address * 0x9e3779b97f4a7c15ull >> (64 - SEEN_BITS);

	for (; kallsyms->seen[slot] != address; slot = (slot + 1) % SEEN_SLOTS) {
		if (kallsyms->seen[slot])
			continue;
		/* Another CPU's ring, drained later, may show the address at an earlier time. */
		if (!address || kallsyms->seen_count == SEEN_SLOTS / 2 ||
		    !ask(&kallsyms->waiting, address,
			 ts < kallsyms->valid_from ? ts : kallsyms->valid_from, is_entry, 0))
			return;
		kallsyms->seen[slot] = address;
		kallsyms->seen_count++;
		return;
	}
}

static __attribute__((noinline)) void see_addresses(struct kallsyms *kallsyms,
						    const struct ibtap_record *record)
{
	uint32_t fields = kallsyms->code_fields[record->type] & ~record->absent;

	for (; fields; fields &= fields - 1) {
		const struct ibtap_layout *layout = ibtap_event(record->type)->layout;

		see_address(kallsyms,
			    ibtap_field_value(record, &layout->fields[__builtin_ctz(fields)]),
			    record->ts, true);
	}
	if (kallsyms->has_stack[record->type]) {
		size_t count;
		const uint64_t *stack = ibtap_record_tail(record, &count);

		for (size_t i = 0; i < count; i++)
			see_address(kallsyms, stack[i], record->ts, false);
	}
}

void kallsyms_see(struct kallsyms *kallsyms, const struct ibtap_record *record)
{
	if (kallsyms->code_fields[record->type] || kallsyms->has_stack[record->type])
		see_addresses(kallsyms, record);
}

static FILE *open_in_proc(const struct kallsyms *kallsyms, const char *name)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", kallsyms->proc, name);
	return fopen(path, "re");
}

/* Of which modules are loaded, and where. */
static uint64_t hash_modules(const struct kallsyms *kallsyms)
{
	FILE *file = open_in_proc(kallsyms, "modules");
	uint64_t hash = 1;
	char line[4096];

	while (file && fgets(line, sizeof(line), file)) {
		const char *address = strstr(line, " 0x");

		for (const char *at = line; *at && *at != ' '; at++)
			hash = hash * 131 + (uint8_t)*at;
		hash = hash * 131 + (address ? strtoull(address, NULL, 16) : 0);
	}
	if (file)
		fclose(file);
	return hash;
}

/* A module that is loaded may take the addresses of one that went, so they are asked again. */
static void check_modules(struct kallsyms *kallsyms)
{
	uint64_t now = ibtap_now(), modules;

	if (!kallsyms->seen_count ||
	    now - kallsyms->modules_checked_at < MODULES_CHECK_MS * NS_PER_MS)
		return;
	modules = hash_modules(kallsyms);
	if (kallsyms->modules && modules != kallsyms->modules) {
		memset(kallsyms->seen, 0, sizeof(kallsyms->seen));
		kallsyms->seen_count = 0;
		kallsyms->valid_from = kallsyms->modules_checked_at;
	}
	kallsyms->modules = modules;
	kallsyms->modules_checked_at = now;
}

/* A line is "ADDRESS TYPE NAME", then perhaps a tab and "[MODULE]". */
static void take_line(struct questions *asked, char *line)
{
	char *name, *module;
	uint64_t address = strtoull(line, &name, 16);
	bool is_code;

	if (!address || strlen(name) < 4)
		return;
	is_code = strchr("tTwW", name[1]);
	module = name + 3;
	name = strsep(&module, "\t\n");

	for (size_t i = 0; i < asked->count; i++) {
		struct question *question = &asked->items[i];

		if (address <= question->address && address > question->below) {
			question->below = address;
			question->below_is_code = is_code;
			strncpy(question->name, name, sizeof(question->name) - 1);
			strncpy(question->module, module ? module : "", MODULE_NAME_SIZE - 1);
		} else if (address > question->address && address < question->above) {
			question->above = address;
			strncpy(question->module_above, module ? module : "", MODULE_NAME_SIZE - 1);
		}
	}
}

/* If the address's module has gone, the nearest symbol is another's, and no name is given. */
static bool answer(const struct question *question, struct puller *puller)
{
	uint64_t offset = question->address - question->below;
	union ibtap_any_record record;
	char text[IBTAP_TEXT_MAX] = "";

	if (question->below_is_code && !offset)
		snprintf(text, sizeof(text), "%s", question->name);
	else if (question->below_is_code && !question->is_entry && question->above != UINT64_MAX &&
		 !strcmp(question->module, question->module_above))
		snprintf(text, sizeof(text), "%s+0x%" PRIx64, question->name, offset);
	else
		return false;
	ibtap_record_init(&record, IBTAP_EVENT_symbol, IBTAP_SIDE_KERNEL, question->ts);
	IBTAP_SET(&record.symbol, symbol, address, question->address);
	ibtap_record_set_tail(&record, text, strlen(text));
	puller_emit(puller, &record.head);
	return true;
}

/*
 * The kernel leaves out lines when any module is unloaded during a reading, so it may take another.
 */
static void answer_all(struct kallsyms *kallsyms, struct puller *puller)
{
	bool is_whole = hash_modules(kallsyms) == kallsyms->modules_read;

	for (size_t i = 0; i < kallsyms->asked.count; i++) {
		const struct question *question = &kallsyms->asked.items[i];

		if (!answer(question, puller) && !is_whole && question->readings + 1 < READINGS_MAX)
			ask(&kallsyms->waiting, question->address, question->ts, question->is_entry,
			    question->readings + 1);
	}
	kallsyms->asked.count = 0;
}

bool kallsyms_work(struct kallsyms *kallsyms, struct puller *puller)
{
	char line[1024];

	check_modules(kallsyms);
	if (!kallsyms->file) {
		struct questions spare = kallsyms->asked;

		if (!kallsyms->waiting.count)
			return false;
		kallsyms->asked = kallsyms->waiting;
		kallsyms->waiting = spare;
		kallsyms->modules_read = hash_modules(kallsyms);
		kallsyms->file = open_in_proc(kallsyms, "kallsyms");
	}
	for (int lines = 0; kallsyms->file && fgets(line, sizeof(line), kallsyms->file); lines++) {
		take_line(&kallsyms->asked, line);
		if (lines == LINES_PER_STEP)
			return true;
	}
	if (kallsyms->file)
		fclose(kallsyms->file);
	kallsyms->file = NULL;
	answer_all(kallsyms, puller);
	return kallsyms->waiting.count;
}
