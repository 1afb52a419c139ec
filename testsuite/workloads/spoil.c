/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Bad input for the readers: spoils the caller's own table, as a stray pointer in a program would.
 *   spoil SEED   fills its start with noise;  spoil zero   clears it;  spoil key   takes its key
 * first
 */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include "abi/counters_user.h"

int main(int argc, char **argv)
{
	key_t key = IBTAP_SEGMENT_KEY(geteuid());
	struct ibtap_segment *table;
	uint32_t semaphores;

	if (argc != 2)
		return 2;
	if (!strcmp(argv[1], "key"))
		return shmget(key, 100, IPC_CREAT | IPC_EXCL | 0666) < 0;
	table = ibtap_attach_segment(shmget(key, 0, 0), geteuid(), 0);
	if (!table)
		return 1;
	semaphores = table->semaphores;
	srandom(strtoul(argv[1], NULL, 10));
	/* Small numbers are often valid indices, so the noise gets further. */
	for (uint32_t *word = (void *)&table->serials; word < (uint32_t *)&table->cells[200];
	     word++)
		*word = !strcmp(argv[1], "zero") ? 0 : random() % 2 ? random() % 4 : random() * 2;
	table->semaphores = semaphores;
	if (strcmp(argv[1], "zero"))
		table->slots_used = table->cells_used = UINT32_MAX;
	return 0;
}
