/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A file's build id, as the module record holds it. */
#ifndef IBTAP_ABI_BUILD_ID_H
#define IBTAP_ABI_BUILD_ID_H

#include "records.h"

static inline void ibtap_put_build_id(struct ibtap_module_record *record, const uint8_t *id,
				      uint32_t size)
{
	uint64_t words[3] = { 0 };

	for (uint32_t i = 0; i < size && i < sizeof(words); i++)
		words[i / 8] |= (uint64_t)id[i] << (56 - i % 8 * 8);
	IBTAP_SET(record, module, build_id_0, words[0]);
	IBTAP_SET(record, module, build_id_1, words[1]);
	IBTAP_SET(record, module, build_id_2, words[2]);
	IBTAP_SET(record, module, build_id_size, size);
}

#endif
