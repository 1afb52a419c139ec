#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# Each check of ibtap doctor, its fix, and --fix and --undo, on a synthetic machine.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=testsuite/stap/synthetic.sh
. "$(dirname "$0")/synthetic.sh"

# finds LEVEL CHECK FINDING [FIX]: judges the machine as it is, and makes it healthy again.
finds() {
	like "$(synthetic doctor | grep -A1 -E "^$1 +$2  ")" "$3${4:+.*fix: .*$4}" "$2, $1: $3"
	healthy_machine
}

# refuses NAME FIX ARGUMENT...
refuses() { like "$(synthetic "${@:3}")" "fix: .*$2.*status 1\$" "$1"; }

healthy_machine
like "$(synthetic doctor -r "$release")" 'status 0$' 'a healthy machine passes'
unlike "$(synthetic doctor -r "$release")" 'miss|privileges' '... and -r leaves out the running kernel'
finds ok devices rxe7

rm "$root/usr/bin/stap"
like "$(synthetic doctor)" 'skipped +probe.*status 1$' 'a miss fails, and no probe is tried'
refuses 'build gives the same fix' 'apt install systemtap' build
finds miss stap 'not installed' 'apt install systemtap'
rm "$root/usr/bin/staprun"
finds miss staprun 'not installed' 'apt install systemtap-runtime'
rm -r "$build"
refuses 'stap gives the same fix' "apt install linux-headers-$release" stap -e 'probe begin {}'
refuses '... and so does record' "apt install linux-headers-$release" record --kernel -o "$SCRATCH/no.ibt" -- true
put "$root/etc/redhat-release" ''
finds miss headers "kernel $release" "dnf install kernel-devel-$release"
put "$root/proc/sys/kernel/version" '#0 older'
finds warning headers '"#0 older" is running' reboot
sed -i /KRETPROBES/d "$build/.config"
finds miss 'kernel options' CONFIG_KRETPROBES 'boot a kernel'
rm "$root/usr/bin/make"
finds miss compiler make 'apt install make'
put "$build/.kernelvariables" ''
finds miss compiler x86_64-linux-gnu-gcc-99 'apt install gcc-99'
split_uprobe_unregister
finds warning uprobes uprobe_unregister 'record --user'
sed -i /TRACEPOINTS/d "$build/.config"
finds warning tracepoints CONFIG_TRACEPOINTS 'boot a kernel'
rm -r "$build/include/trace"
finds warning tracepoints 'trace/events is missing' 'install the headers'
redefine_count_args
finds ok tracepoints 'does not compile on this kernel; .ibtap stap. and'

rm -r "$root/proc/modules" "$build"
refuses 'record asks for no headers of a kernel without modules' CONFIG_MODULES record --kernel -o "$SCRATCH/no.ibt" -- true
refuses '... nor does stap' CONFIG_MODULES stap -e 'probe begin {}'
finds miss modules 'cannot load modules' CONFIG_MODULES
put "$root/proc/sys/kernel/modules_disabled" 1
finds miss modules modules_disabled reboot
put "$root/proc/sys/kernel/kptr_restrict" 2
finds warning kptr_restrict 'from 2 to 1' sysctl
put "$root/sys/kernel/security/lockdown" 'none integrity [confidentiality]'
finds miss lockdown 'forbids kprobes' 'lockdown='
put "$root/sys/module/module/parameters/sig_enforce" Y
finds miss lockdown 'only signed' 'sign the recorder'
put "$root/sys/kernel/security/lockdown" 'none [integrity] confidentiality'
mkdir -p "$root/sys/firmware/efi/efivars"
printf '\6\0\0\0\1' >"$root/sys/firmware/efi/efivars/SecureBoot-8be4df61-93ca-11d2-aa0d-00e098032b8c"
finds miss lockdown 'under Secure Boot' mokutil
put "$root/proc/self/status" 'Name: x' $'CapEff:\t00000000a80425fb'
if [ "$EUID" = 0 ]; then finds miss privileges CAP_SYS_MODULE 'on the host'; else healthy_machine; fi
rm -r "$root/sys/class"
finds warning devices 'no RDMA device' 'rdma link add'
like "$(ulimit -Sl 32; synthetic doctor)" 'warning +memlock +[^:]* 32 KiB.*LimitMEMLOCK' 'memlock, warning: 32 KiB'

# user_of_ib_core MODULE FILE C_SOURCE
user_of_ib_core() {
	put "$root/sys/module/ib_core/holders/$1" ''
	compile_c "$root/lib/modules/$release/kernel/$2" "$3"
	gzip "$root/lib/modules/$release/kernel/$2"
	echo "kernel/$2.gz: kernel/ib_core.ko" >>"$root/lib/modules/$release/modules.dep"
}
driver='extern int ib_register_device; int *use = &ib_register_device;'
user_of_ib_core rdma_rxe rdma_rxe.ko "$driver int rxe_post_send, rxe_post_recv, rxe_post_srq_recv, rxe_poll_cq;"
user_of_ib_core nvme_rdma nvme-rdma.ko 'int no_driver;'
finds ok drivers 'covered: rdma_rxe'$'\n'
user_of_ib_core irdma irdma.ko "$driver int irdma_post_send, irdma_post_recv, irdma_poll_cq;"
user_of_ib_core efa efa.ko "$driver int efa_create_qp;"
finds ok drivers 'covered: efa .it has no kernel traffic., irdma'$'\n'
user_of_ib_core irdma irdma.ko "$driver int irdma_post_send, irdma_post_recv, irdma_poll_cq, irdma_post_srq;"
user_of_ib_core efa efa.ko "$driver int efa_create_qp, efa_post_send;"
finds warning drivers 'efa is unknown to the tapset, irdma has no function irdma_post_srq_recv'
user_of_ib_core rdma_rxe rdma_rxe.ko "$driver int rxe_post_send, rxe_post_recv, rxe_post_srq_recv;"
user_of_ib_core new_card new-card.ko "$driver"
finds warning drivers 'new_card is unknown to the tapset, rdma_rxe has no function rxe_poll_cq' ofed_drivers.stp

