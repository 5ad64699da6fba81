// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Walks and measures signatures, and so counts what a status holds. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/signature.h"

#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>

/* A list of parts, which is to be gone through `rounds` more times after this one. */
struct level {
	const struct kmpi_mpi_part *first;
	const struct kmpi_mpi_part *next;
	const struct kmpi_mpi_part *end;
	MPI_Count rounds;
};

static MPI_Count measure(const struct kmpi_mpi_type *type, enum kmpi_mpi_unit unit)
{
	return unit == KMPI_MPI_BYTES ? type->size : type->element_count;
}

MPI_Count kmpi_mpi_signature_convert(const struct kmpi_mpi_type *type, MPI_Count *amount,
				     enum kmpi_mpi_unit from, enum kmpi_mpi_unit to)
{
	MPI_Count total = 0;

	while (type->size && *amount) {
		const struct kmpi_mpi_part *part = type->parts;
		MPI_Count whole;

		if (ckd_mul(&whole, *amount / measure(type, from), measure(type, to)) ||
		    ckd_add(&total, total, whole) || total > INT64_MAX - measure(type, to))
			return INT64_MAX;
		*amount %= measure(type, from);
		if (!type->part_count)
			break;
		for (; *amount >= part->count * measure(part->type, from); part++) {
			*amount -= part->count * measure(part->type, from);
			total += part->count * measure(part->type, to);
		}
		type = part->type;
	}
	return total;
}

int kmpi_mpi_signature_walk(const struct kmpi_mpi_type *type, MPI_Count count,
			    kmpi_mpi_scalar_visitor *visit, void *state)
{
	struct kmpi_mpi_part whole = { (struct kmpi_mpi_type *)type, type->size ? count : 0 };
	struct level *levels = calloc(type->nesting + 1, sizeof(*levels));
	int error = MPI_SUCCESS;
	size_t depth = 1;

	if (!levels)
		return kmpi_mpi_errno(-ENOMEM);
	levels[0] = (struct level){ &whole, &whole, &whole + 1, 0 };
	while (depth && !error) {
		struct level *top = &levels[depth - 1];
		const struct kmpi_mpi_part *part = top->next;

		if (part == top->end) {
			top->next = top->first;
			depth -= !top->rounds--;
			continue;
		}
		top->next++;
		type = part->type;
		if (!part->count)
			continue;
		if (type->basic && !type->basic->part_count)
			error = visit(state, type->basic, part->count * type->element_count);
		else
			levels[depth++] =
				(struct level){ type->parts, type->parts,
						type->parts + type->part_count, part->count - 1 };
	}
	free(levels);
	return error;
}

int kmpi_call_get_count(const MPI_Status *status, struct kmpi_mpi_type *datatype, MPI_Count *count)
{
	MPI_Count bytes = kmpi_mpi_status_size(status);

	if (!datatype->size)
		*count = bytes ? MPI_UNDEFINED : 0;
	else
		*count = bytes % datatype->size ? MPI_UNDEFINED : bytes / datatype->size;
	return MPI_SUCCESS;
}

int kmpi_call_get_elements(const MPI_Status *status, struct kmpi_mpi_type *datatype,
			   MPI_Count *count)
{
	MPI_Count bytes = kmpi_mpi_status_size(status);

	*count = kmpi_mpi_signature_convert(datatype, &bytes, KMPI_MPI_BYTES, KMPI_MPI_SCALARS);
	if (bytes)
		*count = MPI_UNDEFINED;
	return MPI_SUCCESS;
}

int kmpi_call_status_set_elements(MPI_Status *status, struct kmpi_mpi_type *datatype,
				  MPI_Count count)
{
	MPI_Count bytes;

	if (count < 0)
		return kmpi_mpi_error(MPI_ERR_COUNT, "count is negative");
	bytes = kmpi_mpi_signature_convert(datatype, &count, KMPI_MPI_SCALARS, KMPI_MPI_BYTES);
	kmpi_mpi_status_set_hidden(status, bytes, kmpi_mpi_status_is_cancelled(status));
	return MPI_SUCCESS;
}
