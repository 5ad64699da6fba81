// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Acting on window memory that is mapped here, for this rank or on behalf of another. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "lib/mpi/rma/access.h"

/* Scattered elements are packed into this much at a time, which stays in the first cache. */
#define BOUNCE_BYTES 8192

void kmpi_rma_control_init(struct kmpi_rma_control *control)
{
	pthread_mutexattr_t attributes;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&control->mutex, &attributes);
	pthread_mutexattr_destroy(&attributes);
}

static void combine(struct kmpi_rma_action action, void *elements, const void *operand,
		    uint64_t size)
{
	const struct kmpi_reduction *reduction;

	if (action.op == KMPI_MPI_NO_OP)
		return;
	if (action.op == KMPI_RMA_COMPARE_SWAP) {
		if (!memcmp(elements, (const char *)operand + size, size))
			memcpy(elements, operand, size);
	} else if (action.op == KMPI_MPI_REPLACE) {
		memmove(elements, operand, size);
	} else {
		reduction = kmpi_reduction_find(action.op, action.element);
		reduction->combine(reduction, elements, operand, elements,
				   size == action.unit ? 1 : size / action.unit);
	}
}

/* Any operation but the three commonest is tried on a copy, which is then swapped in. */
#define DEFINE_LOCKLESS(name, type)                                                              \
	static void name(struct kmpi_rma_action action, void *integer, const void *operand,      \
			 void *result)                                                           \
	{                                                                                        \
		typedef type word;                                                               \
		word *place = integer, old, value = 0;                                           \
                                                                                                 \
		if (action.op != KMPI_MPI_NO_OP)                                                 \
			memcpy(&value, operand, sizeof(value));                                  \
		if (action.op == KMPI_SUM) {                                                     \
			old = __atomic_fetch_add(place, value, __ATOMIC_SEQ_CST);                \
		} else if (action.op == KMPI_MPI_REPLACE) {                                      \
			old = __atomic_exchange_n(place, value, __ATOMIC_SEQ_CST);               \
		} else if (action.op == KMPI_RMA_COMPARE_SWAP) {                                 \
			memcpy(&old, (const char *)operand + sizeof(old), sizeof(old));          \
			__atomic_compare_exchange_n(place, &old, value, false, __ATOMIC_SEQ_CST, \
						    __ATOMIC_SEQ_CST);                           \
		} else {                                                                         \
			old = __atomic_load_n(place, __ATOMIC_SEQ_CST);                          \
			do {                                                                     \
				value = old;                                                     \
				combine(action, &value, operand, sizeof(value));                 \
			} while (value != old && !__atomic_compare_exchange_n(                   \
							 place, &old, value, true,               \
							 __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));   \
		}                                                                                \
		if (result)                                                                      \
			memcpy(result, &old, sizeof(old));                                       \
	}

DEFINE_LOCKLESS(apply_to_32_bits, uint32_t)
DEFINE_LOCKLESS(apply_to_64_bits, uint64_t)

void kmpi_rma_apply_lockless(struct kmpi_rma_action action, void *integer, const void *operand,
			     void *result)
{
	if (action.unit == sizeof(uint32_t))
		apply_to_32_bits(action, integer, operand, result);
	else
		apply_to_64_bits(action, integer, operand, result);
}

/* What is left of an action. `operand` and `result` are NULL where it has none. */
struct work {
	struct kmpi_rma_action action;
	const struct kmpi_data *target;
	uint64_t position;
	uint64_t size;
	const char *operand;
	char *result;
};

static void advance(struct work *work, uint64_t size)
{
	work->position += size;
	work->size -= size;
	if (work->operand)
		work->operand += size;
	if (work->result)
		work->result += size;
}

static void apply_in_place(struct work *work, void *elements, uint64_t size)
{
	if (work->result)
		memmove(work->result, elements, size);
	combine(work->action, elements, work->operand, size);
	advance(work, size);
}

static void apply_through_bounce(struct work *work)
{
	char bounce[BOUNCE_BYTES];

	while (work->size) {
		uint64_t size =
			MIN(work->size, sizeof(bounce) - sizeof(bounce) % work->action.unit);
		uint64_t position = work->position;

		kmpi_data_pack(work->target, position, bounce, size);
		apply_in_place(work, bounce, size);
		kmpi_data_unpack(work->target, position, bounce, size);
	}
}

