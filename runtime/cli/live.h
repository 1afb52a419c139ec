/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A sink that prints events on stdout as they come, in time order. */
#ifndef IBTAP_CLI_LIVE_H
#define IBTAP_CLI_LIVE_H

#include "cli/cli.h"
#include "capture/puller.h"

struct sink *live_create(bool json, bool verbose);
void live_destroy(struct sink *sink);

#endif
