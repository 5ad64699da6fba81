/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Free lists of equal objects. They grow in slabs, and shrink only at exit. */
#ifndef KMPI_ENGINE_POOL_H
#define KMPI_ENGINE_POOL_H

#include "kmpi_platform.h"

struct kmpi_engine;
struct kmpi_slab;

struct kmpi_pool {
	void *free;
	struct kmpi_slab *slabs;
	u32 object_size;
	u32 in_use;
};

int kmpi_pool_init(struct kmpi_engine *engine, struct kmpi_pool *pool, u32 object_size);
void kmpi_pool_exit(struct kmpi_engine *engine, struct kmpi_pool *pool);
int kmpi_pool_grow(struct kmpi_engine *engine, struct kmpi_pool *pool);

/* Returns an object that holds junk, or NULL. */
static inline void *kmpi_pool_get(struct kmpi_engine *engine, struct kmpi_pool *pool)
{
	void **object;

	if (unlikely(!pool->free) && kmpi_pool_grow(engine, pool))
		return NULL;
	object = pool->free;
	kmpi_unpoison(object, pool->object_size);
	pool->free = *object;
	pool->in_use++;
	return object;
}

static inline void kmpi_pool_put(struct kmpi_pool *pool, void *object)
{
	*(void **)object = pool->free;
	kmpi_poison(object, pool->object_size);
	pool->free = object;
	pool->in_use--;
}

#endif
