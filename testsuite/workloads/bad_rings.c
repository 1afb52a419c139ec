/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Gives its own recorder bad input: damaged rings, false records, and files that are no rings. */
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/un.h>
#include "abi/handover.h"
#include "on_mock.h"
#include "tracebuf/tracebuf_write.c"

#define RING_SIZE 65536

static struct ibtap_offer offer = { .version = IBTAP_HANDOVER_VERSION, .owner = "bad_rings" };
static struct sockaddr_un address = { .sun_family = AF_UNIX };
static unsigned int flags;
static struct tracectx ring;

static void send_offer(int fd)
{
	union {
		struct cmsghdr header;
		char bytes[CMSG_SPACE(sizeof(fd))];
	} control = { .header = { CMSG_LEN(sizeof(fd)), SOL_SOCKET, SCM_RIGHTS } };
	int connection = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	memcpy(CMSG_DATA(&control.header), &fd, sizeof(fd));
	MUST(!connect(connection, (struct sockaddr *)&address, sizeof(address)));
	MUST(sendmsg(connection,
		     &(struct msghdr){ .msg_iov = &(struct iovec){ &offer, sizeof(offer) },
				       .msg_iovlen = 1,
				       .msg_control = &control,
				       .msg_controllen = sizeof(control) },
		     0) > 0);
	close(connection);
}

static uint64_t stamp(void)
{
#ifdef __x86_64__
	if (flags & IBTAP_HANDOVER_TSC)
		return __builtin_ia32_rdtsc();
#endif
	return now_ns();
}

static void push(uint8_t type, uint16_t size, uint64_t ts)
{
	union {
		struct ibtap_record head;
		char bytes[IBTAP_RECORD_MAX];
	} record = { .bytes = { 0 } };

	record.head = (struct ibtap_record){
		ts, 0, size, type, IBTAP_SIDE_KERNEL, { 1, 1, "mock0", "nvme_rdma" }
	};
	tracebuf_push(&ring, &(struct tracehdr){ 0 }, &record, size);
}

/* Formats the file as a ring that holds one good record. */
static int format(int fd)
{
	/* `ring` goes on using the mapping. */
	static struct ibtap_ring_prefix *memory;

	MUST(!ftruncate(fd, RING_SIZE));
	memory = mmap(NULL, RING_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	MUST(memory != MAP_FAILED &&
	     !tracebuf_init(&ring, memory + 1, RING_SIZE - sizeof(*memory)));
	push(IBTAP_EVENT_post_send, sizeof(struct ibtap_send_record), stamp());
	return fd;
}

static int sealed_ring(void)
{
	int fd = format(memfd_create("ring", MFD_ALLOW_SEALING));

	MUST(!fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK));
	return fd;
}

static void false_records(void)
{
	int fd = sealed_ring();

	push(IBTAP_EVENT_post_send, sizeof(struct ibtap_send_record), UINT64_MAX / 2);
	push(IBTAP_EVENT_post_send, sizeof(struct ibtap_send_record), 1);
	push(IBTAP_EVENT_post_send, sizeof(struct ibtap_record), stamp());
	push(IBTAP_EVENT_loss, sizeof(struct ibtap_loss_record), stamp());
	push(IBTAP_EVENT_symbol, sizeof(struct ibtap_symbol_record), stamp());
	push(IBTAP_EVENT_process_exit, sizeof(struct ibtap_process_record), stamp());
	push(IBTAP_EVENT_device_remove, sizeof(struct ibtap_record), stamp());
	push(255, sizeof(struct ibtap_record), stamp());
	send_offer(fd);
}

static void false_counts(void)
{
	int fd = sealed_ring();

	ring.shared->seqid = UINT64_MAX / 2;
	((struct ibtap_ring_prefix *)ring.shared)[-1].skipped = UINT64_MAX / 2;
	send_offer(fd);
}

static void wrong_secret(void)
{
	offer.secret[0] ^= 1;
	send_offer(sealed_ring());
}

static void truncated(void)
{
	int fd = format(memfd_create("ring", MFD_ALLOW_SEALING));

	send_offer(fd);
	MUST(!ftruncate(fd, 0));
}

static void through_symlink(void)
{
	MUST(!symlink("ring.file", "ring.link"));
	send_offer(format(open("ring.link", O_RDWR | O_CREAT, 0600)));
}

/* Writes seeded noise over the library's own rings, headers and all, between requests. */
static void scribble(void)
{
	unsigned long start, end;
	char line[512];
	FILE *maps;

	set_up();
	srandom(1);
	MUST((maps = fopen("/proc/self/maps", "r")));
	while (fgets(line, sizeof(line), maps)) {
		if (!strstr(line, "ibtap-ring") || sscanf(line, "%lx-%lx", &start, &end) != 2)
			continue;
		/* Let the recorder bind the ring before its header goes. */
		usleep(50000);
		for (int round = 0; round < 300; round++) {
			post_many(20);
			for (int i = 0; i < 8; i++)
				((char *)start)[random() % (i ? 65536 : 192)] = random();
			usleep(200);
		}
	}
	fclose(maps);
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "false_records", false_records },
		{ "false_counts", false_counts },
		{ "wrong_secret", wrong_secret },
		{ "truncated", truncated },
		{ "symlink", through_symlink },
		{ "scribble", scribble },
		{ NULL, NULL },
	};

	MUST(sscanf(getenv(IBTAP_HANDOVER_VARIABLE) ?: "", "%32c %*u %*u %u %100s", offer.secret,
		    &flags, address.sun_path) == 3);
	offer.layout_hash = ibtap_layout_hash();
	return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
