// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tables that lead from handles to objects, and the objects' reference counts. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/frame/frame.h"

/* The standard ABI's constants index the slots below this one. */
#define FIRST_USER_SLOT 1024U
#define MAX_SLOTS (1U << KMPI_MPI_INDEX_BITS)
#define GENERATIONS (1U << (KMPI_MPI_KIND_SHIFT - KMPI_MPI_INDEX_BITS))

/* Slots are handed out in a circle, so a handle's value returns only after many laps. */
struct allocator {
	uint32_t cursor;
	uint32_t lap;
	uint32_t used;
	/* Readers may still look at an outgrown table. */
	void *outgrown[KMPI_MPI_INDEX_BITS];
};

struct kmpi_mpi_table kmpi_mpi_tables[KMPI_MPI_KINDS];

/* Guards the allocators and every change to a table. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocator allocators[KMPI_MPI_KINDS];

static bool grow_table(enum kmpi_mpi_kind kind)
{
	struct kmpi_mpi_table *table = &kmpi_mpi_tables[kind];
	uint32_t size = 2 * (table->size ?: FIRST_USER_SLOT);
	struct kmpi_mpi_object **slots = size <= MAX_SLOTS ? calloc(size, sizeof(void *)) : NULL;

	if (!slots)
		return false;
	if (table->size) {
		memcpy(slots, table->slots, table->size * sizeof(void *));
		allocators[kind].outgrown[__builtin_ctz(table->size)] = table->slots;
	}
	__atomic_store_n(&table->slots, slots, __ATOMIC_RELEASE);
	/* Pairs with the acquire in kmpi_mpi_object_find(). */
	__atomic_store_n(&table->size, size, __ATOMIC_RELEASE);
	return true;
}

/* Keeps half of the slots free, so that the search for one is short. */
static bool place(struct kmpi_mpi_object *object)
{
	struct kmpi_mpi_table *table = &kmpi_mpi_tables[object->kind];
	struct allocator *allocator = &allocators[object->kind];

	if (FIRST_USER_SLOT + 2 * allocator->used >= table->size && !grow_table(object->kind))
		return false;
	do {
		allocator->cursor++;
		if (allocator->cursor < FIRST_USER_SLOT || allocator->cursor == table->size) {
			allocator->cursor = FIRST_USER_SLOT;
			allocator->lap = (allocator->lap + 1) % GENERATIONS;
		}
	} while (table->slots[allocator->cursor]);
	object->handle = KMPI_MPI_USER_HANDLE(object->kind) |
			 allocator->lap << KMPI_MPI_INDEX_BITS | allocator->cursor;
	table->slots[allocator->cursor] = object;
	allocator->used++;
	return true;
}

int kmpi_mpi_object_init(struct kmpi_mpi_object *object, enum kmpi_mpi_kind kind,
			 void (*destroy)(struct kmpi_mpi_object *object))
{
	bool placed;

	object->kind = kind;
	object->references = 1;
	object->user_references = 1;
	object->destroy = destroy;
	pthread_mutex_lock(&lock);
	placed = place(object);
	pthread_mutex_unlock(&lock);
	if (!placed)
		return kmpi_mpi_error(MPI_ERR_NO_MEM, "no room for another object of this kind");
	return MPI_SUCCESS;
}

void kmpi_mpi_object_predefine(struct kmpi_mpi_object *object, enum kmpi_mpi_kind kind,
			       uint32_t handle)
{
	uint32_t index = handle % MAX_SLOTS;

	object->kind = kind;
	object->handle = handle;
	object->predefined = true;
	pthread_mutex_lock(&lock);
	while (index >= kmpi_mpi_tables[kind].size) {
		/* This runs as the library loads, with no caller to tell. */
		if (!grow_table(kind))
			abort();
	}
	kmpi_mpi_tables[kind].slots[index] = object;
	pthread_mutex_unlock(&lock);
}

void kmpi_mpi_object_withdraw(struct kmpi_mpi_object *object)
{
	pthread_mutex_lock(&lock);
	kmpi_mpi_tables[object->kind].slots[object->handle % MAX_SLOTS] = NULL;
	allocators[object->kind].used -= !object->predefined;
	pthread_mutex_unlock(&lock);
}

static bool is_counted(const struct kmpi_mpi_object *object)
{
	return object && !object->predefined;
}

void kmpi_mpi_object_get(struct kmpi_mpi_object *object)
{
	if (is_counted(object))
		__atomic_add_fetch(&object->references, 1, __ATOMIC_RELAXED);
}

void kmpi_mpi_object_put(struct kmpi_mpi_object *object)
{
	if (!is_counted(object) || __atomic_sub_fetch(&object->references, 1, __ATOMIC_ACQ_REL))
		return;
	kmpi_mpi_object_withdraw(object);
	kmpi_mpi_errhandler_attach(object, NULL);
	object->destroy(object);
}

void kmpi_mpi_object_lend(struct kmpi_mpi_object *object)
{
	if (!is_counted(object))
		return;
	kmpi_mpi_object_get(object);
	__atomic_add_fetch(&object->user_references, 1, __ATOMIC_RELAXED);
}

/* A second free of one handle must not take a reference that the library holds. */
void kmpi_mpi_object_release(struct kmpi_mpi_object *object)
{
	if (!is_counted(object) || !__atomic_load_n(&object->user_references, __ATOMIC_RELAXED))
		return;
	__atomic_sub_fetch(&object->user_references, 1, __ATOMIC_RELAXED);
	kmpi_mpi_object_put(object);
}
