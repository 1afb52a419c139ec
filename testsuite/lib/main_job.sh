# SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause
# What the tests of installing and of the recorder's life share, inside the guest.
# shellcheck shell=bash

recorders() { awk '/^ibtap_rec/ { print $1 }' /proc/modules; }

no_recorders() { [ -z "$(recorders)" ]; }

# count_events TRACE JQ_CONDITION
count_events() { ibtap dump --json "$1" | jq -n "[inputs | select($2)] | length"; }

# record_reads NAME DISK TRACE [OPTION...]: the main job. The target answers each read with one RDMA write.
record_reads() {
	ok "$1: record exits 0" ibtap record -o "$3" "${@:4}" -- \
		dd if="$2" of=/dev/null bs=20k count=16 iflag=direct status=none
	is "$(count_events "$3" '.event == "post_send" and .side == "kernel" and .device == "rxe0" and
		.owner == "nvmet_rdma" and .opcode == "RDMA_WRITE" and .length == 20480')" 16 \
		"$1: dump shows the data of all 16 NVMe-oF reads"
}
