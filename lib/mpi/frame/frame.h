/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What every chapter of MPI builds on. lib/mpi/README.md is the guide. */
#ifndef KMPI_MPI_FRAME_H
#define KMPI_MPI_FRAME_H

#include "lib/mpi/frame/counts.h"
#include "lib/mpi/frame/error.h"
#include "lib/mpi/frame/object.h"
#include "lib/mpi/frame/request.h"
#include "lib/mpi/frame/runtime.h"
#include "lib/mpi/frame/status.h"

#include "mpi/calls.h"

#define KMPI_MPI_TAG_UB INT32_MAX

/* Waits for the sends that use this attached buffer, if there is one, and forgets it. */
struct kmpi_mpi_bsend;
void kmpi_mpi_bsend_release(struct kmpi_mpi_bsend **bsend);

#endif
