// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Kernel memory, charged to the owner's cgroup and counted against the user's limit. */
#include <linux/cred.h>
#include <linux/memcontrol.h>
#include <linux/sched/mm.h>
#include <linux/sizes.h>
#include <linux/slab.h>
#include <linux/user_namespace.h>
#include <linux/vmalloc.h>

#include "kmod/compat/compat.h"
#include "kmod/fault.h"
#include "kmod/memory.h"

#define RESERVE_STEP SZ_256K
#define TASK_GFP (GFP_KERNEL_ACCOUNT | __GFP_NOWARN)

struct kmpi_user {
	kuid_t uid;
	atomic_long_t bytes;
	u32 contexts; /* under users_mutex, as is the list */
	struct list_head all;
};

static DEFINE_MUTEX(users_mutex);
static LIST_HEAD(users);

static struct kmpi_user *find_or_add_user(kuid_t uid)
{
	struct kmpi_user *user;

	lockdep_assert_held(&users_mutex);
	list_for_each_entry(user, &users, all)
		if (uid_eq(user->uid, uid))
			return user;
	/* Not charged: reclaim in one job's cgroup must not hold up everyone's mutex. */
	user = kzalloc(sizeof(*user), GFP_KERNEL);
	if (user) {
		user->uid = uid;
		list_add(&user->all, &users);
	}
	return user;
}

/* A user with subordinate ids can take on any of them, in a namespace that the user owns. */
static kuid_t liable_uid(void)
{
	kuid_t uid = current_uid();

	for (struct user_namespace *ns = current_user_ns(); ns->parent; ns = ns->parent)
		if (!uid_eq(ns->owner, GLOBAL_ROOT_UID))
			uid = ns->owner;
	return uid;
}

int kmpi_account_init(struct kmpi_account *account, const struct kmpi_tunables *tunables)
{
	struct kmpi_user *user;
	int error = 0;

	mutex_lock(&users_mutex);
	user = find_or_add_user(liable_uid());
	if (!user)
		error = -ENOMEM;
	else if (user->contexts >= tunables->user_contexts)
		error = -EMFILE;
	else
		user->contexts++;
	mutex_unlock(&users_mutex);
	if (error)
		return error;
	account->user = user;
	account->memcg = get_mem_cgroup_from_mm(current->mm);
	account->user_limit_bytes =
		totalram_pages() * PAGE_SIZE / 100 * tunables->user_memory_percent;
	return 0;
}

void kmpi_account_exit(struct kmpi_account *account)
{
	struct kmpi_user *user = account->user;

	WARN_ON_ONCE(account->used_bytes);
	atomic_long_sub(account->reserved_bytes, &user->bytes);
	mem_cgroup_put(account->memcg);
	mutex_lock(&users_mutex);
	if (!--user->contexts) {
		WARN_ON_ONCE(atomic_long_read(&user->bytes));
		list_del(&user->all);
		kfree(user);
	}
	mutex_unlock(&users_mutex);
}

u64 kmpi_memory_in_use(void)
{
	struct kmpi_user *user;
	u64 bytes = 0;

	mutex_lock(&users_mutex);
	list_for_each_entry(user, &users, all)
		bytes += atomic_long_read(&user->bytes);
	mutex_unlock(&users_mutex);
	return bytes;
}

static bool charge_user(struct kmpi_account *account, size_t size)
{
	if (atomic_long_add_return(size, &account->user->bytes) <= account->user_limit_bytes)
		return true;
	atomic_long_sub(size, &account->user->bytes);
	return false;
}

bool kmpi_account_charge(struct kmpi_account *account, size_t size)
{
	if (size > INT_MAX || kmpi_should_fail(KMPI_FAULT_ALLOC))
		return false;
	if (size > account->reserved_bytes - account->used_bytes) {
		/* An overdraft leaves no reserve, which any other allocation could spend. */
		size_t step = account->may_overdraw ? size : round_up(size, RESERVE_STEP);

		if (account->may_overdraw)
			atomic_long_add(step, &account->user->bytes);
		else if (!charge_user(account, step))
			return false;
		account->reserved_bytes += step;
	}
	account->used_bytes += size;
	return true;
}
EXPORT_SYMBOL_GPL(kmpi_account_charge);

