/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Things that programs do, one for each name, on the synthetic libibverbs. */
#include <dlfcn.h>
#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include "on_mock.h"

struct ibv_context *verbs_open_device(struct ibv_device *device, void *private_data);
void *mlx5dv_devx_obj_create(struct ibv_context *device, const void *in, size_t in_size, void *out,
			     size_t out_size);
struct ibv_mr *mlx5dv_reg_dmabuf_mr(struct ibv_pd *domain, uint64_t offset, size_t length,
				    uint64_t iova, int fd, int access, int vendor_access);
void *mlx5dv_create_mkey(void *attr);
int mlx5dv_destroy_mkey(void *key);
int efadv_query_qp_wqs(struct ibv_qp *pair, void *send_queue, void *recv_queue, uint32_t size);

static const char *program;

static inline __attribute__((always_inline)) void inlined_register(void)
{
	MUST(ibv_reg_mr(pd, &pd, 8, IBV_ACCESS_LOCAL_WRITE));
}

static void plain(void)
{
	struct ibv_send_wr *bad, chain[3] = { { .wr_id = 7, .next = &chain[1] },
					      { .wr_id = UINT64_MAX, .next = &chain[2] } };
	struct ibv_wc wc[2];

	errno = EXDEV;
	set_up();
	inlined_register();
	post_many(10);
	MUST(ibv_post_send(qp, chain, &bad) == ENOMEM && bad == &chain[1]);
	for (int i = 0; i < 3000000; i++)
		MUST(!ibv_poll_cq(cq, 2, wc));
	MUST(ibv_poll_cq(cq, 1, wc) == 1);
	MUST(ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){ .cqe = 1 }));
	MUST(errno == EXDEV);
	MUST(!ibv_reg_mr(pd, NULL, 0, 0) && errno == EDOM);
	/* Libraries that come after ours must not be passed over. */
	MUST(dlsym(RTLD_NEXT, "dlvsym") == (void *)dlvsym);
}

