/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* MPI's reduction operations. */
#ifndef KMPI_MPI_OP_H
#define KMPI_MPI_OP_H

#include "lib/coll/reduction.h"
#include "lib/mpi/frame/object.h"

/* An operation's code is an enum kmpi_operator or one of these, and is the same in both ABIs. */
enum {
	KMPI_MPI_REPLACE = KMPI_OPERATOR_COUNT,
	KMPI_MPI_NO_OP,
	KMPI_MPI_USER_OP,
};

struct kmpi_mpi_op {
	struct kmpi_mpi_object object;
	unsigned int code;
	const char *name;
	/* A user's operation has one of these two. */
	MPI_User_function *function;
	MPI_User_function_c *large_function;
	bool is_commutative;
};

/*
 * For an `op` whose code is an enum kmpi_operator: the element that all of `type` is made of, with
 * which kmpi_reduction_find(op->code, *element) succeeds. Returns an MPI code: MPI_ERR_OP if the
 * standard does not define the operation on the type.
 */
int kmpi_mpi_op_element(const struct kmpi_mpi_op *op, const struct kmpi_mpi_type *type,
			enum kmpi_element *element);

#endif
