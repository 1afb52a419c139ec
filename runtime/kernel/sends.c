/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Feeds send_queues.h from the drivers, for ib_latency_ns() and ib_qp_outstanding(). */
#ifndef IBTAP_KERNEL_SENDS_C
#define IBTAP_KERNEL_SENDS_C

#include "direct.c"
#include "send_queues.h"

/* Defined again for ib_qp_outstanding(). Latencies alone are wanted only with a probe on polls. */
static bool _ib_counts_sends;
static bool _ib_follows_sends;

static __always_inline void _ib_see_post(const struct ib_qp *qp, const struct ib_send_wr *wr)
{
	/* Without requests it is a program's doorbell. */
	if (wr && likely(READ_ONCE(_ib_follows_sends)))
		_ib_note_sends(qp, wr);
}

static __always_inline void _ib_see_result(const struct ib_qp *qp, struct _ib_chain chain,
					   const void *first, const void *bad_wr, int result)
{
	if (result && first && READ_ONCE(_ib_follows_sends))
		_ib_refuse_sends(qp, chain, first, bad_wr);
}

static void _ib_hear_post(const struct _ib_entry *call, struct pt_regs *regs)
{
	_ib_see_post((const void *)call->arguments[0], (const void *)call->arguments[1]);
}

static void _ib_hear_result(const struct _ib_entry *call, struct pt_regs *regs)
{
	_ib_see_result((const void *)call->arguments[0], call->chain,
		       (const void *)call->arguments[1], (const void *)call->arguments[2],
		       regs_return_value(regs));
}

static void _ib_hear_completion(const struct _ib_entry *call, struct pt_regs *regs)
{
	const struct ib_wc *wc = (const void *)call->arguments[2];

	__this_cpu_write(_ib_hits.latency_ns,
			 _ib_note_completion((const void *)call->arguments[0],
					     wc + __this_cpu_read(_ib_hits.index)));
}

static void _ib_hear_reset(const struct _ib_entry *call, struct pt_regs *regs)
{
	const struct ib_qp_attr *attr = (const void *)call->arguments[1];

	if (!(int)regs_return_value(regs) && call->arguments[2] & IB_QP_STATE &&
	    _IB_GET(attr, qp_state) == IB_QPS_RESET)
		_ib_forget_sends((const void *)call->arguments[0]);
fault:
	return;
}

static void _ib_hear_destruction(const struct _ib_entry *call, struct pt_regs *regs)
{
	_ib_forget_sends((const void *)call->arguments[0]);
}

static struct _ib_listener _ib_queue_listeners[] = {
	{ "ib_core:_ib_modify_qp", { .listener = _ib_hear_reset, .on_return = true } },
	{ "ib_core:ib_destroy_qp_user", { .listener = _ib_hear_destruction } },
};

/* By a driver's row. */
static struct _ib_send_listeners {
	struct _ib_handler post, result, completion;
} _ib_send_listeners[] = { [0 ... ARRAY_SIZE(_ib_drivers) - 1] = {
				   { .listener = _ib_hear_post },
				   { .listener = _ib_hear_result, .on_return = true },
				   { .listener = _ib_hear_completion,
				     .on_return = true,
				     .takes_one = true },
			   } };

/* The poll's wrapper also runs the script's own probes, so that those need no return probe. */
#define _IB_RETURN_FROM_POLL()                                                   \
	do {                                                                     \
		int row = _ib_direct_hooks[hook][_IB_POLL_CQ].row;               \
		struct _ib_function *poll =                                      \
			READ_ONCE(_ib_send_listeners[row].completion.function);  \
                                                                                 \
		if (poll)                                                        \
			_ib_return_directly(poll, object, second, third, result, \
					    __builtin_frame_address(0));         \
	} while (0)

/* clang-format off */
_IB_WRAPPERS(_ib_followed_send, _IB_POST_SEND, _IB_UNINTERRUPTED(_ib_see_post(object, second)),
	     if (unlikely(result))
		_IB_UNINTERRUPTED(_ib_see_result(object, chain, second, third, result)));
_IB_WRAPPERS(_ib_followed_poll, _IB_POLL_CQ, , _IB_UNINTERRUPTED(_IB_RETURN_FROM_POLL()));
/* clang-format on */

static void _ib_divert_poll(int row, const struct module *module)
{
	char symbol[_IB_SYMBOL_SIZE];

	if (_ib_is_hooked_directly(row, _IB_POLL_CQ) ||
	    !_ib_set_diverted(_ib_driver_symbol(symbol, row, _IB_POLL_CQ), false))
		return;
	_ib_hook_directly(module, row, _IB_POLL_CQ, _ib_followed_poll);
	_ib_set_diverted(symbol, _ib_is_hooked_directly(row, _IB_POLL_CQ));
}

