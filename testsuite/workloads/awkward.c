/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Ordinary programs that a tracer could hurt, on the synthetic libibverbs. Each prints "fine". */
#include <dirent.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <fenv.h>
#include <link.h>
#include <semaphore.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <ucontext.h>
#include "awkward.h"

void ibv_mock_before_refusal(void (*action)(void));

static sem_t started;

static int stay_in_loader(struct dl_phdr_info *module, size_t size, void *unused)
{
	(void)module, (void)size, (void)unused;
	sem_post(&started);
	return pause();
}

static void hold_loader(void)
{
	dl_iterate_phdr(stay_in_loader, NULL);
}

static void load_plugins(void)
{
	sem_post(&started);
	for (;;)
		MUST(!dlclose(dlopen("libz.so.1", RTLD_NOW)));
}

static void start_beside(void (*action)(void))
{
	pthread_t thread;

	sem_init(&started, 0, 0);
	MUST(!pthread_create(&thread, NULL, call_action, (void *)action) && !sem_wait(&started));
}

static void fork_in_loader(void)
{
	set_up_and_work();
	start_beside(hold_loader);
	in_child(work);
}

static void fork_in_loader_first(void)
{
	start_beside(hold_loader);
	in_child(set_up_and_work);
}

static void fork_among_plugins(void)
{
	set_up();
	start_beside(load_plugins);
	for (int i = 0; i < 30; i++)
		in_child(work);
}

static void register_for_ever(void)
{
	sem_post(&started);
	for (;;) {
		struct ibv_qp_init_attr attr = rc_attributes(cq);

		MUST(!ibv_destroy_qp(ibv_create_qp(pd, &attr)));
		usleep(20);
	}
}

static void fork_among_verbs(void)
{
	set_up();
	start_beside(register_for_ever);
	for (int i = 0; i < 30; i++)
		in_child(set_up_and_work);
}

static uintptr_t *stack_top, stack_filling;

/* Between two pages that fault. */
static char *guarded(size_t size)
{
	size_t page = getpagesize();
	char *memory = mmap(NULL, size + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	MUST(memory != MAP_FAILED && !mprotect(memory + page, size, PROT_READ | PROT_WRITE));
	return memory + page;
}

/* It never returns, so the words above its frame may be whatever a reused stack held. */
static void coroutine_entry(void)
{
	for (volatile uintptr_t *word = __builtin_frame_address(0); word < stack_top; word++)
		*word = stack_filling;
	work();
	end_fine();
}

static void run_coroutine(size_t size, uintptr_t filling)
{
	ucontext_t coroutine;

	set_up();
	/* cppcheck-suppress getcontextCalled ; programs do */
	getcontext(&coroutine);
	coroutine.uc_stack = (stack_t){ .ss_sp = guarded(size), .ss_size = size };
	stack_top = (uintptr_t *)((char *)coroutine.uc_stack.ss_sp + size);
	stack_filling = filling;
	/* cppcheck-suppress makecontextCalled */
	makecontext(&coroutine, coroutine_entry, 0);
	setcontext(&coroutine);
}

static void coroutine(void)
{
	run_coroutine(65536, 4096);
}

/* Addresses of real code lead an unwinder off the top of the stack. */
static void coroutine_stale_frames(void)
{
	run_coroutine(65536, (uintptr_t)__builtin_return_address(0));
}

static void small_stack(void)
{
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	MUST(!pthread_attr_setstacksize(&attributes, PTHREAD_STACK_MIN));
	in_thread(set_up_and_work, &attributes);
}

static void work_in_handler(int number)
{
	(void)number;
	work();
}

static void alternate_stack(void)
{
	struct sigaction action = { .sa_handler = work_in_handler, .sa_flags = SA_ONSTACK };

	set_up();
	MUST(!sigaltstack(&(stack_t){ .ss_sp = guarded(32768), .ss_size = 32768 }, NULL));
	MUST(!sigaction(SIGUSR1, &action, NULL) && !raise(SIGUSR1));
}

static pthread_t main_thread;

static void outlive_main(void)
{
	sem_post(&started);
	MUST(!pthread_join(main_thread, NULL));
	set_up_and_work();
	end_fine();
}

static void main_thread_gone(void)
{
	main_thread = pthread_self();
	start_beside(outlive_main);
	pthread_exit(NULL);
}

/* No verb is a cancellation point. */
static void cancellation_pending(void)
{
	pthread_cancel(pthread_self());
	set_up_and_work();
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
}

static void verbs_at_exit(void)
{
	MUST(!atexit(end_fine) && !atexit(set_up_and_work));
	exit(1);
}

/* Root's mlockall knows no limit. */
static void limit_locked_memory(rlim_t bytes)
{
	MUST(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }));
	MUST(getuid() || (!setgid(65534) && !setuid(65534)));
}

