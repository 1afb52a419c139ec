/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The options of ibtap record, and the module parameters that they become. */
#include <ctype.h>
#include "cli/record.h"
#include "capture/flight/flight.h"
#include "cli/cli.h"

const char record_help[] =
	"Usage: ibtap record [OPTION...] [-- COMMAND [ARG...]]\n\n"
	"Records RDMA events until COMMAND ends, or without one until Ctrl-C. The kernel side is of the\n"
	"whole machine and needs root; the user side is of COMMAND and its children, or without one, of\n"
	"each --pid that has the library preloaded. COMMAND starts once everything is armed, and ibtap\n"
	"ends the way that it ended. A filter takes a list with commas, or can be repeated.\n\n"
	"Options:\n"
	"  -o, --output FILE   the trace file (default: ibtap.ibt); an older one becomes FILE.old\n"
	"  --output-dir DIR    write it there, named after the host, the rank and the pid\n"
	"  -q, --quiet         print errors only\n"
	"  --kernel            record the kernel side, or fail\n"
	"  --user              record the user side; with neither, each side that can be had\n"
	"  --buffer-size SIZE  of each CPU's and each thread's ring, from 4K to 1G\n"
	"  --device NAME       only events on this device, on all its ports\n"
	"  --owner NAME        only events of this kernel module or program\n"
	"  --pid PID           only events of this process, which may be running already\n"
	"  --qp NUMBER         of the events about a QP, only this one's\n"
	"  --control-only      no posts or completions\n"
	"  --no-stacks         no call stacks of programs\n"
	"  --with-arguments    also programs' command lines, which may hold secrets\n"
	"  --through-verbs     keep UCX and libfabric on verbs, where every request is seen\n"
	"  --check-memory      also find stale MRs, and data that changes while it is sent; slow\n"
	"  --flight SIZE       keep only the latest SIZE of events; SIGUSR1 saves a snapshot\n"
	"  --rotate SIZE|TIME  begin a new file at this size or age; the older ones get numbers\n"
	"  --keep N            with --rotate, remove the oldest files so that N remain\n"
	"  --no-report         do not print the findings at the end\n"
	"  --until error       end the recording at the first error or failure; COMMAND runs on\n"
	"  --until stall[=TIME]  likewise once a job has hung for TIME (default: 10s)\n"
	"  --until slow=TIME   likewise once a storage command has taken longer than TIME\n"
	"  --module FILE.ko    use a recorder from 'ibtap build'\n"
	"  --attach HOW        direct (cheapest), or probes (SystemTap's own)\n\n"
	"Examples:\n"
	"  ibtap record -- ib_write_bw -x 1 server\n"
	"  srun ibtap record --user --quiet --output-dir traces --flight 64M --until stall -- ./job\n"
	"  ibtap record --user --pid 4711\n"
	"  sudo ibtap record --kernel --owner nvme_rdma -o nvme.ibt\n"
	"  sudo ibtap record --flight 64M --until error\n"
	"  sudo ibtap record --rotate 1G --keep 20 -o /var/log/rdma.ibt\n";

static void check_room(const char *option, unsigned int count)
{
	if (count == IBTAP_FILTER_MAX)
		cli_wrong_use("%s takes at most %d values", option, IBTAP_FILTER_MAX);
}

static void add_names(struct name_list *names, const char *option, char *list,
		      char *(*name_in)(char *text))
{
	for (char *item; (item = cli_next_item(option, &list));) {
		/* The name goes to the kernel as a module parameter, in double quotes. */
		for (const char *at = item; *at; at++)
			if (*at == '"' || iscntrl((unsigned char)*at))
				cli_wrong_use(
					"%s cannot take '%s': it holds a quote or a control character",
					option, item);
		check_room(option, names->count);
		ibtap_set_name(names->names[names->count++], name_in(item), SIZE_MAX);
	}
}

static void add_numbers(struct number_list *numbers, const char *option, char *list, uint32_t max)
{
	for (const char *item; (item = cli_next_item(option, &list));) {
		check_room(option, numbers->count);
		numbers->numbers[numbers->count++] = (uint32_t)cli_number(option, item, 0, max);
	}
}

