/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The trace files that a verb is given. */
#include <sys/resource.h>
#include <sys/stat.h>
#include "cli/cli.h"
#include "cli/traces.h"
#include "trace/format.h"
#include "util/files.h"
#include "util/hash.h"
#include "util/units.h"

enum {
	UNREADABLE_WARNED_OF = 10
};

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

/* Files are compared only if their sizes and their first bytes, with the host and the clocks,
 * agree. */
struct fingerprint {
	uint64_t hash; /* 0 for what is no plain file */
	int index;
};

static uint64_t hash_file(const char *path)
{
	uint64_t start[512] = { 0 }, hash;
	struct stat file;
	FILE *stream = !stat(path, &file) && S_ISREG(file.st_mode) ? fopen(path, "re") : NULL;
	size_t length = stream ? fread(start, 1, sizeof(start), stream) : 0;

	if (stream)
		fclose(stream);
	if (!length)
		return 0;
	hash = file.st_size;
	for (size_t i = 0; i < ARRAY_SIZE(start); i++)
		hash = hash_pair(hash + 1, start[i]);
	return hash | 1;
}

static int compare_fingerprints(const void *left, const void *right)
{
	const struct fingerprint *a = left, *b = right;

	return COMPARE(a->hash, b->hash) ?: COMPARE(a->index, b->index);
}

/* The files begin at `first`. Returns the new `argc`. */
static int drop_copies(int argc, char **argv, int first)
{
	int count = argc - first, kept = first;
	struct fingerprint *prints = count > 1 ? calloc(count, sizeof(*prints)) : NULL;

	if (!prints)
		return argc;
	for (int i = 0; i < count; i++)
		prints[i] = (struct fingerprint){ hash_file(argv[first + i]), first + i };
	qsort(prints, count, sizeof(*prints), compare_fingerprints);
	for (int i = 1; i < count; i++) {
		char **path = &argv[prints[i].index];

		for (int j = i;
		     *path && prints[i].hash && j-- && prints[j].hash == prints[i].hash;) {
			const char *earlier = argv[prints[j].index];

			if (!earlier || !have_same_bytes(*path, earlier))
				continue;
			say_warning("%s is the same trace as %s, and is read once", *path, earlier);
			*path = NULL;
		}
	}
	free(prints);
	for (int i = first; i < argc; i++)
		if (argv[i])
			argv[kept++] = argv[i];
	return kept;
}

static bool is_named_like_trace(const char *path)
{
	return !strcasecmp(strrchr(path, '.') ?: "", ".ibt");
}

static void leave_out(struct unreadable_files *unreadable, const char *path, const char *problem)
{
	words_add(&unreadable->paths, "%s", path);
	words_add(&unreadable->problems, "%s", problem);
}

static bool can_open(const char *const *paths, unsigned int count)
{
	struct ibtap_reader *reader;
	int error = ibtap_reader_open(&reader, paths, count);

	ibtap_reader_close(reader);
	return !error;
}

static void add_if_readable(struct words *operands, const char *path,
			    struct unreadable_files *unreadable)
{
	if (can_open(&path, 1))
		words_add(operands, "%s", path);
	else
		leave_out(unreadable, path, ibtap_error());
}

static void list_folder(const char *folder, struct words *traces)
{
	struct words entries = { 0 };
	size_t length = strlen(folder);

	while (length > 1 && folder[length - 1] == '/')
		length--;
	if (access(folder, R_OK | X_OK))
		exit(say_error("cannot read the folder %s: %m", folder));
	folder_list(folder, "", &entries);
	for (size_t i = 0; i < entries.count; i++)
		if (is_named_like_trace(entries.at[i]) && !path_is_folder(entries.at[i]))
			words_add(traces, "%.*s/%s", (int)length, folder, path_name(entries.at[i]));
	words_free(&entries);
	if (!traces->count)
		exit(say_error("the folder %s holds no .ibt file", folder));
}

static void add_folder(struct words *operands, const char *folder,
		       struct unreadable_files *unreadable)
{
	struct words traces = { 0 };
	bool are_all_good = true;

	list_folder(folder, &traces);
	/* Opening a named pipe would wait for its writer. */
	for (size_t i = 0; i < traces.count; i++)
		are_all_good &= path_is_file(traces.at[i]);
	/* One reader for all takes a third of the time of a reader for each. */
	are_all_good = are_all_good && can_open((const char *const *)traces.at, traces.count);
	for (size_t i = 0; i < traces.count; i++) {
		const char *path = traces.at[i];

		if (are_all_good)
			words_add(operands, "%s", path);
		else if (path_exists(path) && !path_is_file(path))
			leave_out(unreadable, path, PHRASE("%s is not a plain file", path));
		else
			add_if_readable(operands, path, unreadable);
	}
	words_free(&traces);
}

/* A pipe cannot be tried beforehand, and a name that nothing has is a mistake in the command. */
static bool may_be_left_out(const char *path)
{
	struct stat link;

	return strcmp(path, "-") && !lstat(path, &link) &&
	       (path_is_file(path) || access(path, F_OK));
}

static void tell_unreadable(const struct words *problems, bool has_others)
{
	if (!has_others && problems->count == 1)
		exit(say_error("%s", problems->at[0]));
	for (size_t i = 0; i < problems->count && i < UNREADABLE_WARNED_OF; i++)
		say_warning("left out: %s", problems->at[i]);
	if (problems->count > UNREADABLE_WARNED_OF)
		say_warning("left out: %s",
			    COUNT(problems->count - UNREADABLE_WARNED_OF, "more unreadable file"));
	if (!has_others && problems->count)
		exit(say_error("none of the %zu files can be read", problems->count));
}

/* The files begin at `first`. */
static void finish_list(struct words *operands, int first,
			const struct unreadable_files *unreadable)
{
	struct rlimit files;

	tell_unreadable(&unreadable->problems, operands->count > (size_t)first);
	/* The more files stay open, the fewer can be replaced while they are being read. */
	if (!getrlimit(RLIMIT_NOFILE, &files))
		setrlimit(RLIMIT_NOFILE, &(struct rlimit){ files.rlim_max, files.rlim_max });
	operands->count = drop_copies(operands->count, operands->at, first);
}

void cli_list_operand(struct words *paths, const char *operand, struct unreadable_files *unreadable)
{
	if (path_is_folder(operand))
		add_folder(paths, operand, unreadable);
	else
		words_add(paths, "%s", operand);
	finish_list(paths, 0, unreadable);
}

int cli_list_readable_traces(int argc, char ***argv, struct unreadable_files *unreadable)
{
	static struct words operands;

	for (int i = 0; i < argc; i++) {
		const char *path = (*argv)[i];

		if (i >= optind && path_is_folder(path))
			add_folder(&operands, path, unreadable);
		else if (i >= optind && argc - optind > 1 && may_be_left_out(path))
			add_if_readable(&operands, path, unreadable);
		else
			words_add(&operands, "%s", path);
	}
	finish_list(&operands, optind, unreadable);
	*argv = operands.at;
	return operands.count;
}

int cli_list_traces(int argc, char ***argv)
{
	static struct unreadable_files unreadable;

	return cli_list_readable_traces(argc, argv, &unreadable);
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
