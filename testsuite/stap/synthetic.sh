# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# A synthetic machine: a root of made-up kernel files, and mocks of stap and staprun that load nothing.
# shellcheck shell=bash disable=SC2016 # the mocks expand their own variables

root=$SCRATCH/root
release=9.9-synthetic
build=$root/lib/modules/$release/build
runtime=$root/usr/share/systemtap/runtime
umask 022

# put FILE LINE...
put() {
	mkdir -p "${1%/*}"
	printf '%s\n' "${@:2}" >"$1"
}

# mock NAME LINE...
mock() {
	put "$root/usr/bin/$1" '#!/bin/bash' "PATH='$PATH'" "${@:2}"
	chmod +x "$root/usr/bin/$1"
}

# compile_c FILE LINE...
compile_c() {
	mkdir -p "${1%/*}"
	# shellcheck disable=SC2086 # CC may hold options
	printf '%s\n' "${@:2}" | ${CC:-cc} -xc -c -o "$1" -
}

# Run by the mock of stap: an object file with the two sections that ibtap reads.
mock_compile() {
	local mark

	mark=$(printf '%s\n' "$@" | sed -n 's/^--modinfo=//p')
	compile_c ./ibtap_recorder.ko \
		"__attribute__((section(\".modinfo\"))) char info[] = \"$mark\\0vermagic=$release SMP\";" \
		'__attribute__((section(".gnu.linkonce.this_module"))) char module[256] = "\0\0ibtap_recorder";'
	chmod 666 ibtap_recorder.ko
}

# Starts over with a machine on which everything is in order.
healthy_machine() {
	rm -rf "$root"
	put "$root/proc/sys/kernel/osrelease" "$release"
	put "$root/proc/sys/kernel/version" '#1 synthetic'
	put "$root/proc/modules" ''
	put "$root/sys/class/infiniband/rxe7/node_type" '1: CA'
	put "$build/include/linux/module.h" ''
	put "$build/include/rdma/ib_verbs.h" 'struct ib_qp { int a; };'
	put "$build/include/generated/utsversion.h" '#define UTS_VERSION "#1 synthetic"'
	put "$build/Module.symvers" ''
	put "$build/.config" '#' 'CONFIG_CC_VERSION_TEXT="x86_64-linux-gnu-gcc-99 (synthetic)"' \
		CONFIG_{MODULES,MODULE_UNLOAD,KALLSYMS,KPROBES,KRETPROBES,RELAY,PROC_FS,UPROBES,TRACEPOINTS}=y
	put "$build/include/trace/events/block.h" ''
	put "$runtime/transport/transport.c" 'kallsyms_lookup_name("uprobe_unregister")'
	put "$runtime/stp_task_work.c" 'typeof(&task_work_cancel)' '#define task_work_cancel x' 'lookup("task_work_cancel")'
	mkdir -p "$root/usr/share/systemtap/tapset" "$root/home"
	mock make
	mock gcc
	mock staprun 'exit 1'
	mock stap "echo \"\$*\" >>'$root/stap.log'" "release=$release CC='${CC:-cc}'" "$(declare -f compile_c mock_compile)" \
		'[[ $* != *-mibtap_recorder* ]] || mock_compile "$@"' 'echo "${SYSTEMTAP_TAPSET-}|$*"'
}

# The misfits that Debian 13 and Debian 12 have.
redefine_count_args() {
	put "$build/include/linux/args.h" '#define __COUNT_ARGS(_0, _12, _13, _14, _15, _n, X...) _n'
	echo '#define COUNT_ARGS(X...)' >>"$root/usr/bin/stap"
}
split_uprobe_unregister() { put "$build/Module.symvers" $'0x0\tuprobe_unregister_nosync\tvmlinux'; }
rename_task_work_cancel() { put "$build/include/linux/task_work.h" 'void *task_work_cancel_func(void *);'; }

# synthetic ARGUMENT...: ibtap on that machine. Prints both its streams, then its status.
synthetic() {
	env -u SYSTEMTAP_DIR -u SYSTEMTAP_TAPSET -u SYSTEMTAP_RUNTIME -u XDG_DATA_DIRS -u SUDO_UID \
		IBTAP_SYSROOT="$root" IBTAP_CACHE_DIR="$root/cache" HOME="$root/home" PATH="$root/usr/bin" "$IBTAP" "$@" 2>&1
	echo "status $?"
}
