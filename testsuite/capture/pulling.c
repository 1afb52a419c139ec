/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* The puller, on rings of synthetic records; and the ports and symbols of a made-up sysfs and
 * /proc. */
#include <ftw.h>
#include <limits.h>
#include <net/if.h>
#include <sys/stat.h>
#include "lib/tap.h"
#include "capture/inventory.h"
#include "capture/kallsyms.h"
#include "trace/synthetic.h"

static char seen[8192], *seen_end = seen, folder[] = "/tmp/ibtap-test.XXXXXX";
static uint64_t expected_id, posts, misplaced;

/* Each post's wr_id is its seqid, so a loss must be just the step between its neighbours. */
static int take(struct sink *sink, uint32_t stream, const struct ibtap_record *head)
{
	const union ibtap_any_record *record = (const void *)head;
	const struct ibtap_layout *layout = ibtap_event(head->type)->layout;
	char text[IBTAP_VALUE_SIZE];
	size_t length;
	const char *tail = ibtap_record_tail(head, &length);

	(void)sink, (void)stream;
	if (head->type == IBTAP_EVENT_loss) {
		expected_id += record->loss.count;
	} else if (head->type == IBTAP_EVENT_post_send) {
		misplaced += record->send.wr_id != expected_id++;
		posts++;
	} else {
		seen_end += sprintf(seen_end, "%s", ibtap_event(head->type)->name);
		for (unsigned int i = 0; i < layout->field_count; i++)
			if (ibtap_field_present(head, &layout->fields[i]))
				seen_end +=
					sprintf(seen_end, " %s",
						ibtap_format_field(text, head, &layout->fields[i]));
		seen_end += sprintf(seen_end, "%s%.*s; ", length ? " " : "", (int)length, tail);
	}
	return 0;
}

static int tick(struct sink *sink, uint64_t settled)
{
	(void)sink, (void)settled;
	return 0;
}

static struct puller *new_puller(const struct capture_filter *filter)
{
	static struct sink sink = { take, tick };
	struct puller *puller;

	expected_id = posts = misplaced = 0;
	*(seen_end = seen) = 0;
	must(puller_create(&puller, &sink, filter));
	return puller;
}

struct bench {
	struct puller *puller;
	struct tracectx writer;
	struct ring_reader ring;
	uint64_t memory[8192 / 8];
};

static void set_up(struct bench *bench, enum ibtap_side side, const struct capture_filter *filter)
{
	*bench = (struct bench){ .puller = new_puller(filter) };
	must(tracebuf_init(&bench->writer, bench->memory, sizeof(bench->memory)));
	must(puller_bind_ring(bench->puller, &bench->ring, bench->memory, sizeof(bench->memory),
			      side, IBTAP_RING_DATA));
}

static void push(struct bench *bench, uint64_t count, uint32_t qp_num, uint32_t short_by)
{
	union ibtap_any_record made;
	struct tracehdr hdr = { 0 };

	while (count--) {
		make_post(&made, 1000 + bench->writer.seqid, qp_num, bench->writer.seqid);
		tracebuf_push(&bench->writer, &hdr, &made, made.head.size - short_by);
	}
}

static void test_losses(void)
{
	static struct bench bench;
	uint64_t lost;

	set_up(&bench, IBTAP_SIDE_KERNEL, NULL);
	push(&bench, 1000, 17, 0);
	for (int round = 0; round < 2000; round++) {
		push(&bench, random_below(random_below(4) ? 30 : 300), 17, 0);
		push(&bench, !random_below(10), 17, 8);
		puller_drain(bench.puller, &bench.ring);
	}
	push(&bench, 3, 17, 8);
	puller_end_ring(bench.puller, &bench.ring);
	lost = puller_totals(bench.puller)->lost;
	is((long long)misplaced, 0,
	   "each loss stands exactly where its events were, the first included");
	ok(lost > 1000 && posts > 1000 && posts + lost == bench.writer.seqid,
	   "pulled and lost add up, with malformed messages and those at the very end");
	puller_destroy(bench.puller);
}

