/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Compiles the recorder into the cache, once for each state of what goes into it. */
#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "abi/layout_hash.h"
#include "stap/cache.h"
#include "stap/checks.h"
#include "stap/workarounds.h"
#include "util/files.h"
#include "stap/module.h"
#include "stap/vendor.h"
#include "util/message.h"

enum {
	RECORDERS_KEPT = 12,
	WAKE_MS = 100,
	LOG_LINES_SHOWN = 40,
};

struct compilation {
	const struct toolchain *tools;
	const volatile sig_atomic_t *cancelled;
	char cache[PATH_MAX];
	char entry[PATH_MAX];
	char work[PATH_MAX];
	char log[PATH_MAX];
};

static bool is_cancelled(const struct compilation *job)
{
	return job->cancelled && *job->cancelled;
}

static void add_recorder_options(struct words *words)
{
	words_add(words, "-p4");
	words_add(words, "-m" RECORDER_NAME);
	words_add(words, "-DSTP_NO_OVERLOAD");
	words_add(words, "--modinfo=" RECORDER_MARK "=%u", ibtap_layout_hash());
}

/* Sums the files' digests, so that neither their order nor their folder counts. */
static void digest_tapset(uint64_t *digest, const struct toolchain *tools)
{
	struct words files = { 0 };

	for (unsigned int i = 0; i < tools->tapset_count; i++)
		folder_list(tools->tapsets[i], "ofed", &files);
	for (size_t i = 0; i < files.count; i++) {
		uint64_t one = DIGEST_START;

		if (fnmatch("*.stp", files.at[i], 0) && fnmatch("*.stpm", files.at[i], 0))
			continue;
		digest_text(&one, path_name(files.at[i]));
		digest_file(&one, files.at[i]);
		*digest += one;
	}
	words_free(&files);
}

/* No time stamp goes in, so a cache can be filled on one machine and used on its twin. */
static uint64_t recorder_key(const struct toolchain *tools)
{
	static const char *const kernel_files[] = { ".config", "Module.symvers",
						    "include/generated/compile.h",
						    "include/generated/utsversion.h" };
	uint64_t digest = workarounds_runtime_digest(tools);
	struct words options = { 0 };
	char path[PATH_MAX];

	digest += vendor_digest(tools);
	digest_tapset(&digest, tools);
	digest_file(&digest, tools->recorder_script);
	digest_text(&digest, tools->release);
	for (size_t i = 0; i < ARRAY_SIZE(kernel_files); i++)
		digest_file(&digest, path_format(path, "%s/%s", tools->build, kernel_files[i]));
	add_recorder_options(&options);
	for (size_t i = 0; i < options.count; i++)
		digest_text(&digest, options.at[i]);
	words_free(&options);
	return digest;
}

static void explain_failure(const struct compilation *job)
{
	char *log = file_read(job->log, NULL), *rest = log, *line;
	char fix[PATH_MAX];

	for (int i = 0; i < LOG_LINES_SHOWN && (line = strsep(&rest, "\n")); i++)
		if (line[0])
			say_note("stap: %s", line);
	free(log);
	say_miss(path_format(fix,
			     "run `ibtap doctor`; if that finds nothing, this kernel needs a "
			     "newer SystemTap. The whole output is in %s",
			     job->log),
		 "the recorder does not compile for kernel %s", job->tools->release);
}

static int run_stap(const struct compilation *job, const struct command *stap)
{
	FILE *log = fopen(job->log, "we");
	int status;

	if (!log) {
		say_miss(CACHE_FIX, "cannot write %s: %s", job->log, strerror(errno));
		return -1;
	}
	say_note("compiling the recorder for kernel %s (once; about a minute)",
		 job->tools->release);
	status = command_log(stap, log, job->cancelled, "still compiling");
	fclose(log);
	if (status < 0)
		say_error("%s", ibtap_error());
	else if (status && !is_cancelled(job))
		explain_failure(job);
	return status ? -1 : 0;
}

