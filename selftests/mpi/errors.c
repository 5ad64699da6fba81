// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Argument checks and their messages, handles, error handlers, added codes, and the environment.
 *
 * test: ranks=1 on=shm,mpich
 */
#include <stdint.h>

#include "selftests/mpi/support/classes.h"

#define WORLD MPI_COMM_WORLD
#define MANY 50000

static MPI_Comm heard_on;
static int heard_class;

static const char *string_of(int code)
{
	static char text[MPI_MAX_ERROR_STRING];
	int length;

	CHECK_OK(MPI_Error_string(code, text, &length));
	CHECK_EQ(length, strlen(text));
	return text;
}

static void messages_name_call_and_argument(void)
{
	int value = 0;

	CHECK_STR(string_of(MPI_Send(&value, 1, MPI_INT, 7, 0, WORLD)),
		  "MPI_Send: dest is 7, but the communicator's ranks are 0 to 0 (MPI_ERR_RANK)");
	CHECK_STR(string_of(MPI_Send_c(&value, -2, MPI_INT, 0, 0, WORLD)),
		  "MPI_Send_c: count is -2, but must not be negative (MPI_ERR_COUNT)");
	CHECK_STR(string_of(MPI_Comm_rank(MPI_COMM_NULL, &value)),
		  "MPI_Comm_rank: comm is MPI_COMM_NULL (MPI_ERR_COMM)");
	CHECK_STR(string_of(MPI_Bcast(MPI_IN_PLACE, 1, MPI_INT, 0, WORLD)),
		  "MPI_Bcast: buffer is MPI_IN_PLACE, which is not allowed here (MPI_ERR_BUFFER)");
	CHECK_STR(
		string_of(MPI_Scan_c(&value, &value, 1LL << 62, MPI_INT, MPI_SUM, WORLD)),
		"MPI_Scan_c: count is 4611686018427387904, which no memory holds (MPI_ERR_COUNT)");
}

static void bad_arguments_raise_their_class(void)
{
	MPI_Datatype pair;
	int value = 0;

	MPI_Type_contiguous(2, MPI_INT, &pair);
	CHECK_CLASS(MPI_Send(&value, 1, pair, 0, 0, WORLD), MPI_ERR_TYPE);
	CHECK_CLASS(MPI_Send(NULL, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
	CHECK_CLASS(MPI_Send(MPI_IN_PLACE, 1, MPI_INT, 0, 0, WORLD), MPI_ERR_BUFFER);
	CHECK_CLASS(MPI_Send_c(&value, 1LL << 61, MPI_DOUBLE, 0, 0, WORLD), MPI_ERR_COUNT);
	CHECK_CLASS(MPI_Intercomm_create(WORLD, 0, WORLD, 0, -5, &(MPI_Comm){ 0 }), MPI_ERR_TAG);
	CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, 0, MPI_ANY_TAG, WORLD), MPI_ERR_TAG);
	CHECK_CLASS(MPI_Send(&value, 1, MPI_INT, MPI_ANY_SOURCE, 0, WORLD), MPI_ERR_RANK);
	CHECK_CLASS(MPI_Irecv(&value, 1, MPI_INT, 0, 0, WORLD, NULL), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Waitall(-1, NULL, MPI_STATUSES_IGNORE), MPI_ERR_COUNT);
	CHECK_CLASS(MPI_Get_count(MPI_STATUS_IGNORE, MPI_INT, &value), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Close_port("port"), MPI_ERR_UNSUPPORTED_OPERATION);
	CHECK_CLASS(MPI_Init(NULL, NULL), MPI_ERR_OTHER);
	MPI_Type_free(&pair);
}

static void empty_buffers_need_no_datatype(void)
{
	CHECK_OK(MPI_Send(NULL, 0, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, WORLD));
	CHECK_OK(MPI_Bcast(NULL, 0, MPI_DATATYPE_NULL, 0, WORLD));
	CHECK_OK(MPI_Gather(NULL, 0, MPI_DATATYPE_NULL, NULL, 0, MPI_DATATYPE_NULL, 0, WORLD));
}

