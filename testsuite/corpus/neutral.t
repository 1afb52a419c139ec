#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The corpus is small, and its traces name only the lab's hosts, users and folders: nothing of the machine that recorded them.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"

traces=$SRCDIR/testsuite/corpus/traces
LIMIT_KIB=8192
LAB_FOLDERS='/usr/|/lib/|/lib64/|/opt/ibtap-lab/|/build/(src|obj)/|/var/lib/nfs/|/dev/|/sys/|/proc/|/tmp/ibtap-corpus\.[[:alnum:]]{6}/'
# root, user1, user2 and nobody.
LAB_USERS='0|1000|1001|65534'

# names_in TRACE...: each host, user and path once. Most events are requests and completions, which have none.
names_in() (
	set -o pipefail
	"$IBTAP" report --json "$@" 2>>warnings | jq -r '"host \(.hosts[].host)"' &&
		"$IBTAP" dump --json "$@" 2>>warnings | awk '/\/|"uid"/' |
		jq -r '(.uid | values | "user \(.)"), (.. | strings | scan("(?<![\\w./])/[\\w.+-]+/[^ :)]*") | "path \(.)")' | sort -u
)

strangers() { grep -vE "^(host (lab|client|server|node[01])\$|user ($LAB_USERS)\$|path ($LAB_FOLDERS))"; }

for folder in "$traces"/*/; do
	mapfile -t files < <(find "$folder" -name '*ibt')
	names=$(names_in "${files[@]}") || fail "the traces of $(basename "$folder") can be read" "$(tail -n 3 warnings)"
	echo "$names" >>names
	silent "$(basename "$folder") names only the lab" printf %s "$(strangers <<<"$names")"
done
is "$(grep -xE 'host server|user 0|path /opt/ibtap-lab/bin/faults' names | sort -u | xargs)" 'host server path /opt/ibtap-lab/bin/faults user 0' \
	'the search finds hosts, paths and users'
is "$(printf '%s\n' 'host laptop' 'user 501' 'path /home/me/ibtap/build/ibtap' | strangers | wc -l)" 3 '... and would refuse those of another machine'
size=$(find "$traces" -type f -printf '%s\n' | awk '{ sum += $1 } END { print int(sum / 1024) }')
ok "the corpus takes $size KiB, of at most $LIMIT_KIB" test "$size" -le $LIMIT_KIB
done_testing
