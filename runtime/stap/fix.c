/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Makes plain stap work for this user, by one line in stap's own file of default options. */
#include "stap/fix.h"

#include <sys/stat.h>

#include "stap/checks.h"
#include "stap/workarounds.h"
#include "stap/vendor.h"
#include "util/files.h"
#include "util/message.h"
#include "util/text.h"

/* That file knows no comments, so an unused macro marks the line as ours. */
#define MARK "-DIBTAP_DOCTOR_FIX"
#define COPY_PREFIX "ibtap-runtime-"
#define HEADERS_PREFIX "ibtap-ofed-"

struct fix {
	char line[5 * PATH_MAX]; /* without its newline; empty if stap needs none */
	char copy[PATH_MAX];	 /* the mended runtime, or empty */
	char headers[PATH_MAX];	 /* the copy of the vendor's, or empty */
	bool unquotable;
};

static char *state_path(char path[PATH_MAX], const char *name)
{
	const char *state = getenv("SYSTEMTAP_DIR");

	return state ? path_format(path, "%s%s", state, name)
		     : path_format(path, "%s/.systemtap%s", path_home(), name);
}

static void add_option(struct fix *fix, const char *option, const char *path)
{
	size_t length = strlen(fix->line);
	const char *quote = path[0] ? "'" : "";

	fix->unquotable |= strpbrk(path, "'\n") != NULL;
	snprintf(fix->line + length, sizeof(fix->line) - length, "%s %s%s%s%s", length ? "" : MARK,
		 option, quote, path, quote);
}

static void plan(const struct toolchain *tools, struct fix *fix)
{
	char state[PATH_MAX], flag[PATH_MAX];

	memset(fix, 0, sizeof(*fix));
	for (unsigned int i = 0; i < tools->tapset_count; i++)
		if (!workarounds_stap_searches(tools, tools->tapsets[i]))
			add_option(fix, "-I", tools->tapsets[i]);
	if (workarounds_uprobes_broken(tools))
		add_option(fix, WORKAROUNDS_UPROBES_OPTION, "");
	if (workarounds_tracepoints_broken(tools))
		add_option(fix, "-B", WORKAROUNDS_TRACEPOINTS_FLAG);
	if (workarounds_runtime_broken(tools))
		add_option(fix, "-R",
			   path_format(fix->copy, "%s%016" PRIx64,
				       state_path(state, "/" COPY_PREFIX),
				       workarounds_runtime_digest(tools)));
	if (!tools->vendor.tree[0])
		return;
	path_format(fix->headers, "%s%016" PRIx64, state_path(state, "/" HEADERS_PREFIX),
		    vendor_digest(tools));
	add_option(fix, "-B", vendor_build_flag(flag, fix->headers));
}

static bool is_applied(const struct fix *fix)
{
	char path[PATH_MAX], rest[sizeof(fix->line)];

	if (!file_extract(state_path(path, "/rc"), MARK, "\n", rest, sizeof(rest)))
		return !fix->line[0];
	return fix->line[0] && !strcmp(rest, fix->line + strlen(MARK)) &&
	       (!fix->copy[0] || path_exists(fix->copy)) &&
	       (!fix->headers[0] || path_exists(fix->headers));
}

void check_plain_stap(const struct toolchain *tools, struct verdict *verdict)
{
	char path[PATH_MAX];
	struct fix fix;

	if (!tools->stap[0] || !tools->headers[0]) {
		found(verdict, LEVEL_SKIPPED, "needs stap and the headers");
		return;
	}
	plan(tools, &fix);
	state_path(path, "/rc");
	if (is_applied(&fix)) {
		found(verdict, LEVEL_OK, "%s%s", fix.line[0] ? "mended in " : "needs no mending",
		      fix.line[0] ? path : "");
		return;
	}
	if (file_contains(path, MARK))
		found(verdict, LEVEL_WARNING, "the fix in %s no longer fits this stap and kernel",
		      path);
	else
		found(verdict, LEVEL_WARNING, "without `ibtap stap`, %s",
		      fix.copy[0]			  ? "no script compiles for this kernel"
		      : workarounds_uprobes_broken(tools) ? "no script loads on this kernel"
		      : fix.headers[0] ? "scripts do not get the vendor's headers"
		      : workarounds_tracepoints_broken(tools) ? "no kernel.trace() probe is found"
							      : "stap does not find the tapset");
	prescribe(verdict, "ibtap doctor --fix");
}

