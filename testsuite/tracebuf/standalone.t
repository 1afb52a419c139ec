#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The ring builds with nothing but a compiler, and can be pasted into a SystemTap script.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"

cd "$SCRATCH" || exit 1
cp "$SRCDIR"/runtime/tracebuf/*.[ch] .
strict=(-O2 -Wall -Wextra -Werror)
cat >user.txt <<'END'
#include <stdio.h>
#include "tracebuf.h"

int main(void)
{
	static uint64_t memory[512];
	struct tracehdr hdr = { 42, 0, 0, 0 };
	struct tracectx writer, reader;
	struct pullstate state;
	char text[8];
	uint32_t length = sizeof(text);

	if (tracebuf_init(&writer, memory, 4096) || tracebuf_bind(&reader, memory, 4096))
		return 1;
	tracebuf_push(&writer, &hdr, "hello", 6);
	pull_init(&reader, &state);
	if (tracebuf_pull(&reader, &state, &hdr, text, &length))
		return 1;
	printf("%d %s\n", (int)hdr.params, text);
	return 0;
}
END

is "$(cc ./*.c -x c user.txt && ./a.out)" '42 hello' 'plain cc'
for standard in gnu99 c11 gnu2x; do
	is "$(cc "${strict[@]}" -std=$standard ./*.c -x c user.txt && ./a.out)" '42 hello' $standard
done
cc -O2 -fno-stack-protector -U_FORTIFY_SOURCE -c ./*.c
is "$(c++ "${strict[@]}" ./*.o -x c++ user.txt && ./a.out)" '42 hello' 'called from C++'
lacks 'it calls nothing but memcpy, memmove and memset' -P ' U (?!mem(cpy|move|set)$)' < <(nm ./*.o)

cat ./*.c ./*.c user.txt >pasted.txt
is "$(cc "${strict[@]}" -I. -DTRACEBUF_API='static __attribute__((unused))' -x c pasted.txt &&
	./a.out)" '42 hello' 'pasted twice into one file, with static functions'
lacks 'no file would end an embedded-C block' '%[{}]' < <(cat ./*.[ch])
done_testing
