/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Synthetic folders, and the runs that their files belong to. */
#include "analysis/runs.h"
#include "analysis/script.h"
#include "lib/tap.h"

enum {
	FILES_MAX = 16
};

#define NO_RANK UINT32_MAX

/* Times are in seconds. */
struct file {
	const char *host;
	double start, end;
	uint32_t rank, more_ranks;
	uint32_t pid; /* 0 for one of its own */
	bool is_kernel, is_contained, is_inspection;
	const char *program;
};

static struct memory_file write_file(const struct file *file, uint32_t pid)
{
	struct trace trace;
	struct actor actor = { &trace, file->pid ?: pid, 1, 17, 1, "mlx5_0", IBTAP_QPT_RC };

	now = (1 + file->start) * NS_PER_SECOND;
	open_script(&trace, NULL, file->host, 0);
	begin(&actor, IBTAP_EVENT_viewpoint);
	SET(viewpoint, pid_namespace, file->is_contained);
	SET(viewpoint, is_inspection, file->is_inspection);
	emit(&actor);
	if (file->program) {
		begin(&actor, IBTAP_EVENT_process_start);
		snprintf(record.head.origin.owner, IBTAP_NAME_SIZE, "%s", file->program);
		emit(&actor);
	}
	for (uint32_t i = 0; i <= file->more_ranks && !file->is_kernel && !file->program;
	     i++, actor.pid++)
		start_process(&actor, file->rank + i);
	now = (1 + file->end) * NS_PER_SECOND;
	post_write(&actor, 1, 0);
	must(ibtap_writer_close(trace.writer));
	return trace.file;
}

/* `wanted` has a word for each run, with a letter for each of its files: a is the first. */
static void check(const char *name, const char *wanted, bool is_folder, const struct file *files)
{
	struct memory_file written[FILES_MAX];
	struct file_choice choice = { 0 };
	const char *paths[FILES_MAX];
	char got[256] = "", *end = got;
	unsigned int count = 0;

	for (; files[count].host; count++) {
		written[count] = write_file(&files[count], 1000 + 100 * count);
		paths[count] = written[count].path;
	}
	must(find_runs(&choice, paths, count, is_folder));
	for (size_t run = 0; choice.runs && run < choice.run_count; run++) {
		end += sprintf(end, "%s", run ? " " : "");
		for (unsigned int i = 0; i < count; i++)
			for (size_t j = 0; j < choice.runs[run].paths.count; j++)
				if (!strcmp(choice.runs[run].paths.at[j], paths[i]))
					*end++ = 'a' + i;
	}
	is_text(choice.runs ? got : "one", wanted, name);
	file_choice_free(&choice);
	while (count)
		close(written[--count].fd);
}

#define RANK(number, where, from, to, ...)                                           \
	{                                                                            \
		.host = where, .start = from, .end = to, .rank = number, __VA_ARGS__ \
	}
#define PROGRAM(name, where, from, to, ...) \
	RANK(NO_RANK, where, from, to, .program = name, __VA_ARGS__)
#define KERNEL(where, from, to) RANK(NO_RANK, where, from, to, .is_kernel = true)
#define LOOK(number, where, at, its_pid) \
	RANK(number, where, at, at + 2, .pid = its_pid, .is_inspection = true)
#define FOLDER(name, wanted, ...) check(name, wanted, true, (struct file[]){ __VA_ARGS__, { 0 } })
#define NAMED_FILES(name, wanted, ...) \
	check(name, wanted, false, (struct file[]){ __VA_ARGS__, { 0 } })