static void add_endings(struct until *until, char *list)
{
	enum {
		AT_ERROR,
		AT_STALL,
		AT_SLOW
	};
	static const char *const endings[] = { "error", "stall", "slow", NULL };

	for (char *time; (time = cli_next_item("--until", &list));) {
		int ending = cli_choice("--until", strsep(&time, "="), endings);
		const char *option = ending == AT_STALL ? "--until stall" : "--until slow";
		uint64_t *ns = ending == AT_STALL ? &until->stall_ns : &until->slow_ns;

		if (ending == AT_ERROR && time)
			cli_wrong_use("--until error takes no time");
		if (ending == AT_SLOW && !time)
			cli_wrong_use("--until slow needs a time, as in --until slow=500ms");
		if (ending == AT_ERROR)
			until->error = true;
		else if (!(*ns = time ? cli_duration(option, time) : STALL_DEFAULT_NS))
			cli_wrong_use("%s takes a time above 0", option);
	}
}

static void add_rotations(struct rotation_limits *limits, char *list)
{
	for (const char *item; (item = cli_next_item("--rotate", &list));)
		if (!cli_is_duration("--rotate", item))
			limits->size = cli_size("--rotate", item, ROTATION_SIZE_MIN, 1ull << 40);
		else if ((limits->ns = cli_duration("--rotate", item)) < ROTATION_NS_MIN)
			cli_wrong_use("--rotate takes a time of %llu ms or more, not '%s'",
				      ROTATION_NS_MIN / NS_PER_MS, item);
}

static void take_option(struct record_options *options, int option)
{
	struct capture_filter *filter = &options->filter;

	switch (option) {
	case 'o':
		options->destination.path = optarg;
		break;
	case 'O':
		options->output_dir = cli_folder(optarg);
		break;
	case 'q':
		options->quiet = true;
		break;
	case 'k':
		options->kernel = true;
		break;
	case 'u':
		options->user = true;
		break;
	case 'b':
		options->buffer_size = (uint32_t)cli_size("--buffer-size", optarg, IBTAP_RING_MIN,
							  IBTAP_RING_MAX) &
				       ~7u;
		break;
	case 'd':
		add_names(&filter->devices, "--device", optarg, cli_device);
		break;
	case 'w':
		add_names(&filter->owners, "--owner", optarg, cli_owner);
		break;
	case 'p':
		add_numbers(&filter->pids, "--pid", optarg, INT32_MAX);
		break;
	case 'Q':
		add_numbers(&filter->qps, "--qp", optarg, 0xffffff);
		break;
	case 'c':
		filter->control_only = true;
		break;
	case 's':
		options->no_stacks = true;
		break;
	case 't':
		options->through_verbs = true;
		break;
	case 'M':
		options->checks_memory = true;
		break;
	case 'A':
		options->with_arguments = true;
		break;
	case 'f':
		options->destination.flight_size =
			cli_size("--flight", optarg, FLIGHT_SIZE_MIN, FLIGHT_SIZE_MAX);
		break;
	case 'r':
		add_rotations(&options->destination.rotation, optarg);
		break;
	case 'K':
		options->destination.rotation.files =
			(uint32_t)cli_number("--keep", optarg, 1, 100000);
		break;
	case 'R':
		options->no_report = true;
		break;
	case 'e':
		add_endings(&options->until, optarg);
		break;
	case 'm':
		options->module = optarg;
		break;
	case 'a':
		options->attach = cli_attachment(optarg);
		break;
	}
}

static void check_rotation(const struct record_options *options)
{
	if (options->destination.rotation.files && !destination_rotates(&options->destination))
		cli_wrong_use("--keep needs --rotate");
	if (options->destination.flight_size && destination_rotates(&options->destination))
		cli_wrong_use("give either --flight or --rotate");
}

static void choose_sides(struct record_options *options)
{
	const char *kernel_option = options->module   ? "--module"
				    : options->attach ? "--attach"
						      : NULL;
	bool has_programs = options->command || options->filter.pids.count;

	if (options->user && !has_programs)
		cli_wrong_use(
			"--user needs a command to run, or --pid: ibtap record --user -- COMMAND");
	if (options->user && !options->kernel && kernel_option)
		cli_wrong_use("%s is for the kernel side; add --kernel", kernel_option);
	if (options->through_verbs && (!options->command || (options->kernel && !options->user)))
		cli_wrong_use(
			"--through-verbs is for the user side of a command: ibtap record --through-verbs -- COMMAND");
	if (options->checks_memory && (!options->command || (options->kernel && !options->user)))
		cli_wrong_use(
			"--check-memory is for the user side of a command: ibtap record --check-memory -- COMMAND");
	if (options->checks_memory && options->filter.control_only)
		cli_wrong_use("--check-memory needs the requests, which --control-only leaves out");
	options->kernel_required =
		options->kernel || options->until.slow_ns || kernel_option || !has_programs;
	options->user_required = options->user || options->until.stall_ns || options->checks_memory;
	if (!options->kernel && !options->user) {
		options->kernel = true;
		options->user = has_programs;
	}
}

