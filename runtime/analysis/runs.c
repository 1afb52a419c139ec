/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Sorts recordings into runs. No job id is recorded, so a new run begins where a recording has a
 * rank that an earlier one had, and that earlier one is over. Recordings at the same time are never
 * told apart.
 */
#include <ctype.h>

#include "analysis/runs.h"
#include "trace/joining.h"
#include "util/files.h"
#include "util/hash.h"

enum {
	/*
	 * Two recordings follow one another if they overlap by less than this part of the shorter.
	 */
	OVERLAP_DIVISOR = 10,
	/*
	 * A recording joins the next run if it began so many times nearer to that run than to its
	 * own.
	 */
	NEARER_FACTOR = 4,
};

/* What shows that a process has come again. */
enum role_kind {
	ROLE_RANK,
	ROLE_CONTAINED, /* a host name, a program and its pid in a container */
	ROLE_PROGRAM,	/* a host name and a program */
	ROLE_HOST,	/* a host name, for a recording that saw no program */
};

struct role {
	enum role_kind kind;
	uint64_t id;
};

/* All its files together. Times are on the reader's common clock. */
struct recording {
	const struct ibtap_file_info *info;
	uint64_t start, end;
	bool is_inspection, is_contained, has_rank;
	LIST_OF(struct role) roles;
	LIST_OF(struct ibtap_origin) processes;
	size_t first_run, last_run; /* from 0 */
};

struct sorting {
	struct arena arena;
	struct ibtap_reader *reader;
	bool is_folder;
	struct recording *by_file;		/* only those of first parts are used */
	LIST_OF(struct recording) all, openers; /* by their starts; the latter begin the runs */
	/* By a run and a role, or a run and a process: the recording that has it and ends first. */
	struct hash holders, processes;
};

static bool precedes(const struct recording *a, const struct recording *b)
{
	uint64_t shorter = MIN(a->end - a->start, b->end - b->start);

	return a->start < b->start &&
	       (a->end <= b->start || a->end - b->start < shorter / OVERLAP_DIVISOR);
}

static struct recording *recording_of(const struct sorting *sorting, unsigned int file)
{
	return &sorting->by_file[ibtap_reader_first_part(sorting->reader, file)];
}

static int compare_starts(const void *left, const void *right)
{
	const struct recording *a = LIST_ITEM(recording, left), *b = LIST_ITEM(recording, right);

	return COMPARE(a->start, b->start) ?: COMPARE(a, b);
}

static void list_recordings(struct sorting *sorting, unsigned int count)
{
	sorting->by_file = arena_alloc(&sorting->arena, count * sizeof(*sorting->by_file));
	for (unsigned int file = 0; file < count; file++) {
		struct recording *recording = recording_of(sorting, file);
		const struct ibtap_file_info *info = ibtap_reader_info(sorting->reader, file);

		if (recording->info)
			continue;
		recording->info = info;
		recording->start =
			ibtap_add_saturating(info->host.start.monotonic, info->clock_offset);
		recording->end = MAX(recording->start, ibtap_recording_end(sorting->reader, file));
		LIST_ADD(&sorting->arena, &sorting->all, recording);
	}
	LIST_SORT(sorting->all, compare_starts);
}

/* If not, there is one run, and no event need be read to know it. */
static bool may_have_several_runs(const struct sorting *sorting)
{
	const struct recording *latest = sorting->all.at[sorting->all.count - 1];

	for_each_item(recording, sorting->all)
		if (recording != latest &&
		    recording->end - (recording->end - recording->start) / OVERLAP_DIVISOR <=
			    latest->start)
			return true;
	return false;
}

static void add_role(struct sorting *sorting, struct recording *recording, enum role_kind kind,
		     uint64_t id)
{
	struct role *role = ARENA_NEW(&sorting->arena, struct role);

	*role = (struct role){ kind, hash_pair(kind + 1, id) };
	recording->has_rank |= kind == ROLE_RANK;
	LIST_ADD(&sorting->arena, &recording->roles, role);
}

static int read_processes(struct sorting *sorting)
{
	const struct ibtap_record *record;
	int status;

	ibtap_reader_take_turns(sorting->reader);
	while ((status = ibtap_reader_next(sorting->reader, &record)) > 0) {
		const union ibtap_any_record *any = (const void *)record;
		struct recording *recording =
			recording_of(sorting, ibtap_reader_file(sorting->reader));

		if (record->type == IBTAP_EVENT_viewpoint) {
			recording->is_inspection = any->viewpoint.is_inspection;
			recording->is_contained = any->viewpoint.pid_namespace;
		} else if (record->type == IBTAP_EVENT_process_rank) {
			add_role(sorting, recording, ROLE_RANK, any->rank.rank);
		} else if (record->type == IBTAP_EVENT_process_start) {
			struct ibtap_origin *origin =
				ARENA_NEW(&sorting->arena, struct ibtap_origin);

			*origin = record->origin;
			LIST_ADD(&sorting->arena, &recording->processes, origin);
		}
	}
	return status;
}

