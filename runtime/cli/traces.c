/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The trace files that a verb is given. */
#include <ctype.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include "abi/rank.h"
#include "cli/cli.h"
#include "trace/format.h"
#include "util/files.h"
#include "util/units.h"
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

static int drop_copies(int argc, char **argv)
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

static bool is_named_like_trace(const char *path)
{
	return !strcasecmp(strrchr(path, '.') ?: "", ".ibt");
}

static void add_folder(struct words *operands, const char *folder)
{
	struct words entries = { 0 };
	size_t before = operands->count, length = strlen(folder);

	while (length > 1 && folder[length - 1] == '/')
		length--;
	if (access(folder, R_OK | X_OK))
		exit(say_error("cannot read the folder %s: %m", folder));
	folder_list(folder, "", &entries);
	for (size_t i = 0; i < entries.count; i++)
		if (is_named_like_trace(entries.at[i]) && path_is_file(entries.at[i]))
			words_add(operands, "%.*s/%s", (int)length, folder,
				  path_name(entries.at[i]));
	words_free(&entries);
	if (operands->count == before)
		exit(say_error("the folder %s holds no .ibt file", folder));
}

int cli_list_traces(int argc, char ***argv)
{
	static struct words operands;
	struct rlimit files;
	struct stat file;

	for (int i = 0; i < argc; i++)
		if (i >= optind && !stat((*argv)[i], &file) && S_ISDIR(file.st_mode))
			add_folder(&operands, (*argv)[i]);
		else
			words_add(&operands, "%s", (*argv)[i]);
	/* Each file is held open, and a job has one for each rank. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	*argv = operands.at;
	return drop_copies(operands.count, operands.at);
}

const char *cli_name_in_folder(const char *folder, const char *kind)
{
	static char path[PATH_MAX];
	char host[HOST_NAME_MAX + 1] = "";
	uint32_t rank;

	if (!*folder)
		cli_wrong_use("--output-dir was given an empty name");
	if (folder_make(folder))
		exit(say_error("cannot make the folder %s: %m", folder));
	gethostname(host, sizeof(host) - 1);
	for (char *at = host; *at; at++)
		if (!isalnum((unsigned char)*at) && *at != '-' && (*at != '.' || at == host))
			*at = '_';
	return path_format(
		path, "%s/%s%s.%d%s.ibt", folder, *host ? host : "_",
		ibtap_find_rank(ibtap_own_variable, NULL, &rank) ? PHRASE(".rank%u", rank) : "",
		getpid(), kind);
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
	if (is_named_like_trace(path))
		cli_wrong_use("%s takes the name of the output, and %s is that of a trace", option,
			      path);
}
