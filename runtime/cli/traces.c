/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The trace files that a verb is given. */
#include "cli/print.h"

struct ibtap_reader *cli_open_traces(int argc, char **argv)
{
	struct ibtap_reader *reader;

	if (optind >= argc)
		cli_wrong_use(
			"name a trace file, such as the ibtap.ibt that 'ibtap record' writes");
	if (ibtap_reader_open(&reader, (const char *const *)argv + optind,
			      (unsigned int)(argc - optind)))
		cli_error("%s", ibtap_error());
	return reader;
}

int cli_close_traces(struct ibtap_reader *reader, int status)
{
	const struct ibtap_file_info *info;

	/* After the events, where both go to one place. */
	cli_flush();
	if (status < 0)
		cli_error("%s", ibtap_error());
	for (unsigned int file = 0; (info = ibtap_reader_info(reader, file)); file++) {
		const char *problem = ibtap_reader_problem(reader, file);

		if (problem)
			cli_warn("%s: %s", info->path, problem);
	}
	ibtap_reader_close(reader);
	return status < 0 ? CLI_FAILED : CLI_OK;
}

const char *print_reader_symbol(const struct printer *printer, const struct ibtap_record *record,
				uint64_t address)
{
	return ibtap_reader_symbol(printer->data, ibtap_reader_file(printer->data), record->side,
				   record->origin.pid, address, record->ts);
}