static uint64_t host_id(const struct recording *recording)
{
	return hash_text(0, recording->info->host.name);
}

/* As by --output-dir. A shell's pattern for such files stands for their folder. */
static bool is_named_after_host(const struct recording *recording)
{
	const char *name = path_name(recording->info->path), *host = recording->info->host.name;
	size_t length = strlen(host);

	return !strncmp(name, host, length) && name[length] == '.' &&
	       isdigit((unsigned char)name[length + 1]);
}

/* A rank that ended before it opened a device has its number only in the name of its file. */
static void add_other_roles(struct sorting *sorting, struct recording *recording)
{
	const char *named = strstr(path_name(recording->info->path), ".rank");
	bool is_collected = sorting->is_folder || is_named_after_host(recording);
	uint64_t host = host_id(recording);
	unsigned int rank;

	if (!recording->has_rank && !recording->is_inspection && named &&
	    sscanf(named, ".rank%9u", &rank) == 1)
		add_role(sorting, recording, ROLE_RANK, rank);
	if (recording->has_rank)
		return;
	for_each_item(process, recording->processes) {
		uint64_t program = hash_bytes(host, process->owner, IBTAP_NAME_SIZE);

		if (recording->is_contained)
			add_role(sorting, recording, ROLE_CONTAINED,
				 hash_pair(program, process->pid));
		if (is_collected)
			add_role(sorting, recording, ROLE_PROGRAM, program);
	}
	if (is_collected && !recording->is_inspection)
		add_role(sorting, recording, ROLE_HOST, host);
}

static uint64_t process_id(const struct recording *recording, size_t index)
{
	return hash_pair(host_id(recording), recording->processes.at[index]->pid);
}

static void hold(struct sorting *sorting, struct hash *hash, uint64_t id,
		 struct recording *recording)
{
	const struct recording *holder = hash_get(hash, recording->first_run, id);

	if (!holder || recording->end < holder->end)
		hash_put(&sorting->arena, hash, recording->first_run, id, recording);
}

static void join_latest_run(struct sorting *sorting, struct recording *recording)
{
	recording->first_run = recording->last_run = sorting->openers.count - 1;
	for_each_item(role, recording->roles)
		hold(sorting, &sorting->holders, role->id, recording);
	for (size_t i = 0; i < recording->processes.count; i++)
		hold(sorting, &sorting->processes, process_id(recording, i), recording);
}

/* An inspection looks at a process that is there already, and starts none. */
static bool is_another_look(const struct sorting *sorting, const struct recording *recording)
{
	for (size_t i = 0; i < recording->processes.count; i++) {
		const struct recording *other = hash_get(
			&sorting->processes, sorting->openers.count - 1, process_id(recording, i));

		if (other && (other->is_inspection || recording->is_inspection))
			return true;
	}
	return false;
}

/* As a server's recording does with those of its clients. */
static bool is_bridged(const struct sorting *sorting, const struct recording *earlier, size_t later)
{
	for (size_t i = later; i--;)
		if (!precedes(earlier, sorting->all.at[i]) &&
		    !precedes(sorting->all.at[i], sorting->all.at[later]))
			return true;
	return false;
}

/* The recording of the latest run that this one takes the place of; or NULL. */
static const struct recording *find_predecessor(const struct sorting *sorting, size_t index)
{
	const struct recording *recording = sorting->all.at[index];

	if (is_another_look(sorting, recording))
		return NULL;
	for_each_item(role, recording->roles) {
		const struct recording *holder =
			hash_get(&sorting->holders, sorting->openers.count - 1, role->id);

		if (!holder || !precedes(holder, recording) ||
		    (role->kind == ROLE_HOST && recording->processes.count))
			continue;
		if (role->kind <= ROLE_CONTAINED || !is_bridged(sorting, holder, index))
			return holder;
	}
	return NULL;
}

/* A rank that the earlier run did not have may be the first of the new run to start. */
static size_t find_opener(const struct sorting *sorting, const struct recording *predecessor,
			  size_t successor)
{
	struct recording *const *all = sorting->all.at;
	uint64_t longest_pause = 0;
	size_t opener = successor;

	for (size_t i = successor - 1; precedes(predecessor, all[i]); i--) {
		uint64_t pause = all[i]->start - all[i - 1]->start;

		if (pause > longest_pause &&
		    pause / NEARER_FACTOR > all[successor]->start - all[i]->start) {
			longest_pause = pause;
			opener = i;
		}
	}
	return opener;
}

