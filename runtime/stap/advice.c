/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Says what to write in place of what needs debuginfo. Only stap can tell whether a script does
 * need it, so a script that might is first taken through stap's second pass.
 */
#include <fnmatch.h>

#include "stap/script.h"
#include "util/files.h"
#include "util/message.h"
#include "util/units.h"

#define POINTS_WITHOUT_DEBUGINFO \
	"@(ib[._]*|begin*|end*|error*|oneshot|never|timer.*|kprobe.*|kernel.trace*|procfs*|process*)"

/* By the names that drivers give their parameters. */
static const struct {
	const char *names, *variable, *reader;
} variables[] = {
	{ "$?(ib|ib_|base_)qp", "qp", "ib_qp__qp_num(qp)" },
	{ "$?(ib|ib_|send_|recv_)wr", "wr", "ib_send_wr__opcode(wr)" },
	{ "$?(ib|ib_|base_)cq", "cq", "ib_cq__cqe(cq)" },
	{ "$?(ib_)wc", "wc", "ib_wc__status(wc)" },
	{ "$?(ib|ib_|base_)srq", "srq", NULL },
	{ "$bad_?(send_|recv_)wr", "bad_wr", NULL },
	{ "$return", "ret", NULL },
	{ "$num_entries", "count", NULL },
};

static const struct {
	const char *points, *substitute;
} substitutes[] = {
	{ "io@(block|scheduler).*", "a tracepoint such as kernel.trace(\"block_rq_issue\")" },
	{ "kernel.function*", "kprobe.function(\"NAME\")" },
	{ "module*", "an ib.* probe, or kprobe.module(\"MODULE\").function(\"NAME\")" },
	{ "@(nfs|nfsd|sunrpc).*",
	  "ib.nfs.call, ib.nfsd.call or a tracepoint of kernel.trace(\"sunrpc:*\")" },
	{ "scheduler.*", "a tracepoint of kernel.trace(\"sched:*\")" },
	{ "scsi.*", "a tracepoint of kernel.trace(\"scsi:*\")" },
	{ "*", "a tracepoint" },
};

static bool may_need_debuginfo(const char *point)
{
	return fnmatch(POINTS_WITHOUT_DEBUGINFO, point, FNM_EXTMATCH);
}

/* With debuginfo, the second pass can take long, and no advice would apply. */
static bool is_worth_a_trial(const struct toolchain *tools, const struct outline *outline)
{
	bool is_suspect = outline->has_cast;
	char path[PATH_MAX];

	for (size_t i = 0; i < outline->points.count; i++)
		is_suspect |= may_need_debuginfo(outline->points.at[i]);
	return outline->dollar_names.count ||
	       (is_suspect &&
		!path_exists(path_format(path, "%s/usr/lib/debug/lib/modules/%s/vmlinux",
					 tools->root, tools->release)));
}

/* stap's messages, if it fails with these further arguments; otherwise NULL. The last -p counts. */
static char *try_stap(const struct command *base, char *const *arguments)
{
	struct command stap = { 0 };
	int status = 0;
	char *output;

	for (size_t i = 0; i < base->environment.count; i++)
		words_add(&stap.environment, "%s", base->environment.at[i]);
	words_add(&stap.environment, "LANGUAGE=C");
	for (size_t i = 0; i < base->words.count; i++)
		words_add(&stap.words, "%s", base->words.at[i]);
	for (; *arguments && strcmp(*arguments, "--"); arguments++)
		words_add(&stap.words, "%s", *arguments);
	words_add(&stap.words, "-p2");
	for (; *arguments; arguments++)
		words_add(&stap.words, "%s", *arguments);
	output = command_output(&stap, &status);
	command_free(&stap);
	if (status)
		return output;
	free(output);
	return NULL;
}

static void advise_on_name(struct words *advice, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(variables); i++) {
		if (fnmatch(variables[i].names, name, FNM_EXTMATCH))
			continue;
		words_add(advice,
			  "`%s` needs debuginfo, which the ib.* probes do not use. Use `%s`%s",
			  name, variables[i].variable,
			  variables[i].reader
				  ? PHRASE(", and read its members with functions such as %s",
					   variables[i].reader)
				  : "");
		return;
	}
	words_add(
		advice,
		"`%s` needs debuginfo, which the ib.* probes do not use. `ibtap stap -L PROBE` lists a probe's own variables, which have no `$`",
		name);
}

static void advise_on_point(struct words *advice, const struct toolchain *tools,
			    const struct command *stap, const char *point)
{
	char script[PATH_MAX], kernel[PATH_MAX];
	char *failure = try_stap(
		stap, (char *[]){ path_format(kernel, "-r%s", tools->build),
				  path_format(script, "-eprobe %s { exit() }", point), NULL });
	size_t i = 0;

	while (fnmatch(substitutes[i].points, point, FNM_EXTMATCH))
		i++;
	if (failure && strstr(failure, "debuginfo"))
		words_add(
			advice,
			"the probe %s needs the kernel's debuginfo, which is not installed. Use %s, which needs none; `ibtap stap -L 'kernel.trace(\"*\")'` lists the tracepoints. Or run: %s %s%s%s",
			point, substitutes[i].substitute, toolchain_installer(tools),
			toolchain_uses_rpm(tools) ? "kernel-debuginfo-" : "linux-image-",
			tools->release, toolchain_uses_rpm(tools) ? "" : "-dbg");
	free(failure);
}

static bool is_repeated(const struct words *words, size_t place)
{
	for (size_t i = 0; i < place; i++)
		if (!strcmp(words->at[i], words->at[place]))
			return true;
	return false;
}

bool advise_on_debuginfo(const struct toolchain *tools, const struct outline *outline,
			 const struct command *stap, char *const *arguments)
{
	char *failure = is_worth_a_trial(tools, outline) ? try_stap(stap, arguments) : NULL;
	struct words advice = { 0 };
	bool has_advice;

	if (!failure)
		return false;
	/* stap names only the first of several such errors. */
	for (size_t i = 0; i < outline->dollar_names.count && strstr(failure, "identifier '$"); i++)
		advise_on_name(&advice, outline->dollar_names.at[i]);
	for (size_t i = 0; i < outline->points.count && strstr(failure, "while resolving"); i++)
		if (may_need_debuginfo(outline->points.at[i]))
			advise_on_point(&advice, tools, stap, outline->points.at[i]);
	if (strstr(failure, "type definition") && strstr(failure, "'@cast'"))
		words_add(
			&advice,
			"without debuginfo, @cast needs the type's header, as in @cast(qp, \"ib_qp\", \"kernel<rdma/ib_verbs.h>\")");
	has_advice = advice.count;
	if (has_advice)
		fputs(failure, stderr);
	for (size_t i = 0; i < advice.count; i++)
		if (!is_repeated(&advice, i))
			say_note("%s", advice.at[i]);
	words_free(&advice);
	free(failure);
	return has_advice;
}
