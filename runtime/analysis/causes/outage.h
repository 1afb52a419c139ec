/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A time in which a port was down, or a path carried nothing. One finding tells of all that it hit.
 */
#ifndef IBTAP_ANALYSIS_CAUSES_OUTAGE_H
#define IBTAP_ANALYSIS_CAUSES_OUTAGE_H

#include "analysis/causes/episodes.h"

/* A port's state is polled, and what it cut off was posted a little earlier. */
#define LEAD_NS (2 * NS_PER_SECOND)

/* Which way the data goes. */
enum way {
	OUTWARD, /* from the near device */
	INWARD,
	WAYS
};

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
	/* The largest packet's payload: the least of those that stuck, the most of those that
	 * passed. */
	uint32_t stuck[WAYS], passed[WAYS];
	/* Passed lately, which may only mean that the outage has ended. */
	uint32_t fresh[WAYS];
	uint64_t fresh_ts;
	bool is_over, is_older_than_trace;
	bool is_brief;	   /* only its port's counter tells of it */
	bool is_peer_seen; /* it was there, and got or acknowledged nothing */
	bool has_held;	   /* a connection outlasted it */
	bool has_reconnected;
	struct outage *absorbed_by;
};

struct outages {
	LIST_OF(struct outage) all, open;
};

struct outages *outages_of(struct model *model, const struct model *object);
/* The way in which the QP sends along the outage's path; WAYS if it has another. */
enum way way_of(const struct outage *outage, const struct qp *qp);
/* Whether only large packets were lost. */
bool is_selective(const struct outage *outage);

/* outage_findings.c */
hearer judge_outages;
/* "3 QPs of nvme_rdma and 3 of nvmet_rdma" */
char *format_hit(char *text, const struct model *model, struct qp *const *hit, size_t count);

/* outage_consequences.c */
/* Withdraws what the loss of these QPs' connections between two times has led to. */
void absorb_consequences(struct model *model, struct finding *root, struct qp *const *hit,
			 size_t count, const struct device *device, uint64_t from, uint64_t to);

/* loss.c and congestion.c; they come after all else, which may explain what they see */
hearer judge_loss, judge_congestion;
/* Whether its requests often waited for one timeout or two. */
bool loses_packets(struct model *model, struct qp *qp);

#endif
