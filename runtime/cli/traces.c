/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The trace files that a verb is given. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include "output/events.h"
#include "trace/schema.h"

static bool have_same_bytes(const char *one, const char *other)
{
	FILE *files[] = { fopen(one, "re"), fopen(other, "re") };
	bool same = files[0] && files[1];

	for (char a[BUFSIZ], b[BUFSIZ]; same && !feof(files[0]);) {
		size_t length = fread(a, 1, sizeof(a), files[0]);

		same = !ferror(files[0]) && fread(b, 1, sizeof(b), files[1]) == length &&
		       !memcmp(a, b, length);
	}
	for (size_t i = 0; i < ARRAY_SIZE(files); i++)
		if (files[i])
			fclose(files[i]);
	return same;
}

int cli_drop_copies(int argc, char **argv)
{
	off_t *sizes = calloc(argc, sizeof(*sizes));
	int kept = optind;

	if (!sizes)
		return argc;
	for (int i = optind, earlier; i < argc; i++) {
		struct stat file;
		off_t size = !stat(argv[i], &file) && S_ISREG(file.st_mode) ? file.st_size : 0;

		for (earlier = optind; earlier < kept; earlier++)
			if (size && size == sizes[earlier] &&
			    have_same_bytes(argv[i], argv[earlier]))
				break;
		if (earlier < kept) {
			say_warning("%s is the same trace as %s, and is read once", argv[i],
				    argv[earlier]);
			continue;
		}
		sizes[kept] = size;
		argv[kept++] = argv[i];
	}
	free(sizes);
	return kept;
}

static void warn_of_repeats(const struct ibtap_reader *reader)
{
	const struct ibtap_file_info *info;

	for (unsigned int file = 0; (info = ibtap_reader_info(reader, file)); file++) {
		unsigned int earlier = 0;

		while (earlier < file &&
		       !ibtap_files_overlap(info, ibtap_reader_info(reader, earlier)))
			earlier++;
		if (earlier < file)
			say_warning(REPEATED_EVENTS, info->path,
				    ibtap_reader_info(reader, earlier)->path);
	}
}

struct ibtap_reader *cli_open_traces(int argc, char **argv)
{
	struct ibtap_reader *reader;

	if (optind >= argc)
		cli_wrong_use(
			"name a trace file, such as the ibtap.ibt that 'ibtap record' writes");
	if (ibtap_reader_open(&reader, (const char *const *)argv + optind,
			      (unsigned int)(argc - optind)))
		say_error("%s", ibtap_error());
	else
		warn_of_repeats(reader);
	return reader;
}

int cli_close_traces(struct ibtap_reader *reader, int status)
{
	const struct ibtap_file_info *info;

	/* After the events, where both go to one place. */
	flush_stdout();
	if (status < 0)
		say_error("%s", ibtap_error());
	for (unsigned int file = 0; (info = ibtap_reader_info(reader, file)); file++) {
		const char *problem = ibtap_reader_problem(reader, file);

		if (problem)
			say_warning("%s: %s", info->path, problem);
	}
	ibtap_reader_close(reader);
	return status < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}

const char *print_reader_symbol(const struct printer *printer, const struct ibtap_record *record,
				uint64_t address)
{
	return ibtap_reader_symbol(printer->data, ibtap_reader_file(printer->data), record->side,
				   record->origin.pid, address, record->ts);
}
