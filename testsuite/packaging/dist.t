#!/bin/bash
# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# make distcheck, from a machine without SystemTap.
# shellcheck source=testsuite/lib/tap.sh
. "$(dirname "$0")/../lib/tap.sh"
# shellcheck source=testsuite/packaging/sources.sh
. "$(dirname "$0")/sources.sh"
cd "$SCRATCH" || exit

clone_sources clone
cd clone || exit
# All the programs of the PATH but SystemTap's.
mkdir ../bin
IFS=: read -ra folders <<<"$PATH"
find "${folders[@]/%//}" -mindepth 1 -maxdepth 1 ! -name 'stap*' -exec cp -snt ../bin {} + 2>/dev/null
PATH=$SCRATCH/bin
export CFLAGS=-O0

builds 'autoreconf' autoreconf -i
builds 'configure, without SystemTap' ./configure
# Inside, one quick test shows that the tarball's tests run; the rest run outside anyway.
builds 'make distcheck' make -j2 distcheck TESTS_ONLY=packaging/manual
lacks 'the tarball holds every source' -vxFf <(tar -tf ibtap-*.tar.gz | cut -d/ -f2-) < <(git ls-files | grep -v '^\.')
like "$(tar -tf ibtap-*.tar.gz)" 'docs/manual/ibtap-record\.1' '... and the man pages, for a cross build'
is "ibtap $(dpkg-parsechangelog -SVersion)" "$(./ibtap --version)" "the package's version is the program's"
done_testing
