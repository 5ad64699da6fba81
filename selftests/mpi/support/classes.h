/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Checks of the error that an MPI call returns. */
#ifndef KMPI_SELFTESTS_CLASSES_H
#define KMPI_SELFTESTS_CLASSES_H

#include <mpi.h>

#include "selftests/check.h"

#define CHECK_CLASS(call, expected) CHECK_EQ(class_of(call), expected)

static inline int class_of(int code)
{
	int class;

	MPI_Error_class(code, &class);
	return class;
}

#endif
