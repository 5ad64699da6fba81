// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Procedures of MPICH's modules that its programs link to, and that ours name in another way. */
#include "lib/mpi/fortran/glue.h"

#ifndef MPI_ABI_VERSION

#define EXPORT(module, name, target)                                                        \
	__attribute__((visibility("default"),                                               \
		       alias(#target))) typeof(target) module##_##name __asm__("__" #module \
									       "_MOD_" #name)

#define DEFINE_SIZEOF(bytes)                                                  \
	static void size_is_##bytes(const void *value, int *size, int *error) \
	{                                                                     \
		*size = (bytes);                                              \
		if (error)                                                    \
			*error = MPI_SUCCESS;                                 \
	}

/* For a scalar, and for a vector. */
#define SIZEOF(kind, bytes)                                      \
	EXPORT(mpi_sizeofs, mpi_sizeof_##kind, size_is_##bytes); \
	EXPORT(mpi_sizeofs, mpi_sizeof_##kind##v, size_is_##bytes)

DEFINE_SIZEOF(1)
DEFINE_SIZEOF(2)
DEFINE_SIZEOF(4)
DEFINE_SIZEOF(8)
DEFINE_SIZEOF(16)

SIZEOF(ch, 1);
SIZEOF(ch1, 1);
SIZEOF(cx, 8);
SIZEOF(cx8, 8);
SIZEOF(cx16, 16);
SIZEOF(d, 8);
SIZEOF(i, 4);
SIZEOF(i1, 1);
SIZEOF(i2, 2);
SIZEOF(i4, 4);
SIZEOF(i8, 8);
SIZEOF(l, 4);
SIZEOF(l4, 4);
SIZEOF(r, 4);
SIZEOF(r4, 4);
SIZEOF(r8, 8);

static int are_equal(const MPI_Fint *a, const MPI_Fint *b)
{
	return *a == *b;
}

static int differ(const MPI_Fint *a, const MPI_Fint *b)
{
	return *a != *b;
}

#define COMPARISONS(handle)                           \
	EXPORT(mpi_constants, handle##eq, are_equal); \
	EXPORT(mpi_constants, handle##neq, differ)

COMPARISONS(comm);
COMPARISONS(datatype);
COMPARISONS(errhandler);
COMPARISONS(file);
COMPARISONS(group);
COMPARISONS(info);
COMPARISONS(message);
COMPARISONS(op);
COMPARISONS(request);
COMPARISONS(session);
COMPARISONS(win);

/* A status has one layout in both modules. */
static void copy_status(const MPI_Status *from, MPI_Status *to, int *error)
{
	*to = *from;
	if (error)
		*error = MPI_SUCCESS;
}

EXPORT(mpi_f08_types, mpi_status_f082f, copy_status);
EXPORT(mpi_f08_types, mpi_status_f2f08, copy_status);

#endif
