/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Requests that race. All but no_fence run on the card model, which can hold a path. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>
#include "workloads/wrong_data.h"

#define TIMEOUT_MS 150

static void hold_path(void)
{
	MUST(!system("card-model drop-path 0 1"));
}

static void free_path(void)
{
	MUST(!system("card-model restore"));
}

static void give_up(const struct end *end)
{
	MUST(!ibv_modify_qp(end->qp, &(struct ibv_qp_attr){ .qp_state = IBV_QPS_ERR },
			    IBV_QP_STATE));
	MUST(poll_for(end, 20000) == IBV_WC_WR_FLUSH_ERR);
}

/* A client with a QP to each of two servers, whose memory holds 's' and 'f'. */
struct client {
	struct end to_slow, to_fast, slow, fast;
};

static struct client open_client(void)
{
	struct client client = { .to_slow = open_end(0), .slow = open_end(1), .fast = open_end(2) };

	client.to_fast = twin_of(client.to_slow);
	connect_ends(&client.to_slow, &client.slow);
	connect_ends(&client.to_fast, &client.fast);
	memset(client.slow.buffer, 's', BLOCK);
	memset(client.fast.buffer, 'f', BLOCK);
	for (int i = 0; i < GOOD_ROUNDS; i++)
		transfer(i % 2 ? &client.to_slow : &client.to_fast, IBV_WR_RDMA_READ,
			 block_of(&client.to_slow, 0));
	return client;
}

/* A read times out, and its buffer goes to a read from another server. */
bool late_read(void)
{
	struct client client = open_client();
	struct ibv_sge buffer = block_of(&client.to_slow, 0);

	hold_path();
	post(&client.to_slow, IBV_WR_RDMA_READ, buffer);
	MUST(poll_for(&client.to_slow, TIMEOUT_MS) < 0);
	if (is_repaired)
		give_up(&client.to_slow);
	transfer(&client.to_fast, IBV_WR_RDMA_READ, buffer);
	free_path();
	await_success(client.to_slow.cq, !is_repaired);
	return client.to_fast.buffer[0] == 'f';
}

/* A send waits for its receive, and a read brings the next data into its buffer. */
bool refilled(void)
{
	struct client client = open_client();

	memset(client.to_slow.buffer, 'm', BLOCK);
	post(&client.to_slow, IBV_WR_SEND, block_of(&client.to_slow, 0));
	transfer(&client.to_fast, IBV_WR_RDMA_READ, block_of(&client.to_slow, is_repaired));
	MUST(poll_for(&client.to_slow, TIMEOUT_MS) < 0);
	post_receive(&client.slow, block_of(&client.slow, 1));
	await_success(client.slow.cq, 1);
	await_success(client.to_slow.cq, 1);
	return client.slow.buffer[BLOCK] == 'm';
}

GUILTY void release_object(struct ibv_mr *mr)
{
	MUST(!ibv_dereg_mr(mr));
}

/* A read times out, and its object is released. */
bool deregistered(void)
{
	struct client client = open_client();
	char *object = map_blocks(1);
	struct ibv_mr *mr = ibv_reg_mr(client.to_slow.pd, object, BLOCK, ALL_ACCESS);

	MUST(mr);
	hold_path();
	post(&client.to_slow, IBV_WR_RDMA_READ,
	     (struct ibv_sge){ (uintptr_t)object, BLOCK, mr->lkey });
	MUST(poll_for(&client.to_slow, TIMEOUT_MS) < 0);
	if (!is_repaired)
		release_object(mr);
	free_path();
	MUST(poll_for(&client.to_slow, 20000) >= 0);
	if (is_repaired)
		release_object(mr);
	return object[0] == 's';
}

static void swap(int socket, void *data, ssize_t size)
{
	MUST(write(socket, data, size) == size && read(socket, data, size) == size);
}

static void meet(int socket)
{
	swap(socket, &(char){ 0 }, 1);
}

static void connect_over(int socket, struct end *end)
{
	struct address address = end->own;

	swap(socket, &address, sizeof(address));
	connect_end(end, address);
	meet(socket);
}

