/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * An MPI_Request is the id of a kmpi_request, whose `user` words belong to the frame.
 *
 * A nonblocking call takes any request, from kmpi_isend() or kmpi_request_create() alike, adopts
 * it and returns it. A wait or test that finds it done reports its status, then frees it. The
 * status's error may be a negative errno or a positive MPI code.
 */
#ifndef KMPI_MPI_REQUEST_H
#define KMPI_MPI_REQUEST_H

#include "lib/mpi/frame/object.h"
#include "lib/mpi/frame/runtime.h"

/* Every member may be NULL. */
struct kmpi_mpi_request_ops {
	/*
	 * Marks a persistent request. MPI_Start calls it to begin one round, which is a nonblocking
	 * request of any kind, adopted or not.
	 */
	int (*start)(void *state, struct kmpi_request **round);
	/*
	 * Gives the result of a request that is done, in place of its own status. It runs in the
	 * user's call, perhaps more than once. `status` is never NULL, and starts out empty.
	 */
	int (*query)(void *state, MPI_Status *status);
	/* Without it, MPI_Cancel does nothing. */
	int (*cancel)(void *state);
	/*
	 * Runs once, when the request is both done and freed. If the user freed it early, that is
	 * inside a callback.
	 */
	void (*release)(void *state);
	/* For generalised requests, in place of `release`: frees the kmpi_request too. */
	int (*free)(void *state);
};

/* How a collective was called. */
struct kmpi_mpi_form {
	struct kmpi_request **request; /* NULL for the blocking call */
	bool is_persistent;
};

enum kmpi_mpi_request_word {
	KMPI_MPI_REQUEST_OPS,
	KMPI_MPI_REQUEST_OWNER,
	KMPI_MPI_REQUEST_STATE,
	KMPI_MPI_REQUEST_ROUND,
};

/*
 * A request can outlive the communicator that owns it. Holding that would cost every message, so
 * the owner's `stand_in` is usually the handle of its predefined error handler, which serves in its
 * place. It is this instead where more would be missed: a handler of the user's, or a session.
 */
#define KMPI_MPI_HOLD_OWNER UINT32_MAX

void kmpi_mpi_request_hold_owner(struct kmpi_request *request, const struct kmpi_mpi_object *owner);

static inline void kmpi_mpi_request_name_owner(struct kmpi_request *request, uint32_t handle,
					       uint32_t stand_in)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	request->user[KMPI_MPI_REQUEST_OWNER] = (void *)((uintptr_t)stand_in << 32 | handle);
}

static inline void kmpi_mpi_request_set_owner(struct kmpi_request *request,
					      const struct kmpi_mpi_object *owner)
{
	if (__builtin_expect(owner->stand_in == KMPI_MPI_HOLD_OWNER, 0))
		kmpi_mpi_request_hold_owner(request, owner);
	else
		kmpi_mpi_request_name_owner(request, owner->handle, owner->stand_in);
}

/*
 * For a new request. Errors are raised on `owner`, which may be NULL. With NULL `ops`, the request is
 * a plain message, which MPI_Cancel hands to kmpi_cancel().
 */
static inline void kmpi_mpi_request_adopt(struct kmpi_request *request,
					  const struct kmpi_mpi_request_ops *ops,
					  const struct kmpi_mpi_object *owner, void *state)
{
	request->user[KMPI_MPI_REQUEST_OPS] = (void *)ops;
	request->user[KMPI_MPI_REQUEST_STATE] = state;
	if (owner)
		kmpi_mpi_request_set_owner(request, owner);
}

/*
 * Creates and adopts a request. If `ops` has `start`, it is an inactive persistent one. Otherwise
 * the caller ends it with kmpi_request_complete(). On failure, `state` is still the caller's.
 */
int kmpi_mpi_request_create(const struct kmpi_mpi_request_ops *ops,
			    const struct kmpi_mpi_object *owner, void *state,
			    struct kmpi_request **request);
/* A request that is done already, with an empty status. */
int kmpi_mpi_request_create_done(struct kmpi_request **request);
/* Waits for an adopted request, reports it and frees it: a blocking call from a nonblocking one. */
int kmpi_mpi_request_wait(struct kmpi_request *request, MPI_Status *status);
/* Frees an adopted request, done or not. */
void kmpi_mpi_request_free(struct kmpi_request *request);

#define KMPI_MPI_REQUEST_ID_MASK ((UINT32_C(1) << KMPI_MPI_KIND_SHIFT) - 1)

static inline struct kmpi_request *kmpi_mpi_request_find(MPI_Request handle)
{
	uint32_t id = KMPI_MPI_NUMBER(handle) ^ KMPI_MPI_USER_HANDLE(KMPI_MPI_REQUEST);

	return id <= KMPI_MPI_REQUEST_ID_MASK ? kmpi_request_find(kmpi_mpi_context, id) : NULL;
}

static inline MPI_Request kmpi_mpi_request_handle(const struct kmpi_request *request)
{
	if (!request)
		return MPI_REQUEST_NULL;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	return KMPI_MPI_HANDLE(MPI_Request, KMPI_MPI_USER_HANDLE(KMPI_MPI_REQUEST) | request->id);
}

#endif