static void assign_runs(struct sorting *sorting)
{
	LIST_ADD(&sorting->arena, &sorting->openers, sorting->all.at[0]);
	for (size_t i = 0; i < sorting->all.count; i++) {
		const struct recording *predecessor = find_predecessor(sorting, i);

		if (predecessor) {
			i = find_opener(sorting, predecessor, i);
			LIST_ADD(&sorting->arena, &sorting->openers, sorting->all.at[i]);
		}
		join_latest_run(sorting, sorting->all.at[i]);
	}
}

static bool is_replaced_in(const struct sorting *sorting, const struct recording *recording,
			   size_t run)
{
	for_each_item(role, recording->roles) {
		const struct recording *holder = hash_get(&sorting->holders, run, role->id);

		if (role->kind <= ROLE_CONTAINED && holder && precedes(recording, holder))
			return true;
	}
	return false;
}

/* A recording that goes on while others restart belongs to their later runs too. */
static void extend(const struct sorting *sorting, struct recording *recording)
{
	for (size_t run = recording->first_run + 1;
	     run < sorting->openers.count && !precedes(recording, sorting->openers.at[run]) &&
	     !is_replaced_in(sorting, recording, run);
	     run++)
		recording->last_run = run;
}

static void list_runs(struct sorting *sorting, struct file_choice *choice, unsigned int count)
{
	choice->runs = arena_lend(&sorting->arena, sorting->openers.count, sizeof(*choice->runs));
	choice->run_count = sorting->openers.count;
	for (size_t run = 0; run < choice->run_count; run++)
		choice->runs[run].start_realtime =
			sorting->openers.at[run]->info->host.start.realtime;
	for_each_item(each, sorting->all)
		extend(sorting, each);
	for (unsigned int file = 0; file < count; file++) {
		const struct recording *recording = recording_of(sorting, file);

		for (size_t run = recording->first_run; run <= recording->last_run; run++)
			words_add(&choice->runs[run].paths, "%s",
				  ibtap_reader_info(sorting->reader, file)->path);
	}
}

static int sort_files(struct sorting *sorting, struct file_choice *choice, unsigned int count)
{
	int error;

	if (setjmp(sorting->arena.out_of_memory))
		return ibtap_no_memory();
	list_recordings(sorting, count);
	if (!may_have_several_runs(sorting))
		return 0;
	error = read_processes(sorting);
	if (error)
		return error;
	for_each_item(each, sorting->all)
		add_other_roles(sorting, each);
	assign_runs(sorting);
	if (sorting->openers.count > 1)
		list_runs(sorting, choice, count);
	return 0;
}

int find_runs(struct file_choice *choice, const char *const *paths, unsigned int count,
	      bool is_folder)
{
	struct sorting sorting = { .is_folder = is_folder };
	int error;

	choice->run_count = 1;
	/* A pipe can be read only once. */
	for (unsigned int i = 0; i < count; i++)
		if (count == 1 || !strcmp(paths[i], "-") || !path_is_file(paths[i]))
			return 0;
	error = ibtap_reader_open(&sorting.reader, paths, count)
			?: sort_files(&sorting, choice, count);
	ibtap_reader_close(sorting.reader);
	arena_free(&sorting.arena);
	return error;
}

void list_causes(struct words *causes, const struct analysis *analysis)
{
	for_each_item(finding, analysis->findings) {
		size_t known = 0;

		while (known < causes->count && strcmp(causes->at[known], finding->cause))
			known++;
		if (known == causes->count)
			words_add(causes, "%s", finding->cause);
	}
}

static void note_findings(struct run *run, const struct analysis *analysis)
{
	run->findings = analysis->findings.count + analysis->omitted_findings;
	list_causes(&run->causes, analysis);
}

void judge_runs(struct file_choice *choice, struct analysis *chosen)
{
	chosen->choice = choice;
	for (size_t i = 0; choice->runs && i < choice->run_count; i++) {
		struct run *run = &choice->runs[i];
		struct analysis *other = NULL;

		run->is_unreadable = i + 1 != choice->chosen &&
				     analysis_run(&other, (const char *const *)run->paths.at,
						  run->paths.count, NULL);
		if (!run->is_unreadable)
			note_findings(run, other ?: chosen);
		analysis_free(other);
	}
}

void file_choice_free(struct file_choice *choice)
{
	for (size_t i = 0; choice->runs && i < choice->run_count; i++) {
		words_free(&choice->runs[i].paths);
		words_free(&choice->runs[i].causes);
	}
	free(choice->runs);
	words_free(&choice->unreadable.paths);
	words_free(&choice->unreadable.problems);
}