static void report(const char *change, const char *path, const char *line)
{
	printf("%s ", change);
	text_put(stdout, path, SIZE_MAX);
	if (line) {
		fputs(": ", stdout);
		text_put(stdout, line, strcspn(line, "\n"));
	}
	putchar('\n');
}

static const char *next_line(const char *line)
{
	const char *end = strchrnul(line, '\n');

	return end + (*end != '\0');
}

static bool is_ours(const char *line)
{
	return !strncmp(line, MARK, strlen(MARK));
}

/* Ours goes first, so that the user's options win and the rest stays the same to the byte. */
static int write_options(const char *path, const char *old, const char *ours)
{
	char *text = malloc(strlen(ours) + strlen(old) + 2), *end;
	struct stat status;
	int result;

	if (!text)
		return -1;
	end = ours[0] ? stpcpy(stpcpy(text, ours), "\n") : text;
	for (const char *line = old; *line; line = next_line(line))
		if (!is_ours(line))
			end = mempcpy(end, line, next_line(line) - line);
	if (end == text)
		result = unlink(path);
	else
		result = file_replace(path, text, end - text,
				      stat(path, &status) ? 0644 : status.st_mode & 0777);
	free(text);
	return result;
}

/* Returns how many lines it changed, or -1. */
static int replace_line(const char *ours)
{
	char named[PATH_MAX], path[PATH_MAX];
	int changes = ours[0] != '\0';
	const char *old;
	char *content;

	/* A link into the user's dot-files stays one. */
	if (!realpath(state_path(named, "/rc"), path))
		strcpy(path, named);
	content = file_read(path, NULL);
	old = content ?: "";
	if ((!content && errno != ENOENT) ||
	    ((changes || strstr(old, MARK)) && write_options(path, old, ours))) {
		say_error("cannot change %s: %m", path);
		free(content);
		return -1;
	}
	for (const char *line = old; *line; line = next_line(line)) {
		if (is_ours(line))
			report("removed from", path, line);
		changes += is_ours(line);
	}
	if (ours[0])
		report("added to", path, ours);
	free(content);
	return changes;
}

/* Returns how many it removed, or -1. */
static int remove_copies(const struct fix *kept)
{
	struct words copies = { 0 };
	char state[PATH_MAX];
	int removed = 0;

	folder_list(state_path(state, ""), COPY_PREFIX, &copies);
	folder_list(state, HEADERS_PREFIX, &copies);
	for (size_t i = 0; i < copies.count && removed >= 0; i++) {
		if (kept &&
		    (!strcmp(copies.at[i], kept->copy) || !strcmp(copies.at[i], kept->headers)))
			continue;
		if (folder_remove(copies.at[i])) {
			say_error("cannot remove %s: %m", copies.at[i]);
			removed = -1;
		} else {
			report("removed", copies.at[i], NULL);
			removed++;
		}
	}
	words_free(&copies);
	return removed;
}

int fix_apply(const struct toolchain *tools)
{
	char state[PATH_MAX];
	struct fix fix;

	if (!checks_require(tools, NEED_TRANSLATE))
		return -1;
	plan(tools, &fix);
	if (is_applied(&fix)) {
		puts("nothing to fix");
		return 0;
	}
	if (fix.unquotable || state_path(state, "")[0] != '/') {
		say_error("stap's options need absolute paths without a quote or newline: %s",
			  fix.line);
		return -1;
	}
	if (folder_make(state)) {
		say_error("cannot make %s: %m", state);
		return -1;
	}
	if (fix.copy[0] && !path_exists(fix.copy)) {
		if (workarounds_copy_runtime(tools, fix.copy))
			return -1;
		report("made a mended copy of stap's runtime in", fix.copy, NULL);
	}
	if (fix.headers[0] && !path_exists(fix.headers)) {
		if (vendor_copy_headers(tools, fix.headers))
			return -1;
		report("made a copy of the vendor's headers in", fix.headers, NULL);
	}
	if (replace_line(fix.line) < 0 || remove_copies(&fix) < 0)
		return -1;
	puts("`ibtap doctor --undo` takes this back");
	return 0;
}

int fix_undo(void)
{
	int lines = replace_line(""), copies = lines < 0 ? -1 : remove_copies(NULL);

	if (!lines && !copies)
		puts("nothing to undo");
	return copies < 0 ? -1 : 0;
}
