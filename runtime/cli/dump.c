/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap dump: the events of trace files, in time order. */
#include <strings.h>
#include "cli/cli.h"
#include "output/address_filter.h"
#include "output/events.h"
#include "trace/meaning.h"

static const char help[] =
	"Usage: ibtap dump [OPTION...] FILE...\n\n"
	"Prints the events of one or more traces in time order, a line each: seconds since the\n"
	"first event, the side (k and a CPU, or u), device, owner, event and fields. FILE may be -,\n"
	"or a folder of .ibt files. "
	"A filter takes a list with commas, or can be repeated. No filter\n"
	"hides a loss.\n\n"
	"Options:\n"
	"  --json           print a JSON object for each event, with every field\n"
	"  -v, --verbose    print every field, SGE and stack frame as text\n"
	"  --from TIME      start this long after the first event, or at @TS, a ts from --json\n"
	"  --to TIME        end there\n"
	"  --device NAME    only events on this device\n"
	"  --owner NAME     only events of this kernel module or program\n"
	"  --pid PID        only events of this process\n"
	"  --qp NUMBER      only events of this QP\n"
	"  --event NAME     only this event: post_send, completion, modify_qp, ...\n"
	"  --status NAME    only completions with this status; 'error' is any but SUCCESS\n"
	"  --address ADDRESS  only the MRs and requests that covered this byte, a peer's too, and\n"
	"                   their completions\n\n"
	"Examples:\n"
	"  ibtap dump ibtap.ibt\n"
	"  ibtap dump --qp 0x1a3 --from 1.5s --to 1600ms ibtap.ibt\n"
	"  ibtap dump --address 0x7f3b89303040 traces\n"
	"  ibtap dump --json --status error client.ibt server.ibt\n";

enum {
	LIST_MAX = 256,
	ANY_ERROR = -1,
};

struct numbers {
	unsigned int count;
	int64_t values[LIST_MAX];
};

struct names {
	unsigned int count;
	ibtap_name values[LIST_MAX];
};

struct moment {
	uint64_t ns;
	bool is_absolute;
};

struct selection {
	struct moment from, to;
	struct names devices, owners;
	struct numbers pids, qps, events, statuses;
	bool has_address;
	struct address_filter address;
};

static unsigned int next_slot(const char *option, unsigned int *count)
{
	if (*count == LIST_MAX)
		cli_wrong_use("%s takes at most %d values", option, LIST_MAX);
	return (*count)++;
}

static void add_names(struct names *names, const char *option, char *list,
		      char *(*parse)(char *text))
{
	for (char *item; (item = cli_next_item(option, &list));)
		ibtap_set_name(names->values[next_slot(option, &names->count)], parse(item),
			       SIZE_MAX);
}

static void add_numbers(struct numbers *numbers, const char *option, char *list,
			int64_t (*parse)(const char *option, const char *text))
{
	for (const char *item; (item = cli_next_item(option, &list));)
		numbers->values[next_slot(option, &numbers->count)] = parse(option, item);
}

static int64_t parse_id(const char *option, const char *text)
{
	return (int64_t)cli_number(option, text, 0, UINT32_MAX);
}

static int64_t parse_status(const char *option, const char *text)
{
	if (!strcasecmp(text, "error"))
		return ANY_ERROR;
	return cli_constant(option, text, IBTAP_NAMES_STATUS);
}

static int64_t parse_event(const char *option, const char *text)
{
#define EVENT_NAME(number, event, layout, meaning) #event,
	static const char *const names[] = { IBTAP_EVENTS(EVENT_NAME) NULL };

	return ibtap_event_named(names[cli_choice(option, text, names)])->type;
}

static struct moment parse_moment(const char *option, const char *text)
{
	if (*text == '@')
		return (struct moment){ cli_number(option, text + 1, 0, UINT64_MAX), true };
	return (struct moment){ cli_duration(option, text), false };
}

