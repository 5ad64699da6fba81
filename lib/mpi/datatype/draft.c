// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The standard's rules for the size and bounds of a type. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/draft.h"

#include <stdckdint.h>
#include <sys/param.h>

static MPI_Count add(struct kmpi_mpi_draft *draft, MPI_Count left, MPI_Count right)
{
	draft->overflowed |= ckd_add(&left, left, right);
	return left;
}

static MPI_Count subtract(struct kmpi_mpi_draft *draft, MPI_Count left, MPI_Count right)
{
	draft->overflowed |= ckd_sub(&left, left, right);
	return left;
}

MPI_Count kmpi_mpi_draft_multiply(struct kmpi_mpi_draft *draft, MPI_Count left, MPI_Count right)
{
	draft->overflowed |= ckd_mul(&left, left, right);
	return left;
}

static void lower(struct kmpi_mpi_bound *bound, MPI_Count value)
{
	if (!bound->is_known || value < bound->value)
		*bound = (struct kmpi_mpi_bound){ value, true };
}

static void lift(struct kmpi_mpi_bound *bound, MPI_Count value)
{
	if (!bound->is_known || value > bound->value)
		*bound = (struct kmpi_mpi_bound){ value, true };
}

/* `low` and `high` are the origins of the outermost copies. */
static void widen(struct kmpi_mpi_draft *draft, const struct kmpi_mpi_type *part, MPI_Count low,
		  MPI_Count high)
{
	MPI_Count lb = add(draft, low, part->lb);
	MPI_Count ub = add(draft, high, part->lb + part->extent);

	lower(&draft->lb, lb);
	lift(&draft->ub, ub);
	if (part->has_set_lb)
		lower(&draft->set_lb, lb);
	if (part->has_set_ub)
		lift(&draft->set_ub, ub);
	if (part->size) {
		lower(&draft->true_lb, add(draft, low, part->true_lb));
		lift(&draft->true_ub, add(draft, high, part->true_lb + part->true_extent));
	}
	draft->alignment = MAX(draft->alignment, part->alignment);
}

void kmpi_mpi_draft_add(struct kmpi_mpi_draft *draft, const struct kmpi_mpi_type *part,
			MPI_Count offset, MPI_Count count, MPI_Count stride)
{
	MPI_Count last, size;

	if (!count || (!part->size && !part->has_set_lb && !part->has_set_ub))
		return;
	last = add(draft, offset, kmpi_mpi_draft_multiply(draft, count - 1, stride));
	widen(draft, part, MIN(offset, last), MAX(offset, last));
	size = kmpi_mpi_draft_multiply(draft, count, part->size);
	draft->size = add(draft, draft->size, size);
	if (draft->overflowed || !size)
		return;
	if (part->is_one_run && (count == 1 || stride == part->size))
		kmpi_builder_add_run(&draft->builder, offset + part->true_lb, size);
	else
		kmpi_builder_add(&draft->builder, part->layout, offset, count, stride);
}

void kmpi_mpi_draft_add_bytes(struct kmpi_mpi_draft *draft, MPI_Count size, unsigned int alignment)
{
	struct kmpi_mpi_type bytes = { .size = size,
				       .is_one_run = true,
				       .true_extent = size,
				       .extent = size,
				       .alignment = alignment };

	kmpi_mpi_draft_add(draft, &bytes, 0, 1, 0);
}

void kmpi_mpi_draft_resize(struct kmpi_mpi_draft *draft, MPI_Count lb, MPI_Count extent)
{
	draft->set_lb = (struct kmpi_mpi_bound){ lb, true };
	draft->set_ub = (struct kmpi_mpi_bound){ add(draft, lb, extent), true };
}

/* The standard pads every type to its alignment. Programs built for MPICH count on structs alone. */
static bool is_padded(const struct kmpi_mpi_draft *draft)
{
#ifdef MPI_ABI_VERSION
	return true;
#else
	return draft->is_struct;
#endif
}

static void settle_bounds(struct kmpi_mpi_draft *draft, struct kmpi_mpi_type *type)
{
	MPI_Count ub = draft->set_ub.is_known ? draft->set_ub.value : draft->ub.value;
	MPI_Count excess;

	type->has_set_lb = draft->set_lb.is_known;
	type->has_set_ub = draft->set_ub.is_known;
	type->alignment = MAX(draft->alignment, 1);
	type->lb = type->has_set_lb ? draft->set_lb.value : draft->lb.value;
	excess = subtract(draft, ub, type->lb) % type->alignment;
	if (!type->has_set_ub && excess > 0 && is_padded(draft))
		ub = add(draft, ub, type->alignment - excess);
	type->extent = subtract(draft, ub, type->lb);
	type->true_lb = draft->true_lb.value;
	type->true_extent = subtract(draft, draft->true_ub.value, type->true_lb);
}

/* The builder has merged neighbours, so one run has one of two forms. */
static bool is_one_run(const struct kmpi_layout *layout)
{
	const struct kmpi_shape *shape = kmpi_layout_root(layout);

	if (shape->kind == KMPI_SHAPE_LOOPS && shape->length == 1) {
		const struct kmpi_layout_loop *loop = kmpi_shape_table(layout, shape);

		return loop->count == 1 && layout->shapes[loop->shape].kind == KMPI_SHAPE_BLOCK;
	}
	return shape->kind == KMPI_SHAPE_BLOCK;
}

int kmpi_mpi_draft_finish(struct kmpi_mpi_draft *draft, struct kmpi_mpi_type *type)
{
	struct kmpi_layout *layout;
	int error;

	settle_bounds(draft, type);
	draft->builder.failed |= draft->overflowed;
	error = kmpi_builder_finish(&draft->builder, type->extent, &layout);
	type->layout = layout;
	if (draft->overflowed)
		return kmpi_mpi_error(MPI_ERR_ARG, "the type's size or bounds overflow 63 bits");
	type->size = draft->size;
	type->is_one_run = !layout || is_one_run(layout);
	type->is_contiguous = !layout || (type->is_one_run && type->extent == type->size);
	return kmpi_mpi_errno(error);
}
