/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * A program under a seccomp filter that kills, on the synthetic libibverbs. It prints "fine".
 * Usage: sandboxed WHEN forbid|allow|refuse CALL,... [COMMAND...]
 * WHEN the filter comes: `first`, before any verb; `later`, between two requests;
 * or `exec`, before it becomes COMMAND. With `refuse`, the calls fail instead.
 */
#include <seccomp.h>
#include "awkward.h"

static void confine(const char *policy, char *calls)
{
	bool allow = !strcmp(policy, "allow");
	uint32_t denial = strcmp(policy, "refuse") ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ERRNO(EACCES);
	scmp_filter_ctx filter = seccomp_init(allow ? SCMP_ACT_KILL_PROCESS : SCMP_ACT_ALLOW);

	for (const char *name; (name = strsep(&calls, ","));)
		MUST(!seccomp_rule_add(filter, allow ? SCMP_ACT_ALLOW : denial,
				       seccomp_syscall_resolve_name(name), 0));
	MUST(!seccomp_load(filter));
}

int main(int argc, char **argv)
{
	MUST(argc >= 4);
	if (!strcmp(argv[1], "later"))
		set_up_and_work();
	confine(argv[2], argv[3]);
	if (!strcmp(argv[1], "exec"))
		MUST(!execvp(argv[4], argv + 4));
	if (!strcmp(argv[1], "first"))
		set_up();
	work();
	in_thread(set_up_and_work, NULL);
	in_child(set_up_and_work);
	puts("fine");
	return 0;
}