static void parse_options(int argc, char **argv, struct printer *printer, struct selection *only)
{
	static const struct option options[] = {
		{ "json", no_argument, NULL, 'j' },
		{ "verbose", no_argument, NULL, 'v' },
		{ "from", required_argument, NULL, 'f' },
		{ "to", required_argument, NULL, 't' },
		{ "device", required_argument, NULL, 'd' },
		{ "owner", required_argument, NULL, 'w' },
		{ "pid", required_argument, NULL, 'p' },
		{ "qp", required_argument, NULL, 'q' },
		{ "event", required_argument, NULL, 'e' },
		{ "status", required_argument, NULL, 's' },
		{ "address", required_argument, NULL, 'a' },
		{ 0 },
	};

	for (int option; (option = cli_option(argc, argv, "v", options)) != -1;) {
		switch (option) {
		case 'j':
			printer->json = true;
			break;
		case 'v':
			printer->verbose = true;
			break;
		case 'f':
			only->from = parse_moment("--from", optarg);
			break;
		case 't':
			only->to = parse_moment("--to", optarg);
			break;
		case 'd':
			add_names(&only->devices, "--device", optarg, cli_device);
			break;
		case 'w':
			add_names(&only->owners, "--owner", optarg, cli_owner);
			break;
		case 'p':
			add_numbers(&only->pids, "--pid", optarg, parse_id);
			break;
		case 'q':
			add_numbers(&only->qps, "--qp", optarg, parse_id);
			break;
		case 'e':
			add_numbers(&only->events, "--event", optarg, parse_event);
			break;
		case 'a':
			if (only->has_address)
				cli_wrong_use("--address takes one address");
			only->address.address = cli_address("--address", optarg);
			only->has_address = true;
			break;
		case 's':
			add_numbers(&only->statuses, "--status", optarg, parse_status);
			break;
		}
	}
	if (only->from.is_absolute == only->to.is_absolute && only->from.ns > only->to.ns)
		cli_wrong_use("--from is later than --to");
}

static bool has_name(const struct names *names, const char *name)
{
	for (unsigned int i = 0; i < names->count; i++)
		if (ibtap_name_is(name, names->values[i]))
			return true;
	return !names->count;
}

static bool has_number(const struct numbers *numbers, int64_t value)
{
	for (unsigned int i = 0; i < numbers->count; i++)
		if (numbers->values[i] == value || (numbers->values[i] == ANY_ERROR && value))
			return true;
	return !numbers->count;
}

static bool is_selected(const struct selection *only, const struct ibtap_record *record)
{
	const struct ibtap_completion_record *completion = (const void *)record;
	uint32_t qp_num;

	if (record_is_gap(record))
		return true;
	if (only->qps.count && !(record_qp_num(record, &qp_num) && has_number(&only->qps, qp_num)))
		return false;
	if (only->statuses.count && !(record->type == IBTAP_EVENT_completion &&
				      has_number(&only->statuses, completion->status)))
		return false;
	return has_number(&only->events, record->type) &&
	       has_number(&only->pids, record->origin.pid) &&
	       has_name(&only->devices, record->origin.device) &&
	       has_name(&only->owners, record->origin.owner);
}

static uint64_t anchor(struct moment moment, uint64_t start)
{
	return moment.is_absolute ? moment.ns : ibtap_add_saturating(start, moment.ns);
}

/* A symbol shows as the name in the events that use it, and its time is not an event's. */
static int find_start(struct ibtap_reader *reader, uint64_t *start)
{
	const struct ibtap_record *record;
	int status;

	while ((status = ibtap_reader_next(reader, &record)) > 0 &&
	       record->type == IBTAP_EVENT_symbol)
		;
	*start = status > 0 ? record->ts : 0;
	return status;
}

static int run(int argc, char **argv)
{
	static struct selection only = { .from.is_absolute = true, .to = { UINT64_MAX, true } };
	struct printer printer = { .out = stdout, .symbol = print_reader_symbol };
	const struct ibtap_record *record;
	struct ibtap_reader *reader;
	bool matched = false;
	uint64_t start, from;
	int status;

	parse_options(argc, argv, &printer, &only);
	argc = cli_list_traces(argc, &argv);
	printer.data = reader = cli_open_traces(argc, argv);
	if (!reader)
		return EXIT_FAILURE;
	status = find_start(reader, &start);
	from = anchor(only.from, start);
	/* The MRs and requests before --from tell which later events cover the address. */
	ibtap_reader_seek(reader, only.has_address ? 0 : from, anchor(only.to, start));
	while (status >= 0 && !ferror_unlocked(stdout) &&
	       (status = ibtap_reader_next(reader, &record)) > 0) {
		const char *host = ibtap_reader_info(reader, ibtap_reader_file(reader))->host.name;

		if (only.has_address)
			status = address_filter_take(&only.address, record, host);
		if (only.has_address &&
		    ((status <= 0 && !record_is_gap(record)) || record->ts < from))
			continue;
		if ((record->type == IBTAP_EVENT_symbol && !only.events.count) ||
		    !is_selected(&only, record))
			continue;
		if (argc - optind > 1)
			printer.host = host;
		printer.start = record->ts < start ? record->ts : start;
		printer.cpu = ibtap_reader_cpu(reader);
		print_event(&printer, record);
		matched = true;
	}
	arena_free(&only.address.arena);
	if (!matched && !status)
		say_note("no event to show");
	return cli_close_traces(reader, status);
}

CLI_VERB(dump, "print the events of a trace", help, run);