static void test_scribbles(void)
{
	static struct bench bench;

	set_up(&bench, IBTAP_SIDE_USER, NULL);
	push(&bench, 5, 17, 0);
	bench.writer.shared->seqid = UINT64_MAX / 2;
	puller_end_ring(bench.puller, &bench.ring);
	ok(posts == 5 && !puller_totals(bench.puller)->lost && strstr(seen, "UNREADABLE"),
	   "a program's impossible count is damage, not a loss");
	puller_destroy(bench.puller);

	set_up(&bench, IBTAP_SIDE_KERNEL, NULL);
	push(&bench, 5, 17, 0);
	memset(bench.writer.begin + 2 * tracebuf_message_size(sizeof(struct ibtap_send_record) +
							      sizeof(struct ibtap_sge)),
	       0xff, 24);
	puller_drain(bench.puller, &bench.ring);
	puller_end_ring(bench.puller, &bench.ring);
	ok(posts == 2 && puller_totals(bench.puller)->lost == 3 && strstr(seen, "UNREADABLE"),
	   "what follows a broken message is lost, and nothing comes twice");
	puller_destroy(bench.puller);
}

static uint64_t posts_passing(struct capture_filter filter)
{
	static struct bench bench;

	set_up(&bench, IBTAP_SIDE_USER, &filter);
	push(&bench, 2, 17, 0);
	push(&bench, 3, 18, 0);
	puller_end_ring(bench.puller, &bench.ring);
	puller_destroy(bench.puller);
	return posts;
}

static void test_filters(void)
{
	ok(posts_passing((struct capture_filter){ .qps = { 2, { 5, 18 } } }) == 3,
	   "the filter by QP");
	ok(posts_passing((struct capture_filter){ .devices = { 1, { "rxe0" } } }) == 5 &&
		   !posts_passing((struct capture_filter){ .devices = { 1, { "rxe" } } }),
	   "by device");
	ok(posts_passing((struct capture_filter){ .owners = { 2, { "a", "synthetic" } } }) == 5 &&
		   !posts_passing((struct capture_filter){ .owners = { 1, { "a" } } }),
	   "by owner");
	ok(!posts_passing((struct capture_filter){ .pids = { 1, { 42 } } }), "by pid");
	ok(!posts_passing((struct capture_filter){ .control_only = true }),
	   "for control events only");
}

static void put_file(const char *name, const char *text)
{
	char path[PATH_MAX];
	FILE *file;

	snprintf(path, sizeof(path), "%s/%s", folder, name);
	for (char *slash = path; (slash = strchr(slash + 1, '/')); *slash = '/') {
		*slash = 0;
		mkdir(path, 0700);
	}
	file = fopen(path, "w");
	if (!file || fputs(text, file) < 0 || fclose(file))
		abort();
}

static void see_port_error(struct port_source *ports, const char *device)
{
	union ibtap_any_record made;

	start_record(&made, IBTAP_EVENT_async_event, 2);
	ibtap_set_name(made.head.origin.device, device, IBTAP_NAME_SIZE);
	IBTAP_SET(&made.async, async, kind, IBTAP_ASYNC_PORT_ERR);
	port_source_see(ports, &made.head);
}

static void test_ports(void)
{
	struct puller *puller = new_puller(NULL);
	struct port_source *ports;

	put_file("mlx5_0/ports/1/state", "4: ACTIVE\n");
	put_file("mlx5_0/ports/1/link_layer", "InfiniBand\n");
	put_file("mlx5_0/ports/1/lid", "0x1a\n");
	put_file("mlx5_0/ports/1/gids/0", "fe80:0000:0000:0000:0002:c903:0001:0001\n");
	put_file("mlx5_0/ports/1/gids/1", "fe80:0000:0000:0000:0000:0000:0000:0000\n");
	put_file("mlx5_0/ports/1/rate", "2.5 Gb/sec (1X SDR)\n");
	put_file("mlx5_0/fw_ver", "20.31.1014\n");
	put_file("mlx5_0/tc/1/traffic_class", "Global tclass=106\n");
	put_file("mlx5_0/device/driver/module/version", "24.10-1.1.4\n");
	put_file("mlx5_0/device/numa_node", "-1\n");
	put_file("mlx5_0/device/current_link_width", "8\n");
	put_file("mlx5_0/device/max_link_width", "16\n");
	put_file("mlx5_0/device/current_link_speed", "8.0 GT/s PCIe\n");
	put_file("mlx5_0/device/max_link_speed", "Unknown\n");
	must(port_source_add(&ports, puller, folder, IBTAP_SIDE_KERNEL, 1));
	is_text(seen,
		"port 1 ACTIVE INFINIBAND 26; port_facts 20.31.1014 24.10-1.1.4 1 2500 8 16 8000 106 0; gid fe80::2:c903:1:1 1 0 IB; ",
		"an InfiniBand port, its facts and its one GID");

	seen_end = seen;
	put_file("mlx5_0/ports/1/state", "1: DOWN\n");
	see_port_error(ports, "mlx5_0");
	must(puller_finish(puller));
	is_text(seen, "port 1 DOWN INFINIBAND 26; ", "after a port event, what changed");
	puller_destroy(puller);
}

