#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Every #include in runtime/ follows the directions of dependency that docs/architecture.md gives.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/lib/tap.sh"
cd "$SCRATCH" || exit 1
cp -r "$SRCDIR/runtime" "$SRCDIR/docs/architecture.md" . && chmod -R u+w .

wrong_includes() { find runtime -name '*.[ch]' -exec awk -f "$SRCDIR/testsuite/layout.awk" architecture.md {} +; }

# with FILE LINE: what is wrong once the file has that line too.
with() {
	mkdir -p "$(dirname "$1")"
	cp "$1" saved 2>/dev/null || : >saved
	echo "$2" >>"$1"
	wrong_includes
	mv saved "$1"
}

silent 'each folder includes only what it may use' wrong_includes
like "$(with runtime/analysis/model/keys.c '#include "analysis/causes/table.h"')" 'keys.c: analysis/model may not use analysis/causes' \
	'the model cannot know a cause'
like "$(with runtime/trace/value.c '#include <capture/puller.h>')" 'trace may not use capture' 'nor can libibtap know capture, in angle brackets'
like "$(with runtime/kernel/count.c '#include "../util/util.h"')" 'kernel may not use util' 'nor the kernel side a helper, by a relative path'
like "$(with runtime/new/job.c '')" 'job.c: its folder is not in the table' 'a new folder needs its row'
# shellcheck disable=SC2016 # Markdown's backticks
sed -i '/^| `util\/`/s/nothing/`cli`/' architecture.md
like "$(wrong_includes)" 'util may use cli, which is not above it' 'and the table cannot hold a cycle'
done_testing
