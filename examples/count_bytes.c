/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/*
 * An example for libibtap: prints the bytes that each QP's send queue was given.
 *   cc count_bytes.c $(pkg-config --cflags --libs ibtap) -o count_bytes && ./count_bytes ibtap.ibt
 */
#include <inttypes.h>
#include <stdio.h>
#include <ibtap/ibtap.h>

enum {
	QPS_MAX = 1024
};

static struct {
	uint32_t qp_num;
	uint64_t bytes;
} qps[QPS_MAX];
static size_t qp_count;

static void count(const struct ibtap_send_record *send)
{
	size_t i = 0;

	while (i < qp_count && qps[i].qp_num != send->qp_num)
		i++;
	if (i == QPS_MAX)
		return;
	qp_count += i == qp_count;
	qps[i].qp_num = send->qp_num;
	qps[i].bytes += send->length;
}

int main(int argc, char **argv)
{
	const struct ibtap_record *record;
	struct ibtap_reader *reader;
	const char *problem;
	uint64_t lost = 0;
	int status;

	if (argc != 2) {
		fputs("usage: count_bytes FILE\n", stderr);
		return 2;
	}
	status = ibtap_reader_open(&reader, (const char *const *)argv + 1, 1);
	while (status >= 0 && (status = ibtap_reader_next(reader, &record)) > 0) {
		if (record->type == IBTAP_EVENT_post_send)
			count((const struct ibtap_send_record *)record);
		else if (record->type == IBTAP_EVENT_loss)
			lost += ((const struct ibtap_loss_record *)record)->count;
	}
	problem = status < 0 ? ibtap_error() : ibtap_reader_problem(reader, 0);
	if (problem)
		fprintf(stderr, "%s\n", problem);
	for (size_t i = 0; i < qp_count; i++)
		printf("QP %" PRIu32 ": %" PRIu64 " bytes\n", qps[i].qp_num, qps[i].bytes);
	printf("%" PRIu64 " events lost\n", lost);
	ibtap_reader_close(reader);
	return status < 0;
}
