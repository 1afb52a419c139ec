/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Mends the known misfits of stap and kernel. Distributions backport, so no version is compared. */
#include "stap/workarounds.h"

#include "stap/cache.h"
#include "stap/vendor.h"
#include "util/files.h"
#include "util/message.h"

#define TASK_WORK_FILE "stp_task_work.c"
#define KPROBES_FILE "linux/kprobes.c"
#define OLD_CANCEL "task_work_cancel"
#define NEW_CANCEL OLD_CANCEL "_func"

/* Whether a file of stap's runtime speaks of an old function, and not of its successor. */
static bool runtime_lags(const struct toolchain *tools, const char *file, const char *old,
			 const char *successor)
{
	char path[PATH_MAX];

	path_format(path, "%s/%s", tools->stap_runtime, file);
	return file_contains(path, old) && !file_contains(path, successor);
}

bool workarounds_uprobes_broken(const struct toolchain *tools)
{
	char path[PATH_MAX];

	return runtime_lags(tools, "transport/transport.c", "\"uprobe_unregister\"",
			    "uprobe_unregister_nosync") &&
	       file_contains(path_format(path, "%s/Module.symvers", tools->build),
			     "\tuprobe_unregister_nosync\t");
}

static bool holds(const char *image, size_t size, const char *text)
{
	return image && memmem(image, size, text, strlen(text));
}

/* stap's macro counts to 12. The queries' text is in its program. */
bool workarounds_tracepoints_broken(const struct toolchain *tools)
{
	char path[PATH_MAX], *stap;
	size_t size = 0;
	bool is_broken;

	if (!file_contains(path_format(path, "%s/include/linux/args.h", tools->headers), " _13,"))
		return false;
	stap = file_read(tools->stap, &size);
	is_broken = holds(stap, size, "#define COUNT_ARGS(") &&
		    !holds(stap, size, "#ifndef COUNT_ARGS") &&
		    !holds(stap, size, "#ifndef _LINUX_ARGS_H");
	free(stap);
	return is_broken;
}

static bool is_cancel_renamed(const struct toolchain *tools)
{
	char path[PATH_MAX];

	return runtime_lags(tools, TASK_WORK_FILE, "&" OLD_CANCEL, NEW_CANCEL) &&
	       file_contains(path_format(path, "%s/include/linux/task_work.h", tools->headers),
			     NEW_CANCEL "(");
}

static bool is_module_mutex_private(const struct toolchain *tools)
{
	char path[PATH_MAX];

	return runtime_lags(tools, KPROBES_FILE, "(&module_mutex)", "MODULE_MUTEX") &&
	       !file_contains(path_format(path, "%s/Module.symvers", tools->build),
			      "\tmodule_mutex\t");
}

static const struct mending {
	bool (*is_needed)(const struct toolchain *tools);
	const char *file, *old, *new;
} mendings[] = {
	/* The function's type is taken as &name, and its address looked up by "name". */
	{ is_cancel_renamed, TASK_WORK_FILE, "&" OLD_CANCEL, "&" NEW_CANCEL },
	{ is_cancel_renamed, TASK_WORK_FILE, "\"" OLD_CANCEL, "\"" NEW_CANCEL },
	/* It walks the modules with preemption off, which alone keeps them from being freed. */
	{ is_module_mutex_private, KPROBES_FILE, "mutex_lock(&module_mutex);", "" },
	{ is_module_mutex_private, KPROBES_FILE, "mutex_unlock(&module_mutex);", "" },
};

bool workarounds_runtime_broken(const struct toolchain *tools)
{
	return is_cancel_renamed(tools) || is_module_mutex_private(tools);
}

uint64_t workarounds_runtime_digest(const struct toolchain *tools)
{
	uint64_t digest = DIGEST_START;
	char path[PATH_MAX];

	digest_program(&digest, tools->stap);
	digest_text(&digest, tools->stap_runtime);
	digest_file(&digest, path_format(path, "%s/" TASK_WORK_FILE, tools->stap_runtime));
	digest_file(&digest, path_format(path, "%s/" KPROBES_FILE, tools->stap_runtime));
	digest_text(&digest, is_cancel_renamed(tools) ? NEW_CANCEL : "");
	digest_text(&digest, is_module_mutex_private(tools) ? "module_mutex" : "");
	return digest;
}

static int mend(const char *runtime, const struct mending *mending)
{
	char path[PATH_MAX];
	char *text = file_read(path_format(path, "%s/%s", runtime, mending->file), NULL);
	FILE *file = text ? fopen(path, "we") : NULL;
	const char *rest = text, *use;
	int failed;

	if (!file) {
		free(text);
		return -1;
	}
	for (; (use = strstr(rest, mending->old)); rest = use + strlen(mending->old))
		fprintf(file, "%.*s%s", (int)(use - rest), rest, mending->new);
	fputs(rest, file);
	free(text);
	failed = ferror(file);
	return fclose(file) || failed ? -1 : 0;
}

