/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Objects and their handles.
 *
 * A handle is 32 bits in both ABIs, and its low bits index the table of its kind. An object that
 * the user made has MPICH's encoding, with a generation above the index so that a stale copy of
 * the handle is refused.
 */
#ifndef KMPI_MPI_OBJECT_H
#define KMPI_MPI_OBJECT_H

#include <mpi.h>
#include <stddef.h>
#include <stdint.h>

/* Numbered as in MPICH's handles. */
enum kmpi_mpi_kind {
	KMPI_MPI_COMM = 1,
	KMPI_MPI_GROUP = 2,
	KMPI_MPI_TYPE = 3,
	KMPI_MPI_FILE = 4,
	KMPI_MPI_ERRHANDLER = 5,
	KMPI_MPI_OP = 6,
	KMPI_MPI_INFO = 7,
	KMPI_MPI_WIN = 8,
	KMPI_MPI_KEYVAL = 9,
	KMPI_MPI_MESSAGE = 10,
	KMPI_MPI_REQUEST = 11,
	KMPI_MPI_SESSION = 14,
	KMPI_MPI_KINDS,
};

#define KMPI_MPI_INDEX_BITS 22
#define KMPI_MPI_KIND_SHIFT 26
#define KMPI_MPI_USER_HANDLE(kind) (UINT32_C(3) << 30 | (uint32_t)(kind) << KMPI_MPI_KIND_SHIFT)

/* Any handle as a number, and back: KMPI_MPI_HANDLE(MPI_Comm, comm->object.handle). */
#define KMPI_MPI_NUMBER(handle) ((uint32_t)(uintptr_t)(handle))
#define KMPI_MPI_HANDLE(type, number) ((type)(uintptr_t)(uint32_t)(number))

struct kmpi_mpi_errhandler;

struct kmpi_mpi_object {
	uint32_t handle;
	uint32_t stand_in; /* what its requests keep of it: see frame/request.h */
	uint32_t references;
	uint32_t user_references; /* how often the user has yet to free the handle */
	uint8_t kind;
	bool predefined;
	bool is_of_session;
	struct kmpi_mpi_errhandler *errhandler;
	void (*destroy)(struct kmpi_mpi_object *object);
};

/*
 * Gives a zeroed object its handle and one reference, which is the user's. `destroy` frees it after
 * the last reference, perhaps inside a callback on the library's thread. Returns an MPI code.
 */
int kmpi_mpi_object_init(struct kmpi_mpi_object *object, enum kmpi_mpi_kind kind,
			 void (*destroy)(struct kmpi_mpi_object *object));
/* Registers an object that is never freed under a constant, given as KMPI_MPI_NUMBER(MPI_INT). */
void kmpi_mpi_object_predefine(struct kmpi_mpi_object *object, enum kmpi_mpi_kind kind,
			       uint32_t handle);
/* Makes the constant invalid again, as MPI_COMM_WORLD is after MPI_Finalize. */
void kmpi_mpi_object_withdraw(struct kmpi_mpi_object *object);
/* The library's own references. These calls ignore NULL and predefined objects. */
void kmpi_mpi_object_get(struct kmpi_mpi_object *object);
void kmpi_mpi_object_put(struct kmpi_mpi_object *object);
/* The user's references: lend one before returning an existing object, release one in MPI_*_free. */
void kmpi_mpi_object_lend(struct kmpi_mpi_object *object);
void kmpi_mpi_object_release(struct kmpi_mpi_object *object);

/* Readers take no lock: a table that grows is copied, and the old one stays. */
struct kmpi_mpi_table {
	struct kmpi_mpi_object **slots;
	uint32_t size;
};

extern struct kmpi_mpi_table kmpi_mpi_tables[KMPI_MPI_KINDS] __attribute__((visibility("hidden")));

/* NULL for a null, stale or junk handle. A handle is good until its object is destroyed. */
static inline void *kmpi_mpi_object_find(enum kmpi_mpi_kind kind, uint32_t handle)
{
	const struct kmpi_mpi_table *table = &kmpi_mpi_tables[kind];
	uint32_t index = handle & ((UINT32_C(1) << KMPI_MPI_INDEX_BITS) - 1);
	struct kmpi_mpi_object *object;

	/* Pairs with the release in grow_table(). */
	if (index >= __atomic_load_n(&table->size, __ATOMIC_ACQUIRE))
		return NULL;
	object = table->slots[index];
	return object && object->handle == handle ? object : NULL;
}

/* Declares, for instance, kmpi_mpi_comm_find(MPI_Comm) and kmpi_mpi_comm_handle(comm or NULL). */
#define KMPI_MPI_DECLARE_KIND(name, kind, type, null)                                      \
	struct kmpi_mpi_##name;                                                            \
	static inline struct kmpi_mpi_##name *kmpi_mpi_##name##_find(type handle)          \
	{                                                                                  \
		return kmpi_mpi_object_find(kind, KMPI_MPI_NUMBER(handle));                \
	}                                                                                  \
	static inline type kmpi_mpi_##name##_handle(const struct kmpi_mpi_##name *pointer) \
	{                                                                                  \
		const struct kmpi_mpi_object *object = (const void *)pointer;              \
                                                                                           \
		return object ? KMPI_MPI_HANDLE(type, object->handle) : (null);            \
	}

/* NOLINTBEGIN(performance-no-int-to-ptr) */
KMPI_MPI_DECLARE_KIND(comm, KMPI_MPI_COMM, MPI_Comm, MPI_COMM_NULL)
KMPI_MPI_DECLARE_KIND(group, KMPI_MPI_GROUP, MPI_Group, MPI_GROUP_NULL)
KMPI_MPI_DECLARE_KIND(type, KMPI_MPI_TYPE, MPI_Datatype, MPI_DATATYPE_NULL)
KMPI_MPI_DECLARE_KIND(file, KMPI_MPI_FILE, MPI_File, MPI_FILE_NULL)
KMPI_MPI_DECLARE_KIND(errhandler, KMPI_MPI_ERRHANDLER, MPI_Errhandler, MPI_ERRHANDLER_NULL)
KMPI_MPI_DECLARE_KIND(op, KMPI_MPI_OP, MPI_Op, MPI_OP_NULL)
KMPI_MPI_DECLARE_KIND(info, KMPI_MPI_INFO, MPI_Info, MPI_INFO_NULL)
KMPI_MPI_DECLARE_KIND(win, KMPI_MPI_WIN, MPI_Win, MPI_WIN_NULL)
KMPI_MPI_DECLARE_KIND(message, KMPI_MPI_MESSAGE, MPI_Message, MPI_MESSAGE_NULL)
KMPI_MPI_DECLARE_KIND(session, KMPI_MPI_SESSION, MPI_Session, MPI_SESSION_NULL)
/* NOLINTEND(performance-no-int-to-ptr) */

#endif
