/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Prints the events of a running session. */
#include "cli/live.h"
#include "output/events.h"
#include "trace/format.h"
#include "capture/sorter.h"

struct live {
	struct sink sink;
	struct sorter sorter;
	struct printer printer;
	struct live_symbol {
		uint64_t address;
		char *name;
	} * symbols;
	size_t symbol_count, symbol_capacity;
};

/* A kernel has a few dozen completion handlers, so a list will do. */
static struct live_symbol *find_symbol(const struct live *live, uint64_t address)
{
	for (size_t i = 0; i < live->symbol_count; i++)
		if (live->symbols[i].address == address)
			return &live->symbols[i];
	return NULL;
}

static const char *symbol_name(const struct printer *printer, const struct ibtap_record *record,
			       uint64_t address)
{
	const struct live_symbol *symbol = find_symbol(printer->data, address);

	(void)record;
	return symbol ? symbol->name : NULL;
}

static int add_symbol(struct live *live, const struct ibtap_symbol_record *record)
{
	struct live_symbol *symbol = find_symbol(live, record->address);

	if (!symbol) {
		if (MAKE_ROOM(live->symbols, live->symbol_count, live->symbol_capacity))
			return -ENOMEM;
		symbol = &live->symbols[live->symbol_count++];
		*symbol = (struct live_symbol){ record->address, NULL };
	}
	free(symbol->name);
	symbol->name = strndup(record->text, IBTAP_TAIL_BYTES(record));
	return 0;
}

static int hold(struct sink *sink, uint32_t stream, const struct ibtap_record *record)
{
	struct live *live = container_of(sink, struct live, sink);

	if (record->type == IBTAP_EVENT_symbol)
		return add_symbol(live, (const void *)record);
	return sorter_add(&live->sorter, stream, record);
}

static void show(void *data, uint32_t stream, const struct ibtap_record *record)
{
	struct printer *printer = data;

	if (!printer->start)
		printer->start = record->ts;
	printer->cpu = stream_cpu(stream);
	print_event(printer, record);
}

static int show_settled(struct sink *sink, uint64_t settled)
{
	struct live *live = container_of(sink, struct live, sink);
	int error;

	sorter_release(&live->sorter, settled, show, &live->printer);
	if (!fflush(stdout) && !ferror(stdout))
		return 0;
	error = errno ? errno : EIO;
	clearerr(stdout);
	return ibtap_fail(error, "cannot write the output: %s", strerror(error));
}

struct sink *live_create(bool json, bool verbose)
{
	struct live *live = calloc(1, sizeof(*live));

	if (!live)
		return NULL;
	live->sink = (struct sink){ hold, show_settled };
	live->printer = (struct printer){
		.out = stdout, .json = json, .verbose = verbose, .symbol = symbol_name, .data = live
	};
	return &live->sink;
}

void live_destroy(struct sink *sink)
{
	struct live *live = container_of(sink, struct live, sink);

	while (live->symbol_count)
		free(live->symbols[--live->symbol_count].name);
	free(live->symbols);
	sorter_free(&live->sorter);
	free(live);
}
