/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* What decides a port's speed, from files of sysfs that every user may read. */
#include <sys/utsname.h>
#include "capture/port_table.h"
#include "util/files.h"

/* The number that the file begins with, times `scale`; or -1 if it begins with none. */
static int64_t read_number(const char *folder, const char *name, double scale)
{
	char line[64], *end;
	double number;

	ibtap_read_line(line, sizeof(line), "%s/%s", folder, name);
	number = strtod(line, &end) * scale;
	return end != line && number >= 0 && number < UINT32_MAX ? (int64_t)(number + 0.5) : -1;
}

#define SET_IF_KNOWN(field, value)                                  \
	do {                                                        \
		int64_t known = value;                              \
                                                                    \
		if (known >= 0)                                     \
			IBTAP_SET(facts, port_facts, field, known); \
	} while (0)

/* A virtual function has no PCIe link of its own, and says 0 or 63 or "Unknown". */
static void read_pci(struct ibtap_port_facts_record *facts, const char *pci)
{
	int64_t vendor = read_number(pci, "vendor", 1), model = read_number(pci, "device", 1);
	int64_t width = read_number(pci, "current_link_width", 1);

	if (vendor >= 0 && model >= 0)
		IBTAP_SET(facts, port_facts, pci_id, vendor << 16 | model);
	SET_IF_KNOWN(numa_node, read_number(pci, "numa_node", 1));
	if (width < 1 || width > 32)
		return;
	IBTAP_SET(facts, port_facts, pcie_width, width);
	SET_IF_KNOWN(pcie_max_width, read_number(pci, "max_link_width", 1));
	SET_IF_KNOWN(pcie_mts, read_number(pci, "current_link_speed", 1000));
	SET_IF_KNOWN(pcie_max_mts, read_number(pci, "max_link_speed", 1000));
}

static void read_versions(struct ibtap_port_facts_record *facts, const char *device)
{
	struct utsname kernel;
	char line[64];

	if (ibtap_read_line(line, sizeof(line), "%s/fw_ver", device) && *line) {
		ibtap_set_name(facts->firmware, line, SIZE_MAX);
		facts->head.absent &= ~IBTAP_BIT(port_facts, firmware);
	}
	uname(&kernel);
	ibtap_read_line(line, sizeof(line), "%s/device/driver/module/version", device);
	ibtap_set_name(facts->driver_version, *line ? line : kernel.release, SIZE_MAX);
	facts->head.absent &= ~IBTAP_BIT(port_facts, driver_version);
}

static bool has_peer_memory(const char *sysfs)
{
	static const char *const modules[] = { "nvidia_peermem", "nv_peer_mem", "efa_nv_peermem" };
	char path[PATH_MAX];

	for (size_t i = 0; i < ARRAY_SIZE(modules); i++)
		if (path_exists(path_format(path, "%s/../../module/%s", sysfs, modules[i])))
			return true;
	return false;
}

void read_port_facts(struct ibtap_port_facts_record *facts, const struct port_table *table,
		     const char *sysfs)
{
	char device[PATH_MAX], path[PATH_MAX], text[64];

	path_format(device, "%s/%s", sysfs, table->device);
	IBTAP_SET(facts, port_facts, port, table->number);
	IBTAP_SET(facts, port_facts, has_peer_memory, has_peer_memory(sysfs));
	path_format(path, "%s/ports/%u", device, table->number);
	SET_IF_KNOWN(rate_mbps, read_number(path, "rate", 1000) ?: -1);
	if (!table->is_infiniband &&
	    ibtap_read_line(text, sizeof(text), "%s/gid_attrs/ndevs/0", path))
		SET_IF_KNOWN(netdev_mtu,
			     read_number(path_format(path, "%s/../net/%s", sysfs, text), "mtu", 1));
	/* Only NVIDIA's own driver has this file. */
	if (file_extract(path_format(path, "%s/tc/%u/traffic_class", device, table->number),
			 "Global tclass=", "\n", text, sizeof(text)))
		IBTAP_SET(facts, port_facts, traffic_class, strtoul(text, NULL, 10));
	read_versions(facts, device);
	read_pci(facts, path_format(path, "%s/device", device));
}
