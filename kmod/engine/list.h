/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Circular lists. An entry that is on no list points to itself. */
#ifndef KMPI_ENGINE_LIST_H
#define KMPI_ENGINE_LIST_H

#include "kmpi_platform.h"

struct kmpi_list {
	struct kmpi_list *next, *prev;
};

static inline void kmpi_list_init(struct kmpi_list *list)
{
	list->next = list;
	list->prev = list;
}

static inline bool kmpi_list_is_empty(const struct kmpi_list *list)
{
	return list->next == list;
}

static inline void kmpi_list_append(struct kmpi_list *list, struct kmpi_list *entry)
{
	entry->next = list;
	entry->prev = list->prev;
	list->prev->next = entry;
	list->prev = entry;
}

static inline void kmpi_list_prepend(struct kmpi_list *list, struct kmpi_list *entry)
{
	kmpi_list_append(list->next, entry);
}

static inline void kmpi_list_remove(struct kmpi_list *entry)
{
	entry->prev->next = entry->next;
	entry->next->prev = entry->prev;
	kmpi_list_init(entry);
}

#define kmpi_list_first(list, type, member) container_of((list)->next, type, member)

/* The body may remove the entry in hand, and no other. */
#define kmpi_list_for_each(entry, list)                                            \
	for (struct kmpi_list *entry = (list)->next, *entry##_after = entry->next; \
	     entry != (list); entry = entry##_after, entry##_after = entry->next)

#endif
