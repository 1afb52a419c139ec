/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Fields of the records about storage commands and about ports' counters. See records.h. */
#ifndef IBTAP_ABI_FIELDS_STORAGE_H
#define IBTAP_ABI_FIELDS_STORAGE_H

/* clang-format off */
#define IBTAP_FIELDS_command(F, L) \
	F(L, u64, lba, DEC, "the first block of an NVMe command") \
	F(L, u64, bytes, DEC, "its data; when an NFS client's read is done, what it got") \
	F(L, u64, wr_id, HEX, "the send that carries it, or the receive that brought it") \
	F(L, u64, queued_ns, DEC, "how long its host had held it before this") \
	F(L, name, operation, TEXT, "the opcode or procedure, by name") \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, role, ROLE, "which end of which protocol this is") \
	F(L, u32, id, HEX, "NVMe's command id, or the RPC's xid") \
	F(L, u32, opcode, HEX, "NVMe's opcode") \
	F(L, u32, nsid, DEC, "NVMe's namespace") \
	F(L, u32, status, HEX, "when done, NVMe's status without the phase bit") \
	F(L, s32, error, ERRNO, "when done, 0 or why an NFS call failed") \
	F(L, u32, is_cancelled, DEC, "when done, 1 if its host ended it with no reply") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_qp_role(F, L) \
	F(L, u32, qp_num, DEC, "the QP") \
	F(L, u32, role, ROLE, "which end of which protocol it is") \
	F(L, u32, controller, DEC, "the number in the name of an NVMe host's controller, as in nvme0") \
	F(L, u32, queue, DEC, "its NVMe queue; 0 is the admin queue") \
	F(L, u32, has_commands, DEC, "1 if its commands are recorded") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_reject_reason(F, L) \
	F(L, u64, id, HEX, "the rdma_cm id's address") \
	F(L, u32, reason, HEX, "the status in NVMe's private data, or the reason in SRP's") \
	F(L, u32, unused, PAD, "")

#define IBTAP_FIELDS_nvme_path(F, L) \
	F(L, name, disk, TEXT, "the block device that applications open") \
	F(L, name, state, TEXT, "the controller's state in sysfs, or removed") \
	F(L, name, ana_state, TEXT, "the path's ANA state in sysfs") \
	F(L, u32, controller, DEC, "the number in the controller's name, as in nvme0") \
	F(L, u32, nsid, DEC, "the namespace") \
	F(L, u32, is_multipath, DEC, "1 if the host holds its I/O back for another path when this one fails")

/* The tail is the counter's name in sysfs. */
#define IBTAP_FIELDS_port_counter(F, L) \
	F(L, u64, value, DEC, "its reading") \
	F(L, u64, gained, DEC, "since the reading before; absent for the first, and after a reset") \
	F(L, u64, since, DEC, "the time of that reading") \
	F(L, u32, port, DEC, "the port") \
	F(L, u32, unused, PAD, "")

#define IBTAP_STORAGE_LAYOUTS(X) \
	X(command, NONE) \
	X(qp_role, NONE) \
	X(reject_reason, NONE) \
	X(port_counter, TEXT)
/* clang-format on */

#endif
