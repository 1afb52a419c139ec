#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The preloaded library and its recorder, on a synthetic libibverbs whose provider does nothing.
# shellcheck disable=SC2016 # the variables in single quotes are jq's, or another shell's
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=testsuite/lib/programs.sh
. "$(dirname "$0")/../lib/programs.sh"

library=$BUILDDIR/.libs/libibtap-preload.so
cd "$SCRATCH" || exit 1
{ compile_mock && compile_on_mock scenarios && compile_on_mock bad_rings -I"$SRCDIR/runtime" &&
	compile_user late_binding late_binding.c; } || bail_out 'the programs compile'

# record NAME ARGUMENT...: leaves the command's stdout in $output, and checks that it ends with $expected.
record() {
	output=$("$IBTAP" record --user -o "$1.ibt" "${@:2}" 2>"$1.log")
	is $? "${expected:-0}" "$1: the exit status" || diag "$(cat "$1.log")"
	decode "$1"
}

scenario() { record "$1" "${@:2}" -- ./scenarios "$1"; }
bad_input() { record "$1" --buffer-size 64K -- ./bad_rings "$1"; }
notices() { query "$1" 'of("notice") | map("\(.kind): \(.text)") | join("\n")'; }

lacks 'the library needs libc alone' -Ev 'lib(c|dl|pthread)\.so|ld-linux|ld64' < <(readelf -d "$library" | grep NEEDED)
lacks 'and exports nothing of its own' -Ev ' (ibv_|rdma_|verbs_open|[a-z0-9]+dv_|dlv?sym|dlopen$|dl_iterate_phdr$|mlockall$|P?MPI_Abort$)' \
	< <(nm -D --defined-only "$library" | grep ' T ')
is "$(readelf -n "$library" | sed -n 's/^ *Name: //p' | sort -u | xargs)" 'completion post_recv post_send' 'it has the markers'
ok 'it works with no recorder' env LD_PRELOAD="$library" ./scenarios plain

scenario plain
is "$(query plain 'of("post_send")[9] | [.device, .owner, .wr_id, .opcode, .length, .rkey, .remote_addr, .sges]')" \
	'["mock0","scenarios","0x9","RDMA_WRITE",4096,6,"0x119000",[{"addr":"0x19000","length":4096,"lkey":5}]]' 'a request'
is "$(query plain 'of("post_refused") | map([.index, .requests, .wr_id])')" '[[1,3,"0xffffffffffffffff"]]' 'a refusal'
is "$(query plain '[total("empty_polls"; .count), count("empty_polls") < 100, count("completion")]')" '[3000000,true,1]' \
	'empty polls are counted, in a few records'
is "$(query plain '[count("device_open"), count("mr_reg"), count("cq_create")]')" '[1,2,2]' 'a verb inside a verb counts once'
line=$(grep -n 'ibv_reg_mr(pd, &pd' "$workloads/scenarios.c")
is "$(query plain 'of("mr_reg")[0].stack[0]')" "inlined_register (scenarios.c:${line%%:*})" "a stack starts at the program's own line"

compile_user early_end.so early_end.c -shared -fPIC
LD_PRELOAD=$PWD/early_end.so record early_end -- ./scenarios plain
is "$(query early_end '[count("mr_reg"), count("completion")]')" '[2,1]' 'no ring is lost if its socket reports its end before its offer'

cp scenarios replaced
# The puller is stopped, or it might read the names first.
record replaced -- bash -c 'kill -STOP $PPID && ./replaced plain && cp bad_rings replaced; kill -CONT $PPID'
like "$(query replaced 'of("mr_reg")[0].stack[0]')" '^replaced\+0x[0-9a-f]+$' 'a file with another build id gives no names'

scenario refused_unread
is "$(query refused_unread '[(of("post_send")[0] | .num_sge, .length), count("post_refused"), total("skipped"; .count)]')" \
	'[20,null,2,1]' 'SGEs that do not exist, and a chain that loops'

scenario vendors
is "$(query vendors '[count("post_send"), of("post_refused")[].requests]')" '[1000,500]' 'a provider may swap wr_complete'
is "$(query vendors 'of("completion") | map(.status)')" '["SUCCESS","RETRY_EXC_ERR"]' 'two providers in one process'
is "$(query vendors 'of("qp_create")[0].qp_num as $qp | of("notice") | map([.kind, if .qp_num == $qp then "own" else .qp_num end])')" \
	'[["NOT_VISIBLE","own"],["NOT_VISIBLE",42]]' 'direct verbs whose rings cannot be read get a notice for each QP'
like "$(cat vendors.log)" 'direct verbs are not visible' 'and a line on stderr'
like "$(notices vendors)" "direct verbs are not visible.*its rings are not in the host's memory" 'each with its reason'

