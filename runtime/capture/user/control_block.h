/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * Reads and writes a running process's control block, which abi/control_block.h describes. Nothing
 * there is trusted.
 */
#ifndef IBTAP_CAPTURE_USER_CONTROL_BLOCK_H
#define IBTAP_CAPTURE_USER_CONTROL_BLOCK_H

#include "abi/control_block.h"
#include "trace/schema.h"

/* What a process's mappings say of it. An address is 0 if there is no such mapping. */
struct mappings {
	uint64_t device; /* every provider maps its queues or doorbells from the device's file */
	uint64_t data, data_end; /* of the preloaded library */
};

struct control_block {
	int memory; /* -1 while it is closed */
	uint64_t address;
	struct ibtap_control_block content; /* as it was when last read */
};

/* Errors follow ibtap.h, with words that fit after "process 7 ". */
int read_mappings(uint32_t pid, struct mappings *mappings);

/* Whether it has a device mapped, other than by a fork from a parent that has. */
bool uses_rdma_itself(uint32_t pid);

unsigned int count_open_devices(uint32_t pid);

/* `mode` is O_RDONLY or O_RDWR. -ENOENT means that the library is not in the process. */
int control_block_open(struct control_block *block, uint32_t pid, int mode);
void control_block_close(struct control_block *block);
/* False once the process has ended, or has run another program. */
bool control_block_reread(struct control_block *block);
/* Whether the process has more devices open than the library has seen it open. */
bool control_block_misses_a_device(struct control_block *block, uint32_t pid);
/*
 * Gives the records of the objects that the process made, which knows itself as `own_pid`: all but
 * their time, side and origin. Returns false if some could not be read.
 */
bool control_block_list(const struct control_block *block, uint32_t own_pid,
			void (*take)(void *data, union ibtap_any_record *record), void *data);
int control_block_invite(struct control_block *block, const struct ibtap_invitation *invitation);
/* Returns whether the invitation with this secret was there, and has been taken back. */
bool control_block_dismiss(struct control_block *block, const char *secret);

#endif
