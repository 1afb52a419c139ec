# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# One boot of the guest: its initrd, QEMU, and the verdict on the kernel's log.
# shellcheck shell=bash disable=SC2034,SC2154 # the variables are shared with run and common.sh

readonly KERNEL_TROUBLE='-\[ cut here \]-|WARNING: (CPU|.* at )|BUG:|kernel BUG|Oops|general protection fault|Kernel panic|blocked for more than|detected stall|UBSAN:'
# Emulated, a fifth level of page tables and the "fast" string instructions only cost time.
readonly TWO_CPUS=(-accel 'tcg,thread=single' -smp 2 -cpu 'max,la57=off,erms=off,fsrm=off')

# Everything that the guest always needs goes into the initrd uncompressed: xz is slow under emulation.
build_initrd() {
	local tree=$base/initrd module name

	rm -rf "$tree"
	mkdir -p "$tree"/{modules,dev,new}
	cp "$(find "$guest_root/usr/bin" -name busybox)" "$tree/busybox"
	chroot "$base/root" /usr/sbin/modprobe -S "$kernel" --ignore-install --show-depends -a "${boot_modules[@]}" |
		awk '$1 == "insmod" && !seen[$2]++ { print $2 }' | while read -r module; do
		name=${module##*/}
		name=${name%%.*}.ko
		xz -dcf "$base/root$module" >"$tree/modules/$name"
		echo "$name"
	done >"$tree/modules/order"
	(cd "$tree" && find . | cpio --quiet -o -H newc) >"$initrd"
	rm -rf "$tree"
}

need_initrd() {
	boot_modules=(virtio_pci virtio_blk virtio_console ext4 9pnet_virtio 9p dummy configfs rdma_rxe rdma_ucm ib_uverbs)
	initrd=$base/initrd-$(digest <<<"${boot_modules[*]}")
	once "$initrd.done" build_initrd
}

# The job reaches the guest as a second archive behind the initrd.
pack_job() {
	mkdir "$run/job"
	cp "$lab/guest/initrd-init" "$run/job/init"
	cp "$lab/guest/init" "$run/job/lab-init"
	cp -a "$base/stapconf/seed" "$run/job/lab-stap"
	{
		cat "$lab/guest/environment"
		printf '%s=%q\n' dir "$inner_dir" address "$address" peer "$peer" driver "$driver" systemd "$systemd"
		printf 'command=(%s)\n' "$(LC_ALL=C printf '%q ' "${command[@]}")"
	} >"$run/job/lab-job"
	{ cat "$initrd"; (cd "$run/job" && find . -mindepth 1 | cpio --quiet -o -H newc); } >"$run/initrd"
}

# A virtio port that ends in a file. Files never push back, so the output is whole by the time QEMU exits.
add_port() {
	: >"$run/$1"
	qemu+=(-chardev "file,id=$1,path=$run/$1" -device "virtserialport,chardev=$1,name=$1")
}

describe_machine() {
	local emulator=(qemu-system-x86_64 -m 2048 "${cpus[@]}") console=ttyS0
	local options='loglevel=5 panic=-1 oops=panic softlockup_panic=1 sysctl.kernel.hung_task_panic=1'
	# On a busy host the guest's CPUs stand still for seconds, which is no lockup.
	options+=' watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120 no_timer_check tsc=reliable'
	options+=" $mitigations cryptomgr.notests"
	# init starts the second CPU, once testsuite/workloads/modules/stale_breakpoints.c has made that safe.
	[[ ${cpus[*]} != *multi* ]] || options+=' maxcpus=1'
	options+=${online:+ maxcpus=$online}
	# QEMU translates code anew for each address: with random ones, a program takes three times as long to start.
	options+=' norandmaps'
	# The shared folder may lie in /tmp.
	options+=${systemd:+ systemd.mask=tmp.mount systemd.mask=systemd-tmpfiles-setup.service}
	# It can also spoil the guest's measuring of its TSC, which is the host's: two BogoMIPS are one MHz.
	[[ ${cpus[*]} = *icount* ]] ||
		options+=$(awk '$1 == "bogomips" { printf " tsc_early_khz=%d", $3 * 500; exit }' /proc/cpuinfo)

	# This model has no pointer authentication, which is very slow to emulate.
	[ "$architecture" = amd64 ] ||
		emulator=(qemu-system-aarch64 -m 2048 -machine virt -accel 'tcg,thread=single' -smp 2 -cpu neoverse-n1) console=ttyAMA0

	qemu=("${emulator[@]}" -nodefaults -no-user-config -display none -no-reboot
		"${network[@]}" -serial "file:$run/console"
		-kernel "$base/root/boot/vmlinuz-$kernel" -initrd "$run/initrd" -append "console=$console $options"
		-drive "file=$base/root.img,format=raw,if=virtio,snapshot=on"
		-drive "file=$layer/disk.img,format=raw,if=virtio,snapshot=on"
		-fsdev "local,id=dir,path=${dir//,/,,},security_model=none,multidevs=remap"
		-device 'virtio-9p-pci,fsdev=dir,mount_tag=dir' -device virtio-rng-pci -device virtio-serial-pci
		-chardev 'stdio,id=stdin,signal=off' -device 'virtserialport,chardev=stdin,name=stdin')
	[ -z "$vendor" ] || qemu+=(-drive "file=$vendor/disk.img,format=raw,if=virtio,snapshot=on")
	add_port stdout
	add_port stderr
	add_port status
}

# Streams a port's file until QEMU is gone. When the reader has left, so can the guest.
relay() { tail -c +1 -f -s 0.1 --pid="$machine" "$run/$1" || { : >"$run/unread"; kill "$machine" 2>/dev/null; }; }

stop_machine() {
	[ -z "${machine-}" ] || { kill "$machine"; wait "$machine"; } 2>/dev/null || true
	[ -z "${feeder-}" ] || kill "$feeder" 2>/dev/null || true
	machine='' feeder=''
}

# Sets $machine_status.
boot() {
	local input relays=()

	pack_job
	describe_machine
	# QEMU would change the modes of our own stdin, so it gets a pipe. A terminal is left alone.
	exec {input}< <([ -t 0 ] || exec cat 2>/dev/null)
	feeder=$!
	# The parent-death signals end QEMU even if this script gets SIGKILL.
	setpriv --pdeathsig TERM timeout --foreground -k 10 "$timeout" setpriv --pdeathsig KILL "${qemu[@]}" \
		<&"$input" >"$run/qemu" 2>&1 &
	machine=$!
	exec {input}<&-
	relay stdout &
	relays+=($!)
	relay stderr >&2 &
	relays+=($!)
	machine_status=0
	wait "$machine" || machine_status=$?
	machine=
	wait "${relays[@]}" || true
	stop_machine
}

# fail STATUS MESSAGE: keeps the console log and exits.
fail() {
	local log=$cache/logs/$distro-${run##*/}.log

	say "$2"
	mkdir -p "$cache/logs"
	find "$cache/logs" -type f -mtime +7 -delete
	cat "$run/console" "$run/qemu" 2>/dev/null | tr -d '\r' >"$log" || true
	{ grep -aE -m1 -B3 -A50 -e "$KERNEL_TROUBLE" "$log" || tail -n 25 "$log"; } | cat -v | sed 's/^/  | /' >&2
	say "the console log is $log"
	exit "$1"
}

# Sets $status to the command's, or exits with one of the lab's own.
judge_boot() {
	! grep -qsaE -e "$KERNEL_TROUBLE" "$run/console" || fail "$EXIT_KERNEL" "the guest's kernel reported a fault"
	[ "$machine_status" != 124 ] || fail "$EXIT_TIMEOUT" "the guest did not finish within $timeout s (see --timeout)"
	[ ! -e "$run/unread" ] || exit $((128 + 13)) # as if by SIGPIPE
	read -r status <"$run/status" || fail "$EXIT_LAB" "the guest stopped before the command had ended"
}

# Sets $run to a new folder for one boot's files.
new_run() {
	run=$cache/runs/$(date +%Y%m%d-%H%M%S)-$$-$RANDOM
	hold "$run"
	mkdir "$run"
	prune "$cache/runs" 60
}

end_run() {
	stop_machine
	[ -z "${run-}" ] || rm -rf "$run" "$run.held"
}

seed_stapconf() (
	say "running stap's kernel feature tests ahead (once; a minute)"
	dir=$base/stapconf inner_dir=/mnt/dir cpus=("${TWO_CPUS[@]}") network=(-nic none) peer='' systemd='' timeout=900
	command=(/opt/ibtap-lab/src/testsuite/lab/guest/seed-stapconf name)
	mkdir -p "$dir/seed"
	"${entry[@]}" "$layer/root" "$dir" "$inner_dir" -- "${command[0]}" make
	[ -e "$dir/stapconf.h" ] || exit 0
	trap end_run EXIT
	new_run
	boot
	judge_boot
	exit "$status"
)

# stap's key holds the flags that ibtap gives to make.
need_stapconf() {
	once "$base/stapconf/done${clean:+-clean}-$(grep '^#define' "$lab/../../runtime/stap/workarounds.h" | digest)" seed_stapconf
}
