/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * A hash table of queues. Nodes with equal keys queue in arrival order, and only the oldest is in
 * a bucket. The table grows by one bucket at a time (linear hashing), so no call stalls, and an
 * insertion cannot fail.
 */
#ifndef KMPI_ENGINE_TABLE_H
#define KMPI_ENGINE_TABLE_H

#include "list.h"

struct kmpi_engine;

struct kmpi_key {
	u64 high, low;
};

struct kmpi_node {
	struct kmpi_key key;
	struct kmpi_node *chain;
	struct kmpi_list equals;
	u32 hash;
	bool is_oldest;
};

struct kmpi_table {
	struct kmpi_node ***segments;
	u32 mask; /* buckets below `split` use one bit more */
	u32 split;
	u32 keys;
	u32 directory_size;
};

/* Whether growth has failed for so long that searches take more than a few steps. */
static inline bool kmpi_table_is_crowded(const struct kmpi_table *table)
{
	return table->keys / 2 > table->mask + table->split;
}

int kmpi_table_init(struct kmpi_engine *engine, struct kmpi_table *table);
void kmpi_table_exit(struct kmpi_engine *engine, struct kmpi_table *table);
/* The oldest node with this key, or NULL. */
struct kmpi_node *kmpi_table_find(struct kmpi_engine *engine, struct kmpi_table *table,
				  struct kmpi_key key);
void kmpi_table_insert(struct kmpi_engine *engine, struct kmpi_table *table, struct kmpi_node *node,
		       struct kmpi_key key);
void kmpi_table_remove(struct kmpi_table *table, struct kmpi_node *node);

#endif
