/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* ibtap stap: runs stap with the tapset, and the workarounds that this stap and kernel need. */
#include "cli/cli.h"
#include "stap/run.h"

static const char help[] =
	"Usage: ibtap stap ARGUMENT...\n"
	"\n"
	"Runs SystemTap's stap with the ib.* tapset, and with the fixes that this stap needs\n"
	"on this kernel. Every argument goes to stap, and the exit status is stap's.\n"
	"\n"
	"Options:\n"
	"  -e SCRIPT      run this text in place of a file\n"
	"  -r KERNEL      compile for this release or build tree, not the running kernel\n"
	"  -p PASS        stop after this pass; 4 compiles and loads nothing\n"
	"  -L PROBE       list the matching probes with their variables\n"
	"  -G NAME=VALUE  set a global, such as ibtap_buffer_size\n"
	"\n"
	"Examples:\n"
	"  ibtap stap -e 'probe ib.post_send { println(owner, \" \", opcode_str) }'\n"
	"  ibtap stap -e 'probe ib.post_send { ib_trace() }' & ibtap pull\n"
	"  ibtap stap -L 'ib.qp.*'\n";

static int run(int argc, char **argv)
{
	if (argc < 2)
		cli_wrong_use("name a script's file, or give its text with -e");
	stap_run(argc, argv);
	return EXIT_FAILURE;
}

CLI_VERB(stap, "run a SystemTap script with the ib.* tapset", help, run);
