// SPDX-License-Identifier: GPL-2.0 OR MIT
/* MPI's Sessions model. Every session sees the same job, and allows MPI_THREAD_MULTIPLE. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <stdlib.h>
#include <strings.h>

#include "lib/mpi/comm/group.h"
#include "lib/mpi/info/info.h"
#include "lib/mpi/request/orphans.h"
#include "lib/mpi/session/session.h"

enum {
	PSET_WORLD,
	PSET_SELF,
	PSET_COUNT
};

static const char *const pset_names[PSET_COUNT] = { "mpi://WORLD", "mpi://SELF" };

static const struct kmpi_mpi_hint session_hints[] = {
	{ "thread_level", "MPI_THREAD_MULTIPLE", true },
	{ "mpi_assert_memory_alloc_kinds", NULL, false },
	KMPI_MPI_MEMORY_KINDS_HINT,
	{ 0 },
};

static void destroy_session(struct kmpi_mpi_object *object)
{
	struct kmpi_mpi_session *session = (struct kmpi_mpi_session *)object;

	kmpi_mpi_info_release(session->hints);
	free(session);
}

int kmpi_call_session_init(struct kmpi_mpi_info *info, struct kmpi_mpi_errhandler *errhandler,
			   struct kmpi_mpi_session **session)
{
	struct kmpi_mpi_session *made = calloc(1, sizeof(*made));
	int error;

	if (!made)
		return kmpi_mpi_errno(-ENOMEM);
	error = kmpi_mpi_errhandler_check(errhandler, KMPI_MPI_SESSION) ?:
			kmpi_mpi_hints_take(session_hints, info, &made->hints);
	if (!error)
		error = kmpi_mpi_object_init(&made->object, KMPI_MPI_SESSION, destroy_session);
	if (error) {
		destroy_session(&made->object);
		return error;
	}
	error = kmpi_mpi_runtime_get();
	if (error) {
		kmpi_mpi_object_release(&made->object);
		return error;
	}
	kmpi_mpi_errhandler_attach(&made->object, errhandler);
	*session = made;
	return MPI_SUCCESS;
}

int kmpi_call_session_finalize(struct kmpi_mpi_session **session)
{
	kmpi_mpi_bsend_release(&(*session)->bsend);
	kmpi_mpi_orphans_wait(&(*session)->orphans);
	kmpi_mpi_object_release(&(*session)->object);
	kmpi_mpi_runtime_put();
	*session = NULL;
	return MPI_SUCCESS;
}

int kmpi_call_session_get_info(struct kmpi_mpi_session *session, struct kmpi_mpi_info **info_used)
{
	return kmpi_mpi_hints_report(session_hints, session->hints, info_used);
}

int kmpi_call_session_get_num_psets(struct kmpi_mpi_session *session, struct kmpi_mpi_info *info,
				    int *npset_names)
{
	*npset_names = PSET_COUNT;
	return MPI_SUCCESS;
}

int kmpi_call_session_get_nth_pset(struct kmpi_mpi_session *session, struct kmpi_mpi_info *info,
				   int n, int *pset_len, char *pset_name)
{
	if (n < 0 || n >= PSET_COUNT)
		return kmpi_mpi_error(MPI_ERR_ARG, "n is %d, but there are %d process sets", n,
				      PSET_COUNT);
	return kmpi_mpi_string_return(pset_names[n], pset_name, pset_len);
}

bool kmpi_mpi_pset_find(const char *name, int *first_peer, int *size)
{
	struct kmpi_comm *world = kmpi_world(kmpi_mpi_context);
	bool is_self = !strcasecmp(name, pset_names[PSET_SELF]);

	*first_peer = is_self ? kmpi_comm_rank(world) : 0;
	*size = is_self ? 1 : kmpi_comm_size(world);
	return is_self || !strcasecmp(name, pset_names[PSET_WORLD]);
}

static int unknown_pset(const char *name)
{
	return kmpi_mpi_error(MPI_ERR_ARG, "pset_name is \"%.64s\", not %s or %s", name,
			      pset_names[PSET_WORLD], pset_names[PSET_SELF]);
}

int kmpi_call_session_get_pset_info(struct kmpi_mpi_session *session, const char *pset_name,
				    struct kmpi_mpi_info **info)
{
	int first_peer, size, error;

	if (!kmpi_mpi_pset_find(pset_name, &first_peer, &size))
		return unknown_pset(pset_name);
	error = kmpi_mpi_info_create(info);
	if (!error)
		error = kmpi_mpi_info_set_number(*info, "mpi_size", size);
	return kmpi_mpi_info_finish(info, error);
}

int kmpi_call_group_from_session_pset(struct kmpi_mpi_session *session, const char *pset_name,
				      struct kmpi_mpi_group **newgroup)
{
	int first_peer, size;

	if (!kmpi_mpi_pset_find(pset_name, &first_peer, &size))
		return unknown_pset(pset_name);
	return kmpi_mpi_group_of_range(session->object.handle, first_peer, size, newgroup);
}