/* The provider refuses these without reading all that they point to. */
static void refused_unread(void)
{
	char *pages = mmap(NULL, 2 * 65536, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct ibv_send_wr *bad,
		wr = { .sg_list = (struct ibv_sge *)(pages + 65536) - 1, .num_sge = 20 };

	set_up();
	MUST(!mprotect(pages + 65536, 65536, PROT_NONE) && ibv_post_send(qp, &wr, &bad));
	wr = (struct ibv_send_wr){ .next = &wr };
	MUST(ibv_post_send(qp, &wr, &bad));
	munmap(pages, 2 * 65536);
}

static void vendors(void)
{
	struct ibv_context *second;
	struct ibv_qp_ex *extended;
	uint8_t answer[16] = { 0 };

	set_up();
	extended = ibv_qp_to_qp_ex(qp);
	for (int round = 0; round < 2; round++) {
		ibv_wr_start(extended);
		for (int i = 0; i < 500; i++)
			ibv_wr_send(extended);
		MUST(ibv_wr_complete(extended) == (round ? 0 : EINVAL));
		connect_qp(ibv_modify_qp, qp, qp, (union ibv_gid){ 0 });
	}
	for (int i = 0; i < 2; i++)
		ask_for_rings(1);
	MUST(mlx5dv_devx_obj_create(context, "\5\0", 2, answer, sizeof(answer)));
	second = verbs_open_device(context->device, answer);
	await_success(cq, 1);
	MUST(ibv_poll_cq(ibv_create_cq(second, 1, NULL, NULL, 0), 1, &(struct ibv_wc){ 0 }) == 1);
}

static void vendor_keys(void)
{
	set_up();
	MUST(mlx5dv_reg_dmabuf_mr(pd, 0, 4096, 0x3300, 0, IBV_ACCESS_LOCAL_WRITE, 1));
	MUST(!mlx5dv_destroy_mkey(mlx5dv_create_mkey((void *[2]){ pd })));
}

static void out_of_sight(void)
{
	/* A key that requests may change. */
	const uint8_t command[64] = { 2, 0, [18] = 0x80 };
	uint8_t answer[16];

	set_up();
	for (int i = 0; i < 2; i++)
		MUST(mlx5dv_devx_obj_create(context, command, sizeof(command), answer,
					    sizeof(answer)));
	MUST(!efadv_query_qp_wqs(qp, answer, answer, sizeof(answer)));
}

/* The verbs that soft-RoCE lacks, in some releases or in all. */
static void rare(void)
{
	struct ibv_qp_init_attr_ex attr = { .comp_mask = IBV_QP_INIT_ATTR_SEND_OPS_FLAGS,
					    .send_ops_flags = (1 << 13) - 1 };
	struct {
		void (*atomic_write)(struct ibv_qp_ex *, uint32_t, uint64_t, const void *);
		void (*flush)(struct ibv_qp_ex *, uint32_t, uint64_t, size_t, uint8_t, uint8_t);
	} late;
	struct ibv_qp_ex *extended;
	struct ibv_cq_ex *polled;
	struct ibv_mr *mr;

	set_up();
	extended = ibv_qp_to_qp_ex(ibv_create_qp_ex(context, &attr));
	connect_qp(ibv_modify_qp, &extended->qp_base, qp, (union ibv_gid){ 0 });
	memcpy(&late, (char *)extended + offsetof(struct ibv_qp_ex, wr_abort) + sizeof(void *),
	       sizeof(late));
	ibv_wr_start(extended);
	ibv_wr_send_inv(extended, 1);
	ibv_wr_send_tso(extended, NULL, 0, 0);
	late.atomic_write(extended, 3, 0x30, NULL);
	late.flush(extended, 4, 0x40, 1, 1, 1);
	MUST(!ibv_wr_complete(extended));

	polled = ibv_create_cq_ex(context, &(struct ibv_cq_init_attr_ex){ .cqe = 1 });
	MUST(ibv_start_poll(polled, &(struct ibv_poll_cq_attr){ 0 }) == ENOENT);
	MUST(!ibv_start_poll(polled, &(struct ibv_poll_cq_attr){ 1 }));
	while (!ibv_next_poll(polled))
		;

	MUST(ibv_reg_dm_mr(pd, NULL, 0, 10, IBV_ACCESS_ZERO_BASED) && ibv_alloc_null_mr(pd));
	MUST((mr = ibv_reg_dmabuf_mr(pd, 0, 20, 0x2000, 0, 0)));
	MUST(!ibv_rereg_mr(mr, IBV_REREG_MR_CHANGE_TRANSLATION, pd, (void *)0x3000, 30, 0));
}

static pthread_barrier_t together;

static void *post_in_thread(void *barrier)
{
	struct ibv_qp_init_attr attr = rc_attributes(cq);

	MUST(!ibv_destroy_qp(ibv_create_qp(pd, &attr)));
	post_many(barrier ? 500 : 5);
	if (barrier)
		pthread_barrier_wait(barrier);
	return NULL;
}

/* Prints how many rings there are, and their MiB. */
static void print_rings(void)
{
	unsigned long start, end, count = 0, bytes = 0;
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];

	while (maps && fgets(line, sizeof(line), maps))
		if (strstr(line, "ibtap-ring") && sscanf(line, "%lx-%lx", &start, &end) == 2) {
			count++;
			bytes += end - start;
		}
	MUST(maps && !fclose(maps));
	printf("%lu %lu\n", count, bytes >> 20);
}

static void threads(void)
{
	pthread_t all[64];

	set_up();
	pthread_barrier_init(&together, NULL, 64);
	for (int i = 0; i < 64; i++)
		MUST(!pthread_create(&all[i], NULL, post_in_thread, &together));
	for (int i = 0; i < 64; i++)
		pthread_join(all[i], NULL);
	print_rings();
}

