// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Sessions come and go before, during and after MPI_Init's own.
 *
 * test: ranks=3 on=shm,tcp,mpich
 */
#include "selftests/mpi/support/objects.h"

static void use_process_set(MPI_Session session, const char *name, int expected_size)
{
	char text[16];
	MPI_Group group;
	MPI_Info info;
	MPI_Comm comm;

	CHECK_OK(MPI_Session_get_pset_info(session, name, &info));
	CHECK_OK(MPI_Group_from_session_pset(session, name, &group));
	CHECK_OK(MPI_Comm_create_from_group(group, name, MPI_INFO_NULL, MPI_ERRORS_RETURN, &comm));

	snprintf(text, sizeof(text), "%d", expected_size);
	check_hint(info, "mpi_size", text);
	CHECK_EQ(sum_over(comm, 1), expected_size);

	CHECK_OK(MPI_Comm_free(&comm));
	CHECK_OK(MPI_Group_free(&group));
	CHECK_OK(MPI_Info_free(&info));
}

static void run_session(void)
{
	char name[MPI_MAX_PSET_NAME_LEN];
	int room = sizeof(name);
	MPI_Session session;
	MPI_Group group;

	CHECK_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_RETURN, &session));

	CHECK_OK(MPI_Session_get_nth_pset(session, MPI_INFO_NULL, 0, &room, name));
	CHECK_EQ(room, strlen(name) + 1);
	use_process_set(session, name, 3);
	use_process_set(session, "mpi://SELF", 1);
	CHECK_CLASS(MPI_Group_from_session_pset(session, "mpi://OTHER", &group), MPI_ERR_ARG);

	CHECK_OK(MPI_Session_finalize(&session));
	CHECK(session == MPI_SESSION_NULL);
}

int main(void)
{
	run_session();
	run_session();
	join_job(MPI_THREAD_SINGLE);
	run_session();
	CHECK_OK(MPI_Finalize());
	run_session();
	return 0;
}
