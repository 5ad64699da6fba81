// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Linear hashing over segments of one page each. */
#include "host.h"

#define SEGMENT_SHIFT 9
#define SEGMENT_BUCKETS (1U << SEGMENT_SHIFT)
#define SEGMENT_BYTES (SEGMENT_BUCKETS * sizeof(struct kmpi_node *))
#define FIRST_DIRECTORY_SIZE 8
#define MAX_BUCKETS (1U << 27)

static u32 bucket_count(const struct kmpi_table *table)
{
	return table->mask + 1 + table->split;
}

static struct kmpi_node **bucket_at(const struct kmpi_table *table, u32 index)
{
	return &table->segments[index >> SEGMENT_SHIFT][index & (SEGMENT_BUCKETS - 1)];
}

static struct kmpi_node **bucket_of(const struct kmpi_table *table, u32 hash)
{
	u32 wide = hash & (2 * table->mask + 1);

	return bucket_at(table, wide < bucket_count(table) ? wide : hash & table->mask);
}

static int grow_directory(struct kmpi_engine *engine, struct kmpi_table *table)
{
	u32 size = max_t(u32, 2 * table->directory_size, FIRST_DIRECTORY_SIZE);
	size_t old_bytes = table->directory_size * sizeof(*table->segments);
	struct kmpi_node ***segments = kmpi_host_alloc_buckets(engine, size * sizeof(*segments));

	if (!segments)
		return -ENOMEM;
	memset(segments, 0, size * sizeof(*segments));
	if (table->segments) {
		memcpy(segments, table->segments, old_bytes);
		kmpi_host_free(engine, table->segments, old_bytes);
	}
	table->segments = segments;
	table->directory_size = size;
	return 0;
}

static int add_segment(struct kmpi_engine *engine, struct kmpi_table *table, u32 index)
{
	if (index == table->directory_size && grow_directory(engine, table))
		return -ENOMEM;
	table->segments[index] = kmpi_host_alloc_buckets(engine, SEGMENT_BYTES);
	if (!table->segments[index])
		return -ENOMEM;
	memset(table->segments[index], 0, SEGMENT_BYTES);
	return 0;
}

int kmpi_table_init(struct kmpi_engine *engine, struct kmpi_table *table)
{
	*table = (struct kmpi_table){ .mask = SEGMENT_BUCKETS - 1 };
	return add_segment(engine, table, 0);
}

void kmpi_table_exit(struct kmpi_engine *engine, struct kmpi_table *table)
{
	if (!table->segments)
		return;
	for (u32 i = 0; i < table->directory_size && table->segments[i]; i++)
		kmpi_host_free(engine, table->segments[i], SEGMENT_BYTES);
	kmpi_host_free(engine, table->segments, table->directory_size * sizeof(*table->segments));
	table->segments = NULL;
}

/* Without memory the table stays as it is, and only gets slower. */
static void split_bucket(struct kmpi_engine *engine, struct kmpi_table *table)
{
	u32 added = bucket_count(table);
	struct kmpi_node **old = bucket_at(table, table->split);
	struct kmpi_node *node = *old;

	if (added == MAX_BUCKETS)
		return;
	if (added % SEGMENT_BUCKETS == 0 && add_segment(engine, table, added >> SEGMENT_SHIFT))
		return;
	*old = NULL;
	if (table->split++ == table->mask) {
		table->mask = 2 * table->mask + 1;
		table->split = 0;
	}
	while (node) {
		struct kmpi_node **bucket = bucket_of(table, node->hash), *next = node->chain;

		node->chain = *bucket;
		*bucket = node;
		node = next;
	}
}

static inline struct kmpi_node *search(struct kmpi_engine *engine, struct kmpi_node *node,
				       struct kmpi_key key)
{
	for (; node; node = node->chain) {
		engine->stats.entries_examined++;
		if (node->key.low == key.low && node->key.high == key.high)
			break;
	}
	return node;
}

struct kmpi_node *kmpi_table_find(struct kmpi_engine *engine, struct kmpi_table *table,
				  struct kmpi_key key)
{
	if (!table->keys)
		return NULL;
	return search(engine, *bucket_of(table, kmpi_hash(engine->secret, key.high, key.low)), key);
}

void kmpi_table_insert(struct kmpi_engine *engine, struct kmpi_table *table, struct kmpi_node *node,
		       struct kmpi_key key)
{
	u32 hash = kmpi_hash(engine->secret, key.high, key.low);
	struct kmpi_node **bucket = bucket_of(table, hash);
	struct kmpi_node *oldest = search(engine, *bucket, key);

	node->key.high = key.high;
	node->key.low = key.low;
	node->hash = hash;
	node->is_oldest = !oldest;
	if (oldest) {
		kmpi_list_append(&oldest->equals, &node->equals);
		return;
	}
	kmpi_list_init(&node->equals);
	node->chain = *bucket;
	*bucket = node;
	if (unlikely(++table->keys > bucket_count(table) / 2)) {
		split_bucket(engine, table);
		split_bucket(engine, table);
	}
}

void kmpi_table_remove(struct kmpi_table *table, struct kmpi_node *node)
{
	struct kmpi_node **place, *heir;

	if (!node->is_oldest) {
		kmpi_list_remove(&node->equals);
		return;
	}
	place = bucket_of(table, node->hash);
	while (*place != node)
		place = &(*place)->chain;
	if (kmpi_list_is_empty(&node->equals)) {
		*place = node->chain;
		table->keys--;
		return;
	}
	heir = kmpi_list_first(&node->equals, struct kmpi_node, equals);
	kmpi_list_remove(&node->equals);
	heir->is_oldest = true;
	heir->chain = node->chain;
	*place = heir;
}
