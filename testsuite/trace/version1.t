#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Every later ibtap must read version1.ibt, which is real: rping on soft-RoCE, recorded on both sides in the lab.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"

sample=$SRCDIR/testsuite/trace/version1
"$IBTAP" dump --json "$sample.ibt" >dump.json 2>messages
is "$? $(<messages)" '0 ' 'it opens whole'
ok 'and gives the same events' diff <(jq -cS . "$sample.json") <(jq -cS . dump.json)
is "$(jq -sc 'map(select(.event == "post_send" and .side == "user") | .opcode) | group_by(.) | map([.[0], length])' dump.json)" \
	'[["RDMA_READ",1],["RDMA_WRITE",1],["SEND",4]]' "which are one round of rping's"
done_testing
