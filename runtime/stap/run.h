/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Runs a user's script under stap. */
#ifndef IBTAP_STAP_RUN_H
#define IBTAP_STAP_RUN_H

/* Becomes stap, with the arguments from argv[1] on. Returns only on failure, having said why. */
void stap_run(int argc, char **argv);

#endif
