/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A time in which a port was down, or a path carried nothing. */
#ifndef IBTAP_ANALYSIS_CAUSES_OUTAGE_H
#define IBTAP_ANALYSIS_CAUSES_OUTAGE_H

#include "analysis/causes/connection/failure.h"
#include "analysis/model/ports.h"

/* Data goes OUTWARD from the near device. */
struct outage {
	struct port *port; /* that was down; NULL for a path */
	struct device *near, *far;
	struct qp *first; /* to wait on a path; NULL for a port */
	LIST_OF(struct qp) hit;
	const char *request;
	uint64_t start_ts, up_ts;
	uint64_t quiet_ts;   /* when the latest wait ended */
	uint64_t resumed_ts; /* of the first answer afterwards; or 0 */
	unsigned int waiters;
	/* Packets' payloads: the smallest that stuck, and the largest that passed. */
	uint32_t stuck[DIRECTIONS], passed[DIRECTIONS];
	uint32_t fresh[DIRECTIONS]; /* passed lately, perhaps only because the outage has ended */
	uint64_t fresh_ts;
	bool is_over, is_older_than_trace;
	bool is_brief;	   /* only its port's counter tells of it */
	bool is_peer_seen; /* it was there, and got or acknowledged nothing */
	bool has_held;	   /* a connection outlasted it */
	bool has_reconnected;
	const struct outage *other_end; /* of the cable, if that went down too */
	bool is_other_end;
};

struct outages {
	LIST_OF(struct outage) all, open;
};

struct outages *outages_of(struct model *model, const struct model *object);
/* The way in which the QP sends along the outage's path; DIRECTIONS if it has another. */
enum direction way_of(const struct outage *outage, const struct qp *qp);

/* The latest time at which something can still follow from it. */
static inline uint64_t reach_of(const struct outage *outage)
{
	return outage->resumed_ts ?: outage->up_ts ?: UINT64_MAX;
}

/* Whether only large packets were lost. */
bool is_selective(const struct outage *outage);

bool is_hit(struct model *model, const struct outage *outage, const struct qp *qp);
void end_outage(struct model *model, struct outage *outage);
/* Whether the port is down, or a path of its device is lost. */
bool is_in_outage(struct model *model, const struct port *port);

/* outage_findings.c: the outage has broken these QPs' connections. */
void add_hit(struct model *model, struct finding *finding, struct qp *const *hit, size_t count);

/* loss.c */
/* Whether its requests often waited for one timeout or two. */
bool loses_packets(struct model *model, struct qp *qp);

#endif
