// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The calls that MPI-3 removed, which old programs still make.
 *
 * test: ranks=1 on=shm,mpich
 */
#include <mpi.h>

#include "selftests/check.h"

static int errors_handled;

static void check_bounds(MPI_Datatype type, MPI_Aint lower, MPI_Aint upper)
{
	MPI_Aint lb, ub, extent;

	CHECK_OK(MPI_Type_lb(type, &lb));
	CHECK_OK(MPI_Type_ub(type, &ub));
	CHECK_OK(MPI_Type_extent(type, &extent));
	CHECK_EQ(lb, lower);
	CHECK_EQ(ub, upper);
	CHECK_EQ(extent, upper - lower);
	MPI_Type_free(&type);
}

static void constructors_place_blocks_by_bytes(void)
{
	MPI_Datatype type, members[] = { MPI_INT, MPI_DOUBLE };
	MPI_Aint places[] = { 8, 32 };
	int lengths[] = { 1, 2 };

	CHECK_OK(MPI_Type_hvector(3, 2, 20, MPI_INT, &type));
	check_bounds(type, 0, 48);
	CHECK_OK(MPI_Type_hindexed(2, lengths, places, MPI_INT, &type));
	check_bounds(type, 8, 40);
	CHECK_OK(MPI_Type_struct(2, lengths, places, members, &type));
	check_bounds(type, 8, 48);
}

static void address_is_the_pointer(void)
{
	MPI_Aint address = 0;

	CHECK_OK(MPI_Address(&errors_handled, &address));
	CHECK_EQ(address, (MPI_Aint)&errors_handled);
}

static void count_error(MPI_Comm *comm, int *code, ...)
{
	errors_handled++;
}

static void handler_is_set_and_called(void)
{
	MPI_Errhandler handler, found;

	CHECK_OK(MPI_Errhandler_create(count_error, &handler));
	CHECK_OK(MPI_Errhandler_set(MPI_COMM_WORLD, handler));
	CHECK_OK(MPI_Errhandler_get(MPI_COMM_WORLD, &found));
	MPI_Comm_call_errhandler(MPI_COMM_WORLD, MPI_ERR_OTHER);

	CHECK(found == handler);
	CHECK_EQ(errors_handled, 1);
	MPI_Errhandler_free(&found);
	MPI_Errhandler_free(&handler);
}

int main(int argc, char **argv)
{
	MPI_Init(&argc, &argv);
	constructors_place_blocks_by_bytes();
	address_is_the_pointer();
	handler_is_set_and_called();
	MPI_Finalize();
	return 0;
}