static bool _ib_listen_to_driver(struct _ib_handler *handler, int row, enum _ib_verb verb)
{
	bool is_new = !handler->function;
	char symbol[_IB_SYMBOL_SIZE];

	if (_ib_attach_handler(handler, _ib_driver_symbol(symbol, row, verb)))
		return false;
	atomic_add(is_new, &_ib_hooks_on[row][verb]);
	return true;
}

/* A send is noted only once its end would be seen. `module` is NULL if the driver is built in. */
static void _ib_follow_driver(int row, const struct module *module)
{
	struct _ib_send_listeners *listeners = &_ib_send_listeners[row];
	bool has_poll = _ib_drivers[row].functions[_IB_POLL_CQ][0];

	if (module && has_poll)
		_ib_divert_poll(row, module);
	if (has_poll && !_ib_listen_to_driver(&listeners->completion, row, _IB_POLL_CQ))
		return;
	if (module && !listeners->result.function && !_ib_is_hooked_directly(row, _IB_POST_SEND))
		_ib_hook_directly(module, row, _IB_POST_SEND, _ib_followed_send);
	if (!_ib_is_hooked_directly(row, _IB_POST_SEND) &&
	    _ib_listen_to_driver(&listeners->result, row, _IB_POST_SEND))
		_ib_listen_to_driver(&listeners->post, row, _IB_POST_SEND);
}

static void _ib_sends_module_changed(struct module *module, enum module_state state)
{
	size_t row;

	if (!_ib_follows_sends)
		return;
	if (state == MODULE_STATE_GOING)
		return _ib_unhook(module);
	_ib_listen(_ib_queue_listeners, ARRAY_SIZE(_ib_queue_listeners), module);
	for (row = 0; row < ARRAY_SIZE(_ib_drivers); row++)
		if (!strcmp(module->name, _ib_drivers[row].module))
			_ib_follow_driver(row, module);
}

static void _ib_follow_sends(void)
{
	size_t row;

	_ib_follows_sends = _ib_verb_wanted[_IB_POST_SEND] = _ib_verb_wanted[_IB_POLL_CQ] = true;
	_ib_listen(_ib_queue_listeners, ARRAY_SIZE(_ib_queue_listeners), NULL);
	for (row = 0; row < ARRAY_SIZE(_ib_drivers); row++) {
		struct module *module = _ib_get_module(_ib_drivers[row].module, NULL);

		_ib_follow_driver(row, module);
		module_put(module);
	}
}

static void _ib_sends_probed(const char *function, bool on_return)
{
	if (!_ib_follows_sends && _ib_verb_wanted[_IB_POLL_CQ])
		_ib_follow_sends();
}

static int _ib_sends_start(void)
{
	size_t i;

	_ib_sends = _ib_allocate_table(sizeof(*_ib_sends), "following sends");
	if (!_ib_sends)
		return -ENOMEM;
	for (i = 0; i < ARRAY_SIZE(_ib_sends->queues); i++)
		_ib_sends->queues[i].lock = (arch_spinlock_t)__ARCH_SPIN_LOCK_UNLOCKED;
	if (_ib_counts_sends)
		_ib_follow_sends();
	return 0;
}

static void _ib_sends_tick(void)
{
	static unsigned long told; /* a bit for each warning */

	_ib_check_direct_hooks();
	if ((READ_ONCE(_ib_has_lost_a_queue) || READ_ONCE(_ib_has_lost_a_qp)) &&
	    !test_and_set_bit(0, &told))
		_stp_warn(
			"ibtap: some QPs' sends cannot be followed, so ib_latency_ns() and ib_qp_outstanding() give -1 for those QPs. The limits are in `man tapset::ofed`");
	if (_ib_follows_sends && atomic_read(&_ib_listeners_missed) && !test_and_set_bit(1, &told))
		_stp_warn(
			"ibtap: a probe was skipped, so ib_latency_ns() and ib_qp_outstanding() forget the sends that were outstanding then");
}

static void _ib_sends_stop(void)
{
	size_t row;

	_ib_sends_tick();
	if (_ib_follows_sends) {
		WRITE_ONCE(_ib_follows_sends, false);
		_ib_unhook_all();
		for (row = 0; row < ARRAY_SIZE(_ib_drivers); row++) {
			_ib_detach_handler(&_ib_send_listeners[row].post);
			_ib_detach_handler(&_ib_send_listeners[row].result);
			_ib_detach_handler(&_ib_send_listeners[row].completion);
		}
		_ib_stop_listening(_ib_queue_listeners, ARRAY_SIZE(_ib_queue_listeners));
	}
	vfree(_ib_sends);
}

static const struct _ib_part *_ib_sends_part = &(const struct _ib_part){
	.start = _ib_sends_start,
	.tick = _ib_sends_tick,
	.stop = _ib_sends_stop,
	.module_changed = _ib_sends_module_changed,
	.probed = _ib_sends_probed,
};

#endif
