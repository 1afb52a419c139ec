/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A port whose facts differ from those that most like ports of its job share. */
#include "analysis/causes/speed/price.h"
#include "analysis/model/ports.h"

enum {
	ODD_SHARE = 3 /* at most one port in so many is odd; more are a kind of their own */
};

/* A port as one group of processes uses it. All kernel users are one group. */
struct used_port {
	const struct qp *qp;	  /* the group's busiest there */
	struct port_summary port; /* with that QP's settings, and with the group's CPUs alone */
};

/* What a group's ports with one kind of card say of one fact. */
struct tally_of_fact {
	uint64_t known, most;
	const struct used_port *usual;
};

DEFINE_LIST(used_ports, used_port);

static void note_use(struct model *model, const struct qp *qp)
{
	const struct flow *flow = &qp->summary.flow;
	struct used_port *used = model_state(
		model, OWN_KEY, hash_pair(SCOPE(qp->owner->activity.group), SCOPE(qp->port)),
		sizeof(*used));

	if (!used->qp) {
		used->port = qp->port->summary;
		used->port.cpu_nodes = 0;
		/* A software device states its interface's rate, and does not run at it. */
		if (qp->device->is_software)
			used->port.facts.head.absent |= IBTAP_BIT(port_facts, rate_mbps);
		LIST_ADD(&model->arena, &used_ports_of(model, model)->all, used);
	}
	used->port.cpu_nodes |= flow->requests ? qp->owner->account.nodes : 0;
	if (used->qp && flow->bytes <= used->qp->summary.flow.bytes)
		return;
	used->qp = qp;
	used->port.path_mtu = flow->requests ? flow->path_mtu : UNKNOWN;
	used->port.traffic_class = flow->requests ? flow->traffic_class : UNKNOWN;
}

static uint64_t key_of(const struct used_port *used, enum fact_number fact)
{
	return hash_text(hash_pair(SCOPE(used->qp->owner->activity.group), fact + 1),
			 FACT_TEXT(FACT_CARD, &used->port) ?: "");
}

static struct tally_of_fact *tally_for(struct model *model, const struct used_port *used,
				       enum fact_number fact)
{
	return model_state(model, OWN_KEY, key_of(used, fact), sizeof(struct tally_of_fact));
}

static void count_value(struct model *model, const struct used_port *used, enum fact_number fact)
{
	const char *value = FACT_TEXT(fact, &used->port);
	struct tally_of_fact *tally = value ? tally_for(model, used, fact) : NULL;
	uint64_t *same;

	if (!tally)
		return;
	same = model_state(model, OWN_KEY, hash_text(key_of(used, fact), value), sizeof(*same));
	tally->known++;
	if (++*same > tally->most) {
		tally->most = *same;
		tally->usual = used;
	}
}

/* "link rate: 50 Gb/s; on 15 like ports: 100 Gb/s"; or NULL if the port is not odd in that. */
static char *format_oddity(char *text, struct model *model, const struct used_port *used,
			   enum fact_number fact)
{
	const char *value = FACT_TEXT(fact, &used->port);
	const struct tally_of_fact *tally = value ? tally_for(model, used, fact) : NULL;
	const char *usual = tally ? FACT_TEXT(fact, &tally->usual->port) : NULL;

	if (!tally || ODD_SHARE * (tally->known - tally->most) > tally->known ||
	    !strcmp(value, usual))
		return NULL;
	return format_phrase(text, "%s: %s; on %s: %s", facts[fact].name, value,
			     COUNT(tally->most, "like port"), usual);
}

static void compare_port(struct model *model, const struct used_port *used)
{
	struct finding *finding = NULL;

	for (enum fact_number fact = 0; fact < FACT_CARD; fact++) {
		const char *oddity = format_oddity(SCRATCH_TEXT, model, used, fact);

		if (oddity && finding)
			add_evidence(finding, "also in its %s", oddity);
		if (!oddity || finding)
			continue;
		finding = raise_on_qp(model, used->qp, CAUSE_HOST_DIFFERS, true,
				      model->result.first_ts,
				      hash_text(SCOPE(used->qp->device->host), oddity));
		finding->qp_num = UNKNOWN;
		finding->last_ts = model->now;
		say(finding, "%s differs in its %s.", PORT_TEXT(used->qp->port), oddity);
		advise(finding, "If that is not meant, set it up like the others.");
	}
}

void compare_hosts(struct model *model)
{
	const struct used_ports *ports = used_ports_of(model, model);

	for_each_qp(qp, model)
		if (qp->port && (amount_out(&qp->summary.traffic).bytes ||
				 amount_in(&qp->summary.traffic).bytes))
			note_use(model, qp);
	for_each_item(used, ports->all)
		for (enum fact_number fact = 0; fact < FACT_CARD; fact++)
			count_value(model, used, fact);
	for_each_item(used, ports->all)
		compare_port(model, used);
}
