/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * After MPI_Abort, hydra and srun kill every rank before the caller has exited. So only the call
 * itself tells which rank has ended the job. Fortran's bindings call the PMPI_ name.
 */
#include "preload/verbs/hooks.h"

static void note_abort(int code)
{
	UNOBTRUSIVE();
	struct ibtap_exit_status_record record;

	RECORD_BEGIN(&record, exit_status, job_abort, NULL);
	IBTAP_SET(&record, exit_status, code, code);
	emit(&record.head);
}

EXPORT int MPI_Abort(uintptr_t communicator, int code)
{
	note_abort(code);
	return REAL(MPI_Abort)(communicator, code);
}

EXPORT int PMPI_Abort(uintptr_t communicator, int code)
{
	note_abort(code);
	return REAL(PMPI_Abort)(communicator, code);
}
