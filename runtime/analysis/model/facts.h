/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What decides a port's speed: each fact in words, and the times that follow from them. */
#ifndef IBTAP_ANALYSIS_MODEL_FACTS_H
#define IBTAP_ANALYSIS_MODEL_FACTS_H

#include "analysis/model/results.h"

enum fact_number {
	FACT_RATE,
	FACT_PCIE,
	FACT_MTU,
	FACT_PATH_MTU,
	FACT_NUMA,
	FACT_TRAFFIC_CLASS,
	FACT_PEER_MEMORY,
	FACT_FIRMWARE,
	FACT_DRIVER,
	FACT_CARD,
	FACT_COUNT
};

/* Two ports agree in a fact if its words are equal. */
extern const struct fact {
	const char *name;
	/* NULL if the trace lacks it. `text` is PHRASE_SIZE long. */
	char *(*format)(char *text, const struct port_summary *port);
	/* A figure that the port's speed can at most rise with; NULL for a fact that has none. */
	double (*figure)(const struct port_summary *port);
} facts[FACT_COUNT];

#define FACT_TEXT(number, port) facts[number].format(SCRATCH_TEXT, port)
/* "12.5 Gb/s" */
#define RATE_TEXT(bytes, ns) format_rate(SCRATCH_TEXT, 8e9 * (double)(bytes) / (double)((ns) ?: 1))
char *format_rate(char *text, double bits_per_second);

/* The one that its driver forces, or else that of its busiest flow; or UNKNOWN. */
uint32_t traffic_class_of(const struct port_summary *port);
/* Whether the card has fewer or slower PCIe lanes than it could use. */
bool has_narrow_pcie(const struct port_summary *port);
/* Whether a process that posts to it was seen on another NUMA node than the card's. */
bool has_far_cpus(const struct port_summary *port);

static inline bool is_port_used(const struct port_summary *port)
{
	return port->out.bytes || port->in.bytes;
}

struct device;
struct model;
struct port;
struct qp;

/* How long so many bytes take at the port's rate, or at that of its PCIe link if that is lower. */
uint64_t wire_time(const struct port *port, uint64_t bytes);
uint64_t usual_latency(const struct device *device);
/* Both together. */
uint64_t usual_time(struct model *model, struct qp *qp, uint64_t bytes);

#endif