/* It takes turns with the other writer, as the server tells it. */
static void write_in_turn(int socket, int card)
{
	struct end end = open_end(card);

	connect_over(socket, &end);
	memset(end.buffer, '0' + card, BLOCK);
	for (int i = 0; i <= GOOD_ROUNDS; i++) {
		meet(socket);
		post(&end, IBV_WR_RDMA_WRITE, block_of(&end, 0));
		if (i == GOOD_ROUNDS && card == 1) {
			MUST(poll_for(&end, TIMEOUT_MS) < 0);
			meet(socket);
		}
		MUST(poll_for(&end, 20000) == IBV_WC_SUCCESS);
		meet(socket);
	}
	exit(0);
}

/* A server gives a slot to a second process, since the first one's write has not come in time. */
bool two_writers(void)
{
	int sockets[2][2];
	struct end ends[2];

	for (int i = 0; i < 2; i++) {
		MUST(!socketpair(AF_UNIX, SOCK_STREAM, 0, sockets[i]));
		if (!fork())
			write_in_turn(sockets[i][1], i + 1);
	}
	ends[0] = open_end(0);
	ends[1] = twin_of(ends[0]);
	for (int i = 0; i < 2; i++)
		connect_over(sockets[i][0], &ends[i]);
	for (int i = 0; i < 4 * GOOD_ROUNDS; i++)
		meet(sockets[i / 2 % 2][0]);
	hold_path();
	meet(sockets[0][0]);
	meet(sockets[0][0]);
	if (is_repaired) {
		free_path();
		meet(sockets[0][0]);
	}
	meet(sockets[1][0]);
	meet(sockets[1][0]);
	if (!is_repaired) {
		MUST(poll_for(&ends[0], TIMEOUT_MS) < 0);
		free_path();
		meet(sockets[0][0]);
	}
	while (wait(NULL) > 0)
		;
	return ends[0].buffer[0] == '2';
}

/* A relay reads a block and writes it on, and once it forgets the fence. */
bool no_fence(void)
{
	struct end relay = open_end(0), peer = open_end(1);
	struct ibv_sge block = block_of(&relay, 0);
	struct ibv_send_wr write = { 2,
				     NULL,
				     &block,
				     1,
				     IBV_WR_RDMA_WRITE,
				     .wr.rdma = { (uintptr_t)peer.buffer + BLOCK, peer.mr->rkey } };
	struct ibv_send_wr *bad, read = {
		1, &write,	     &block,
		1, IBV_WR_RDMA_READ, .wr.rdma = { (uintptr_t)peer.buffer, peer.mr->rkey }
	};

	connect_ends(&relay, &peer);
	for (int i = 1; i <= GOOD_ROUNDS; i++) {
		memset(peer.buffer, i, BLOCK);
		write.send_flags =
			IBV_SEND_SIGNALED | (i < GOOD_ROUNDS || is_repaired ? IBV_SEND_FENCE : 0);
		MUST(!ibv_post_send(relay.qp, &read, &bad));
		await_success(relay.cq, 1);
	}
	return !memcmp(peer.buffer, peer.buffer + BLOCK, BLOCK);
}

/* A buffer goes back to its pool twice, and so takes two messages. */
bool posted_twice(void)
{
	struct end sender = open_end(0), receiver = open_end(1);

	connect_ends(&sender, &receiver);
	for (int i = 0; i <= GOOD_ROUNDS; i++) {
		post_receive(&receiver, block_of(&receiver, 0));
		post_receive(&receiver, block_of(&receiver, i < GOOD_ROUNDS || is_repaired));
		for (int message = 1; message <= 2; message++) {
			memset(sender.buffer, message, BLOCK);
			transfer(&sender, IBV_WR_SEND, block_of(&sender, 0));
		}
		await_success(receiver.cq, 2);
	}
	return receiver.buffer[0] == 1;
}

GUILTY void send_result(const struct end *end)
{
	post(end, IBV_WR_SEND, block_of(end, 0));
	__asm__ volatile("");
}

/* The next result is put in the buffer while its send waits for a receive. */
bool changed(void)
{
	struct end sender = open_end(0), receiver = open_end(1);

	connect_ends(&sender, &receiver);
	for (int i = 1; i <= GOOD_ROUNDS; i++) {
		memset(sender.buffer, i, BLOCK);
		send_result(&sender);
		if (i == GOOD_ROUNDS && !is_repaired)
			sender.buffer[BLOCK - 1] = 0;
		post_receive(&receiver, block_of(&receiver, 0));
		await_success(sender.cq, 1);
		await_success(receiver.cq, 1);
	}
	return receiver.buffer[BLOCK - 1] == GOOD_ROUNDS;
}
