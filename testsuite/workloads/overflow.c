/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Writes past a block, for AddressSanitizer to find. It has default options of its own. */
#include <stdlib.h>

const char *__asan_default_options(void)
{
	return "exitcode=42:symbolize=0";
}

int main(int argc, char **argv)
{
	volatile char *block = malloc(argc);

	block[argc] = !argv;
	free((void *)block);
	return 0;
}
