/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Which PD, CQ, SRQ, QP, MR or connection id a record is about, and what it does to it. */
#ifndef IBTAP_CAPTURE_OBJECT_KEY_H
#define IBTAP_CAPTURE_OBJECT_KEY_H

#include "trace/meaning.h"

enum object_kind {
	OBJECT_PD = 1,
	OBJECT_CQ,
	OBJECT_SRQ,
	OBJECT_QP,
	OBJECT_MR,
	OBJECT_CM,
	OBJECT_PORT,
	OBJECT_GID,
	OBJECT_NVME_PATH,
	OBJECT_PROCESS,
	OBJECT_SYMBOL,
	OBJECT_AH,
	OBJECT_VIEWPOINT,
	OBJECT_LIMITS,
	OBJECT_PORT_FACTS,
};

/* It has no holes, so keys compare as bytes. Those of one process sort together. */
struct object_key {
	uint32_t side;
	uint32_t pid; /* on the user side, where numbers hold within one process */
	ibtap_name device;
	uint32_t kind;
	uint64_t id;
};

/* IBTAP_LIFE_KEPT, with `key` unset, if no object is named or the call was refused. */
enum ibtap_life object_of(const struct ibtap_record *record, struct object_key *key);
struct object_key object_key(const struct ibtap_record *record, enum object_kind kind, uint64_t id);
/* For tsearch, of structs that begin with a key. */
int object_key_compare(const void *a, const void *b);

#endif
