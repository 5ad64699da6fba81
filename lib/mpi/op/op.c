// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The predefined operations, the types that they apply to, and users' operations. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mpi/datatype/datatype.h"
#include "lib/mpi/op/op.h"

#define FAMILY(name) (1U << KMPI_MPI_FAMILY_##name)
/* Programs count on characters and on any integer as a truth value, as other libraries allow. */
#define INTEGERS \
	(FAMILY(C_INTEGER) | FAMILY(FORTRAN_INTEGER) | FAMILY(MULTI_LANGUAGE) | FAMILY(CHARACTER))
#define ORDERED (INTEGERS | FAMILY(FLOAT))
#define NUMBERS (ORDERED | FAMILY(COMPLEX))
#define TRUTHS (INTEGERS | FAMILY(LOGICAL))
#define BITS (INTEGERS | FAMILY(BYTE))

static struct predefined {
	MPI_Op handle;
	const char *name;
	unsigned int families;
	struct kmpi_mpi_op op;
} predefined[KMPI_MPI_USER_OP] = {
	[KMPI_SUM] = { MPI_SUM, "MPI_SUM", .families = NUMBERS },
	[KMPI_PRODUCT] = { MPI_PROD, "MPI_PROD", .families = NUMBERS },
	[KMPI_MIN] = { MPI_MIN, "MPI_MIN", .families = ORDERED },
	[KMPI_MAX] = { MPI_MAX, "MPI_MAX", .families = ORDERED },
	[KMPI_LOGICAL_AND] = { MPI_LAND, "MPI_LAND", .families = TRUTHS },
	[KMPI_LOGICAL_OR] = { MPI_LOR, "MPI_LOR", .families = TRUTHS },
	[KMPI_LOGICAL_XOR] = { MPI_LXOR, "MPI_LXOR", .families = TRUTHS },
	[KMPI_BIT_AND] = { MPI_BAND, "MPI_BAND", .families = BITS },
	[KMPI_BIT_OR] = { MPI_BOR, "MPI_BOR", .families = BITS },
	[KMPI_BIT_XOR] = { MPI_BXOR, "MPI_BXOR", .families = BITS },
	[KMPI_MIN_LOCATION] = { MPI_MINLOC, "MPI_MINLOC", .families = FAMILY(PAIR) },
	[KMPI_MAX_LOCATION] = { MPI_MAXLOC, "MPI_MAXLOC", .families = FAMILY(PAIR) },
	[KMPI_MPI_REPLACE] = { MPI_REPLACE, "MPI_REPLACE", .families = 0 },
	[KMPI_MPI_NO_OP] = { MPI_NO_OP, "MPI_NO_OP", .families = 0 },
};

__attribute__((constructor)) static void predefine_ops(void)
{
	for (unsigned int code = 0; code < KMPI_MPI_USER_OP; code++) {
		struct predefined *entry = &predefined[code];

		entry->op.code = code;
		entry->op.name = entry->name;
		entry->op.is_commutative = code < KMPI_OPERATOR_COUNT;
		kmpi_mpi_object_predefine(&entry->op.object, KMPI_MPI_OP,
					  KMPI_MPI_NUMBER(entry->handle));
	}
}

int kmpi_mpi_op_element(const struct kmpi_mpi_op *op, const struct kmpi_mpi_type *type,
			enum kmpi_element *element)
{
	const struct kmpi_mpi_type *basic = type->basic;

	if (op->code >= KMPI_OPERATOR_COUNT)
		return kmpi_mpi_error(MPI_ERR_OP, "op is %s, which this call does not take",
				      op->name);
	if (!basic)
		return kmpi_mpi_error(
			MPI_ERR_OP, "op is %s, but the datatype is not made of one predefined type",
			op->name);
	if (!(predefined[op->code].families & 1U << basic->family) ||
	    basic->element == KMPI_ELEMENT_COUNT)
		return kmpi_mpi_error(MPI_ERR_OP, "op is %s, which is not defined for %s", op->name,
				      basic->name);
	*element = basic->element;
	return MPI_SUCCESS;
}

static void destroy_op(struct kmpi_mpi_object *object)
{
	free(object);
}

int kmpi_call_op_create(MPI_User_function *user_fn, MPI_User_function_c *user_fn_c, int commute,
			struct kmpi_mpi_op **op)
{
	struct kmpi_mpi_op *created;
	int error;

	if (!user_fn && !user_fn_c)
		return kmpi_mpi_error(MPI_ERR_ARG, "user_fn is a null pointer");
	created = malloc(sizeof(*created));
	if (!created)
		return kmpi_mpi_errno(-ENOMEM);
	*created = (struct kmpi_mpi_op){
		.code = KMPI_MPI_USER_OP,
		.name = "a user's operation",
		.function = user_fn,
		.large_function = user_fn_c,
		.is_commutative = commute,
	};
	error = kmpi_mpi_object_init(&created->object, KMPI_MPI_OP, destroy_op);
	if (error)
		free(created);
	else
		*op = created;
	return error;
}

int kmpi_call_op_free(struct kmpi_mpi_op **op)
{
	if ((*op)->object.predefined)
		return kmpi_mpi_error(MPI_ERR_OP, "op is %s, which cannot be freed", (*op)->name);
	kmpi_mpi_object_release(&(*op)->object);
	*op = NULL;
	return MPI_SUCCESS;
}

int kmpi_call_op_commutative(struct kmpi_mpi_op *op, int *commute)
{
	*commute = op->is_commutative;
	return MPI_SUCCESS;
}