static void put_states(const char *state)
{
	put_file("many/on_lo/ports/1/state", state);
	put_file("many/ib/ports/1/state", state);
	put_file("many/ib/ports/2/state", state);
}

/* Every port goes down behind the source's back, so what it emits shows which it has read. */
static const char *read_after(const char *device, unsigned int interface, bool is_infiniband)
{
	struct puller *puller = new_puller(NULL);
	char sysfs[PATH_MAX];
	struct port_source *ports;

	put_states("4: ACTIVE\n");
	snprintf(sysfs, sizeof(sysfs), "%s/many", folder);
	must(port_source_add(&ports, puller, sysfs, IBTAP_SIDE_KERNEL, 1));
	put_states("1: DOWN\n");
	*(seen_end = seen) = 0;
	if (device) {
		see_port_error(ports, device);
		while (!*seen)
			must(puller_step(puller));
		seen_end += sprintf(seen_end, "| ");
	} else {
		port_source_see_interface(ports, interface, is_infiniband);
	}
	must(puller_finish(puller));
	puller_destroy(puller);
	return seen;
}

static void test_many_ports(void)
{
	put_file("many/on_lo/ports/1/link_layer", "Ethernet\n");
	put_file("many/on_lo/ports/1/gids/0", "0000:0000:0000:0000:0000:ffff:7f00:0001\n");
	put_file("many/on_lo/ports/1/gid_attrs/ndevs/0", "lo\n");
	put_file("many/ib/ports/1/link_layer", "InfiniBand\n");
	put_file("many/ib/ports/2/link_layer", "InfiniBand\n");
	is_text(read_after("ib", 0, false), "port 1 DOWN INFINIBAND; | port 2 DOWN INFINIBAND; ",
		"a device's event rereads its own ports, one in a pass");
	is_text(read_after(NULL, if_nametoindex("lo"), false), "port 1 DOWN ETHERNET; ",
		"an interface's change rereads the port whose GID names it");
	is_text(read_after(NULL, INT_MAX, false), "", "... and that of any other rereads none");
	is_text(read_after(NULL, INT_MAX, true), "port 1 DOWN INFINIBAND; port 2 DOWN INFINIBAND; ",
		"IPoIB's rereads InfiniBand's ports");
}

static void test_symbols(void)
{
	const uint64_t stack[] = { 0x1010, 0x2050, 0x3010 },
		       handlers[] = { 0x2000, 0x2000, 0x2008 };
	struct kallsyms *kallsyms = kallsyms_create(folder, 0);
	struct puller *puller = new_puller(NULL);
	union ibtap_any_record made;

	put_file("kallsyms", "1000 T caller\n1100 T other\n2040 t last\t[ulp]\n2000 t done\t[ulp]\n"
			     "3000 d table\t[next]\n3100 t code\t[next]\n");
	for (size_t i = 0; i < ARRAY_SIZE(handlers); i++) {
		make_completion(&made, 1, 17, 0, 0);
		IBTAP_SET(&made.completion, completion, handler, handlers[i]);
		kallsyms_see(kallsyms, &made.head);
	}
	make_change(&made, 2, 17, IBTAP_QPS_ERR);
	ibtap_record_set_tail(&made, stack, sizeof(stack));
	kallsyms_see(kallsyms, &made.head);
	while (kallsyms_work(kallsyms, puller))
		;
	is_text(seen, "symbol 0x2000 done; symbol 0x1010 caller+0x10; ",
		"addresses are named once, and never by a guess");
	kallsyms_destroy(kallsyms);
	puller_destroy(puller);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
	(void)status, (void)type, (void)place;
	return remove(path);
}

int main(void)
{
	if (!mkdtemp(folder))
		return 1;
	test_losses();
	test_scribbles();
	test_filters();
	test_ports();
	test_many_ports();
	test_symbols();
	nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
	return done_testing();
}