/* SystemTap 5.1 ignores the umask, and leaves what it makes writable for all. */
static int make_private(const char *folder)
{
	if ((!mkdir(folder, 0700) || errno == EEXIST) && !chmod(folder, 0700))
		return 0;
	say_miss(CACHE_FIX, "cannot make %s: %s", folder, strerror(errno));
	return -1;
}

static int publish(const struct compilation *job)
{
	char module[PATH_MAX];

	if (!chmod(path_format(module, "%s/" RECORDER_NAME ".ko", job->work), 0644) &&
	    !chmod(job->work, 0755) && !folder_remove(job->entry) && !rename(job->work, job->entry))
		return 0;
	say_error("cannot move %s into the cache: %m", module);
	return -1;
}

static int compile(const struct compilation *job)
{
	const struct toolchain *tools = job->tools;
	struct command stap = { .folder = job->work };
	char state[PATH_MAX];
	int result;

	/*
	 * stap gets a folder of its own, since the user's rc file would add options that the cache
	 * key lacks.
	 */
	path_format(state, "%s/stap", job->cache);
	folder_remove(job->work);
	if (make_private(job->work) || make_private(state))
		return -1;
	cache_touch(state);
	words_add(&stap.environment, "SYSTEMTAP_DIR=%s", state);
	words_add(&stap.words, "%s", tools->stap);
	words_add(&stap.words, "-r%s", tools->build);
	add_recorder_options(&stap.words);
	workarounds_add_tapset(tools, NULL, &stap);
	result = workarounds_add_target(tools, &stap) ?: workarounds_add_options(tools, &stap);
	words_add(&stap.words, "%s", tools->recorder_script);
	result = result ?: run_stap(job, &stap);
	command_free(&stap);
	result = result ?: publish(job);
	folder_remove(job->work);
	return result;
}

/* Returns the descriptor that holds the lock, or -1. */
static int lock_cache(const struct compilation *job)
{
	char path[PATH_MAX];
	/* Whoever could open the file could hold the lock for ever. */
	int lock = open(path_format(path, "%s/.lock", job->cache),
			O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	bool told = false;

	while (lock >= 0 && !is_cancelled(job)) {
		if (!flock(lock, LOCK_EX | LOCK_NB))
			return lock;
		if (errno != EWOULDBLOCK)
			break;
		if (!told)
			say_note("waiting for another ibtap to finish compiling");
		told = true;
		poll(NULL, 0, WAKE_MS);
	}
	if (!is_cancelled(job))
		say_miss(CACHE_FIX, "cannot lock %s: %s", path, strerror(errno));
	if (lock >= 0)
		close(lock);
	return -1;
}

static int compile_once(const struct compilation *job, const char *module)
{
	int lock = checks_require(job->tools, NEED_COMPILE) ? lock_cache(job) : -1;
	int result;

	if (lock < 0)
		return -1;
	result = path_exists(module) ? 0 : compile(job);
	cache_prune(job->cache, "recorder-", RECORDERS_KEPT);
	close(lock);
	return result;
}

static int find_entry(struct compilation *job, char path[PATH_MAX])
{
	if (cache_open(job->cache))
		return -1;
	path_format(job->entry, "%s/recorder-%016" PRIx64, job->cache, recorder_key(job->tools));
	path_format(path, "%s/" RECORDER_NAME ".ko", job->entry);
	return 0;
}

bool module_is_compiled(const struct toolchain *tools)
{
	char path[PATH_MAX];

	return !find_entry(&(struct compilation){ .tools = tools }, path) && path_exists(path);
}

int module_compile(const struct toolchain *tools, char path[PATH_MAX],
		   const volatile sig_atomic_t *cancelled)
{
	struct compilation job = { .tools = tools, .cancelled = cancelled };

	if (!checks_require(tools, NEED_TRANSLATE | NEED_CHOOSE) || find_entry(&job, path))
		return -1;
	path_format(job.work, "%s/.work", job.cache);
	path_format(job.log, "%s/compile.log", job.cache);
	if (!path_exists(path) && compile_once(&job, path))
		return -1;
	cache_touch(job.entry);
	return cache_trusts(path, CACHE_FIX) ? 0 : -1;
}