# vendor_headers FOLDER TEXT
vendor_headers() { put "$root$1/include/rdma/ib_verbs.h" "$2"; }
install_vendor() { put "$root/lib/modules/$release/modules.dep" 'updates/dkms/ib_core.ko: updates/dkms/mlx_compat.ko'; }
for tree in "/usr/src/ofa_kernel/x86_64/$release" "/usr/src/ofa_kernel-dkms/aarch64/$release" /usr/src/ofa_kernel/default; do
	install_vendor
	vendor_headers "$tree" 'struct ib_qp { int b, a; };'
	finds ok 'vendor OFED' "headers in $root$tree"
done
install_vendor
vendor_headers /usr/src/ofa_kernel/x86_64/another-kernel ''
refuses 'build refuses to misread a vendor stack' 'record --user' build
finds miss 'vendor OFED' 'headers were not found' 'apt install mlnx-ofed-kernel-dkms'
put "$root/sys/module/ib_core/taint" OE
put "$root/etc/os-release" 'ID_LIKE="rhel centos fedora"'
finds miss 'vendor OFED' 'headers were not found' 'dnf install mlnx-ofa_kernel-devel'
install_vendor
put "$root/sys/module/ib_core/taint" ''
finds ok 'vendor OFED' "no vendor's stack"
put "$root/sys/module/ib_core/taint" O
vendor_headers /usr/src/ofa_kernel/default ''
finds warning 'vendor OFED' 'not the installed one' IBTAP_OFED
vendor_headers /elsewhere 'first'
for named in /elsewhere /elsewhere/ /elsewhere/include /elsewhere/include/rdma; do
	like "$(IBTAP_OFED=$root$named synthetic doctor)" "ok +vendor OFED +[^:]*$root/elsewhere" "IBTAP_OFED may be $named"
done
like "$(IBTAP_OFED=/none synthetic doctor)" 'miss +vendor OFED +IBTAP_OFED is /none, which has no' '... and a wrong one is named'
first=$(IBTAP_OFED=$root/elsewhere synthetic build | grep recorder-)
like "$(<"$root/stap.log")" "-BNOSTDINC_FLAGS=-nostdinc .*-I$root/cache/ofed-" "build puts the vendor's headers first"
vendor_headers /elsewhere 'second'
isnt "$(IBTAP_OFED=$root/elsewhere synthetic build | grep recorder-)" "$first" '... and in the key of the cache'
like "$(IBTAP_OFED=$root/elsewhere synthetic doctor --fix)" "added to [^ ]*: .*-B'NOSTDINC_FLAGS=.*ok +plain stap" '--fix gives them to plain stap'
is "$(cat "$root"/home/.systemtap/ibtap-ofed-*/rdma/ib_verbs.h)" second '... as a copy'
synthetic doctor --undo >/dev/null
silent '... which --undo removes' ls "$root/home/.systemtap"
healthy_machine

put "$build/include/linux/proc_fs.h" 'struct file_operations;'
finds miss 'kernel age' 'no struct proc_ops' 'record --user'
echo CONFIG_ARM64=y >>"$build/.config"
finds miss compiler aarch64-linux-gnu-gcc 'apt install gcc-aarch64-linux-gnu'

rc=$root/home/.systemtap/rc
split_uprobe_unregister
rename_task_work_cancel
mkdir "${rc%/*}"
printf -- '-v\n-DMINE=1' | tee "$SCRATCH/rc" >"$rc"
like "$(synthetic doctor)" 'warning +plain stap +[^:]*no script compiles.*doctor --fix' 'plain stap needs mending'
like "$(synthetic doctor --fix)" "^made a mended copy.*added to $rc: .*ok +plain stap" '--fix says what it changed'
eval "options=($(head -n1 "$rc"))"
# shellcheck disable=SC2154 # set by the eval
like "${options[*]}" "-I/.*/tapset -DSTAPCONF_UPROBE_UNREGISTER_EXPORTED -R${rc%/*}/ibtap-runtime-" '... adds the tapset and both workarounds'
is "$(cat "${options[-1]#-R}/stp_task_work.c")" \
	$'typeof(&task_work_cancel_func)\n#define task_work_cancel x\nlookup("task_work_cancel_func")' '... mends the copy'
unlike "$(cat "$runtime/stp_task_work.c")" _func "... and not stap's own file"
like "$(synthetic doctor --fix)" '^nothing to fix' '... once'
echo '# upgraded' >>"$root/usr/bin/stap"
like "$(synthetic doctor)" 'warning +plain stap +the fix in .* no longer fits' 'an upgrade of stap is noticed'
synthetic doctor --fix >/dev/null
is "$(grep -c IBTAP "$rc") $(find "${rc%/*}" -name 'ibtap-runtime-*' | wc -l)" '1 1' '... and a second --fix replaces the first'
like "$(synthetic doctor --undo)" "^removed from $rc.*status 0\$" '--undo says what it changed'
ok "... restores the user's file to the byte" cmp "$SCRATCH/rc" "$rc"
is "$(ls "${rc%/*}")" rc '... and removes the copy'
like "$(synthetic doctor --undo)" '^nothing to undo' '... once'
like "$(synthetic doctor --fix --undo)" 'status 2$' 'both at once is wrong use'
done_testing
