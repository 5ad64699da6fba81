// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Put, get and the accumulates: checking them, and choosing their route. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdckdint.h>
#include <string.h>
#include <sys/param.h>

#include "lib/mpi/frame/check.h"
#include "lib/mpi/rma/access.h"

/* Above the size of a cache, the C library may change to a loop that is slower. */
#define COPY_PIECE_BYTES (UINT64_C(128) << 10)

/* A call's arguments for the target's side. */
struct place {
	struct kmpi_mpi_win *win;
	int rank;
	MPI_Aint displacement;
	MPI_Count count;
	struct kmpi_mpi_type *type;
};

static const struct kmpi_rma_action put_action = { KMPI_MPI_REPLACE, KMPI_ELEMENT_COUNT, 1, 0 };
static const struct kmpi_rma_action get_action = { KMPI_MPI_NO_OP, KMPI_ELEMENT_COUNT, 1,
						   KMPI_RMA_FETCHES };

void kmpi_rma_request_hold(struct kmpi_request *request)
{
	if (request)
		request->user[KMPI_MPI_REQUEST_STATE] =
			kmpi_rma_pointer((uintptr_t)request->user[KMPI_MPI_REQUEST_STATE] + 1);
}

void kmpi_rma_request_drop(struct kmpi_request *request, int error)
{
	uintptr_t parts;

	if (!request)
		return;
	parts = (uintptr_t)request->user[KMPI_MPI_REQUEST_STATE] - 1;
	request->user[KMPI_MPI_REQUEST_STATE] = kmpi_rma_pointer(parts);
	if (error)
		request->status.error = error;
	if (!parts)
		kmpi_request_complete(kmpi_mpi_context, request);
}

int kmpi_rma_bad_rank(const struct kmpi_mpi_win *win, int rank)
{
	return kmpi_mpi_error(MPI_ERR_RANK, "the target's rank is %d, in a window of %d", rank,
			      win->target_count);
}

static __always_inline struct kmpi_rma_buffer buffer_of(const void *address, MPI_Count count,
							struct kmpi_mpi_type *type)
{
	return (struct kmpi_rma_buffer){ kmpi_mpi_data(address, count, type), type };
}

static __always_inline bool fits(const struct kmpi_rma_target *target, uint64_t offset,
				 uint64_t size)
{
	return offset <= target->size && size <= target->size - offset;
}

static bool layout_fits(const struct kmpi_rma_target *target, const struct place *place,
			int64_t offset)
{
	MPI_Count low, high;

	return kmpi_mpi_type_span(place->type, place->count, &low, &high) &&
	       fits(target, (uint64_t)offset + low, (uint64_t)high - low);
}

/* Of a dynamic window, this rank knows only its own regions. Other targets check for themselves. */
static bool may_be_attached(const struct kmpi_rma_target *target, struct kmpi_data data)
{
	bool is_attached;

	if (!target->is_mapped)
		return true;
	kmpi_enter(kmpi_mpi_context);
	is_attached = kmpi_rma_exposes(target->win, &data, 0, data.size);
	kmpi_leave(kmpi_mpi_context);
	return is_attached;
}

/*
 * Fills in the target's side for `size` bytes. It leaves `remote.data.size` at 0 if there is an
 * error or nothing to do.
 */
