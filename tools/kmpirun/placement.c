// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Deals ranks out along the host lists, as many to a host as it has slots, round after round. */
#include "tools/kmpirun/placement.h"

#include <assert.h>
#include <search.h>
#include <string.h>

#include "tools/kmpirun/memory.h"

struct cursor {
	const struct host_list *list;
	int host;
	int slots_used;
};

static int compare_names(const void *left, const void *right)
{
	return strcmp(((const struct host *)left)->name, ((const struct host *)right)->name);
}

/* The index of `name` in `distinct`, which gains it if need be. `tree` is that list's index. */
static int find_or_add(struct host_list *distinct, void **tree, char *name, int slots)
{
	struct host wanted = { .name = name };
	struct host **found = tfind(&wanted, tree, compare_names);
	struct host *entry;

	if (found)
		return (*found)->slots;
	host_list_add(distinct, name, slots);
	entry = allocated(malloc(sizeof(*entry)));
	*entry = (struct host){ distinct->hosts[distinct->count - 1].name, distinct->count - 1 };
	allocated(tsearch(entry, tree, compare_names));
	return entry->slots;
}

static struct host_list with_equal_slots(const struct host_list *list, int slots)
{
	struct host_list distinct = {};
	void *tree = NULL;

	for (int i = 0; i < list->count; i++)
		find_or_add(&distinct, &tree, list->hosts[i].name, slots);
	tdestroy(tree, free);
	return distinct;
}

static long long total_slots(const struct host_list *list, int ranks_per_node)
{
	struct host_list distinct = with_equal_slots(list, 1);
	long long total = (long long)distinct.count * ranks_per_node;

	for (int i = 0; !ranks_per_node && i < list->count; i++)
		total += list->hosts[i].slots;
	host_list_clear(&distinct);
	return total;
}

static int count_ranks(struct options *options)
{
	long long size = 0;

	for (int i = 0; i < options->program_count; i++) {
		struct program *program = &options->programs[i];
		long long count = program->rank_count;

		if (!count && program->hosts.count)
			count = total_slots(&program->hosts, options->ranks_per_node);
		size += count ?: 1;
		if (size > MAX_RANKS)
			errx(EXIT_USAGE, "a job has at most %d ranks", MAX_RANKS);
		program->rank_count = (int)count ?: 1;
	}
	return (int)size;
}

static char *next_host(struct cursor *cursor)
{
	const struct host *host;

	assert(cursor->list->count);
	host = &cursor->list->hosts[cursor->host];
	if (++cursor->slots_used == host->slots) {
		cursor->slots_used = 0;
		cursor->host = (cursor->host + 1) % cursor->list->count;
	}
	return host->name;
}

void placement_init(struct placement *placement, struct options *options)
{
	int slots = options->ranks_per_node ?: options->map_by_node;
	struct host_list *evened = allocated(calloc(options->program_count, sizeof(*evened)));
	struct cursor *cursors = allocated(calloc(options->program_count, sizeof(*cursors)));
	void *tree = NULL;
	int rank = 0;

	*placement = (struct placement){ .size = count_ranks(options) };
	placement->node_of_rank = allocated(calloc(placement->size, sizeof(int)));
	for (int i = 0; i < options->program_count; i++) {
		const struct program *program = &options->programs[i];
		struct cursor *cursor = &cursors[program->hosts.count ? i : 0];

		if (slots)
			evened[i] = with_equal_slots(&program->hosts, slots);
		cursors[i].list = slots ? &evened[i] : &program->hosts;
		for (int j = 0; j < program->rank_count; j++)
			placement->node_of_rank[rank++] =
				find_or_add(&placement->nodes, &tree, next_host(cursor), 1);
	}
	for (int i = 0; i < options->program_count; i++)
		host_list_clear(&evened[i]);
	tdestroy(tree, free);
	free(cursors);
	free(evened);
}