void kmpi_account_uncharge(struct kmpi_account *account, size_t size)
{
	long spare;

	account->used_bytes -= size;
	spare = account->reserved_bytes - account->used_bytes - RESERVE_STEP;
	if (spare > RESERVE_STEP) {
		account->reserved_bytes -= spare;
		atomic_long_sub(spare, &account->user->bytes);
	}
}
EXPORT_SYMBOL_GPL(kmpi_account_uncharge);

/* GFP_ATOMIC could exceed the cgroup's limit, and in softirq the cgroup has to be named. */
static void *alloc_atomic(struct kmpi_account *account, size_t size)
{
	struct mem_cgroup *previous = set_active_memcg(account->memcg);
	void *memory = kmalloc(size, GFP_NOWAIT | __GFP_ACCOUNT | __GFP_NOWARN | __GFP_NOMEMALLOC);

	set_active_memcg(previous);
	return memory;
}

void *kmpi_alloc(struct kmpi_account *account, size_t size)
{
	size_t charge = kmalloc_size_roundup(size);
	void *memory;

	if (!kmpi_account_charge(account, charge))
		return NULL;
	memory = in_softirq() ? alloc_atomic(account, size) : kvmalloc(size, TASK_GFP);
	if (!memory)
		kmpi_account_uncharge(account, charge);
	return memory;
}
EXPORT_SYMBOL_GPL(kmpi_alloc);

void kmpi_free(struct kmpi_account *account, void *memory, size_t size)
{
	if (!memory)
		return;
	kvfree(memory);
	kmpi_account_uncharge(account, kmalloc_size_roundup(size));
}
EXPORT_SYMBOL_GPL(kmpi_free);

/* vmalloc_user() would do, but its pages escape the cgroup. */
int kmpi_area_init(struct kmpi_account *account, struct kmpi_area *area, size_t size)
{
	unsigned long count = DIV_ROUND_UP(size, PAGE_SIZE);
	void *memory;

	if (kmpi_should_fail(KMPI_FAULT_ALLOC) || !charge_user(account, count * PAGE_SIZE))
		return -ENOMEM;
	area->page_count = count;
	area->pages = kvcalloc(count, sizeof(*area->pages), TASK_GFP);
	if (!area->pages)
		goto undo;
	for (unsigned long i = 0; i < count; i++) {
		area->pages[i] = alloc_page(TASK_GFP | __GFP_ZERO);
		if (!area->pages[i] || fatal_signal_pending(current))
			goto undo;
		cond_resched();
	}
	memory = vmap(area->pages, count, VM_MAP, PAGE_KERNEL);
	if (!memory)
		goto undo;
	/* Pairs with the acquire that looks up a claim word. */
	smp_store_release(&area->memory, memory);
	return 0;
undo:
	kmpi_area_exit(account, area);
	return -ENOMEM;
}

void kmpi_area_exit(struct kmpi_account *account, struct kmpi_area *area)
{
	vunmap(area->memory);
	for (unsigned long i = 0; area->pages && i < area->page_count && area->pages[i]; i++)
		put_page(area->pages[i]);
	kvfree(area->pages);
	atomic_long_sub(area->page_count * PAGE_SIZE, &account->user->bytes);
	area->pages = NULL;
	area->page_count = 0;
}

int kmpi_area_map(const struct kmpi_area *area, struct vm_area_struct *vma)
{
	unsigned long count = area->page_count;

	if (vma_pages(vma) != count)
		return -EINVAL;
	vm_flags_set(vma, VM_DONTCOPY | VM_DONTEXPAND);
	return vm_insert_pages(vma, vma->vm_start, area->pages, &count);
}
