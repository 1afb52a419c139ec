#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# ibtap selftest on soft-RoCE. analysis/iwarp.t runs it on siw.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"

says() { "$@" 2>&1; echo "status $?"; }

beside_a_stranger() {
	local stranger

	cp "$(command -v ib_write_bw)" /tmp/stranger
	/tmp/stranger -x 1 -D 600 &>/dev/null &
	stranger=$!
	lab-await-port 18515 "$stranger"
	like "$(says ibtap selftest)" '^Testing rxe0 port 1: RoCE.*will hold.*RESULT.*ok +kernel: QPs made.*recorded +[0-9]+ ns \([-+].*All 26 checks passed.*status 0$' \
		'as root it says what the file will hold, passes on both sides, and measures'
	ok '... and another program lives on' kill "$stranger"
	like "$(<ibtap-selftest.txt)" 'system: Debian.*ok	vendor OFED.* k[01] rxe0 ibtap-traffic\[[0-9]+\] qp_create' "the file has the system, doctor's checks and the events"
	lacks '... and nothing of that program' -e stranger -e "\\[$stranger\\]" <ibtap-selftest.txt
}

without_a_compiler() {
	mkdir tools
	ln -s "$(command -v ibtap)" "$(command -v stap)" "$(command -v staprun)" tools
	like "$(says env PATH="$PWD/tools" ibtap selftest -o cached.txt)" 'All 26 checks passed.*status 0$' \
		'with no compiler, the cached recorder serves the kernel side'
	like "$(says env PATH="$PWD/tools" IBTAP_CACHE_DIR=/root/empty-cache ibtap selftest -o uncached.txt)" \
		'skipped +kernel +make is not installed.*All 22 checks passed.*status 0$' '... and without one, that side is skipped'
}

guest() {
	cd /tmp || exit
	beside_a_stranger
	without_a_compiler
	like "$(says runuser -u user1 -- env -C /home/user1 ibtap selftest --device ' RXE0:1 ' -o mine.txt)" \
		'skipped +kernel +[^ ].*All 22 checks passed.*Wrote mine.txt.*status 0$' 'an ordinary user gets all but the kernel side'
	like "$(says env LD_PRELOAD=/opt/ibtap-lab/bin/extra_post.so ibtap selftest --user -o wrong.txt)" \
		'FAILED +ibv_post_send: requests +301, and not 300.*FAILED +ibv_post_send: bytes written +249856, and not 245760.*2 of 22 checks failed.*status 1$' \
		'one request too many fails it'
	like "$(<wrong.txt)" 'FAILED	ibv_post_send: requests' '... and the file says so'
	like "$(says ibtap selftest --device mlx5_0)" 'there is no device mlx5_0; this host has: rxe0.status 1$' 'a device that is not there'
	like "$(says ibtap selftest --device rxe0/2)" 'no port 2 is active.*status 1$' 'a port that is not there'
	like "$(says ibtap selftest --gid-index 9)" 'rxe0 has no GID at index 9.status 1$' 'a GID that is not there'
	like "$(says ibtap selftest -o /none/file)" '^ibtap: error: cannot write /none/file.*status 1$' 'a file that cannot be written is refused at once'
	like "$(says ibtap selftest --device rxe0,rxe1)" "one device's name.*status 2$" 'two devices are wrong use'
	like "$(says ibtap selftest rxe0)" 'with --device.*status 2$' 'a bare name is wrong use'
	rdma link delete rxe0
	like "$(says ibtap selftest)" 'there is no RDMA device.*status 1$' 'a host without a device'
	lacks 'it leaves no folder behind' -E '^ibtap-selftest-' < <(ls /tmp)
}

run_in_guest --timeout 600
