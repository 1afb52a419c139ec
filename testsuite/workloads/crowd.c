/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Runs COUNT short programs of three requests each, on the synthetic libibverbs. Then it prints the
 * MiB that their rings hold, and whether its user can still pass a descriptor.
 * Usage: crowd COUNT [stopped]. With `stopped` its parent, the recorder, is stopped meanwhile.
 */
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include "awkward.h"

static unsigned long *ring_kib;
static int programs;

static void short_program(void)
{
	bool is_ring = false;
	unsigned long kib;
	char line[512];
	FILE *maps;

	set_up();
	post_many(3);
	MUST((maps = fopen("/proc/self/smaps", "r")));
	while (fgets(line, sizeof(line), maps)) {
		is_ring |= strstr(line, "ibtap-ring") != NULL;
		if (is_ring && sscanf(line, "Rss: %lu", &kib) == 1) {
			*ring_kib += kib;
			is_ring = false;
		}
	}
	fclose(maps);
	exit(0);
}

static bool passes_descriptor(void)
{
	struct {
		struct cmsghdr header;
		int fd;
	} control = { { CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS }, STDOUT_FILENO };
	struct iovec byte = { "", 1 };
	struct msghdr message = { .msg_iov = &byte,
				  .msg_iovlen = 1,
				  .msg_control = &control,
				  .msg_controllen = sizeof(control) };
	int ends[2];

	MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	return sendmsg(ends[0], &message, 0) == 1;
}

static void run_programs(void)
{
	alarm(0);
	/* The usual limit on descriptors in flight, which does not bind root. */
	MUST(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 1024, 1024 }));
	if (!getuid() && !setuid(65534))
		MUST(!prctl(PR_SET_DUMPABLE, 1));
	for (int left = programs; left; left--)
		in_child(short_program);
	printf("%lu %s\n", *ring_kib >> 10, passes_descriptor() ? "passes" : strerror(errno));
	exit(0);
}

int main(int argc, char **argv)
{
	ring_kib = mmap(NULL, sizeof(*ring_kib), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS,
			-1, 0);
	MUST(argc > 1 && ring_kib != MAP_FAILED);
	programs = atoi(argv[1]);
	MUST(argc == 2 || !kill(getppid(), SIGSTOP));
	/* This process keeps its user, since another could not signal the recorder. */
	in_child(run_programs);
	MUST(!kill(getppid(), SIGCONT));
	return 0;
}
