// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The embedded engine's memory and atomics. Completions and events are with requests and routes. */
#include <stdlib.h>

#include "kmod/engine/host.h"

void *kmpi_host_alloc(struct kmpi_engine *engine, size_t size)
{
	return malloc(size);
}

void kmpi_host_free(struct kmpi_engine *engine, void *memory, size_t size)
{
	free(memory);
}

void *kmpi_host_alloc_buckets(struct kmpi_engine *engine, size_t size)
{
	return malloc(size);
}

bool kmpi_host_pause(void)
{
	return true;
}

void kmpi_host_matched(struct kmpi_engine *engine, struct kmpi_work *work)
{
}

#define APPLY(type, address, op)                                                                  \
	({                                                                                        \
		type *word = (type *)(uintptr_t)(address);                                        \
		type seen = __atomic_load_n(word, __ATOMIC_SEQ_CST), wanted;                      \
                                                                                                  \
		do                                                                                \
			wanted = kmpi_atomic_apply(op, seen);                                     \
		while (wanted != seen &&                                                          \
		       !__atomic_compare_exchange_n(word, &seen, wanted, false, __ATOMIC_SEQ_CST, \
						    __ATOMIC_SEQ_CST));                           \
		seen;                                                                             \
	})

int kmpi_host_atomic(struct kmpi_engine *engine, u64 address, const struct kmpi_op *op, u64 *old)
{
	if (op->width == sizeof(u64))
		*old = APPLY(u64, address, op);
	else
		*old = APPLY(u32, address, op);
	return 0;
}
