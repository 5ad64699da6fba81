// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Growing and freeing the free lists. */
#include "host.h"

/* Larger slabs would be hard to find where the host cannot sleep. */
#define MAX_SLAB_BYTES 16384U

struct kmpi_slab {
	struct kmpi_slab *next;
	size_t bytes;
};

static int add_slab(struct kmpi_engine *engine, struct kmpi_pool *pool, u32 count)
{
	size_t bytes = sizeof(struct kmpi_slab) + (size_t)count * pool->object_size;
	struct kmpi_slab *slab = kmpi_host_alloc(engine, bytes);

	if (!slab)
		return -ENOMEM;
	slab->next = pool->slabs;
	slab->bytes = bytes;
	pool->slabs = slab;
	while (count--) {
		void **object = (void *)((u8 *)(slab + 1) + (size_t)count * pool->object_size);

		*object = pool->free;
		pool->free = object;
	}
	return 0;
}

static int add_objects(struct kmpi_engine *engine, struct kmpi_pool *pool, u32 count)
{
	u32 per_slab = (MAX_SLAB_BYTES - sizeof(struct kmpi_slab)) / pool->object_size;

	while (count) {
		u32 now = min_t(u32, count, per_slab);

		if (add_slab(engine, pool, now))
			return pool->free ? 0 : -ENOMEM;
		count -= now;
	}
	return 0;
}

int kmpi_pool_grow(struct kmpi_engine *engine, struct kmpi_pool *pool)
{
	return add_objects(engine, pool, engine->tunables.free_list_increment);
}

int kmpi_pool_init(struct kmpi_engine *engine, struct kmpi_pool *pool, u32 object_size)
{
	*pool = (struct kmpi_pool){ .object_size = object_size };
	return add_objects(engine, pool, engine->tunables.free_list_initial);
}

void kmpi_pool_exit(struct kmpi_engine *engine, struct kmpi_pool *pool)
{
	while (pool->slabs) {
		struct kmpi_slab *slab = pool->slabs;

		pool->slabs = slab->next;
		kmpi_host_free(engine, slab, slab->bytes);
		kmpi_host_pause();
	}
	pool->free = NULL;
}
