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

/*
 * MPICH's C++ library binds these as it loads, even for a program that uses only the C API. They
 * would make the callbacks of an MPI:: object run with C++ arguments.
 */
static void refuse_cxx_callback(void)
{
	kmpi_mpi_abort(
		MPI_ERR_UNSUPPORTED_OPERATION,
		"operations, error handlers and attribute keys of the MPI:: classes are not supported: create them with the C API");
}

__attribute__((visibility("default"),
	       alias("refuse_cxx_callback"))) typeof(refuse_cxx_callback) MPII_Errhandler_set_cxx,
	MPII_Keyval_set_proxy, MPII_Op_set_cxx;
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