static void apply_plainly(struct work *work)
{
	if (!work->target->layout) {
		apply_in_place(work,
			       kmpi_rma_pointer((uintptr_t)work->target->base + work->position),
			       work->size);
	} else if (work->action.op == KMPI_MPI_NO_OP || work->action.op == KMPI_MPI_REPLACE) {
		if (work->result)
			kmpi_data_pack(work->target, work->position, work->result, work->size);
		if (work->operand)
			kmpi_data_unpack(work->target, work->position, work->operand, work->size);
	} else {
		apply_through_bounce(work);
	}
}

/* No lockless operation touches an integer that is not aligned, so the mutex covers those. */
static void apply_to_each_integer(struct work *work)
{
	uint64_t width = work->action.unit;

	while (work->size) {
		uintptr_t address;
		uint64_t run = kmpi_data_run(work->target, work->position, &address);

		run = MIN(run, work->size);
		if ((address | run) % width) {
			struct work odd = *work;

			odd.size = roundup(run, width);
			advance(work, odd.size);
			apply_plainly(&odd);
			continue;
		}
		for (; run; run -= width, address += width) {
			kmpi_rma_apply_lockless(work->action, kmpi_rma_pointer(address),
						work->operand, work->result);
			advance(work, width);
		}
	}
}

void kmpi_rma_apply(struct kmpi_rma_control *control, struct kmpi_rma_action action,
		    const struct kmpi_data *target, uint64_t position, uint64_t size,
		    const void *operand, void *result)
{
	struct work work = {
		.action = action,
		.target = target,
		.position = position,
		.size = size,
		.operand = action.op == KMPI_MPI_NO_OP ? NULL : operand,
		.result = action.flags & KMPI_RMA_FETCHES ? result : NULL,
	};
	unsigned int width = kmpi_rma_integer_width(action.element);

	if (!(action.flags & KMPI_RMA_ATOMIC)) {
		apply_plainly(&work);
		return;
	}
	if (pthread_mutex_lock(&control->mutex) == EOWNERDEAD)
		pthread_mutex_consistent(&control->mutex);
	if (action.flags & KMPI_RMA_LOCKLESS)
		__atomic_fetch_or(&control->lockless_widths, width, __ATOMIC_SEQ_CST);
	if (control->lockless_widths & width)
		apply_to_each_integer(&work);
	else
		apply_plainly(&work);
	pthread_mutex_unlock(&control->mutex);
}

/* Where a piece of a buffer is in packed form: in the buffer itself, or else in `bounce`. */
static char *packed_place(const struct kmpi_data *data, uint64_t position, char *bounce)
{
	return data->layout ? bounce : kmpi_rma_pointer((uintptr_t)data->base + position);
}

static void accumulate_mapped(const struct kmpi_rma_access *access, const struct kmpi_data *target)
{
	const struct kmpi_data *operand = &access->operand.data, *result = &access->result.data;
	uint64_t step = operand->layout || result->layout ? BOUNCE_BYTES : KMPI_RMA_MUTEX_BYTES;
	char operands[BOUNCE_BYTES], results[BOUNCE_BYTES];

	if (target->size > step)
		step -= step % access->action.unit;
	for (uint64_t position = 0; position < target->size; position += step) {
		uint64_t size = MIN(step, target->size - position);

		if (operand->layout)
			kmpi_data_pack(operand, position, operands, size);
		kmpi_rma_apply(access->target->control, access->action, target, position, size,
			       packed_place(operand, position, operands),
			       packed_place(result, position, results));
		if (result->layout)
			kmpi_data_unpack(result, position, results, size);
	}
}

void kmpi_rma_access_mapped(const struct kmpi_rma_access *access)
{
	struct kmpi_data target = access->remote.data;

	target.base = kmpi_rma_pointer(access->target->base + (uintptr_t)target.base);
	if (access->action.flags & KMPI_RMA_ATOMIC)
		accumulate_mapped(access, &target);
	else if (access->action.flags & KMPI_RMA_FETCHES)
		kmpi_data_copy(&access->result.data, &target, target.size);
	else
		kmpi_data_copy(&target, &access->operand.data, target.size);
}
