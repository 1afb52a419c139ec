/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Collects addresses. They are named at the end, since reading debug data would stall the draining.
 */
#include "capture/user/symbols.h"

#include <search.h>
#include "capture/user/naming.h"
#include "util/process.h"

#define MEMORY_MAX (128u << 20)
#define PROGRAM_MEMORY_MAX (8u << 20)
#define ADDRESS_COST 128 /* its node in the tree, and its place when it is named */

struct mapped_file {
	struct mapped_file *next;
	uint64_t start, end, bias;
	struct code_file file;
};

struct code_map {
	struct code_map *next;
	struct ibtap_origin origin;
	struct ucred credentials;
	uint64_t started;
	bool has_own_root;
	struct mapped_file *files;
	void *addresses; /* a tsearch tree, whose keys are the addresses themselves */
	size_t memory;
};

struct symbols {
	struct code_map *programs;
	size_t memory;
	bool cut;
	struct code_place *places;
	size_t place_count, place_capacity;
};

static bool afford(struct symbols *symbols, struct code_map *code, size_t size)
{
	if (symbols->memory + size > MEMORY_MAX ||
	    (code && code->memory + size > PROGRAM_MEMORY_MAX)) {
		symbols->cut = true;
		return false;
	}
	symbols->memory += size;
	if (code)
		code->memory += size;
	return true;
}

struct symbols *symbols_create(void)
{
	return calloc(1, sizeof(struct symbols));
}

struct code_map *symbols_add_program(struct symbols *symbols, const struct ibtap_origin *origin,
				     const struct ucred *credentials, uint64_t started)
{
	struct code_map *code = afford(symbols, NULL, sizeof(*code)) ? malloc(sizeof(*code)) : NULL;

	if (!code)
		return NULL;
	*code = (struct code_map){ .next = symbols->programs,
				   .origin = *origin,
				   .credentials = *credentials,
				   .started = started,
				   .has_own_root = process_namespace(origin->pid, "mnt") !=
						   process_namespace(getpid(), "mnt") };
	symbols->programs = code;
	return code;
}

static void keep_key(void *key)
{
	(void)key;
}

static void free_code(struct code_map *code)
{
	while (code->files) {
		struct mapped_file *mapped = code->files;

		code->files = mapped->next;
		free(mapped);
	}
	tdestroy(code->addresses, keep_key);
	free(code);
}

void symbols_end_program(struct symbols *symbols, struct code_map *code)
{
	struct code_map **link = &symbols->programs;

	if (!code || code->addresses)
		return;
	while (*link != code)
		link = &(*link)->next;
	*link = code->next;
	symbols->memory -= code->memory + sizeof(*code);
	free_code(code);
}

bool symbols_has_file(const struct code_map *code, const struct ibtap_module_record *record)
{
	const struct mapped_file *mapped = code ? code->files : NULL;

	while (mapped && mapped->start != record->start)
		mapped = mapped->next;
	return mapped;
}

void symbols_add_file(struct symbols *symbols, struct code_map *code,
		      const struct ibtap_module_record *record)
{
	const uint64_t words[] = { record->build_id_0, record->build_id_1, record->build_id_2 };
	struct mapped_file *mapped =
		code && afford(symbols, code, sizeof(*mapped)) ? calloc(1, sizeof(*mapped)) : NULL;

	if (!mapped)
		return;
	mapped->start = record->start;
	mapped->end = record->end;
	mapped->bias = record->bias;
	mapped->file.uid = code->credentials.uid;
	mapped->file.gid = code->credentials.gid;
	mapped->file.root_pid = code->has_own_root ? code->origin.pid : 0;
	mapped->file.build_id_size = record->build_id_size;
	for (size_t i = 0; i < sizeof(mapped->file.build_id); i++)
		mapped->file.build_id[i] = words[i / 8] >> (56 - i % 8 * 8);
	memcpy(mapped->file.path, record->text, strnlen(record->text, IBTAP_TAIL_BYTES(record)));
	mapped->next = code->files;
	code->files = mapped;
}

static int compare_addresses(const void *a, const void *b)
{
	return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

void symbols_add_stack(struct symbols *symbols, struct code_map *code, const uint64_t *stack,
		       size_t depth)
{
	for (size_t i = 0; code && i < depth; i++) {
		const void *key = (const void *)(uintptr_t)stack[i];

		if (!tfind(key, &code->addresses, compare_addresses) &&
		    afford(symbols, code, ADDRESS_COST))
			tsearch(key, &code->addresses, compare_addresses);
	}
}

struct walk {
	struct symbols *symbols;
	const struct code_map *code;
};

static void add_place(const void *node, VISIT visit, void *data)
{
	const struct walk *walk = data;
	const struct mapped_file *mapped = walk->code->files;
	struct symbols *symbols = walk->symbols;
	uint64_t address = (uintptr_t) * (void *const *)node;

	if (visit != postorder && visit != leaf)
		return;
	while (mapped && (address <= mapped->start || address > mapped->end))
		mapped = mapped->next;
	if (mapped && !MAKE_ROOM(symbols->places, symbols->place_count, symbols->place_capacity))
		symbols->places[symbols->place_count++] =
			(struct code_place){ &mapped->file, address - mapped->bias, NULL,
					     walk->code, address };
}

static int compare_places(const void *left, const void *right)
{
	const struct code_place *a = left, *b = right;

	return memcmp(a->file, b->file, sizeof(*a->file))
		       ?: (a->offset > b->offset) - (a->offset < b->offset);
}

static void emit_place(struct puller *puller, const struct code_place *place)
{
	const struct code_map *code = place->program;
	union ibtap_any_record any;
	struct ibtap_symbol_record *record = (void *)&any;
	char fallback[IBTAP_TEXT_MAX];
	const char *name = place->name ?: fallback;

	snprintf(fallback, sizeof(fallback), "%.400s+0x%llx", basename(place->file->path),
		 (unsigned long long)place->offset);
	ibtap_record_init(&any, IBTAP_EVENT_symbol, IBTAP_SIDE_USER, code->started);
	record->head.origin = code->origin;
	IBTAP_SET(record, symbol, address, place->address);
	ibtap_record_set_tail(&any, name, strlen(name));
	puller_emit(puller, &record->head);
}

static bool same_user(const struct code_file *a, const struct code_file *b)
{
	return a->uid == b->uid && a->gid == b->gid;
}

void symbols_emit(struct symbols *symbols, struct puller *puller)
{
	struct code_place *places;

	for (const struct code_map *code = symbols->programs; code; code = code->next)
		twalk_r(code->addresses, add_place, &(struct walk){ symbols, code });
	places = symbols->places;
	if (places)
		qsort(places, symbols->place_count, sizeof(*places), compare_places);
	for (size_t first = 0, end = 0; first < symbols->place_count; first = end) {
		while (end < symbols->place_count &&
		       same_user(places[first].file, places[end].file))
			end++;
		name_places(places + first, end - first);
	}
	for (size_t i = 0; i < symbols->place_count; i++) {
		emit_place(puller, &places[i]);
		free(places[i].name);
	}
	symbols->place_count = 0;
	if (symbols->cut)
		puller_notice(
			puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_CUT,
			"some code addresses have no name: the limit is %u MiB of them, and %u MiB a process",
			MEMORY_MAX >> 20, PROGRAM_MEMORY_MAX >> 20);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	while (symbols->programs) {
		struct code_map *code = symbols->programs;

		symbols->programs = code->next;
		free_code(code);
	}
	free(symbols->places);
	free(symbols);
}
