# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What the tests of ibtap serve share.
# shellcheck shell=bash

get() { curl --noproxy '*' -sf -m 60 "$@"; }

# port_known PID: sets $port to the address at which that Prometheus listens.
# shellcheck disable=SC2034 # the variable is the tests'
port_known() { port=$(ss -Hltnp | grep "pid=$1," | grep -o '127.0.0.1:[0-9]*'); }