static void bad_partitions_are_refused(void)
{
	MPI_Request request;
	int values[4];

	MPI_Psend_init(values, 4, 1, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_INFO_NULL, &request);
	MPI_Start(&request);

	CHECK_CLASS(MPI_Pready_range(3, 1, request), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Pready_list(-1, values, request), MPI_ERR_COUNT);

	CHECK_OK(MPI_Pready_range(0, 3, request) ?: MPI_Wait(&request, MPI_STATUS_IGNORE));
	MPI_Request_free(&request);
}

static void ignore_session_error(MPI_Session *session, int *code, ...)
{
}

static void handler_of_another_kind_is_refused(void)
{
	MPI_Errhandler handler;
	MPI_Group group;
	MPI_Comm comm;

	MPI_Session_create_errhandler(ignore_session_error, &handler);
	MPI_Comm_group(WORLD, &group);

	CHECK_CLASS(MPI_Comm_set_errhandler(WORLD, handler), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Comm_create_from_group(group, "", MPI_INFO_NULL, handler, &comm),
		    MPI_ERR_ARG);

	MPI_Group_free(&group);
	MPI_Errhandler_free(&handler);
}

static void stale_and_junk_handles_are_refused(void)
{
	static MPI_Datatype types[MANY];
	unsigned int seed = 1;
	MPI_Datatype stale;
	int size;

	MPI_Type_contiguous(1, MPI_INT, &types[0]);
	stale = types[0];
	MPI_Type_free(&types[0]);
	for (int i = 0; i < MANY; i++)
		CHECK_OK(MPI_Type_contiguous(i, MPI_CHAR, &types[i]));

	CHECK_CLASS(MPI_Type_size(stale, &size), MPI_ERR_TYPE);
	CHECK_CLASS(MPI_Comm_size(MPI_Comm_f2c(MPI_Type_c2f(types[0])), &size), MPI_ERR_COMM);
	for (int i = 0; i < MANY; i++) {
		CHECK_CLASS(MPI_Comm_size(MPI_Comm_fromint(rand_r(&seed) | 0x1000), &size),
			    MPI_ERR_COMM);
		CHECK_OK(MPI_Type_size(MPI_Type_fromint(MPI_Type_toint(types[i])), &size));
		CHECK_EQ(size, i);
		MPI_Type_free(&types[i]);
	}
}

static void remember(MPI_Comm *comm, int *code, ...)
{
	heard_on = *comm;
	heard_class = class_of(*code);
}

static void handler_outlives_its_handle_and_hears_of_requests(void)
{
	MPI_Errhandler handler;
	MPI_Request request;
	MPI_Comm comm;
	int values[2] = {};

	MPI_Comm_dup(WORLD, &comm);
	CHECK_OK(MPI_Comm_create_errhandler(remember, &handler));
	CHECK_OK(MPI_Comm_set_errhandler(comm, handler));
	CHECK_CLASS(MPI_File_set_errhandler(MPI_FILE_NULL, handler), MPI_ERR_ARG);
	CHECK_OK(MPI_Errhandler_free(&handler));

	CHECK_OK(MPI_Comm_call_errhandler(comm, MPI_ERR_IO));
	CHECK(heard_on == comm && heard_class == MPI_ERR_IO);

	MPI_Irecv(values, 0, MPI_INT, 0, 0, comm, &request);
	MPI_Send(values, 2, MPI_INT, 0, 0, comm);
	MPI_Comm_free(&(MPI_Comm){ comm });
	CHECK_EQ(MPI_Waitall(1, &request, MPI_STATUSES_IGNORE), MPI_ERR_IN_STATUS);
	CHECK(heard_on == comm && heard_class == MPI_ERR_TRUNCATE);
	CHECK_CLASS(MPI_Comm_size(comm, values), MPI_ERR_COMM);
}

static int last_used_code(void)
{
	int *value, found;

	CHECK_OK(MPI_Comm_get_attr(WORLD, MPI_LASTUSEDCODE, &value, &found));
	return *value;
}