static int copy_and_mend(const void *data, const char *copy)
{
	const struct toolchain *tools = data;
	int result = folder_copy(tools->stap_runtime, copy);

	for (size_t i = 0; i < ARRAY_SIZE(mendings) && !result; i++)
		if (mendings[i].is_needed(tools))
			result = mend(copy, &mendings[i]);
	return result;
}

int workarounds_copy_runtime(const struct toolchain *tools, const char *copy)
{
	if (!folder_make_once(copy, copy_and_mend, tools))
		return 0;
	say_error("cannot copy %s to %s: %m", tools->stap_runtime, copy);
	return -1;
}

static void list_searched(const struct toolchain *tools, struct words *folders)
{
	const char *shared = getenv("XDG_DATA_DIRS") ?: "";

	words_add(folders, "%s", tools->stap_tapset);
	for (size_t length; *shared; shared += length + (shared[length] == ':')) {
		length = strcspn(shared, ":");
		words_add(folders, "%.*s/systemtap/tapset", (int)length, shared);
	}
}

bool workarounds_stap_searches(const struct toolchain *tools, const char *folder)
{
	struct words searched = { 0 };
	bool found = false;

	list_searched(tools, &searched);
	for (size_t i = 0; i < searched.count; i++)
		found |= path_same_file(searched.at[i], folder);
	words_free(&searched);
	return found;
}

/* Of two tapset files with one name, stap takes the first that it finds. */
static bool another_tapset_comes_first(const struct toolchain *tools)
{
	struct words searched = { 0 };
	char path[PATH_MAX];
	bool found = false;

	list_searched(tools, &searched);
	for (size_t i = 0; i < searched.count && !found; i++) {
		if (path_same_file(searched.at[i], tools->tapsets[0]))
			break;
		found = path_exists(path_format(path, "%s/ofed.stp", searched.at[i]));
	}
	words_free(&searched);
	return found;
}

void workarounds_add_tapset(const struct toolchain *tools, const char *first, struct command *stap)
{
	if (first || another_tapset_comes_first(tools)) {
		words_add(&stap->environment, "SYSTEMTAP_TAPSET=%s", first ?: tools->tapsets[0]);
		words_add(&stap->environment, "XDG_DATA_DIRS=");
		for (unsigned int i = first ? 0 : 1; i < tools->tapset_count; i++)
			words_add(&stap->words, "-I%s", tools->tapsets[i]);
		words_add(&stap->words, "-I%s", tools->stap_tapset);
		return;
	}
	for (unsigned int i = 0; i < tools->tapset_count; i++)
		if (!workarounds_stap_searches(tools, tools->tapsets[i]))
			words_add(&stap->words, "-I%s", tools->tapsets[i]);
}

int workarounds_hide_user_probes(char folder[PATH_MAX])
{
	static const char empty[] =
		"// It stands in for the ib.user probes, where they do not compile.\n";
	char cache[PATH_MAX], file[PATH_MAX];

	if (cache_open(cache))
		return -1;
	path_format(file, "%s/ofed_user.stp", path_format(folder, "%s/no-user-probes", cache));
	if (!path_exists(file) &&
	    (folder_make(folder) || file_replace(file, empty, strlen(empty), 0644))) {
		say_error("cannot write %s: %m", file);
		return -1;
	}
	return cache_trusts(file, CACHE_FIX) ? 0 : -1;
}

int workarounds_add_target(const struct toolchain *tools, struct command *stap)
{
	if (tools->cross) {
		words_add(&stap->words, "-a%s", tools->cross->name);
		words_add(&stap->words, "-BCROSS_COMPILE=%s-", tools->cross->triplet);
	}
	return vendor_add_options(tools, stap);
}

int workarounds_add_options(const struct toolchain *tools, struct command *stap)
{
	char copy[PATH_MAX];

	if (workarounds_uprobes_broken(tools)) {
		words_add(&stap->words, WORKAROUNDS_UPROBES_OPTION);
		/*
		 * Where a uprobe hides from outline_needs_uprobes(), the compiler gives the reason.
		 */
		words_add(
			&stap->words,
			"-Duprobe_unregister=process_probes_need_a_newer_systemtap_on_this_kernel");
	}
	if (!workarounds_runtime_broken(tools))
		return 0;
	if (cache_provide(copy, "runtime-", workarounds_runtime_digest(tools),
			  workarounds_copy_runtime, tools))
		return -1;
	words_add(&stap->words, "-R%s", copy);
	return 0;
}
