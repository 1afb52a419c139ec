/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Messages over the kernel's RDMA sockets, between two local addresses that each have a device. */
#include <arpa/inet.h>
#include <err.h>
#include <libmnl/libmnl.h>
#include <linux/genetlink.h>
#include <linux/rds.h>
#include <linux/smc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "%s", #condition))

enum {
	MESSAGE_SIZE = 1000,
	ANSWER_SIZE = 8192,
	PORT = 7500,
};

static char message[MESSAGE_SIZE];

static struct sockaddr_in address_of(const char *ip, int port)
{
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(port) };

	MUST(inet_pton(AF_INET, ip, &address.sin_addr) == 1);
	return address;
}

static int bound(int family, int type, struct sockaddr_in address)
{
	int fd = socket(family, type, 0), transport = RDS_TRANS_IB;

	MUST(fd >= 0);
	MUST(family != AF_RDS ||
	     !setsockopt(fd, SOL_RDS, SO_RDS_TRANSPORT, &transport, sizeof(transport)));
	MUST(!bind(fd, (struct sockaddr *)&address, sizeof(address)));
	return fd;
}

/* One message shows that the connection stands. The rest wait for a line on stdin. */
static void await_go(int sent)
{
	if (sent != 1)
		return;
	puts("connected");
	fflush(stdout);
	MUST(getchar() != EOF);
}

static void run_rds(struct sockaddr_in from, struct sockaddr_in to, int count)
{
	int sender = bound(AF_RDS, SOCK_SEQPACKET, from),
	    receiver = bound(AF_RDS, SOCK_SEQPACKET, to);

	for (int sent = 0; sent <= count; await_go(++sent)) {
		MUST(sendto(sender, message, sizeof(message), 0, (struct sockaddr *)&to,
			    sizeof(to)) == sizeof(message));
		MUST(recv(receiver, message, sizeof(message), 0) == sizeof(message));
	}
}

/* The answer replaces the request. */
static void ask_kernel(struct mnl_socket *netlink, struct nlmsghdr *request, int family,
		       int command, int attribute, const char *value)
{
	struct genlmsghdr *header =
		mnl_nlmsg_put_extra_header(mnl_nlmsg_put_header(request), sizeof(*header));

	*header = (struct genlmsghdr){ .cmd = command, .version = 1 };
	request->nlmsg_type = family;
	request->nlmsg_flags = NLM_F_REQUEST | (family == GENL_ID_CTRL ? 0 : NLM_F_ACK);
	mnl_attr_put_strz(request, attribute, value);
	MUST(mnl_socket_sendto(netlink, request, request->nlmsg_len) > 0);
	MUST(mnl_socket_recvfrom(netlink, request, ANSWER_SIZE) > 0);
}

/* Soft-RoCE has only RoCE v2, so it needs SMC-Rv2, whose two ends must share an enterprise id. */
static void add_enterprise_id(void)
{
#ifdef SMC_MAX_EID_LEN
	struct mnl_socket *netlink = mnl_socket_open(NETLINK_GENERIC);
	struct nlmsghdr *buffer = malloc(ANSWER_SIZE);
	const struct nlattr *attribute;
	char id[SMC_MAX_EID_LEN + 1];
	int family = 0;

	MUST(buffer && netlink && !mnl_socket_bind(netlink, 0, MNL_SOCKET_AUTOPID));
	ask_kernel(netlink, buffer, GENL_ID_CTRL, CTRL_CMD_GETFAMILY, CTRL_ATTR_FAMILY_NAME,
		   SMC_GENL_FAMILY_NAME);
	mnl_attr_for_each(attribute, buffer, sizeof(struct genlmsghdr))
		if (mnl_attr_get_type(attribute) == CTRL_ATTR_FAMILY_ID)
			family = mnl_attr_get_u16(attribute);
	MUST(family);
	snprintf(id, sizeof(id), "%-*s", SMC_MAX_EID_LEN, "IBTAP");
	ask_kernel(netlink, buffer, family, SMC_NETLINK_ADD_UEID, SMC_NLA_EID_TABLE_ENTRY, id);
	mnl_socket_close(netlink);
	free(buffer);
#else
	(void)ask_kernel;
	MUST(!"the kernel's headers know SMC-Rv2");
#endif
}

static void answer_each(int listener)
{
	int fd = accept(listener, NULL, NULL);

	while (recv(fd, message, sizeof(message), MSG_WAITALL) == sizeof(message))
		MUST(send(fd, message, 1, 0) == 1);
	exit(0);
}

static void run_smc(struct sockaddr_in from, struct sockaddr_in to, int count)
{
	int listener, fd, status;

	add_enterprise_id();
	listener = bound(AF_SMC, SOCK_STREAM, to);
	MUST(!listen(listener, 1));
	if (!fork())
		answer_each(listener);
	fd = bound(AF_SMC, SOCK_STREAM, from);
	MUST(!connect(fd, (struct sockaddr *)&to, sizeof(to)));
	for (int sent = 0; sent <= count; await_go(++sent)) {
		MUST(send(fd, message, sizeof(message), 0) == sizeof(message));
		MUST(recv(fd, message, 1, 0) == 1);
	}
	close(fd);
	MUST(wait(&status) > 0 && !status);
}

int main(int argc, char **argv)
{
	if (argc != 5 || (strcmp(argv[1], "rds") && strcmp(argv[1], "smc")))
		errx(2, "usage: sockets rds|smc FROM TO COUNT");
	(strcmp(argv[1], "rds") ? run_smc : run_rds)(address_of(argv[2], PORT),
						     address_of(argv[3], PORT + 1), atoi(argv[4]));
	return 0;
}
