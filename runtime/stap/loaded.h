/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Recorders in the running kernel: their names, their sessions, and their removal. */
#ifndef IBTAP_STAP_LOADED_H
#define IBTAP_STAP_LOADED_H

#include "abi/session.h"
#include "stap/module.h"

/* A name that no other recorder has, and that tells whether this process still lives. */
void loaded_new_name(char name[MODULE_NAME_SIZE]);

char *loaded_session_path(char path[PATH_MAX], const char *name);
/* Copies the head of a session. Returns 0, or -1 with errno. */
int loaded_read_session(const char *path, struct ibtap_session *session);

/* Waits until the module is gone. Returns 0, or -1 having said why. */
int loaded_remove(const struct toolchain *tools, const char *name);
/* Unloads the recorders whose owners have died, and removes their files from `staging`. */
void loaded_clear_orphans(const struct toolchain *tools, const char *staging);

#endif
