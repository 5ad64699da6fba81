#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# The manual's table, both ABIs' symbols, fatal errors, and Fortran in MPICH's ABI.
. selftests/check.sh

diff docs/mpi.md "$BUILD/gen/mpi/mpi.md" || fail "stale: cp $BUILD/gen/mpi/mpi.md docs/"

exports_all_of() {
	local missing

	missing=$(comm -23 <(grep -oP '^\w+ \KP?MPI_\w+(?=\()' "$1" | sort) \
		<(nm -D --defined-only --format=just-symbols "$2" | sort))
	[[ -z $missing ]] || fail "$2 lacks $missing"
}

exports_all_of "$BUILD/include/mpi.h" "$BUILD/lib/libmpi_abi.so.1"
exports_all_of "$BUILD/include/mpich/mpi.h" "$BUILD/lib/mpich/libmpich.so.12"

echo '#include <mpi.h>' >"$TMPDIR/header.c"
expect 0 '' kmpicc -std=c89 -pedantic -Wall -Werror -fsyntax-only "$TMPDIR/header.c"
expect 0 '' kmpicxx -xc++ -std=c++98 -pedantic -Wall -Werror -fsyntax-only "$TMPDIR/header.c"

expect 0 '' kmpicc -DMPI_Type_struct=MPI_Type_create_struct '-DMPI_Type_lb(type,lb)=0' -Wall -Werror \
	-fsyntax-only "$TMPDIR/header.c"

fatal=$BUILD/selftests/tools/programs/fatal
expect 6 'rank 0: MPI_Send: dest is 9' kmpirun -n 1 "$fatal" rank
expect 16 'MPI_Comm_rank: called before MPI_Init' "$fatal" early
expect 16 'MPI_Comm_rank: called after MPI_Finalize' "$fatal" late
expect 1 'MPI_Abort was called with code 256' kmpirun -n 2 "$fatal" abort

expect 0 '' kmpifort --abi=mpich examples/integrate.f90 -o "$TMPDIR/integrate"
expect 0 'pi is 3.14159265' kmpirun -n 3 "$TMPDIR/integrate"
