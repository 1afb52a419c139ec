/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The trace files that a verb is given. */
#include <sys/stat.h>
#include "cli/cli.h"
#include "trace/format.h"
#include "util/files.h"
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

static bool is_trace(const char *path)
{
	char start[sizeof(FILE_MAGIC) - 1];
	bool has_magic;
	FILE *file = path_is_file(path) ? fopen(path, "re") : NULL;

	if (!file)
		return false;
	has_magic =
		fread(start, sizeof(start), 1, file) && !memcmp(start, FILE_MAGIC, sizeof(start));
	fclose(file);
	return has_magic;
}

void cli_check_output(const char *option, const char *path, int argc, char **argv)
{
	bool is_input = false;

	for (int i = optind; i < argc; i++)
		is_input |= path_same_file(path, argv[i]);
	if (is_input || is_trace(path))
		cli_wrong_use("%s would replace the trace %s", option, path);
	if (!strcasecmp(strrchr(path, '.') ?: "", ".ibt"))
		cli_wrong_use("%s takes the name of the output, and %s is that of a trace", option,
			      path);
}