scenario vendor_keys
is "$(query vendor_keys 'map(select(.event | test("^(mr_|notice)")) | [.event, .lkey, .length])')" \
	'[["mr_reg",13056,4096],["mr_reg",17408,null],["mr_dereg",17408,null]]' "mlx5's own keys are seen, once each"

scenario out_of_sight
like "$(notices out_of_sight)" $'^KEYS_HIDDEN: [^\n]*made through DEVX takes later[^\n]*\nNOT_VISIBLE: [^\n]*FI_EFA_USE_DATA_PATH_DIRECT=0' \
	"DEVX's keys that may change get one notice, and so does EFA's direct path, with the fix"
lacks '... and the report does not ask for a recording' 'start it with' < <("$IBTAP" report out_of_sight.ibt)

scenario rare
is "$(query rare 'of("post_send") | map([.opcode, .rkey, .remote_addr])')" \
	'[["SEND_WITH_INV",1,null],["LSO",null,null],["ATOMIC_WRITE",3,"0x30"],["FLUSH",4,"0x40"]]' 'the rarer builders'
is "$(query rare '[(of("completion")[] | .wr_id), all(of("completion")[]; .qp_num == null), total("empty_polls"; .count)]')" \
	'["0x1","0x2","0x3",true,1]' 'start_poll and next_poll, on a CQ that will not give QP numbers'
