/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The one table of a port's facts, which the report shows and the comparisons use. */
#include "analysis/model/facts.h"
#include "analysis/model/owners.h"
#include "analysis/model/ports.h"

#define ROCE_HEADERS_MAX 96

#define HAS(port, field) IBTAP_HAS(&(port)->facts, port_facts, field)

void on_port_facts(struct model *model, const struct ibtap_port_facts_record *record)
{
	struct port_summary *port =
		&port_of(model, device_of(model, &record->head), record->port)->summary;

	/* A port that goes down states a rate that it never ran at. */
	if (!HAS(port, port) || port->state == IBTAP_PORT_ACTIVE)
		port->facts = *record;
}

char *format_rate(char *text, double bits_per_second)
{
	static const char *const units[] = { "b/s", "kb/s", "Mb/s", "Gb/s", "Tb/s" };
	size_t unit = 0;

	for (; bits_per_second >= 999.5 && unit + 1 < ARRAY_SIZE(units); unit++)
		bits_per_second /= 1000;
	return format_phrase(text, "%.3g %s", bits_per_second, units[unit]);
}

static char *format_link_rate(char *text, const struct port_summary *port)
{
	return HAS(port, rate_mbps) ? format_rate(text, 1e6 * port->facts.rate_mbps) : NULL;
}

bool has_narrow_pcie(const struct port_summary *port)
{
	const struct ibtap_port_facts_record *known = &port->facts;

	return known->pcie_width < known->pcie_max_width ||
	       (known->pcie_mts && known->pcie_mts < known->pcie_max_mts);
}

#define LANES_TEXT(width, mts) \
	((mts) ? PHRASE("x%u at %g GT/s", width, (mts) / 1e3) : PHRASE("x%u", width))

static char *format_pcie(char *text, const struct port_summary *port)
{
	const struct ibtap_port_facts_record *known = &port->facts;

	if (!HAS(port, pcie_width))
		return NULL;
	return format_phrase(text, "%s%s", LANES_TEXT(known->pcie_width, known->pcie_mts),
			     has_narrow_pcie(port) ? PHRASE(" (the card can do %s)",
							    LANES_TEXT(known->pcie_max_width,
								       known->pcie_max_mts))
						   : "");
}

static char *format_number(char *text, uint32_t number)
{
	return number == UNKNOWN ? NULL : format_phrase(text, "%u", number);
}

/* A recording of the kernel has only the interface's, from which Linux takes RoCE's largest
 * headers. */
static char *format_mtu(char *text, const struct port_summary *port)
{
	uint32_t mtu = 4096;

	if (port->active_mtu || !HAS(port, netdev_mtu))
		return format_number(text, port->active_mtu ?: UNKNOWN);
	while (mtu > 256 && mtu + ROCE_HEADERS_MAX > port->facts.netdev_mtu)
		mtu /= 2;
	return format_number(text, mtu);
}

static char *format_path_mtu(char *text, const struct port_summary *port)
{
	return format_number(text, port->path_mtu);
}

bool has_far_cpus(const struct port_summary *port)
{
	return HAS(port, numa_node) && port->cpu_nodes & ~(1ull << port->facts.numa_node % 64);
}

static char *format_numa(char *text, const struct port_summary *port)
{
	if (!HAS(port, numa_node) || !port->cpu_nodes)
		return NULL;
	return format_phrase(text, has_far_cpus(port) ? "not all on the card's node"
						      : "on the card's node");
}

uint32_t traffic_class_of(const struct port_summary *port)
{
	return FIELD_OR(&port->facts, port_facts, traffic_class, port->traffic_class);
}

static char *format_traffic_class(char *text, const struct port_summary *port)
{
	return format_number(text, traffic_class_of(port));
}

static char *format_peer_memory(char *text, const struct port_summary *port)
{
	return HAS(port, has_peer_memory)
		       ? format_phrase(text, port->facts.has_peer_memory ? "loaded" : "not loaded")
		       : NULL;
}

static char *format_firmware(char *text, const struct port_summary *port)
{
	return HAS(port, firmware)
		       ? format_phrase(text, "%.*s", IBTAP_NAME_SIZE, port->facts.firmware)
		       : NULL;
}

static char *format_driver(char *text, const struct port_summary *port)
{
	return HAS(port, driver_version)
		       ? format_phrase(text, "%.*s", IBTAP_NAME_SIZE, port->facts.driver_version)
		       : NULL;
}

static char *format_card(char *text, const struct port_summary *port)
{
	const char *link = port->link_layer == IBTAP_LINK_ETHERNET ? "Ethernet" : "InfiniBand";

	if (!port->link_layer)
		return NULL;
	if (!HAS(port, pci_id))
		return format_phrase(text, "%s on %s", port->driver ?: "unknown", link);
	return format_phrase(text, "%04x:%04x on %s", port->facts.pci_id >> 16,
			     port->facts.pci_id & 0xffff, link);
}

static double rate_of(const struct port_summary *port)
{
	return port->facts.rate_mbps;
}

static double pcie_rate_of(const struct port_summary *port)
{
	return (double)port->facts.pcie_width * port->facts.pcie_mts;
}

static double path_mtu_of(const struct port_summary *port)
{
	return port->path_mtu;
}

/* The link between two sockets costs at most about half. */
static double nearness_of(const struct port_summary *port)
{
	return has_far_cpus(port) ? 1 : 2;
}

const struct fact facts[FACT_COUNT] = {
	[FACT_RATE] = { "link rate", format_link_rate, rate_of },
	[FACT_PCIE] = { "PCIe link", format_pcie, pcie_rate_of },
	[FACT_MTU] = { "port MTU", format_mtu, NULL },
	[FACT_PATH_MTU] = { "path MTU", format_path_mtu, path_mtu_of },
	[FACT_NUMA] = { "posting CPUs", format_numa, nearness_of },
	[FACT_TRAFFIC_CLASS] = { "traffic class", format_traffic_class, NULL },
	[FACT_PEER_MEMORY] = { "peer-memory module", format_peer_memory, NULL },
	[FACT_FIRMWARE] = { "firmware", format_firmware, NULL },
	[FACT_DRIVER] = { "driver version", format_driver, NULL },
	[FACT_CARD] = { "card", format_card, NULL },
};

uint64_t wire_time(const struct port *port, uint64_t bytes)
{
	const struct ibtap_port_facts_record *known = &port->summary.facts;
	uint64_t pcie_mbps = (uint64_t)pcie_rate_of(&port->summary);
	uint64_t mbps = port->device->is_software ? 8 * SOFTWARE_RATE
						  : known->rate_mbps ?: 8 * CARD_SPEED;

	return (uint64_t)MIN(8000 * (double)bytes / (double)MIN(mbps, pcie_mbps ?: mbps), 1e18);
}

uint64_t usual_latency(const struct device *device)
{
	return 1000 * (device->is_software ? SOFTWARE_LATENCY_US : CARD_LATENCY_US);
}

uint64_t usual_time(struct model *model, struct qp *qp, uint64_t bytes)
{
	return usual_latency(qp->device) + wire_time(port_of_qp(model, qp), bytes);
}
