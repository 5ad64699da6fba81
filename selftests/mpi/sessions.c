// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sessions come and go before, during and after MPI_Init's own.
 *
 * test: ranks=3 on=shm,tcp,mpich
 */
#include "selftests/mpi/support/objects.h"

#define LONG_BYTES (1 << 20)

static char bytes[LONG_BYTES];

static MPI_Session open_session(void)
{
	MPI_Session session;

	CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));
	return session;
}

static MPI_Comm comm_of(MPI_Session session, const char *name)
{
	MPI_Group group;
	MPI_Comm comm;

	CHECK_OK(MPI_Group_from_session_pset(session, name, &group));
	CHECK_OK(MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));
	CHECK_OK(MPI_Group_free(&group));
	return comm;
}

static void use_process_set(MPI_Session session, const char *name, int expected_size)
{
	MPI_Comm comm = comm_of(session, name);
	char text[16];
	MPI_Info info;

	CHECK_OK(MPI_Session_get_pset_info(session, name, &info));

	snprintf(text, sizeof(text), "%d", expected_size);
	check_hint(info, "mpi_size", text);
	CHECK_EQ(sum_over(comm, 1), expected_size);

	CHECK_OK(MPI_Comm_free(&comm));
	CHECK_OK(MPI_Info_free(&info));
}

static void run_session(void)
{
	char name[MPI_MAX_PSET_NAME_LEN];
	int room = sizeof(name);
	MPI_Session session = open_session();
	MPI_Group group;

	CHECK_OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &room, name));
	CHECK_EQ(room, strlen(name) + 1);
	use_process_set(session, name, 3);
	use_process_set(session, "mpi://SELF", 1);
	CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://OTHER", &group), MPI_ERR_ARG);

	CHECK_OK(MPI_Session_finalize(&session));
	CHECK(session == MPI_SESSION_NULL);
}

static void buffered_send_uses_the_buffer_of_its_own_session(void)
{
	MPI_Session own = open_session(), other = open_session();
	MPI_Comm self = comm_of(own, "mpi://SELF"), part;
	char roomy[1000], cramped[2][1];
	void *address;
	int size;

	CHECK_OK(MPI_Session_attach_buffer(own, roomy, sizeof(roomy)));
	CHECK_OK(MPI_Session_attach_buffer(other, cramped[0], 1));
	CHECK_OK(MPI_Buffer_attach(cramped[1], 1));
	CHECK_OK(MPI_Comm_split(self, 0, 0, &part));

	CHECK_OK(MPI_Bsend(bytes, 100, MPI_CHAR, 0, 0, part));

	CHECK_OK(MPI_Recv(bytes, 100, MPI_CHAR, 0, 0, part, MPI_STATUS_IGNORE));
	CHECK_OK(MPI_Buffer_detach(&address, &size));
	CHECK_OK(MPI_Comm_free(&part) ?: MPI_Comm_free(&self));
	CHECK_OK(MPI_Session_finalize(&own) ?: MPI_Session_finalize(&other));
}

/* Rank 0 sends to rank 1, and the others to nobody. */
static MPI_Request start_message(MPI_Comm comm)
{
	int own = rank_in(comm);
	MPI_Request request;

	memset(bytes, own == 1 ? 0 : 'x', sizeof(bytes));
	if (own == 1)
		CHECK_OK(MPI_Irecv(bytes, LONG_BYTES, MPI_CHAR, 0, 0, comm, &request));
	else
		CHECK_OK(MPI_Isend(bytes, LONG_BYTES, MPI_CHAR, own ? MPI_PROC_NULL : 1, 0, comm,
				   &request));
	return request;
}

static void forget(MPI_Request request)
{
	CHECK_OK(MPI_Request_free(&request));
}

static void check_and_reuse_buffer(void)
{
	CHECK(!memchr(bytes, 0, sizeof(bytes)));
	memset(bytes, 0, sizeof(bytes));
}

static void disconnecting_completes_freed_requests(void)
{
	MPI_Comm comm;

	CHECK_OK(MPI_Comm_dup(MPI_COMM_WORLD, &comm));
	forget(start_message(comm));

	CHECK_OK(MPI_Comm_disconnect(&comm));

	check_and_reuse_buffer();
}

static void end_of_a_session_completes_its_freed_requests(void)
{
	MPI_Session session = open_session();
	MPI_Comm comm = comm_of(session, "mpi://WORLD");
	MPI_Request request = start_message(comm);

	CHECK_OK(MPI_Comm_free(&comm));
	forget(request);

	CHECK_OK(MPI_Session_finalize(&session));

	check_and_reuse_buffer();
}

static void end_of_a_session_leaves_other_freed_requests(void)
{
	MPI_Session session = open_session();
	static int late;
	MPI_Request request;

	CHECK_OK(MPI_Irecv(&late, 1, MPI_INT, 0, 0, MPI_COMM_SELF, &request));
	CHECK_OK(MPI_Request_free(&request));

	CHECK_OK(MPI_Session_finalize(&session));

	CHECK_OK(MPI_Ssend(&(int){ 1 }, 1, MPI_INT, 0, 0, MPI_COMM_SELF));
}

int main(void)
{
	run_session();
	run_session();
	join_job(MPI_THREAD_SINGLE);
	run_session();
	buffered_send_uses_the_buffer_of_its_own_session();
	disconnecting_completes_freed_requests();
	end_of_a_session_completes_its_freed_requests();
	end_of_a_session_leaves_other_freed_requests();
	forget(start_message(MPI_COMM_WORLD));
	CHECK_OK(MPI_Finalize());
	check_and_reuse_buffer();
	run_session();
	return 0;
}
