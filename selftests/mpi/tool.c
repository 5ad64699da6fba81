// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * MPI_T shows the tunables and the counters.
 *
 * test: ranks=2 on=shm,tcp,mpich,6.12 KMPI_PEER_TIMEOUT=77
 */
#include <mpi.h>

#include "selftests/check.h"

static void check_tunable(void)
{
	int index, count, name_room = 5, meaning_room = 0, scope;
	unsigned long long value;
	MPI_T_cvar_handle handle;
	MPI_Datatype type;
	char name[5];

	CHECK_EQ(MPI_T_cvar_get_index("absent", &index), MPI_T_ERR_INVALID_NAME);
	CHECK_OK(MPI_T_cvar_get_index("peer_timeout", &index));
	CHECK_OK(MPI_T_cvar_get_info(index, name, &name_room, NULL, &type, NULL, NULL,
				     &meaning_room, NULL, &scope));
	CHECK_STR(name, "peer");
	CHECK(meaning_room > 10 && type == MPI_UNSIGNED_LONG_LONG && scope == MPI_T_SCOPE_READONLY);

	CHECK_EQ(MPI_T_cvar_handle_alloc(-1, NULL, &handle, &count), MPI_T_ERR_INVALID_INDEX);
	CHECK_OK(MPI_T_cvar_handle_alloc(index, NULL, &handle, &count));
	CHECK_OK(MPI_T_cvar_read(handle, &value));
	CHECK_EQ(value, 77);
	CHECK_EQ(MPI_T_cvar_write(handle, &value), MPI_T_ERR_CVAR_SET_NEVER);
	CHECK_OK(MPI_T_cvar_handle_free(&handle));
	CHECK_EQ(MPI_T_cvar_read(handle, &value), MPI_T_ERR_INVALID_HANDLE);
}

static void check_categories(void)
{
	int index, counters, in_category, tunables_in_category, events;

	CHECK_OK(MPI_T_pvar_get_num(&counters));
	CHECK_OK(MPI_T_category_get_index("stats", &index));
	CHECK_OK(MPI_T_category_get_info(index, NULL, NULL, NULL, NULL, &tunables_in_category,
					 &in_category, NULL));
	CHECK(counters > 0 && in_category == counters && !tunables_in_category);
	CHECK_OK(MPI_T_event_get_num(&events));
	CHECK_EQ(events, 0);
}

static void exchange(int count)
{
	int rank;

	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	for (int i = 0; i < count; i++)
		MPI_Sendrecv(NULL, 0, MPI_INT, !rank, 0, NULL, 0, MPI_INT, !rank, 0, MPI_COMM_WORLD,
			     MPI_STATUS_IGNORE);
}

static void check_counter(void)
{
	MPI_T_pvar_session session;
	MPI_T_pvar_handle handle;
	unsigned long long value;
	int index, count;

	CHECK_OK(MPI_T_pvar_get_index("messages_matched", MPI_T_PVAR_CLASS_COUNTER, &index));
	CHECK_OK(MPI_T_pvar_session_create(&session));
	CHECK_OK(MPI_T_pvar_handle_alloc(session, index, NULL, &handle, &count));

	exchange(2);
	CHECK_OK(MPI_T_pvar_start(session, MPI_T_PVAR_ALL_HANDLES));
	exchange(5);
	CHECK_OK(MPI_T_pvar_stop(session, handle));
	exchange(3);

	CHECK_OK(MPI_T_pvar_readreset(session, handle, &value));
	CHECK_EQ(value, 5);
	CHECK_OK(MPI_T_pvar_read(session, handle, &value));
	CHECK_EQ(value, 0);
	CHECK_EQ(MPI_T_pvar_read(session, MPI_T_PVAR_ALL_HANDLES, &value),
		 MPI_T_ERR_INVALID_HANDLE);
	CHECK_OK(MPI_T_pvar_session_free(&session));
	CHECK_EQ(MPI_T_pvar_start(session, handle), MPI_T_ERR_INVALID_SESSION);
}

int main(int argc, char **argv)
{
	int count, provided;

	CHECK_EQ(MPI_T_cvar_get_num(&count), MPI_T_ERR_NOT_INITIALIZED);
	CHECK_OK(MPI_T_init_thread(MPI_THREAD_MULTIPLE, &provided));
	check_categories();
	MPI_Init(&argc, &argv);
	check_tunable();
	check_counter();
	MPI_Finalize();
	CHECK_OK(MPI_T_finalize());
	CHECK_EQ(MPI_T_finalize(), MPI_T_ERR_NOT_INITIALIZED);
	return 0;
}
