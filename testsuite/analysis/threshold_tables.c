/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Prints the tables of docs/thresholds.md. */
#include "analysis/model/thresholds.h"

#define PRINT_TOPIC(title) \
	printf("\n## %s\n\n| name | value | what it decides, and why |\n|---|---|---|\n", title);
#define PRINT_TIME(name, ms, reason)                                                 \
	printf("| `%s` | %g %s | %s |\n", #name, (ms) < 1000 ? (ms) : (ms) / 1000.0, \
	       (ms) < 1000 ? "ms" : "s", reason);
#define PRINT_NUMBER(name, number, reason) printf("| `%s` | %d | %s |\n", #name, number, reason);

int main(void)
{
	THRESHOLDS(PRINT_TOPIC, PRINT_TIME, PRINT_NUMBER)
	return 0;
}