void record_parse_options(int argc, char **argv, struct record_options *options)
{
	static const struct option longs[] = {
		{ "output", required_argument, NULL, 'o' },
		{ "output-dir", required_argument, NULL, 'O' },
		{ "quiet", no_argument, NULL, 'q' },
		{ "kernel", no_argument, NULL, 'k' },
		{ "user", no_argument, NULL, 'u' },
		{ "buffer-size", required_argument, NULL, 'b' },
		{ "device", required_argument, NULL, 'd' },
		{ "owner", required_argument, NULL, 'w' },
		{ "pid", required_argument, NULL, 'p' },
		{ "qp", required_argument, NULL, 'Q' },
		{ "control-only", no_argument, NULL, 'c' },
		{ "no-stacks", no_argument, NULL, 's' },
		{ "through-verbs", no_argument, NULL, 't' },
		{ "check-memory", no_argument, NULL, 'M' },
		{ "with-arguments", no_argument, NULL, 'A' },
		{ "flight", required_argument, NULL, 'f' },
		{ "rotate", required_argument, NULL, 'r' },
		{ "keep", required_argument, NULL, 'K' },
		{ "no-report", no_argument, NULL, 'R' },
		{ "until", required_argument, NULL, 'e' },
		{ "module", required_argument, NULL, 'm' },
		{ "attach", required_argument, NULL, 'a' },
		{ 0 },
	};

	*options = (struct record_options){ 0 };
	for (int option; (option = cli_option(argc, argv, "+o:q", longs)) != -1;)
		take_option(options, option);
	options->command = optind < argc ? argv + optind : NULL;
	if (!options->command && !strcmp(argv[argc - 1], "--"))
		cli_wrong_use("no command follows '--'");
	if (options->destination.path && options->output_dir)
		cli_wrong_use("give either -o or --output-dir");
	options->destination.path = options->destination.path ?: "ibtap.ibt";
	if (options->command && !strcmp(options->destination.path, "-"))
		cli_wrong_use(
			"with -o -, the trace would mix with the command's output; name a file");
	check_rotation(options);
	choose_sides(options);
	if (options->until.stall_ns && !options->user)
		cli_wrong_use("--until stall watches programs: give a COMMAND, or --pid");
	if (options->until.slow_ns && (!options->kernel || options->filter.control_only))
		cli_wrong_use(
			"--until slow watches storage commands: it needs the kernel side, and no --control-only");
	if (options->output_dir)
		destination_in_folder(&options->destination, options->output_dir, "",
				      options->command ? options->command[0] : "none");
}

static void pass_names(struct words *parameters, const char *name, const struct name_list *names)
{
	char list[IBTAP_FILTER_MAX * (IBTAP_NAME_SIZE + 1) + 1], *end = list;

	for (unsigned int i = 0; i < names->count; i++)
		end += sprintf(end, "%s%.*s", i ? "," : "", IBTAP_NAME_SIZE, names->names[i]);
	if (names->count)
		words_add(parameters, strchr(list, ' ') ? "%s=\"%s\"" : "%s=%s", name, list);
}

static void pass_numbers(struct words *parameters, const char *name,
			 const struct number_list *numbers)
{
	char list[IBTAP_FILTER_MAX * sizeof(",4294967295")], *end = list;

	for (unsigned int i = 0; i < numbers->count; i++)
		end += sprintf(end, "%s%u", i ? "," : "", numbers->numbers[i]);
	if (numbers->count)
		words_add(parameters, "%s=%s", name, list);
}

void record_filter_parameters(const struct capture_filter *filter, struct words *parameters)
{
	pass_names(parameters, "ibtap_device", &filter->devices);
	pass_names(parameters, "ibtap_owner", &filter->owners);
	pass_numbers(parameters, "ibtap_pid", &filter->pids);
	pass_numbers(parameters, "ibtap_qp", &filter->qps);
	if (filter->control_only)
		words_add(parameters, "ibtap_control_only=1");
}
