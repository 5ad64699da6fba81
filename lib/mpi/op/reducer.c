// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Applying operations: users' functions on packed elements, and MPI_Reduce_local. */
#include "lib/mpi/frame/check.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/op/reducer.h"

#define BATCH_BYTES 8192
#define ALIGNMENT 64
#define STACK_ROOM_BYTES (BATCH_BYTES + 2 * ALIGNMENT)

/* `in` and `inout` are buffers as the user knows them, and may be MPI_BOTTOM. */
static void call_user(const struct kmpi_mpi_op *op, const struct kmpi_mpi_type *type, uintptr_t in,
		      uintptr_t inout, MPI_Count count)
{
	for (MPI_Count done = 0; done < count; done += INT_MAX) {
		MPI_Count wide = count - done < INT_MAX ? count - done : INT_MAX;
		void *from = (void *)(in + done * type->extent),
		     *to = (void *)(inout + done * type->extent);
		MPI_Datatype handle = kmpi_mpi_type_handle(type);
		int narrow = (int)wide;

		if (op->large_function)
			op->large_function(from, to, &wide, &handle);
		else
			op->function(from, to, &narrow, &handle);
	}
}

static void combine_batch(const struct kmpi_mpi_reducer *reducer, char *room, char *out,
			  const char *left, const char *right, MPI_Count count)
{
	const struct kmpi_mpi_type *type = reducer->type;
	uintptr_t inout = (uintptr_t)room + reducer->origin, in = inout + reducer->batch_bytes;
	struct kmpi_data lefts = kmpi_mpi_data((void *)in, count, type);
	struct kmpi_data rights = kmpi_mpi_data((void *)inout, count, type);

	if (type->is_contiguous)
		in = (uintptr_t)left - type->true_lb;
	else
		kmpi_data_unpack(&lefts, 0, left, lefts.size);
	kmpi_data_unpack(&rights, 0, right, rights.size);
	call_user(reducer->op, type, in, inout, count);
	kmpi_data_pack(&rights, 0, out, rights.size);
}

static void combine_for_user(const struct kmpi_reduction *reduction, void *out, const void *left,
			     const void *right, size_t count)
{
	const struct kmpi_mpi_reducer *reducer = (const void *)reduction;
	const struct kmpi_mpi_type *type = reducer->type;
	alignas(ALIGNMENT) char stack[2 * STACK_ROOM_BYTES];

	if (type->is_contiguous && out != left) {
		if (out != right)
			memcpy(out, right, count * type->size);
		call_user(reducer->op, type, (uintptr_t)left - type->true_lb,
			  (uintptr_t)out - type->true_lb, (MPI_Count)count);
		return;
	}
	for (MPI_Count done = 0; done < (MPI_Count)count; done += reducer->batch) {
		MPI_Count rest = (MPI_Count)count - done, offset = done * type->size;

		combine_batch(reducer, reducer->room ? reducer->room : stack, (char *)out + offset,
			      (const char *)left + offset, (const char *)right + offset,
			      rest < reducer->batch ? rest : reducer->batch);
	}
}

/* A function may well assign whole structs, so the room takes in the padding too. */
static int size_batches(struct kmpi_mpi_reducer *reducer)
{
	const struct kmpi_mpi_type *type = reducer->type;
	MPI_Count stride = llabs(type->extent), low, high;

	reducer->batch = 1;
	if (stride && stride + type->true_extent < BATCH_BYTES)
		reducer->batch = (BATCH_BYTES - type->true_extent) / stride;
	if (!kmpi_mpi_type_span(type, reducer->batch, &low, &high))
		return kmpi_mpi_errno(-ENOMEM);
	if (type->extent > 0 && type->extent <= type->true_extent + BATCH_BYTES &&
	    llabs(type->lb - low) <= BATCH_BYTES) {
		MPI_Count end = type->lb + reducer->batch * type->extent;

		low = type->lb < low ? type->lb : low;
		high = end > high ? end : high;
	}
	reducer->origin = -(low & -ALIGNMENT);
	reducer->batch_bytes = (high + reducer->origin + ALIGNMENT - 1) & -ALIGNMENT;
	if (reducer->batch_bytes <= STACK_ROOM_BYTES)
		return MPI_SUCCESS;
	reducer->room = aligned_alloc(ALIGNMENT, 2 * reducer->batch_bytes);
	return reducer->room ? MPI_SUCCESS : kmpi_mpi_errno(-ENOMEM);
}

int kmpi_mpi_reducer_init(struct kmpi_mpi_reducer *reducer, struct kmpi_mpi_op *op,
			  struct kmpi_mpi_type *type)
{
	enum kmpi_element element;
	int error;

	reducer->op = op;
	reducer->type = type;
	reducer->room = NULL;
	reducer->predefined = NULL;
	if (op->code == KMPI_MPI_USER_OP) {
		reducer->users = (struct kmpi_reduction){ combine_for_user, type->size,
							  .is_ordered = !op->is_commutative,
							  .is_users = true };
		return type->size ? size_batches(reducer) : MPI_SUCCESS;
	}
	error = kmpi_mpi_op_element(op, type, &element);
	if (!error)
		reducer->predefined = kmpi_reduction_find(op->code, element);
	return error;
}

void kmpi_mpi_reducer_exit(struct kmpi_mpi_reducer *reducer)
{
	free(reducer->room);
}

static void reduce_with_gaps(const struct kmpi_reduction *reduction, const struct kmpi_data *in,
			     const struct kmpi_data *inout)
{
	uint64_t batch = BATCH_BYTES - BATCH_BYTES % reduction->element_size;
	char left[BATCH_BYTES], right[BATCH_BYTES];

	for (uint64_t offset = 0; offset < in->size; offset += batch) {
		uint64_t size = in->size - offset < batch ? in->size - offset : batch;

		kmpi_data_pack(in, offset, left, size);
		kmpi_data_pack(inout, offset, right, size);
		reduction->combine(reduction, right, left, right, size / reduction->element_size);
		kmpi_data_unpack(inout, offset, right, size);
	}
}

int kmpi_call_reduce_local(const void *inbuf, void *inoutbuf, MPI_Count count,
			   struct kmpi_mpi_type *datatype, struct kmpi_mpi_op *op)
{
	struct kmpi_data in = kmpi_mpi_data(inbuf, count, datatype);
	struct kmpi_data inout = kmpi_mpi_data(inoutbuf, count, datatype);
	const struct kmpi_reduction *reduction;
	enum kmpi_element element;
	int error;

	if (count && (inbuf == MPI_IN_PLACE || inoutbuf == MPI_IN_PLACE))
		return kmpi_mpi_error(MPI_ERR_BUFFER,
				      "neither inbuf nor inoutbuf may be MPI_IN_PLACE");
	if (in.size && inbuf == inoutbuf)
		return kmpi_mpi_error(MPI_ERR_BUFFER, "inbuf and inoutbuf are the same");
	if (op->code == KMPI_MPI_USER_OP) {
		call_user(op, datatype, (uintptr_t)inbuf, (uintptr_t)inoutbuf, count);
		return MPI_SUCCESS;
	}
	error = kmpi_mpi_op_element(op, datatype, &element);
	if (error)
		return error;
	reduction = kmpi_reduction_find(op->code, element);
	if (in.layout)
		reduce_with_gaps(reduction, &in, &inout);
	else
		reduction->combine(reduction, inout.base, in.base, inout.base,
				   in.size / reduction->element_size);
	return MPI_SUCCESS;
}
