/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Finds, names and removes the parts of a series. A part is known by its name and its content. */
#include "capture/flight/series.h"

#include <fcntl.h>
#include <regex.h>
#include <sys/file.h>
#include <sys/param.h>
#include <zstd.h>
#include "trace/description.h"
#include "util/files.h"
#include "util/message.h"

/* What follows the common start of the names. */
#define NUMBERED_ENDING "^[0-9]{6,9}(\\.ibt)?$"
#define ENDING_IN_FOLDER "^[0-9]+(\\.restart[0-9]+)?(\\.[0-9]{6,9})?\\.ibt$"

/* The reader would go through the whole file, and the job waits for us. */
static bool read_description(int fd, struct description *description)
{
	struct {
		struct file_header file;
		struct block_header block;
		char stored[BLOCK_STORED_MAX], text[BLOCK_RAW_MAX + 1];
	} *start = calloc(1, sizeof(*start));
	struct vocabulary *vocabularies = NULL;
	bool is_read = start && read(fd, start, offsetof(typeof(*start), text)) > 0 &&
		       !memcmp(start->file.magic, FILE_MAGIC, sizeof(start->file.magic)) &&
		       start->block.kind == BLOCK_START &&
		       start->block.stored_size <= BLOCK_STORED_MAX &&
		       !ZSTD_isError(ZSTD_decompress(start->text, BLOCK_RAW_MAX, start->stored,
						     start->block.stored_size)) &&
		       description_parse(description, start->text, &vocabularies);

	vocabularies_free(vocabularies);
	free(start);
	return is_read;
}

/* Whether the file is this user's, and a part of the series of that name. Leaves `path` unset. */
static bool read_part(struct older_part *part, const char *path, const char *series_name)
{
	int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
	struct description description;
	struct stat file;
	bool is_part = fd >= 0 && !fstat(fd, &file) && S_ISREG(file.st_mode) &&
		       file.st_uid == geteuid() && read_description(fd, &description) &&
		       description.part && !strcmp(description.series, series_name);

	if (is_part)
		*part = (struct older_part){
			.size = file.st_size,
			.run_began = description.host.start.realtime,
			.place = description.part,
			.is_being_written = flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK,
		};
	if (fd >= 0)
		close(fd);
	return is_part;
}

static int append(struct series *series, struct older_part part, const char *path)
{
	if (MAKE_ROOM(series->parts, series->count, series->capacity) ||
	    !(part.path = strdup(path)))
		return ibtap_no_memory();
	series->parts[series->count++] = part;
	series->size += part.size;
	return 0;
}

static void forget(struct series *series, size_t index)
{
	struct older_part *part = &series->parts[index];

	series->size -= part->size;
	free(part->path);
	memmove(part, part + 1, (--series->count - index) * sizeof(*part));
}

static int find_parts(struct series *series, const char *path, const char *prefix,
		      const char *ending, const char *series_name)
{
	struct words entries = { 0 };
	char folder[PATH_MAX];
	struct older_part part;
	regex_t pattern;
	int error = 0;

	if (regcomp(&pattern, ending, REG_EXTENDED | REG_NOSUB))
		return ibtap_no_memory();
	folder_list(path_folder(folder, path), prefix, &entries);
	for (size_t i = 0; i < entries.count && !error; i++)
		if (!regexec(&pattern, path_name(entries.at[i]) + strlen(prefix), 0, NULL, 0) &&
		    read_part(&part, entries.at[i], series_name))
			error = append(series, part, entries.at[i]);
	words_free(&entries);
	regfree(&pattern);
	return error;
}

/* The part that the last run was writing gets the next number, and not ".old". */
static int find_numbered_parts(struct series *series, struct output *first)
{
	const char *name = path_name(first->target);
	char prefix[PATH_MAX];
	struct older_part last;
	int error;

	path_format(prefix, "%.*s.", (int)output_stem_length(name), name);
	error = find_parts(series, first->target, prefix, NUMBERED_ENDING, "");
	for (size_t i = 0; i < series->count; i++)
		series->number =
			MAX(series->number,
			    strtoul(path_name(series->parts[i].path) + strlen(prefix), NULL, 10));
	if (error || !read_part(&last, first->target, ""))
		return error;
	first->older_name = output_numbered_name(first->target, &series->number);
	return first->older_name ? append(series, last, first->older_name) : -ENOMEM;
}

static int compare_ages(const void *left, const void *right)
{
	const struct older_part *a = left, *b = right;

	return COMPARE(a->run_began, b->run_began) ?: COMPARE(a->place, b->place);
}

/* A run that is still going on is no earlier run. Its last part is locked. */
static int find_parts_in_folder(struct series *series, const struct destination *destination)
{
	int error = find_parts(series, destination->path, destination->name_prefix,
			       ENDING_IN_FOLDER, destination->series);
	uint64_t living_run = 0;

	if (series->count)
		qsort(series->parts, series->count, sizeof(*series->parts), compare_ages);
	for (size_t i = series->count; i--;) {
		if (series->parts[i].is_being_written)
			living_run = series->parts[i].run_began;
		if (series->parts[i].run_began == living_run)
			forget(series, i);
	}
	return error;
}

int series_take_over(struct series *series, const struct destination *destination,
		     struct output *first)
{
	int error = destination->folder ? find_parts_in_folder(series, destination)
					: find_numbered_parts(series, first);

	while (series->count && !destination->rotation.files)
		forget(series, series->count - 1);
	return error;
}

int series_add(struct series *series, const char *path, uint64_t size)
{
	char *name = output_numbered_name(path, &series->number);
	int error = 0;

	if (!name)
		return -ENOMEM;
	if (!rename(path, name))
		error = append(series, (struct older_part){ .size = size, .ended_at = ibtap_now() },
			       name);
	else if (errno == ENOENT)
		say_warning("%s was moved or removed, so the recording lacks its part %s", path,
			    name);
	else
		error = ibtap_fail(errno, "cannot rename %s to %s: %m", path, name);
	free(name);
	return error;
}

void series_remove_oldest(struct series *series)
{
	if (unlink(series->parts->path) && errno != ENOENT)
		say_warning("cannot remove %s: %m", series->parts->path);
	forget(series, 0);
}

void series_free(struct series *series)
{
	while (series->count)
		forget(series, series->count - 1);
	free(series->parts);
}
