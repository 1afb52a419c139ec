/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Provokes one failure on the first RDMA device, or behaves well in a way that could pass for one.
 */
#include <stdio.h>
#include <string.h>
#include "workloads/scenario.h"

extern const struct scenario __start_scenarios[], __stop_scenarios[];

int main(int argc, char **argv)
{
	for (; argc > 1 && argv[1][0] == '-'; argc--, argv++) {
		use_wr_api |= !strcmp(argv[1], "--wr");
		use_zero_ids |= !strcmp(argv[1], "--zero-ids");
	}
	if (argc == 5)
		return run_cm_role(argv[1], argv[2], argv[3], argv[4]);
	for (const struct scenario *scenario = __start_scenarios;
	     argc == 2 && scenario != __stop_scenarios; scenario++)
		if (!strcmp(argv[1], scenario->name)) {
			context = open_first_device();
			scenario->run();
			return 0;
		}
	fputs("Usage: faults [--wr] [--zero-ids] SCENARIO\n"
	      "       faults [--wr] [--zero-ids] server|client FAULT ADDRESS PORT\n"
	      "FAULT: none rkey_deregistered receive_too_small peer_killed refused cm_rejected cm_unresolved\n"
	      "SCENARIO:",
	      stderr);
	for (const struct scenario *scenario = __start_scenarios; scenario != __stop_scenarios;
	     scenario++)
		fprintf(stderr, " %s", scenario->name);
	fputc('\n', stderr);
	return 2;
}
