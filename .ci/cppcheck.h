/* SPDX-License-Identifier: GPL-2.0-or-later OR BSD-2-Clause */
/* Macros from headers that cppcheck does not read, and without which it cannot parse our code. */
#define __init
#define __exit
#define __user
#define __percpu
#define __rcu
#define PACKAGE_VERSION "0"
#define KBUILD_MODNAME "module"
#define __stringify(token) #token
#define list_for_each_entry(entry, head, member) \
	for (entry = first_entry(head); entry; entry = next_entry(entry))
#define list_for_each_entry_lockless(entry, head, member) list_for_each_entry(entry, head, member)
#define list_for_each_entry_safe(entry, next, head, member) \
	for (entry = first_entry(head); entry && (next = next_entry(entry), 1); entry = next)
#define for_each_possible_cpu(cpu) for (cpu = 0; cpu < nr_cpu_ids; cpu++)
#define for_each_present_cpu(cpu) for_each_possible_cpu(cpu)
#define xa_for_each(array, index, entry) for (index = 0; (entry = xa_load(array, index)); index++)
#define LIST_FOREACH(entry, head, link) \
	for (entry = first_entry(head); entry; entry = next_entry(entry))
#define TAILQ_HEAD(name, type)                      \
	struct name {                               \
		struct type *tqh_first, **tqh_last; \
	}
#define TAILQ_FOREACH(entry, head, link) LIST_FOREACH(entry, head, link)
