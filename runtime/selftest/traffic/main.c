/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap-traffic: what `ibtap selftest` records. plan.h has its usage. */
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "selftest/traffic/traffic.h"

/* So that a device that does not answer cannot hold the self-test up. */
#define SCENARIO_SECONDS 12
#define LAST_START_NS (20 * NS_PER_SECOND)

static char **choice;

void give_up(const char *format, ...)
{
	char text[512];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text, sizeof(text), format, arguments);
	va_end(arguments);
	printf("error %s\n", text);
	exit(SCENARIO_BROKE);
}

static void describe(struct pair *pair)
{
	const struct port *port = &pair->port;
	struct ibv_device_attr device;

	NEED(!ibv_query_device(port->context, &device));
	printf("found %s %u %s, vendor 0x%x, part %u, firmware %s", port->context->device->name,
	       port->number,
	       is_iwarp(port)						? "iWARP"
	       : port->attributes.link_layer == IBV_LINK_LAYER_ETHERNET ? "RoCE"
									: "InfiniBand",
	       device.vendor_id, device.vendor_part_id, device.fw_ver[0] ? device.fw_ver : "none");
	if (port->gid_index >= 0)
		printf(", GID index %d", port->gid_index);
	putchar('\n');
}

static void use_builders(struct pair *pair)
{
	pair->uses_builders = true;
	send_known_traffic(pair);
}

/* In a process of its own, by which its findings are known. Returns its status. */
static int run(const char *name, void (*scenario)(struct pair *pair))
{
	struct pair pair = { 0 };
	pid_t child;
	int status;

	fflush(stdout);
	NEED((child = fork()) >= 0);
	if (!child) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		alarm(SCENARIO_SECONDS);
		open_port(&pair.port, choice[0], choice[1], choice[2]);
		scenario(&pair);
		exit(SCENARIO_DONE);
	}
	NEED(waitpid(child, &status, 0) == child);
	if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
		printf("error the device did not answer within %d s\n", SCENARIO_SECONDS);
	else if (WIFSIGNALED(status))
		printf("error it ended by signal %d\n", WTERMSIG(status));
	status = WIFSIGNALED(status) ? SCENARIO_BROKE : WEXITSTATUS(status);
	printf("ran %s %d %d\n", name, child, status);
	return status;
}

static void run_all(void)
{
	uint64_t deadline = ibtap_now() + LAST_START_NS;

	/* Without a sound connection, a fault would prove nothing. */
	if (run("traffic", send_known_traffic) != SCENARIO_DONE)
		return;
	run("builders", use_builders);
#define RUN_FAULT(function, cause)  \
	if (ibtap_now() < deadline) \
		run(cause, function);
	PLANNED_FAULTS(RUN_FAULT)
}

int main(int argc, char **argv)
{
	if (argc != 5) {
		fputs("This program is a part of `ibtap selftest`.\n", stderr);
		return 2;
	}
	choice = argv + 2;
	if (!strcmp(argv[1], "all"))
		run_all();
	else
		run(argv[1], !strcmp(argv[1], "find")	? describe
			     : !strcmp(argv[1], "cost") ? time_posts
							: send_known_traffic);
	return 0;
}
