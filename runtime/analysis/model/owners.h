/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A record's device, owner and call site, each made on first sight. */
#ifndef IBTAP_ANALYSIS_MODEL_OWNERS_H
#define IBTAP_ANALYSIS_MODEL_OWNERS_H

#include "analysis/model/model.h"

struct device *device_of(struct model *model, const struct ibtap_record *record);
struct owner *owner_of(struct model *model, const struct ibtap_record *record);
/* Whether a kernel record repeats a call that the preloaded library records too. */
bool is_echo(struct model *model, const struct ibtap_record *record);
/* What the ids of the record's PDs, CQs and SRQs are unique in. */
uint64_t id_scope(struct model *model, const struct ibtap_record *record);
/* The record's call stack, or the owner's one site for calls without. */
struct site *site_of(struct model *model, const struct ibtap_record *record);
#define SITE_TEXT(site) \
	((site) && (site)->summary.name ? PHRASE(" in %s", (site)->summary.name) : "")
/* A name, with its host's if there are several. */
#define PROCESS_TEXT(owner) format_on_host(SCRATCH_TEXT, (owner)->summary.label, (owner)->host)
#define DEVICE_TEXT(device) format_on_host(SCRATCH_TEXT, (device)->name, (device)->host)
char *format_on_host(char *text, const char *name, const struct host *host);
void set_rank(struct model *model, struct owner *owner, uint32_t rank);
/* A record's name as a string that lasts. */
const char *keep_name(struct model *model, const char *field);

#endif
