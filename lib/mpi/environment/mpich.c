// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What only programs that were built for MPICH bind. */
#include "lib/mpi/frame/frame.h"

/* Only the addresses matter. */
#ifndef MPI_ABI_VERSION
static int unweighted, weights_empty;
static char all_handles;

int *const MPI_UNWEIGHTED = &unweighted;
int *const MPI_WEIGHTS_EMPTY = &weights_empty;
const MPI_T_pvar_handle MPI_T_PVAR_ALL_HANDLES = (MPI_T_pvar_handle)&all_handles;

int MPIR_Dup_fn(MPI_Comm comm, int keyval, void *extra_state, void *value, void *copy, int *flag)
{
	*(void **)copy = value;
	*flag = true;
	return MPI_SUCCESS;
}
#endif

/* Buffers on a GPU are not supported, and libraries ask before they pass one. */
int kmpi_call_gpu_query_support(int gpu_type, int *is_supported)
{
	*is_supported = false;
	return MPI_SUCCESS;
}

int kmpi_call_query_cuda_support(void)
{
	return false;
}
