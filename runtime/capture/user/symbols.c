/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Collects addresses, and has a child name them: reading debug data would stall the draining. */
#include "capture/user/symbols.h"

#include <search.h>
#include "capture/user/naming.h"
#include "util/process.h"

#define MEMORY_MAX (128u << 20)
#define PROGRAM_MEMORY_MAX (8u << 20)
#define ADDRESS_COST 128 /* its node in the tree, and its place when it is named */
#define NAMING_TIME_SHARE 20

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
	bool has_own_root, has_ended;
	struct mapped_file *files;
	void *addresses; /* a tsearch tree, whose keys are the addresses themselves */
	uint64_t *unnamed;
	size_t unnamed_count, unnamed_capacity;
	size_t memory;
};

struct symbols {
	struct code_map *programs;
	size_t memory;
	bool cut, told_cut, has_news;
	/* A round of naming goes through these, user by user. */
	struct code_place *places;
	size_t place_count, place_capacity;
	struct naming naming;
	uint64_t round_at, next_round_at;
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
	free(code->unnamed);
	free(code);
}

/* Not during a round, whose places point into them. */
static void forget_ended(struct symbols *symbols)
{
	for (struct code_map **link = &symbols->programs, *code; (code = *link);) {
		if (!code->has_ended || code->unnamed_count) {
			link = &code->next;
			continue;
		}
		*link = code->next;
		symbols->memory -= code->memory + sizeof(*code);
		free_code(code);
	}
}

void symbols_end_program(struct symbols *symbols, struct code_map *code)
{
	if (!code)
		return;
	code->has_ended = true;
	if (!code->unnamed_count && !symbols->place_count)
		forget_ended(symbols);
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

		if (tfind(key, &code->addresses, compare_addresses) ||
		    !afford(symbols, code, ADDRESS_COST) ||
		    MAKE_ROOM(code->unnamed, code->unnamed_count, code->unnamed_capacity))
			continue;
		tsearch(key, &code->addresses, compare_addresses);
		code->unnamed[code->unnamed_count++] = stack[i];
		symbols->has_news = true;
	}
}

/* An address in no known file waits, since another thread may have yet to tell of that. */
static void add_places(struct symbols *symbols, struct code_map *code)
{
	size_t kept = 0;

	for (size_t i = 0; i < code->unnamed_count; i++) {
		const struct mapped_file *mapped = code->files;
		uint64_t address = code->unnamed[i];

		while (mapped && (address <= mapped->start || address > mapped->end))
			mapped = mapped->next;
		if (mapped &&
		    !MAKE_ROOM(symbols->places, symbols->place_count, symbols->place_capacity))
			symbols->places[symbols->place_count++] =
				(struct code_place){ &mapped->file, address - mapped->bias, NULL,
						     code, address };
		else if (!code->has_ended)
			code->unnamed[kept++] = address;
	}
	code->unnamed_count = kept;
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

static void name_next_user(struct symbols *symbols, size_t first)
{
	size_t end = first;

	while (end < symbols->place_count &&
	       same_user(symbols->places[first].file, symbols->places[end].file))
		end++;
	symbols->naming = naming_start(symbols->places + first, end - first);
}

static void begin_round(struct symbols *symbols)
{
	symbols->has_news = false;
	symbols->round_at = ibtap_now();
	for (struct code_map *code = symbols->programs; code; code = code->next)
		add_places(symbols, code);
	if (!symbols->place_count)
		return forget_ended(symbols);
	qsort(symbols->places, symbols->place_count, sizeof(*symbols->places), compare_places);
	name_next_user(symbols, 0);
}

static void end_round(struct symbols *symbols, struct puller *puller)
{
	uint64_t now = ibtap_now();

	for (size_t i = 0; i < symbols->place_count; i++) {
		emit_place(puller, &symbols->places[i]);
		free(symbols->places[i].name);
	}
	symbols->place_count = 0;
	symbols->next_round_at = now + (now - symbols->round_at) * NAMING_TIME_SHARE;
	forget_ended(symbols);
}

static void go_on_naming(struct symbols *symbols, struct puller *puller, bool waits)
{
	while (symbols->place_count && naming_take(&symbols->naming, waits)) {
		size_t done = symbols->naming.places + symbols->naming.count - symbols->places;

		if (done < symbols->place_count)
			name_next_user(symbols, done);
		else
			end_round(symbols, puller);
	}
	if (symbols->cut && !symbols->told_cut)
		puller_notice(
			puller, IBTAP_SIDE_USER, NULL, IBTAP_NOTICE_CUT,
			"some code addresses have no name: the limit is %u MiB of them, and %u MiB a process",
			MEMORY_MAX >> 20, PROGRAM_MEMORY_MAX >> 20);
	symbols->told_cut = symbols->cut;
}

void symbols_work(struct symbols *symbols, struct puller *puller)
{
	if (!symbols->place_count && symbols->has_news && ibtap_now() >= symbols->next_round_at)
		begin_round(symbols);
	go_on_naming(symbols, puller, false);
}

void symbols_emit(struct symbols *symbols, struct puller *puller)
{
	go_on_naming(symbols, puller, true);
	begin_round(symbols);
	go_on_naming(symbols, puller, true);
}

void symbols_free(struct symbols *symbols)
{
	if (!symbols)
		return;
	if (symbols->place_count)
		confined_end(&symbols->naming.child);
	for (size_t i = 0; i < symbols->place_count; i++)
		free(symbols->places[i].name);
	while (symbols->programs) {
		struct code_map *code = symbols->programs;

		symbols->programs = code->next;
		free_code(code);
	}
	free(symbols->places);
	free(symbols);
}
