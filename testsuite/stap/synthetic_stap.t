#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What ibtap stap adds and refuses, the recorder's cache, and staprun's errors, on a synthetic machine.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=testsuite/stap/synthetic.sh
. "$(dirname "$0")/synthetic.sh"
cd "$SCRATCH" || exit
tapset=$(realpath "$SRCDIR/tapset")

healthy_machine
like "$(synthetic stap -p4 -e 'a  b' -- -x)" "^\\|-I$tapset( -I[^ ]*)? -p4 -e a  b -- -x.status 0\$" 'stap gets the tapset, and no needless workaround'
put "$root/usr/share/systemtap/tapset/ofed.stp" '# another version'
like "$(synthetic stap -p4 x.stp)" "^$tapset\\|.*-I$root/usr/share/systemtap/tapset -p4" 'ours goes before an installed one'
rm -r "$root/usr/share/systemtap/tapset"
ln -s "$tapset" "$root/usr/share/systemtap/tapset"
unlike "$(synthetic stap -p4 x.stp)" "-I$tapset " 'a folder that stap searches is not added again'
rename_task_work_cancel
like "$(synthetic stap -p4 x.stp)" "-R$root/cache/runtime-" 'a renamed task_work_cancel gets a mended runtime'
echo task_work_cancel_func >>"$runtime/stp_task_work.c"
unlike "$(synthetic stap -p4 x.stp)" -R '... unless stap knows of it'
like "$(synthetic stap -r 1.0 -p4 x.stp)" 'linux-headers-1.0.*status 1$' '-r chooses the kernel'
redefine_count_args
like "$(synthetic stap -L x)" '-BCFLAGS_MODULE=.*tracequery_kmod_.*-w' "a COUNT_ARGS that differs turns warnings off in stap's search for tracepoints"
echo '#ifndef COUNT_ARGS' >>"$root/usr/bin/stap"
unlike "$(synthetic stap -L x)" -B '... unless stap knows of it'

split_uprobe_unregister
for script in 'probe ib.user.completion {}' 'probe begin, ib . user.* {}' 'probe process("/bin/ls").function("main") {}' \
	'probe a = process.library("c").mark("m") {}'; do
	echo "$script" >script.stp
	like "$(synthetic stap -p4 -e "$script")$(synthetic stap -D X script.stp -p 4)" '^(ibtap: [^|]*uprobe_unregister[^|]*status 1){2}$' \
		"broken uprobes refuse: $script"
done
for script in 'probe ib.post_send { print("\"probe ib.user.x") } # probe ib.user.x' '/* probe process.mark("m") */ probe begin {}' \
	'probe begin { f(1, process) } function g() {}' '%( 1 == 0 %? probe ib.user.x {} %) probe begin {}' $'probe "\\'; do
	like "$(synthetic stap -p4 -e "$script")" '-DSTAPCONF_UPROBE_UNREGISTER_EXPORTED.*status 0$' "... and the workaround: $script"
done
like "$(synthetic stap -L 'ib.user.*')" 'status 0$' '... and still list'

compilations() { grep -c . "$root/stap.log"; }
healthy_machine
for _ in 1 2 3 4; do synthetic build >>builds & done
wait
is "$(grep -c '^status 0' builds) $(compilations)" '4 1' 'four builds at once compile once'
module=$(grep -m1 '\.ko$' builds)
is "$(stat -c %a "$module")" 644 '... into a file that others cannot change'
touch "$build/Module.symvers" "$root/usr/bin/stap"
is "$(synthetic build -o copy.ko) $(compilations)" 'status 0 1' 'a hit runs no stap, whatever the time stamps'
ok '... and -o copies the module' cmp copy.ko "$module"
count=1
for input in "$build"/{.config,Module.symvers,include/generated/utsversion.h} "$root/usr/bin/stap"; do
	echo '# changed' >>"$input"
	synthetic build >/dev/null
	is "$(compilations)" $((++count)) "a change of ${input##*/} compiles anew"
done
mkdir "$root"/cache/recorder-old{1..20}
touch -d yesterday "$root"/cache/recorder-old*
echo '# changed' >>"$build/.config"
synthetic build >/dev/null
is "$(find "$root/cache" -name 'recorder-*' | wc -l) $(find "$root/cache" -name '*.ko' | wc -l)" '12 6' 'the oldest entries are pruned'
chmod 1777 "$root/cache"
like "$(synthetic build)" 'any user can write.*IBTAP_CACHE_DIR.*status 1$' 'a cache that all can write is refused'
chmod 755 "$root/cache"
mock stap 'echo "semantic error: synthetic"; exit 1'
like "$(synthetic build)" 'stap: semantic error: synthetic.*does not compile.*fix: .*status 1$' 'a failed compilation is explained'

# refused NAME MODULE REGEX
refused() { like "$(synthetic record --kernel -o no.ibt --module "$2" -- true)" "$3.*status 1\$" "$1"; }
refused '--module: a missing file' absent.ko 'absent.ko: No such file'
refused '... a text' script.stp 'not a kernel module'
head -c 300 copy.ko >cut.ko
refused '... a cut one' cut.ko 'not a kernel module'
LC_ALL=C sed 's/ibtap_recorder=./ibtap_recorder=0/' copy.ko >older.ko
refused '... of another ibtap' older.ko 'another version of ibtap'
if [ "$EUID" != 0 ]; then
	skip 'what root refuses to load' 'needs root'
	done_testing
fi
install -o 1001 copy.ko theirs.ko
refused "... another user's" theirs.ko 'another user can change it'
install -d -m 777 open
cp copy.ko open
refused '... in a folder that all can write' open/copy.ko "another user can change $SCRATCH/open"
chown 1001 "$root/cache"
like "$(synthetic build)" 'another user can change.*status 1$' "root refuses another user's cache"

mock staprun 'echo "WARNING: synthetic warning"' "echo \"ERROR: Couldn't insert module 'x': Invalid module format\"" 'exit 1'
refused "staprun's warning is passed on, and its error becomes the fix" copy.ko 'warning: synthetic warning.*another build of this kernel.*fix: '
mock staprun 'echo "ERROR: something new"' 'exit 1'
refused '... and an unknown error is shown' copy.ko 'recorder failed: something new'
done_testing
