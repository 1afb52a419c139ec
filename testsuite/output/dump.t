#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap dump, and the program's handling of what people type, on synthetic traces.
# shellcheck source=testsuite/lib/traces.sh
. "$(dirname "$0")/../lib/traces.sh"

synthesize story story.ibt
synthesize every every.ibt
synthesize steady steady.ibt 50000
events() { "$IBTAP" dump --json "$@" story.ibt | jq -rs 'map(.event) | join(" ")'; }
line() { "$IBTAP" dump "${@:2}" story.ibt | sed -n "$1p"; }

is "$(line 3 --json)" '{"ts":5000001000,"event":"post_send","side":"kernel","cpu":1,"device":"rxe0","owner":"synthetic","pid":0,"wr_id":"0xffffffffffffffff","remote_addr":"0x7f0040080000","length":4096,"qp_num":419,"opcode":"RDMA_WRITE","send_flags":"SIGNALED|INLINE|0x400","num_sge":1,"index":0,"rkey":22136,"sges":[{"addr":"0x7f0000080000","length":4096,"lkey":4660}]}' \
	'a post as JSON, without its absent fields'
is "$(line 4)" '0.000002000 k1 rxe0 synthetic  post_send  qp=419 RDMA_WRITE SIGNALED wr_id=0x2 length=4096 rkey=0x5678' 'and as text'
like "$(line 4 -v)" 'remote_addr=0x7f0040003000 .* sge=0x7f0000003000\+4096/0x1234$' '--verbose shows the rest'
is "$(line 2 --json | jq -c .stack)" '["write_done","0x2000"]' 'a stack has the names that are known'
is "$(line 5 --json | jq -r .handler)" write_done 'and so has a handler'
is "$(line 8 --json | jq -r .status)" 77 'a status without a name keeps its number'

is "$(line 9 --json | jq -c '.text | explode')" '[34,92,10,27,91,50,74,155,8238,65533,65533,65533,233]' \
	'hostile text stays text in JSON'
is "$(line 9 | sed 's/.* mark *//')" '"\\\x0a\x1b[2J\xc2\x9b\xe2\x80\xae\xff\xc0\xafé' 'and on a terminal'
count=$("$IBTAP" dump --json every.ibt | tee every.json | jq -s length)
is "$count/$("$IBTAP" dump -v every.ibt | tee every.txt | wc -l)" "$(wc -l <every.json)/$count" \
	'events of random bytes are one valid line each'
ok 'in UTF-8' iconv -f UTF-8 -t UTF-8 -o /dev/null every.json every.txt
is "$(cat every.json every.txt | LC_ALL=C grep -caP '[\x00-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]')" 0 'with no control character'
is "$(jq -c --stream 'select(length == 2) | .[0] | select(length == 1) | .[0]' every.json | awk '
	$0 == "\"ts\"" { delete seen } seen[$0]++ { twice++ } END { print twice + 0 }')" 0 'and no key twice'

is "$(events --qp 0x1A3 --event Completion)" 'completion completion loss' 'filters by QP and event; the loss stays'
is "$(events --status error)" 'completion loss completion' 'by any error'
is "$(events --status ibv_wc_rem_access_err,0)" 'completion completion loss' 'by statuses as people type them'
is "$(events --pid 42)" 'loss mark' 'by pid'
is "$(events --owner SYNTHETIC --device rxe0 --device rxe1 --from 0.5s)" completion 'by owner, device and time'
is "$(events --from 2us --to @5000003500)" 'post_send completion' 'a time may be a ts'
is "$(events --from 1.2ms --to 1500us)" loss 'a loss shows in any window that it took events from'

like "$(outcome dump --qp 12x story.ibt)" "--qp takes a number.*'12x'.*status 2" 'a wrong number is named'
like "$(outcome dump --from 5parsecs story.ibt)" "'5parsecs'.*status 2" 'a wrong time'
like "$(outcome dump --event post story.ibt)" "'post'.*post_send.*status 2" 'a wrong name, with the right ones'
like "$(outcome dump --qp)" '--qp needs a value.*status 2' 'a missing value'
like "$(outcome dump --bogus story.ibt)" "unknown option '--bogus'.*status 2" 'an unknown option'
like "$(outcome $'bo\033gus')" "unknown command 'bo.x1bgus'.*status 2" 'an unknown command, safely'
like "$(outcome dump)" 'name a trace file.*status 2' 'no file'
like "$(outcome dump missing.ibt)" 'missing.ibt: No such file.*status 1' 'a missing file'
like "$(outcome dump /dev/zero)" 'not an ibtap trace.*status 1' 'endless zeros'
like "$("$IBTAP" dump story.ibt --help)" '^Usage: ibtap dump.*Examples:' '--help, anywhere'

is "$("$IBTAP" dump - < <(cat steady.ibt) | wc -l)" 100001 'a trace from a pipe'
is "$("$IBTAP" dump --json story.ibt steady.ibt | jq -sc '[length, (map(.ts) | . == sort), .[0].host]')" '[100010,true,"lab"]' \
	'several files are merged'
head -c 100000 steady.ibt >cut.ibt
like "$(outcome dump cut.ibt)" 'cut.ibt: cut short.*[0-9]+ events are missing.*status 0' 'a cut file says what it lacks'
dump_into_head() { { "$IBTAP" dump steady.ibt; echo "status $?" >&2; } | head -n 1 >/dev/null; }
is "$(dump_into_head 2>&1)" 'status 141' 'a closed pipe ends it quietly'
is "$(trap '' PIPE && dump_into_head 2>&1)" 'status 0' 'also where SIGPIPE is ignored'
like "$("$IBTAP" dump steady.ibt 2>&1 >/dev/full || echo "status $?")" 'No space left.*status 1' 'a full disk is an error'

is "$(sed -n '/^## Events$/,$p' "$SRCDIR/docs/trace-format.md")" "$("$BUILDDIR/testsuite/trace/format_tables")" \
	'the tables in docs/trace-format.md are current (make update-format-page)'
done_testing
