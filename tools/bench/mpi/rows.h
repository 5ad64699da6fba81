/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The rows of MPI. Any MPI-3 library builds them, and errors are left fatal. */
#ifndef KMPI_BENCH_ROWS_H
#define KMPI_BENCH_ROWS_H

#include <mpi.h>

#include "tools/bench/harness.h"

#define WORLD MPI_COMM_WORLD
#define SMALL_AND_LARGE "8,16384,1048576"

extern const struct row message_rows[], datatype_rows[], collective_rows[], object_rows[];
extern const struct row window_rows[], file_rows[];

#endif