static void added_codes_go_in_reverse(void)
{
	int class, code;

	CHECK_OK(MPI_Add_error_class(&class));
	CHECK_OK(MPI_Add_error_code(class, &code));
	CHECK_STR(string_of(code), "");
	CHECK_OK(MPI_Add_error_string(code, "out of cheese"));
	CHECK_STR(string_of(code), "out of cheese");
	CHECK_CLASS(code, class);
	CHECK_EQ(last_used_code(), class);
	CHECK_CLASS(MPI_Add_error_string(MPI_ERR_ARG, "mine"), MPI_ERR_ARG);

	CHECK_CLASS(MPI_Remove_error_class(class), MPI_ERR_ARG);
	CHECK_CLASS(MPI_Remove_error_code(code), MPI_ERR_ARG);
	CHECK_OK(MPI_Remove_error_string(code));
	CHECK_OK(MPI_Remove_error_code(code));
	CHECK_OK(MPI_Remove_error_class(class));
	CHECK_EQ(last_used_code(), MPI_ERR_LASTCODE);
}

static void old_code_keeps_its_class(void)
{
	int size, code = MPI_Comm_size(MPI_COMM_NULL, &size);

	for (int i = 0; i < 1000; i++)
		CHECK(MPI_Comm_size(WORLD, NULL) <= MPI_ERR_LASTCODE);

	CHECK_STR(string_of(code), "MPI_ERR_COMM: bad communicator");
	CHECK_CLASS(code, MPI_ERR_COMM);
}

static void memory_is_aligned_as_asked(void)
{
	MPI_Info info;
	void *memory;

	MPI_Info_create(&info);
	MPI_Info_set(info, "mpi_minimum_memory_alignment", "65536");
	CHECK_OK(MPI_Alloc_mem(10, info, &memory));
	CHECK_EQ((uintptr_t)memory % 65536, 0);
	CHECK_OK(MPI_Free_mem(memory));
	MPI_Info_free(&info);
}

static void abi_lists_the_types_that_exist(void)
{
	char value[8];
	int found, size;
	MPI_Info info;

	CHECK_OK(MPI_Abi_get_fortran_info(&info));
	CHECK_OK(MPI_Info_get(info, "mpi_real2_supported", sizeof(value) - 1, value, &found));
	CHECK(found && !strcmp(value, "true"));
	CHECK(!MPI_Type_size(MPI_REAL2, &size) && size == 2);
	MPI_Info_free(&info);
}

static void freed_communicator_still_returns_its_errors(void)
{
	int pair[2] = {}, single;
	MPI_Request requests[2];
	MPI_Comm comm;

	MPI_Comm_dup(WORLD, &comm);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_ARE_FATAL);
	MPI_Irecv(&single, 1, MPI_INT, 0, 0, comm, &requests[0]);
	MPI_Send(pair, 2, MPI_INT, 0, 0, comm);
	MPI_Igather(pair, 2, MPI_INT, &single, 1, MPI_INT, 0, comm, &requests[1]);
	MPI_Comm_free(&comm);

	/* The collective is the last to hold the communicator. */
	CHECK_CLASS(MPI_Wait(&requests[1], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);
	CHECK_CLASS(MPI_Wait(&requests[0], MPI_STATUS_IGNORE), MPI_ERR_TRUNCATE);

	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
}

int main(void)
{
	int flag;

	CHECK(!MPI_Initialized(&flag) && !flag);
	MPI_Init(NULL, NULL);
	MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
	messages_name_call_and_argument();
	bad_arguments_raise_their_class();
	empty_buffers_need_no_datatype();
	bad_partitions_are_refused();
	handler_of_another_kind_is_refused();
	stale_and_junk_handles_are_refused();
	handler_outlives_its_handle_and_hears_of_requests();
	freed_communicator_still_returns_its_errors();
	added_codes_go_in_reverse();
	old_code_keeps_its_class();
	memory_is_aligned_as_asked();
	abi_lists_the_types_that_exist();
	CHECK_OK(MPI_Finalize());
	CHECK(!MPI_Finalized(&flag) && flag);
	return 0;
}
