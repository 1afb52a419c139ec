#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# The recorder's life in a real kernel: whoever is killed, no module stays behind. And doctor, for real.
# Needs: lab
# shellcheck source=testsuite/lib/guest.sh
. "$(dirname "$0")/../lib/guest.sh"
# shellcheck source=testsuite/lib/main_job.sh
. "$(dirname "$0")/../lib/main_job.sh"

prepare() {
	openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=test -keyout key.pem -out certificate.pem 2>/dev/null
}

compile() {
	ok 'build -o writes a recorder' ibtap build -r "$LAB_KERNEL" -o recorder.ko
	ok '... which can be signed' "/lib/modules/$LAB_KERNEL/build/scripts/sign-file" sha256 key.pem certificate.pem recorder.ko signed.ko
}

# start NAME [OPTION...]: sets $owner, $puller and $stapio. The command marks the moment of arming, and ends with the puller.
start() {
	rm -f "$1.armed"
	setsid ibtap record --kernel --buffer-size 64K -o "$1.ibt" "${@:2}" -- \
		setpriv --pdeathsig KILL sh -c ": >$1.armed; exec sleep infinity" 2>"$1.err" &
	owner=$!
	wait_for test -e "$1.armed" || bail_out "$1 arms: $(cat "$1.err")"
	puller=$(puller_of "$owner")
	stapio=$(pgrep -P "$puller" -x stapio)
}

finish() {
	kill -TERM "$1"
	wait "$1"
}

killing() {
	start owner
	isnt "$(ps -o sid= -p "$stapio")" "$(ps -o sid= -p "$owner")" 'stapio has a session of its own'
	kill -KILL -- "-$owner"
	wait "$owner" 2>/dev/null
	ok "after SIGKILL of ibtap's process group, the recorder unloads" wait_for no_recorders

	start helper
	kill -KILL "$stapio"
	wait_for no_recorders
	finish "$owner" 2>/dev/null
	is "$?" 143 'after SIGKILL of stapio, record still ends as its command does'
	like "$(cat helper.err)" 'error: .*stapio, was killed by signal 9' '... says what failed'
	silent '... has unloaded the module' recorders
	ok '... and leaves a readable trace' sh -c 'ibtap dump helper.ibt >/dev/null 2>&1'
}

orphans() {
	local first orphan live

	start first
	first=$owner live=$(recorders)
	start both
	is "$(recorders | wc -l)" 2 'two recorders run at once'
	orphan=$(recorders | grep -vx "$live")
	kill -STOP "$puller"
	kill -KILL "$stapio" "$puller"
	wait "$owner" 2>/dev/null
	ok 'SIGKILL of both leaves an orphan' wait_for grep -qx 0 "/sys/module/$orphan/refcnt"
	echo $((puller - 1)) >/proc/sys/kernel/ns_last_pid
	sleep infinity &
	is "$!" "$puller" "... and another process takes its owner's pid"

	# Detached and ownerless, as one that a user has loaded by hand.
	staprun -L ./ibtap_recorder.ko ibtap_buffer_size=65536 2>/dev/null
	record_reads 'beside three others' "$disk" next.ibt --kernel 2>next.err
	like "$(cat next.err)" "unloaded $orphan," 'the next run clears the orphan'
	is "$(recorders | sort | xargs)" "$live ibtap_recorder" '... and spares the live recorder, and one loaded by hand'
	staprun -d ibtap_recorder
	finish "$first"
	is "$(count_events first.ibt '.event == "post_send" and .length == 20480 and .opcode == "RDMA_WRITE"')" 16 \
		'the live one has seen the same reads'
	silent 'no module or file stays behind' eval 'recorders && ls /run/ibtap'
}

# refuses NAME MODULE REGEX
refuses() { like "$(ibtap record --kernel -o no.ibt --module "$2" -- true 2>&1; echo "status $?")" "$3.*status 1\$" "$1"; }

modules() {
	mkdir tools
	ln -s /usr/bin/{ibtap,staprun,sh,dd,jq} tools
	cp ibtap_recorder.ko any-name.ko
	PATH=$PWD/tools record_reads 'with --module, and no stap or compiler' "$disk" module.ibt --kernel --module any-name.ko
	LC_ALL=C sed "s/vermagic=./vermagic=0/" any-name.ko >other.ko
	refuses 'a recorder for another kernel is refused' other.ko "built for kernel 0[^ ]*, and this is .*ibtap build -r"
	refuses '... and another module' "$LAB_MODULES/lab_warn.ko" 'not an ibtap recorder'
}

users() {
	like "$(runuser -u user1 -- ibtap record --kernel -o /tmp/user1.ibt -- true 2>&1)" \
		'stapusr and stapdev.*usermod -aG stapusr,stapdev user1' 'a user gets the fix'
	usermod -aG stapusr,stapdev user1
	ok '... and with it can record' runuser -u user1 -- \
		ibtap record --kernel --buffer-size 64K --module any-name.ko -o /tmp/user1.ibt -- true
}

doctor() {
	local report

	report=$(ibtap doctor)
	is "$?" 0 'doctor finds no miss'
	like "$report" 'ok +devices +rxe0.ok +drivers +covered: rdma_rxe.ok +memlock' '... finds the device and its driver'
	like "$report" 'ok +probe +the recorder loaded, armed 1 driver' '... loads a probe'
	is "$(cat /proc/sys/debug/kprobes-optimization /proc/sys/kernel/kptr_restrict | xargs)" '1 0' \
		"the recorder leaves the machine's settings alone"
}

# The kernel does not know the key, and loads such a module until it is locked down.
signing() {
	start signed --module signed.ko
	refuses 'a signed recorder runs once at a time' signed.ko 'once at a time'
	is "$(recorders) $(grep -c error signed.err)" 'ibtap_recorder 0' '... and the first goes on'
	finish "$owner"
	mount -t securityfs none /sys/kernel/security
	echo integrity >/sys/kernel/security/lockdown
	refuses 'under lockdown, record gives the fix' any-name.ko 'only signed modules.*fix: sign the recorder'
	refuses '... also for an unknown key' signed.ko "does not trust the recorder's signature"
}

guest() {
	mkdir /tmp/work
	install -m 644 recorder.ko /tmp/work/ibtap_recorder.ko
	install -m 644 signed.ko /tmp/work
	cd /tmp/work || exit
	disk=$(lab-nvme up)
	doctor
	killing
	orphans
	modules
	users
	signing
}

run_in_guest --timeout 900
