/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The fuzzer's input: plain records, one after the other. A bit of `side` chooses among two hosts.
 */
#ifndef IBTAP_TEST_FUZZ_INPUT_H
#define IBTAP_TEST_FUZZ_INPUT_H

enum {
	ON_SECOND_HOST = 2,
	FUZZ_INPUT_MAX = 48 << 10,
};

#endif