static void ranks(void)
{
	NAMED_FILES("a job runs again, on other hosts", "ab cd", RANK(0, "a", 0, 10),
		    RANK(1, "b", 0, 10), RANK(0, "c", 20, 30), RANK(1, "d", 20, 30));
	FOLDER("the order of the names does not matter", "b a", RANK(0, "a", 20, 30),
	       RANK(0, "a", 0, 10));
	FOLDER("with fewer ranks", "abc d", RANK(0, "a", 0, 10), RANK(1, "a", 0.1, 10),
	       RANK(2, "a", 0.2, 10), RANK(0, "a", 11, 30));
	FOLDER("with more ranks, of which a new one starts first", "a bcd", RANK(0, "a", 0, 10),
	       RANK(2, "a", 20, 20.1), RANK(0, "a", 20.2, 30), RANK(1, "a", 20.3, 30));
	FOLDER("three times", "ab cd e", RANK(0, "a", 0, 10), RANK(1, "a", 0, 10),
	       RANK(1, "a", 20, 30), RANK(0, "a", 21, 30), RANK(0, "a", 40, 50));
	FOLDER("while a rank of the first run is still ending", "ab cd", RANK(0, "a", 0, 10),
	       RANK(1, "b", 0, 13), RANK(0, "a", 11, 20), RANK(1, "b", 12.9, 20));
	FOLDER("with one recorder around the launcher", "a b", RANK(0, "a", 0, 10, .more_ranks = 3),
	       RANK(2, "a", 20, 30, .more_ranks = 1));
	FOLDER("a rank starts after the others have ended", "one", RANK(0, "a", 0, 1),
	       RANK(1, "a", 5, 9));
	FOLDER("... in each of two runs", "ab cd", RANK(0, "a", 0, 1), RANK(1, "a", 5, 100),
	       RANK(0, "a", 102, 103), RANK(1, "a", 110, 200));
	FOLDER("one rank restarts, and the other goes on", "ab ac", RANK(0, "a", 0, 100),
	       RANK(1, "b", 0, 10), RANK(1, "b", 20, 100));
	FOLDER("two jobs run at the same time", "one", RANK(0, "a", 0, 10), RANK(1, "a", 0, 2),
	       RANK(0, "b", 1, 12), RANK(1, "b", 1, 12), RANK(2, "b", 3, 12));
	FOLDER("a kernel is recorded throughout", "ab ac", KERNEL("a", 0, 40), RANK(0, "a", 1, 10),
	       RANK(0, "a", 20, 30));
}

static void without_ranks(void)
{
	NAMED_FILES("a pod restarts", "a b",
		    PROGRAM("job", "pod", 0, 10, .pid = 2, .is_contained = true),
		    PROGRAM("job", "pod", 20, 30, .pid = 2, .is_contained = true));
	FOLDER("a program runs again", "a b", PROGRAM("job", "a", 0, 10),
	       PROGRAM("job", "a", 20, 30));
	FOLDER("... and ends before it uses RDMA", "a b", PROGRAM("job", "a", 0, 10),
	       KERNEL("a", 20, 21));
	NAMED_FILES("... but files that were picked by name are joined", "one",
		    PROGRAM("job", "a", 0, 10), PROGRAM("job", "a", 20, 30));
	FOLDER("two programs run in turn", "one", PROGRAM("fill", "a", 0, 10),
	       PROGRAM("check", "a", 20, 30));
	FOLDER("a server has two clients in turn", "one", PROGRAM("server", "a", 0, 40),
	       PROGRAM("client", "b", 1, 10), PROGRAM("client", "b", 20, 30));
	FOLDER("a host's kernel and a target's", "one", KERNEL("host", 0, 10),
	       KERNEL("target", 11, 20));
	FOLDER("... recorded twice", "ab cd", KERNEL("host", 0, 10), KERNEL("target", 1, 11),
	       KERNEL("target", 50, 60), KERNEL("host", 51, 61));
}

static void inspections(void)
{
	FOLDER("a hang is recorded, and then inspected twice", "one",
	       RANK(0, "a", 0, 10, .pid = 50), LOOK(0, "a", 20, 50), LOOK(1, "b", 20, 50),
	       LOOK(0, "a", 60, 50), LOOK(1, "b", 60, 50));
	FOLDER("the job runs again between two inspections", "a b", LOOK(0, "a", 0, 50),
	       LOOK(0, "a", 60, 51));
}

int main(void)
{
	ranks();
	without_ranks();
	inspections();
	return done_testing();
}
