/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* A port whose facts differ from those that most like ports of the traces share. */
#include "analysis/causes/speed/price.h"
#include "analysis/model/ports.h"

enum {
	ODD_SHARE = 3 /* at most one port in so many is odd; more are a kind of their own */
};

struct port_count {
	uint64_t count;
};

/* The ports of one kind of card, and what they say of one fact. */
struct poll_of_ports {
	uint64_t known, most;
	const struct port *usual;
};

static uint64_t hash_text(uint64_t seed, const char *text)
{
	return hash_bytes(seed, text ?: "", strlen(text ?: ""));
}

static uint64_t key_of(const struct port *port, enum fact_number fact)
{
	return hash_text(fact + 1, FACT_TEXT(FACT_CARD, &port->summary));
}

static struct poll_of_ports *poll_of(struct model *model, const struct port *port,
				     enum fact_number fact)
{
	return model_state(model, OWN_KEY, key_of(port, fact), sizeof(struct poll_of_ports));
}

/* Only the ports that carried traffic take part. */
static char *format_answer(char *text, const struct port *port, enum fact_number fact)
{
	return port->load[OUTWARD] || port->load[INWARD] ? facts[fact].format(text, &port->summary)
							 : NULL;
}

static void count_answer(struct model *model, const struct port *port, enum fact_number fact)
{
	const char *answer = format_answer(SCRATCH_TEXT, port, fact);
	struct poll_of_ports *poll = answer ? poll_of(model, port, fact) : NULL;
	struct port_count *same;

	if (!poll)
		return;
	same = model_state(model, OWN_KEY, hash_text(key_of(port, fact), answer), sizeof(*same));
	poll->known++;
	if (++same->count > poll->most) {
		poll->most = same->count;
		poll->usual = port;
	}
}

/* "link rate 50 Gb/s, where 15 like ports have 100 Gb/s"; or NULL if the port is not odd in that.
 */
static char *format_difference_in(char *text, struct model *model, const struct port *port,
				  enum fact_number fact)
{
	const char *answer = format_answer(SCRATCH_TEXT, port, fact);
	const struct poll_of_ports *poll = answer ? poll_of(model, port, fact) : NULL;
	const char *usual = poll ? FACT_TEXT(fact, &poll->usual->summary) : NULL;

	if (!poll || ODD_SHARE * (poll->known - poll->most) > poll->known || !strcmp(answer, usual))
		return NULL;
	return format_phrase(text, "%s: %s; on %s: %s", facts[fact].name, answer,
			     COUNT(poll->most, "like port"), usual);
}

static void compare_port(struct model *model, const struct port *port)
{
	struct finding *finding = NULL;

	for (enum fact_number fact = 0; fact < FACT_CARD; fact++) {
		const char *difference = format_difference_in(SCRATCH_TEXT, model, port, fact);
		const struct qp *qp = difference && !finding ? busiest_on(model, port) : NULL;

		if (finding && difference)
			add_evidence(finding, "also in its %s", difference);
		if (!qp)
			continue;
		finding = raise_on_qp(model, qp, CAUSE_HOST_DIFFERS, true, model->result.first_ts,
				      hash_text(SCOPE(port->device->host), difference));
		finding->qp_num = UNKNOWN;
		finding->last_ts = model->now;
		say(finding, "%s differs in its %s.", PORT_TEXT(port), difference);
		advise(finding, "If that is not meant, set it up like the others.");
	}
}

void compare_hosts(struct model *model)
{
	for_each_port(port, model)
		for (enum fact_number fact = 0; fact < FACT_CARD; fact++)
			count_answer(model, port, fact);
	for_each_port(port, model)
		compare_port(model, port);
}