/* MADV_DONTNEED refuses locked pages. */
static bool is_locked(char *page)
{
	return madvise(page, 1, MADV_DONTNEED) && errno == EINVAL;
}

static void lock_all_after(void)
{
	char *earlier = guarded(65536);

	limit_locked_memory(8 << 20);
	set_up_and_work();
	MUST(!is_locked(earlier) && !mlockall(MCL_CURRENT | MCL_FUTURE));
	MUST(is_locked(earlier) && is_locked(guarded(2 << 20)));
	work();
}

static void lock_all_before(void)
{
	limit_locked_memory(8 << 20);
	MUST(!mlockall(MCL_CURRENT | MCL_FUTURE));
	set_up_and_work();
	MUST(is_locked(guarded(2 << 20)));
}

static void lock_too_much(void)
{
	limit_locked_memory(1 << 20);
	set_up_and_work();
	MUST(mlockall(MCL_CURRENT) && errno == ENOMEM);
}

static int count_entries(const char *path)
{
	struct dirent **entries;

	return scandir(path, &entries, NULL, alphasort);
}

static void inspects_itself(void)
{
	int descriptors = count_entries("/proc/self/fd");
	sigset_t blocked;

	feclearexcept(FE_ALL_EXCEPT);
	dlerror();
	set_up_and_work();
	MUST(!fetestexcept(FE_ALL_EXCEPT) && !dlerror());
	MUST(count_entries("/proc/self/fd") == descriptors &&
	     count_entries("/proc/self/task") == 3);
	MUST(waitpid(-1, NULL, WNOHANG) < 0 && errno == ECHILD);
	MUST(!sigprocmask(SIG_SETMASK, NULL, &blocked) && sigisemptyset(&blocked));
}

static void keeps_dlerror(void)
{
	set_up();
	/* cppcheck-suppress leakReturnValNotUsed ; it fails */
	MUST(!dlopen("no such library", RTLD_NOW));
	work();
	MUST(dlerror());
}

static void standard_input_closed(void)
{
	close(STDIN_FILENO);
	set_up_and_work();
	MUST(open("/dev/null", O_RDONLY) == STDIN_FILENO);
}

static struct ibv_send_wr *accepted;

static void free_accepted(void)
{
	MUST(!mprotect(accepted, 1, PROT_NONE));
}

static void chain_freed(void)
{
	struct ibv_sge sge = { .length = 4096 };
	struct ibv_send_wr *bad, refused = { .wr_id = UINT64_MAX, .sg_list = &sge, .num_sge = 1 };

	set_up();
	accepted = (struct ibv_send_wr *)guarded(getpagesize());
	ibv_mock_before_refusal(free_accepted);
	/* The first post of a QP takes another path than the later ones. */
	for (int i = 0; i < 2; i++) {
		MUST(!mprotect(accepted, 1, PROT_READ | PROT_WRITE));
		*accepted = (struct ibv_send_wr){ .next = &refused, .sg_list = &sge, .num_sge = 1 };
		MUST(ibv_post_send(qp, accepted, &bad) == ENOMEM && bad == &refused);
	}
}

int main(int argc, char **argv)
{
	static const struct scenario scenarios[] = {
		{ "fork_in_loader", fork_in_loader },
		{ "fork_in_loader_first", fork_in_loader_first },
		{ "fork_among_plugins", fork_among_plugins },
		{ "fork_among_verbs", fork_among_verbs },
		{ "coroutine", coroutine },
		{ "coroutine_stale_frames", coroutine_stale_frames },
		{ "small_stack", small_stack },
		{ "alternate_stack", alternate_stack },
		{ "main_thread_gone", main_thread_gone },
		{ "cancellation_pending", cancellation_pending },
		{ "verbs_at_exit", verbs_at_exit },
		{ "lock_all_after", lock_all_after },
		{ "lock_all_before", lock_all_before },
		{ "lock_too_much", lock_too_much },
		{ "inspects_itself", inspects_itself },
		{ "keeps_dlerror", keeps_dlerror },
		{ "standard_input_closed", standard_input_closed },
		{ "chain_freed", chain_freed },
		{ NULL, NULL },
	};

	run_scenario(scenarios, argc > 1 ? argv[1] : NULL);
	end_fine();
}