static void short_threads(void)
{
	pthread_t thread;

	set_up();
	for (int i = 0; i < 2000; i++)
		MUST(!pthread_create(&thread, NULL, post_in_thread, NULL) &&
		     !pthread_join(thread, NULL));
	print_rings();
}

static void three(void)
{
	set_up();
	post_many(3);
}

static void family(void)
{
	int status;

	three();
	/* _Fork runs no handlers. */
	for (int i = 0; i < 2; i++) {
		if (!(i ? _Fork() : fork())) {
			post_many(5);
			_exit(0);
		}
		MUST(wait(&status) > 0 && !status);
	}
	post(3);
	execl(program, program, "three", NULL);
	exit(1);
}

static void killed(void)
{
	three();
	raise(SIGKILL);
}

static volatile sig_atomic_t handled;

static void post_in_handler(int signal)
{
	post((1ull << 40) + signal);
	handled++;
}

static void signals(void)
{
	unsigned long posted = 0;

	set_up();
	signal(SIGALRM, post_in_handler);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 100 }, { 0, 100 } }, NULL);
	while (posted < 50000)
		post(posted++);
	signal(SIGALRM, SIG_IGN);
	printf("%lu\n", posted + handled);
}

static void daemon_like(void)
{
	MUST(!clearenv());
	set_up();
	closefrom(3);
	MUST(!chdir("/"));
	if (!getuid()) {
		unshare(CLONE_NEWNET);
		MUST(!setgid(65534) && !setuid(65534));
	}
	if (!fork()) {
		three();
		MUST(open("/dev/null", O_RDONLY) == 3);
		_exit(0);
	}
	MUST(wait(NULL) > 0);
}

static void no_shared_memory(void)
{
	MUST(!setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 0, 0 }));
	errno = EXDEV;
	three();
	MUST(errno == EXDEV);
}

static void no_descriptors(void)
{
	context = open_first_device();
	MUST(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 3, 3 }));
	three();
}

/* Its parent is the recorder. */
static void orphan(void)
{
	pid_t parent = getppid();

	three();
	MUST(!kill(parent, SIGKILL));
	while (getppid() == parent)
		usleep(1000);
	post_many(1000000);
	threads();
	puts("unharmed");
}

static void flood(void)
{
	struct ibv_qp_init_attr attr;

	three();
	MUST(!kill(getppid(), SIGSTOP));
	post_many(100000 - 3);
	attr = rc_attributes(cq);
	ibv_create_qp(pd, &attr);
	post(0);
	MUST(!kill(getppid(), SIGCONT));
}

static void control_flood(void)
{
	set_up();
	MUST(!kill(getppid(), SIGSTOP));
	for (int i = 0; i < 60000; i++)
		MUST(ibv_alloc_pd(context));
	MUST(!kill(getppid(), SIGCONT));
}

static void three_and_fail(void)
{
	three();
	exit(86);
}

/* Each request's id is the time just before it was posted. */
static void clock_check(void)
{
	set_up();
	for (int i = 0; i < 200; i++) {
		post(now_ns());
		post(now_ns());
		usleep(1000);
	}
}

static void wait_for_input(void)
{
	three();
	puts("ready");
	fflush(stdout);
	getchar();
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "plain", plain },
		{ "refused_unread", refused_unread },
		{ "vendors", vendors },
		{ "vendor_keys", vendor_keys },
		{ "out_of_sight", out_of_sight },
		{ "rare", rare },
		{ "threads", threads },
		{ "short_threads", short_threads },
		{ "three", three },
		{ "three_and_fail", three_and_fail },
		{ "family", family },
		{ "killed", killed },
		{ "signals", signals },
		{ "daemon", daemon_like },
		{ "no_shared_memory", no_shared_memory },
		{ "no_descriptors", no_descriptors },
		{ "orphan", orphan },
		{ "flood", flood },
		{ "control_flood", control_flood },
		{ "clock", clock_check },
		{ "wait", wait_for_input },
		{ NULL, NULL },
	};

	program = argv[0];
	return run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
}
