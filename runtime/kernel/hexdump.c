/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Prints memory, and the memory behind SGEs where that can be done safely. */
#ifndef IBTAP_KERNEL_HEXDUMP_C
#define IBTAP_KERNEL_HEXDUMP_C

#include <linux/ctype.h>

#include "hit.h"
#include "requests.h"

#define _IB_DUMP_BYTES_MAX 1024
#define _IB_DUMP_SGES_MAX 32
#define _IB_DUMP_LINE 16

/* Prints up to *budget bytes and marks a cut. False, after the lines that could be read, if not. */
static bool _ib_hexdump(const u8 *address, u64 length, u32 *budget)
{
	u32 shown = min_t(u64, length, *budget), offset, i;

	for (offset = 0; offset < shown; offset += _IB_DUMP_LINE) {
		u32 count = min_t(u32, shown - offset, _IB_DUMP_LINE);
		char hex[3 * _IB_DUMP_LINE + 1], text[_IB_DUMP_LINE + 1] = "";

		if (!_ib_peek(text, address + offset, count))
			return false;
		memset(hex, ' ', sizeof(hex) - 1);
		hex[sizeof(hex) - 1] = 0;
		for (i = 0; i < count; i++) {
			hex_byte_pack(hex + 3 * i, text[i]);
			if (!isascii(text[i]) || !isprint(text[i]))
				text[i] = '.';
		}
		_stp_printf("%04x  %s |%s|\n", offset, hex, text);
	}
	*budget -= shown;
	if (shown < length)
		_stp_printf("... cut: %llu more bytes\n", length - shown);
	return true;
}

/* Whether `sge` belongs to an inline request of the chain; those hold plain pointers. */
static bool _ib_is_inline(const struct ib_send_wr *wr, const struct ib_sge *sge)
{
	u32 count;

	for (count = 0; wr && count < _IB_CHAIN_MAX; count++, wr = _IB_LOAD(wr->next)) {
		const struct ib_sge *first = _IB_GET(wr, sg_list);

		if (sge >= first && sge - first < _IB_LOAD(wr->num_sge))
			return _IB_LOAD(wr->send_flags) & IB_SEND_INLINE;
	}
fault:
	return false;
}

/* Why an SGE's address is not a kernel pointer, or NULL if it is one. */
static const char *_ib_why_hidden(const struct _ib_hit *post, const void *chain,
				  const struct ib_sge *sge, u32 lkey)
{
	const struct ib_device *device;
	const struct ib_pd *pd;

	if (!post)
		return "the device is known only in a post probe";
	if (post->event == IBTAP_EVENT_post_send && _ib_is_inline(chain, sge))
		return NULL;
	if (post->event == IBTAP_EVENT_post_srq_recv)
		pd = _IB_GET((const struct ib_srq *)post->object, pd);
	else
		pd = _IB_GET((const struct ib_qp *)post->object, pd);
	device = _IB_GET(pd, device);
	if (_IB_GET(device, dma_device))
		return "the address is a DMA address of the card";
	if (lkey != _IB_LOAD(pd->local_dma_lkey))
		return "the address is relative to an MR";
	return NULL;
fault:
	return "the queue's device cannot be read";
}

/* `post` is the post probe that is running, if one is. False if the list cannot be read. */
static __maybe_unused bool _ib_sg_dump(const struct _ib_hit *post, const void *chain,
				       const struct ib_sge *list, u64 count)
{
	u32 budget = _IB_DUMP_BYTES_MAX, i;

	for (i = 0; i < count && i < _IB_DUMP_SGES_MAX; i++) {
		struct ib_sge sge;
		const char *hidden;

		if (!_ib_peek(&sge, list + i, sizeof(sge)))
			return false;
		_stp_printf("sge %u: addr 0x%llx length %u lkey 0x%x\n", i, sge.addr, sge.length,
			    sge.lkey);
		hidden = _ib_why_hidden(post, chain, list + i, sge.lkey);
		if (!hidden && !_ib_hexdump((const u8 *)(uintptr_t)sge.addr, sge.length, &budget))
			hidden = "the memory cannot be read";
		if (hidden)
			_stp_printf("bytes not shown: %s\n", hidden);
	}
	if (i < count)
		_stp_printf("... cut: %llu more SGEs\n", count - i);
	return true;
}

#endif
