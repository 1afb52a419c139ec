/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The commands of a QP that has `storage`. */
#ifndef IBTAP_ANALYSIS_MODEL_COMMANDS_H
#define IBTAP_ANALYSIS_MODEL_COMMANDS_H

#include "analysis/model/model.h"

void commands_see_post(struct model *model, struct qp *qp, const struct ibtap_send_record *record);
void commands_see_receive(struct model *model, struct qp *qp,
			  const struct ibtap_completion_record *record);
void commands_see_read(struct model *model, struct qp *qp, const struct request *read);
/* Whether its commands give the size of all that its peer writes and reads. */
bool commands_tell_all_bytes(const struct storage *storage);
/* The trace has a gap, in which they may have ended. */
void commands_forget(struct model *model, struct qp *qp);
/* They are outstanding at the end of the trace, or else their connection has ended under them. */
void commands_end(struct model *model, struct qp *qp, bool is_outstanding);

#endif