static __always_inline int aim(struct kmpi_rma_access *access, const struct place *place,
			       uint64_t size)
{
	struct kmpi_mpi_win *win = place->win;
	struct kmpi_rma_target *target;
	struct kmpi_rma_buffer remote;
	bool is_inside;
	int64_t offset;

	if ((unsigned int)place->rank >= (unsigned int)win->target_count)
		return place->rank == MPI_PROC_NULL ? MPI_SUCCESS :
						      kmpi_rma_bad_rank(win, place->rank);
	target = &win->targets[place->rank];
	if (!target->is_open && !win->is_fenced)
		return kmpi_rma_sync_error("no access epoch is open for the target");
	if (!size)
		return MPI_SUCCESS;
	if (place->displacement < 0 || ckd_mul(&offset, place->displacement, target->disp_unit))
		return kmpi_mpi_error(MPI_ERR_DISP, "target_disp is %ld",
				      (long)place->displacement);
	remote = buffer_of(kmpi_rma_pointer(offset), place->count, place->type);
	if (size > remote.data.size)
		return kmpi_mpi_error(MPI_ERR_TRUNCATE,
				      "the origin has %lu bytes for a target of %lu",
				      (unsigned long)size, (unsigned long)remote.data.size);
	remote.data.size = size;
	if (win->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		is_inside = may_be_attached(target, remote.data);
	else if (remote.data.layout)
		is_inside = layout_fits(target, place, offset);
	else
		is_inside = fits(target, (uintptr_t)remote.data.base, size);
	if (!is_inside)
		return kmpi_mpi_error(MPI_ERR_RMA_RANGE,
				      "%lu bytes at offset %ld are outside the window of rank %d",
				      (unsigned long)size, (long)offset, place->rank);
	access->target = target;
	access->remote = remote;
	return MPI_SUCCESS;
}

static int carry_out(const struct kmpi_rma_access *access)
{
	int error;

	if (access->target->is_mapped) {
		kmpi_rma_access_mapped(access);
		return MPI_SUCCESS;
	}
	kmpi_enter(kmpi_mpi_context);
	error = kmpi_rma_transfer(access);
	if (error == -EAGAIN)
		error = kmpi_rma_batch_add(access);
	kmpi_rma_mark_busy(access->target);
	kmpi_leave(kmpi_mpi_context);
	return kmpi_mpi_errno(error);
}

static int carry_out_with_request(struct kmpi_rma_access *access, struct kmpi_mpi_win *win,
				  struct kmpi_request **request)
{
	static const struct kmpi_mpi_request_ops ops;
	int error = kmpi_mpi_request_create(&ops, &win->object, NULL, &access->request);

	if (error)
		return error;
	kmpi_rma_request_hold(access->request);
	if (access->remote.data.size)
		error = carry_out(access);
	kmpi_enter(kmpi_mpi_context);
	kmpi_rma_request_drop(access->request, 0);
	kmpi_leave(kmpi_mpi_context);
	if (error)
		kmpi_mpi_request_free(access->request);
	*request = error ? NULL : access->request;
	return error;
}

/* `request` is NULL for the calls that have none. */
static int start(struct kmpi_rma_access *access, const struct place *place, uint64_t size,
		 struct kmpi_request **request)
{
	const struct kmpi_data *result = &access->result.data;
	int error = aim(access, place, size);

	if (error)
		return error;
	if ((access->action.flags & KMPI_RMA_FETCHES) && result->size < access->remote.data.size)
		return kmpi_mpi_error(MPI_ERR_TRUNCATE,
				      "the target has %lu bytes for a buffer of %lu",
				      (unsigned long)size, (unsigned long)result->size);
	if (request)
		return carry_out_with_request(access, place->win, request);
	return access->remote.data.size ? carry_out(access) : MPI_SUCCESS;
}

/*
 * The common case, with nothing to report: where `size` contiguous bytes of a mapped target are,
 * in an open epoch and within bounds. NULL otherwise.
 */
static __always_inline char *mapped_place(const struct place *place, uint64_t size)
{
	const struct kmpi_mpi_win *win = place->win;
	const struct kmpi_rma_target *target;
	uint64_t offset;

	if ((unsigned int)place->rank >= (unsigned int)win->target_count)
		return NULL;
	target = &win->targets[place->rank];
	if (!target->is_mapped || !(target->is_open || win->is_fenced) || !size ||
	    !place->type->is_contiguous || place->type->true_lb ||
	    size != (uint64_t)place->count * place->type->size ||
	    ckd_mul(&offset, place->displacement, target->disp_unit) || !fits(target, offset, size))
		return NULL;
	return kmpi_rma_pointer(target->base + offset);
}

static void copy_in_pieces(char *to, const char *from, uint64_t size)
{
	for (uint64_t done = 0; done < size; done += COPY_PIECE_BYTES)
		memmove(to + done, from + done, MIN(size - done, COPY_PIECE_BYTES));
}

static __always_inline void copy(char *to, const char *from, uint64_t size)
{
	if (size <= COPY_PIECE_BYTES || (uintptr_t)to - (uintptr_t)from < size)
		memmove(to, from, size);
	else
		copy_in_pieces(to, from, size);
}

static uint64_t size_of(const struct place *place)
{
	return (uint64_t)place->count * place->type->size;
}

int kmpi_call_rput(const void *origin_addr, MPI_Count origin_count,
		   struct kmpi_mpi_type *origin_datatype, int target_rank, MPI_Aint target_disp,
		   MPI_Count target_count, struct kmpi_mpi_type *target_datatype,
		   struct kmpi_mpi_win *win, struct kmpi_request **request)
{
	struct kmpi_rma_access access = { .action = put_action,
					  .operand = buffer_of(origin_addr, origin_count,
							       origin_datatype) };

	return start(
		&access,
		&(struct place){ win, target_rank, target_disp, target_count, target_datatype },
		access.operand.data.size, request);
}

int kmpi_call_put(const void *origin_addr, MPI_Count origin_count,
		  struct kmpi_mpi_type *origin_datatype, int target_rank, MPI_Aint target_disp,
		  MPI_Count target_count, struct kmpi_mpi_type *target_datatype,
		  struct kmpi_mpi_win *win)
{
	struct place place = { win, target_rank, target_disp, target_count, target_datatype };
	struct kmpi_data data = kmpi_mpi_data(origin_addr, origin_count, origin_datatype);
	char *to = data.layout ? NULL : mapped_place(&place, data.size);

	if (!to)
		return kmpi_call_rput(origin_addr, origin_count, origin_datatype, target_rank,
				      target_disp, target_count, target_datatype, win, NULL);
	copy(to, data.base, data.size);
	return MPI_SUCCESS;
}

int kmpi_call_rget(void *origin_addr, MPI_Count origin_count, struct kmpi_mpi_type *origin_datatype,
		   int target_rank, MPI_Aint target_disp, MPI_Count target_count,
		   struct kmpi_mpi_type *target_datatype, struct kmpi_mpi_win *win,
		   struct kmpi_request **request)
{
	struct place place = { win, target_rank, target_disp, target_count, target_datatype };
	struct kmpi_rma_access access = { .action = get_action,
					  .result = buffer_of(origin_addr, origin_count,
							      origin_datatype) };

	return start(&access, &place, size_of(&place), request);
}

int kmpi_call_get(void *origin_addr, MPI_Count origin_count, struct kmpi_mpi_type *origin_datatype,
		  int target_rank, MPI_Aint target_disp, MPI_Count target_count,
		  struct kmpi_mpi_type *target_datatype, struct kmpi_mpi_win *win)
{
	struct place place = { win, target_rank, target_disp, target_count, target_datatype };
	struct kmpi_data data = kmpi_mpi_data(origin_addr, origin_count, origin_datatype);
	const char *from = data.layout ? NULL : mapped_place(&place, data.size);

	if (!from)
		return kmpi_call_rget(origin_addr, origin_count, origin_datatype, target_rank,
				      target_disp, target_count, target_datatype, win, NULL);
	copy(data.base, from, data.size);
	return MPI_SUCCESS;
}

/* With no `type`, there are no elements that the operation has to suit. */
static __always_inline int describe_accumulate(const struct kmpi_mpi_op *op,
					       const struct kmpi_mpi_type *type, unsigned int flags,
					       struct kmpi_rma_action *action)
{
	const struct kmpi_mpi_type *basic = type && type->size ? type->basic : NULL;
	enum kmpi_element element = basic ? basic->element : KMPI_ELEMENT_COUNT;
	int error = MPI_SUCCESS;

	if (op->code == KMPI_MPI_USER_OP ||
	    (op->code == KMPI_MPI_NO_OP && !(flags & KMPI_RMA_FETCHES)))
		error = kmpi_mpi_error(MPI_ERR_OP,
				       "op must be a predefined reduction or MPI_REPLACE");
	else if (op->code < KMPI_OPERATOR_COUNT && type && type->size)
		error = kmpi_mpi_op_element(op, type, &element);
	*action = (struct kmpi_rma_action){ op->code, element, basic ? basic->size : 1,
					    flags | KMPI_RMA_ATOMIC };
	return error;
}

static int start_accumulate(struct kmpi_rma_access *access, const struct place *place,
			    const struct kmpi_mpi_op *op, struct kmpi_request **request)
{
	uint64_t size = op->code == KMPI_MPI_NO_OP ? size_of(place) : access->operand.data.size;
	int error =
		describe_accumulate(op, size ? place->type : NULL,
				    access->result.type ? KMPI_RMA_FETCHES : 0, &access->action);

	if (error)
		return error;
	if (size != access->action.unit && size % access->action.unit)
		return kmpi_mpi_error(MPI_ERR_TYPE,
				      "the origin is not made of the target's elements");
	return start(access, place, size, request);
}

int kmpi_call_raccumulate(const void *origin_addr, MPI_Count origin_count,
			  struct kmpi_mpi_type *origin_datatype, int target_rank,
			  MPI_Aint target_disp, MPI_Count target_count,
			  struct kmpi_mpi_type *target_datatype, struct kmpi_mpi_op *op,
			  struct kmpi_mpi_win *win, struct kmpi_request **request)
{
	struct place place = { win, target_rank, target_disp, target_count, target_datatype };
	struct kmpi_rma_access access = { .operand = buffer_of(origin_addr, origin_count,
							       origin_datatype) };

	return start_accumulate(&access, &place, op, request);
}

int kmpi_call_accumulate(const void *origin_addr, MPI_Count origin_count,
			 struct kmpi_mpi_type *origin_datatype, int target_rank,
			 MPI_Aint target_disp, MPI_Count target_count,
			 struct kmpi_mpi_type *target_datatype, struct kmpi_mpi_op *op,
			 struct kmpi_mpi_win *win)
{
	struct place place = { win, target_rank, target_disp, target_count, target_datatype };
	struct kmpi_data data = kmpi_mpi_data(origin_addr, origin_count, origin_datatype);
	struct kmpi_data to = { data.layout ? NULL : mapped_place(&place, data.size), data.size,
				NULL };
	struct kmpi_rma_action action;
	int error;

	if (!to.base || to.size > KMPI_RMA_MUTEX_BYTES)
		return kmpi_call_raccumulate(origin_addr, origin_count, origin_datatype,
					     target_rank, target_disp, target_count,
					     target_datatype, op, win, NULL);
	error = describe_accumulate(op, target_datatype, 0, &action);
	if (!error)
		kmpi_rma_apply(win->targets[target_rank].control, action, &to, 0, to.size,
			       data.base, NULL);
	return error;
}

/* MPI_NO_OP ignores the origin's arguments, so the entry points do not check them. */
static int take_operand(struct kmpi_rma_access *access, const struct kmpi_mpi_op *op,
			const void *address, MPI_Count count, struct kmpi_mpi_type *type)
{
	if (op->code == KMPI_MPI_NO_OP)
		return MPI_SUCCESS;
	if (count < 0)
		return kmpi_mpi_bad_count("origin_count", count);
	if (!type)
		return kmpi_mpi_bad_handle(MPI_ERR_TYPE, "origin_datatype", NULL);
	if (!type->committed)
		return kmpi_mpi_uncommitted("origin_datatype");
	if (kmpi_mpi_lacks_buffer(address, count, type))
		return kmpi_mpi_bad_buffer("origin_addr", address);
	access->operand = buffer_of(address, count, type);
	return MPI_SUCCESS;
}

int kmpi_call_rget_accumulate(const void *origin_addr, MPI_Count origin_count,
			      struct kmpi_mpi_type *origin_datatype, void *result_addr,
			      MPI_Count result_count, struct kmpi_mpi_type *result_datatype,
			      int target_rank, MPI_Aint target_disp, MPI_Count target_count,
			      struct kmpi_mpi_type *target_datatype, struct kmpi_mpi_op *op,
			      struct kmpi_mpi_win *win, struct kmpi_request **request)
{
	struct place place = { win, target_rank, target_disp, target_count, target_datatype };
	struct kmpi_rma_access access = { .result = buffer_of(result_addr, result_count,
							      result_datatype) };
	int error = target_rank == MPI_PROC_NULL ?
			    MPI_SUCCESS :
			    take_operand(&access, op, origin_addr, origin_count, origin_datatype);

	return error ? error : start_accumulate(&access, &place, op, request);
}

int kmpi_call_get_accumulate(const void *origin_addr, MPI_Count origin_count,
			     struct kmpi_mpi_type *origin_datatype, void *result_addr,
			     MPI_Count result_count, struct kmpi_mpi_type *result_datatype,
			     int target_rank, MPI_Aint target_disp, MPI_Count target_count,
			     struct kmpi_mpi_type *target_datatype, struct kmpi_mpi_op *op,
			     struct kmpi_mpi_win *win)
{
	return kmpi_call_rget_accumulate(origin_addr, origin_count, origin_datatype, result_addr,
					 result_count, result_datatype, target_rank, target_disp,
					 target_count, target_datatype, op, win, NULL);
}

static int start_single(const struct place *place, struct kmpi_rma_action action,
			const void *operand, void *result)
{
	struct kmpi_rma_access access = { .action = action,
					  .result = buffer_of(result, 1, place->type) };
	unsigned int width = kmpi_rma_integer_width(action.element);
	int error = aim(&access, place, place->type->size);
	struct kmpi_rma_target *target = access.target;

	if (!access.remote.data.size)
		return error;
	if (action.op != KMPI_MPI_NO_OP)
		access.operand =
			buffer_of(operand, action.op == KMPI_RMA_COMPARE_SWAP ? 2 : 1, place->type);
	if (width && (target->base + (uintptr_t)access.remote.data.base) % width == 0)
		access.action.flags |= KMPI_RMA_LOCKLESS;
	error = carry_out(&access);
	if (target->is_mapped && (access.action.flags & KMPI_RMA_LOCKLESS))
		__atomic_fetch_or(&target->lockless_widths, width, __ATOMIC_RELAXED);
	return error;
}

/* One element of a predefined type. */
static __always_inline int act_on_single(const struct place *place, struct kmpi_rma_action action,
					 const void *operand, void *result)
{
	unsigned int width = kmpi_rma_integer_width(action.element);
	char *integer = mapped_place(place, width);

	if (!integer || ((uintptr_t)integer & (width - 1)) ||
	    !(__atomic_load_n(&place->win->targets[place->rank].lockless_widths, __ATOMIC_RELAXED) &
	      width))
		return start_single(place, action, operand, result);
	kmpi_rma_apply_lockless(action, integer, operand, result);
	return MPI_SUCCESS;
}

static bool is_one_element(const struct kmpi_mpi_type *type)
{
	return type->basic && type->size == type->basic->size && !type->true_lb;
}

int kmpi_call_fetch_and_op(const void *origin_addr, void *result_addr,
			   struct kmpi_mpi_type *datatype, int target_rank, MPI_Aint target_disp,
			   struct kmpi_mpi_op *op, struct kmpi_mpi_win *win)
{
	struct place place = { win, target_rank, target_disp, 1, datatype };
	struct kmpi_rma_action action = {};
	int error;

	if (target_rank == MPI_PROC_NULL)
		return MPI_SUCCESS;
	if (!origin_addr && op->code != KMPI_MPI_NO_OP)
		return kmpi_mpi_bad_buffer("origin_addr", NULL);
	if (!result_addr)
		return kmpi_mpi_bad_buffer("result_addr", NULL);
	if (!is_one_element(datatype))
		return kmpi_mpi_error(MPI_ERR_TYPE, "datatype must be predefined");
	error = describe_accumulate(op, datatype, KMPI_RMA_FETCHES, &action);
	return error ? error : act_on_single(&place, action, origin_addr, result_addr);
}

int kmpi_call_compare_and_swap(const void *origin_addr, const void *compare_addr, void *result_addr,
			       struct kmpi_mpi_type *datatype, int target_rank,
			       MPI_Aint target_disp, struct kmpi_mpi_win *win)
{
	struct place place = { win, target_rank, target_disp, 1, datatype };
	char operands[2 * KMPI_RMA_MAX_UNIT];
	struct kmpi_rma_action action;

	if (target_rank == MPI_PROC_NULL)
		return MPI_SUCCESS;
	if (!origin_addr || !compare_addr || !result_addr)
		return kmpi_mpi_bad_buffer("origin_addr, compare_addr or result_addr", NULL);
	if (!is_one_element(datatype) || !datatype->is_contiguous)
		return kmpi_mpi_error(MPI_ERR_TYPE,
				      "datatype must be an integer, a logical or a byte");
	memcpy(operands, origin_addr, datatype->size);
	memcpy(operands + datatype->size, compare_addr, datatype->size);
	action = (struct kmpi_rma_action){ KMPI_RMA_COMPARE_SWAP, datatype->basic->element,
					   datatype->size, KMPI_RMA_ATOMIC | KMPI_RMA_FETCHES };
	return act_on_single(&place, action, operands, result_addr);
}