is "$(query rare 'map(select(.event | test("^mr_")) | "\(.event) \(.mr_type // "-") \(.iova // "-")") | join(", ")')" \
	'mr_reg DM 0x0, mr_reg DMA 0x0, mr_reg USER 0x2000, mr_dereg - -, mr_reg USER 0x3000' 'the rarer ways to register'

compile_user sanitized scenarios.c -fsanitize=address -pthread -L. -lmock -Wl,-rpath,"$PWD"
record sanitized -- env ASAN_OPTIONS=detect_leaks=0 ./sanitized three
is "$(query sanitized 'count("post_send")')" 3 'a program built with AddressSanitizer, whose script sets ASAN_OPTIONS'
# The synthetic libibverbs has leaks of its own.
echo 'leak:mock_verbs.c' >suppressions
leak_check() { LSAN_OPTIONS=suppressions=suppressions:print_suppressions=0 "$@" sh -c './sanitized three && ./sanitized family' 2>&1; echo "status $?"; }
is "$(leak_check env) | $(leak_check "$IBTAP" record --user -q -o leaks.ibt --)" 'status 0 | status 0' 'LeakSanitizer finds no leak of ours'
compile_user overflow overflow.c -fsanitize=address
# ending COMMAND...: how the overflow ends with its own options, and with a script's.
ending() { "$@" sh -c './overflow; echo $?; ASAN_OPTIONS=exitcode=43 ./overflow; echo $?' 2>&1 | grep -oE '^[0-9]+$|ERROR: [^ ]+ [^ ]+' | xargs; }
is "$(ending env)" 'ERROR: AddressSanitizer: heap-buffer-overflow 42 ERROR: AddressSanitizer: heap-buffer-overflow 43' 'an overflow, untraced'
is "$(ending "$IBTAP" record --user -o overflow.ibt --)" "$(ending env)" "... and recorded: the program's options and the script's hold"
is "$(ending env LD_PRELOAD="$library")" "$(ending env)" '... and with the library preloaded by hand'

cp libmock.so libbundled-1234.so
record late -- ./late_binding ./libbundled-1234.so
is "$(query late '[count("post_send"), count("mr_reg"), count("modify_qp"), count("mr_dereg")]')" '[3,1,6,1]' 'dlopen and dlvsym'

scenario threads
is "$(query threads 'of("post_send") | group_by(.tid) | tally(length)')" '64 500' '64 threads'
ok "in bounded memory (rings and MiB: $output)" test "${output#* }" -le 180
scenario short_threads
is "$(query short_threads '[count("post_send"), count("qp_destroy"), count("loss")]')" '[10000,2000,0]' '2,000 short-lived threads'
is "${output% *}" 3 'share the same rings'

scenario family
is "$(query family 'of("post_send") | group_by(.pid) | map(length) | sort')" '[5,5,7]' 'fork, _Fork and exec'
is "$(query family '.[0].pid as $p | map(select(.pid == $p).event | select(test("process"))) | join(" ")')" \
	'process_start process_exit process_start process_exit' 'an exec ends one program and starts another'
expected=137 scenario killed
is "$(query killed '[count("post_send"), count("process_exit")]')" '[3,1]' "a killed program's last events are kept"
scenario signals
is "$(query signals 'count("post_send") + total("skipped"; .count)')" "$output" 'posts from signal handlers are recorded or counted'
scenario daemon
is "$(query daemon 'count("post_send")')" 3 'a program may clear its environment, close everything and drop its privileges'

scenario no_shared_memory
like "$(notices no_shared_memory)" 'NOT_VISIBLE: process [0-9]+ is not wholly recorded.*File too large' 'no shared memory: said so'
scenario no_descriptors
is "$(query no_descriptors 'total("skipped"; .count)')" 3 'no descriptors: the calls are counted'
scenario flood --buffer-size 64K
is "$(query flood '[count("post_send") + total("loss"; .count), count("loss") > 0, count("qp_create")]')" '[100001,true,2]' \
	'a stopped recorder: the loss is exact, and spares the control events'
{ output=$("$IBTAP" record --user -o orphan.ibt -- bash -c 'echo "${IBTAP_RECORDER##* }"; exec ./scenarios orphan'); } 2>/dev/null
like "$output" 'unharmed$' 'a program outlives its killed recorder'
socket=${output%%$'\n'*}
[ ! -S "$socket" ] || rm -r "${socket%/rings}"

scenario clock
is "$(query clock 'def hex: ltrimstr("0x") | explode | reduce .[] as $c (0; . * 16 + $c - (if $c > 96 then 87 else 48 end));
	of("post_send") | map([(.wr_id | hex), .ts]) as $p
	| [range(1; length) | select($p[.][1] < $p[.][0] - 1000 or $p[. - 1][1] > $p[.][0] + 1000)] | [($p | length), length]')" \
	'[400,0]' 'times agree with CLOCK_MONOTONIC to a microsecond'

record control --control-only -- ./scenarios plain
is "$(query control '[count("post_send"), count("qp_create"), count("skipped")]')" '[0,1,0]' '--control-only'
record filtered --qp 999 -- ./scenarios three
is "$(query filtered '[count("post_send"), count("pd_alloc")]')" '[0,1]' '--qp'
LD_PRELOAD=$PWD/libmock.so record kept -- printenv LD_PRELOAD
like "$output" "^$PWD/libmock.so:/.*/libibtap-preload.so$" 'an existing LD_PRELOAD is kept'
like "$(notices kept)" 'no program used libibverbs' 'a recording with no RDMA in it says so'
echo 'int main(void) { return 0; }' | "${CC:-cc}" -static -x c -o static -
record static -- ./static
is "$(notices static)" 'NOT_VISIBLE: ./static is linked statically, so its verbs calls are not visible' 'a static program'

bad_input false_records
is "$(query false_records '[(map(.event) - ["loss", "notice", "process_state"] | sort), total("loss"; .count)]')" \
	'[["exit_status","post_send","process_exit","process_start"],8]' 'false records are dropped and counted'
is "$(query false_records 'of("post_send")[0] | [.side, .pid != 1, .owner]')" '["user",true,"bad_rings"]' 'a program speaks only for itself'
bad_input false_counts
is "$(query false_counts '[count("post_send"), total("loss"; .count), count("skipped")]')" '[1,0,0]' 'impossible counts are not believed'
bad_input wrong_secret
is "$(query wrong_secret 'map(.event)')" '["notice"]' 'an offer without the secret is ignored'
for name in truncated symlink; do
	bad_input $name
	like "$(notices $name)" 'not sealed shared memory' "$name: the ring is refused"
done
bad_input scribble
is "$(query scribble '[(map(.pid // empty) | unique | length), all(.side == "user"), count("process_exit")]')" '[1,true,1]' \
	'scribbling leaves a whole trace of one process'

if [ "$(id -u)" = 0 ]; then
	as_nobody=(setpriv --reuid 65534 --regid 65534 --clear-groups)
	cp scenarios setuid && chown 65534 setuid && chmod 4755 setuid
	"$IBTAP" record --user -o setuid.ibt -- ./setuid three 2>setuid.log
	like "$(cat setuid.log)" 'is setuid, so its verbs calls are not visible' 'a setuid program'
	cp "$library" . && cp scenarios unreadable && chmod 711 unreadable
	record unreadable -- env LD_PRELOAD="$PWD/${library##*/}" "${as_nobody[@]}" ./unreadable plain
	like "$(query unreadable 'of("mr_reg")[0].stack[0]')" '^unreadable\+0x' 'names come only from files that the traced user can read'
	coproc "$IBTAP" record --user -o wait.ibt -- bash -c 'echo $$; exec ./scenarios wait' 2>/dev/null
	read -r pid <&"${COPROC[0]}" && read -r <&"${COPROC[0]}"
	ring=$(find "/proc/$pid/map_files" -lname '*ibtap-ring*' -print -quit)
	is "$(stat -L -c %a "$ring")" 600 "a ring is its owner's alone"
	like "$("${as_nobody[@]}" head -c 1 "$ring" 2>&1)" 'Permission denied' 'and another user cannot read it'
	echo >&"${COPROC[1]}"
	wait
else
	skip 'the checks between users' 'they need root'
fi
done_testing
