#!/bin/bash
# SPDX-License-Identifier: GPL-2.0 OR MIT
# kmpirun -preload runs what MPICH's own compilers built, in C, C++ and Fortran.
. selftests/check.sh

command -v mpicc.mpich >/dev/null || skip "needs the packages mpich and libmpich-dev"

cat >"$TMPDIR/which.cc" <<'SOURCE'
#include <mpi.h>
#include <stdio.h>

static void add(const void *, void *, int, const MPI::Datatype &) {}

int main(int argc, char **argv)
{
	char version[MPI_MAX_LIBRARY_VERSION_STRING];
	int length, one = 1, sum;

	MPI::Init();
	MPI_Get_library_version(version, &length);
	MPI::COMM_WORLD.Allreduce(&one, &sum, 1, MPI::INT, MPI::SUM);
	printf("%d ranks on %s\n", sum, version);
	if (argc > 1)
		MPI::Op().Init(add, true);
	MPI::Finalize();
}
SOURCE

# An RPATH outranks LD_LIBRARY_PATH, and LD_BIND_NOW wants every symbol of the C++ library.
expect 0 '' mpicxx.mpich "$TMPDIR/which.cc" -o "$TMPDIR/which" \
	-Wl,--disable-new-dtags,-rpath,"$(dirname "$(realpath "$(cc -print-file-name=libmpich.so)")")"
expect 0 '3 ranks on kmpi' env LD_BIND_NOW=1 kmpirun -preload -n 3 "$TMPDIR/which"
expect 44 'MPI:: classes are not supported' kmpirun -preload -n 1 "$TMPDIR/which" callback

for source in selftests/mpi/fortran_*; do
	expect 0 '' mpifort.mpich -fallow-argument-mismatch -J"$TMPDIR" "$source" -o "$TMPDIR/fortran"
	expect 0 '' kmpirun -preload -n 2 "$TMPDIR/fortran"
done

echo 'void MPI_Init(void) {}' | cc -xc -shared -Wl,-soname,libmpi.so.40 -o "$TMPDIR/libmpi.so.40" -
echo 'void MPI_Init(void); int main(void) { MPI_Init(); }' |
	cc -xc - -xnone "$TMPDIR/libmpi.so.40" -o "$TMPDIR/open"
expect 127 "needs Open MPI's libmpi.so.40" kmpirun -preload -n 1 "$TMPDIR/open"
