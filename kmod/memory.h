/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Kernel memory, charged to the owner's cgroup and counted against the user's limit. */
#ifndef KMPI_MEMORY_H
#define KMPI_MEMORY_H

#include <linux/atomic.h>
#include <linux/mm_types.h>

#include "uapi/tunables.h"

struct kmpi_user;

/* One context's share. */
struct kmpi_account {
	struct kmpi_user *user;
	struct mem_cgroup *memcg;
	long user_limit_bytes;
	/* The context's holder's. The user is charged in large steps, as its ranks share a count. */
	long used_bytes, reserved_bytes;
	bool may_overdraw;
};

/* Zeroed pages that both the module and the owner map. */
struct kmpi_area {
	void *memory;
	struct page **pages;
	unsigned long page_count;
};

/* For the calling process. Returns -EMFILE when its user has too many contexts. */
int kmpi_account_init(struct kmpi_account *account, const struct kmpi_tunables *tunables);
void kmpi_account_exit(struct kmpi_account *account);
u64 kmpi_memory_in_use(void);

/* These four need the context held. They sleep only in a task's hold. */
bool kmpi_account_charge(struct kmpi_account *account, size_t size);
void kmpi_account_uncharge(struct kmpi_account *account, size_t size);
void *kmpi_alloc(struct kmpi_account *account, size_t size);
void kmpi_free(struct kmpi_account *account, void *memory, size_t size);

/* These need no hold. `memory` is set last, with release. */
int kmpi_area_init(struct kmpi_account *account, struct kmpi_area *area, size_t size);
void kmpi_area_exit(struct kmpi_account *account, struct kmpi_area *area);
int kmpi_area_map(const struct kmpi_area *area, struct vm_area_struct *vma);

#endif
