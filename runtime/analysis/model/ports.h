/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Ports, and their counters. */
#ifndef IBTAP_ANALYSIS_MODEL_PORTS_H
#define IBTAP_ANALYSIS_MODEL_PORTS_H

#include "analysis/model/model.h"

struct port *port_of(struct model *model, struct device *device, uint32_t number);
/* Its device's first, if the trace does not say. */
struct port *port_of_qp(struct model *model, struct qp *qp);
void set_port_state(struct model *model, struct port *port, uint32_t state);
void on_port_event(struct model *model, const struct ibtap_async_record *record);
void end_port_intervals(struct model *model);
/* The reliable QP on it that has done most; or NULL. */
struct qp *busiest_on(struct model *model, const struct port *port);
#define GAINS_TEXT(port, topics) port_format_gains(SCRATCH_TEXT, (port)->summary.gained, topics)
#define PORT_TEXT(port) format_port(SCRATCH_TEXT, port)
char *format_port(char *text, const struct port *port);

#endif
