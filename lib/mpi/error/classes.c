// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The predefined error classes. */
#include "lib/mpi/error/codes.h"

#define CLASS(name, meaning) { name, #name ": " meaning }

static const struct {
	int class;
	const char *text;
} classes[] = {
	CLASS(MPI_SUCCESS, "no error"),
	CLASS(MPI_ERR_ABI, "a setting of the ABI was refused"),
	CLASS(MPI_ERR_ACCESS, "permission denied"),
	CLASS(MPI_ERR_AMODE, "bad access mode"),
	CLASS(MPI_ERR_ARG, "bad argument"),
	CLASS(MPI_ERR_ASSERT, "bad assertion"),
	CLASS(MPI_ERR_BAD_FILE, "bad file name"),
	CLASS(MPI_ERR_BASE, "bad base address"),
	CLASS(MPI_ERR_BUFFER, "bad buffer"),
	CLASS(MPI_ERR_COMM, "bad communicator"),
	CLASS(MPI_ERR_CONVERSION, "a conversion function failed"),
	CLASS(MPI_ERR_COUNT, "bad count"),
	CLASS(MPI_ERR_DIMS, "bad dimensions"),
	CLASS(MPI_ERR_DISP, "bad displacement"),
	CLASS(MPI_ERR_DUP_DATAREP, "the data representation exists already"),
	CLASS(MPI_ERR_ERRHANDLER, "bad error handler"),
	CLASS(MPI_ERR_FILE, "bad file handle"),
	CLASS(MPI_ERR_FILE_EXISTS, "the file exists"),
	CLASS(MPI_ERR_FILE_IN_USE, "the file is in use"),
	CLASS(MPI_ERR_GROUP, "bad group"),
	CLASS(MPI_ERR_INFO, "bad info object"),
	CLASS(MPI_ERR_INFO_KEY, "bad info key"),
	CLASS(MPI_ERR_INFO_NOKEY, "no such info key"),
	CLASS(MPI_ERR_INFO_VALUE, "bad info value"),
	CLASS(MPI_ERR_INTERN, "internal error"),
	CLASS(MPI_ERR_IN_STATUS, "the errors are in the statuses"),
	CLASS(MPI_ERR_IO, "input or output failed"),
	CLASS(MPI_ERR_KEYVAL, "bad attribute key"),
	CLASS(MPI_ERR_LOCKTYPE, "bad lock type"),
	CLASS(MPI_ERR_NAME, "no such service name"),
	CLASS(MPI_ERR_NOT_SAME, "the ranks' arguments differ"),
	CLASS(MPI_ERR_NO_MEM, "out of memory"),
	CLASS(MPI_ERR_NO_SPACE, "no space left"),
	CLASS(MPI_ERR_NO_SUCH_FILE, "no such file"),
	CLASS(MPI_ERR_OP, "bad operation"),
	CLASS(MPI_ERR_OTHER, "an error of no other class"),
	CLASS(MPI_ERR_PENDING, "the request is still pending"),
	CLASS(MPI_ERR_PORT, "bad port name"),
	CLASS(MPI_ERR_PROC_ABORTED, "a peer failed"),
	CLASS(MPI_ERR_QUOTA, "over quota"),
	CLASS(MPI_ERR_RANK, "bad rank"),
	CLASS(MPI_ERR_READ_ONLY, "the file is read-only"),
	CLASS(MPI_ERR_REQUEST, "bad request"),
	CLASS(MPI_ERR_RMA_ATTACH, "the memory cannot be attached"),
	CLASS(MPI_ERR_RMA_CONFLICT, "accesses to a window conflict"),
	CLASS(MPI_ERR_RMA_FLAVOR, "the wrong flavour of window"),
	CLASS(MPI_ERR_RMA_RANGE, "an access falls outside its window"),
	CLASS(MPI_ERR_RMA_SHARED, "the memory cannot be shared"),
	CLASS(MPI_ERR_RMA_SYNC, "a window is not synchronised as the call needs"),
	CLASS(MPI_ERR_ROOT, "bad root"),
	CLASS(MPI_ERR_SERVICE, "bad service name"),
	CLASS(MPI_ERR_SESSION, "bad session"),
	CLASS(MPI_ERR_SIZE, "bad size"),
	CLASS(MPI_ERR_SPAWN, "processes could not be started"),
	CLASS(MPI_ERR_TAG, "bad tag"),
	CLASS(MPI_ERR_TOPOLOGY, "bad topology"),
	CLASS(MPI_ERR_TRUNCATE, "the message is longer than the buffer"),
	CLASS(MPI_ERR_TYPE, "bad datatype"),
	CLASS(MPI_ERR_UNKNOWN, "unknown error"),
	CLASS(MPI_ERR_UNSUPPORTED_DATAREP, "unsupported data representation"),
	CLASS(MPI_ERR_UNSUPPORTED_OPERATION, "unsupported operation"),
	CLASS(MPI_ERR_VALUE_TOO_LARGE, "a value does not fit its type"),
	CLASS(MPI_ERR_WIN, "bad window"),
	CLASS(MPI_ERR_LASTCODE, "the last predefined code"),
	CLASS(MPI_T_ERR_CANNOT_INIT, "the tool interface cannot start"),
	CLASS(MPI_T_ERR_CVAR_SET_NEVER, "the variable can never be set"),
	CLASS(MPI_T_ERR_CVAR_SET_NOT_NOW, "the variable cannot be set now"),
	CLASS(MPI_T_ERR_INVALID, "bad argument"),
	CLASS(MPI_T_ERR_INVALID_HANDLE, "bad handle"),
	CLASS(MPI_T_ERR_INVALID_INDEX, "bad index"),
	CLASS(MPI_T_ERR_INVALID_ITEM, "bad item"),
	CLASS(MPI_T_ERR_INVALID_NAME, "no such name"),
	CLASS(MPI_T_ERR_INVALID_SESSION, "bad session"),
	CLASS(MPI_T_ERR_MEMORY, "out of memory"),
	CLASS(MPI_T_ERR_NOT_ACCESSIBLE, "not accessible"),
	CLASS(MPI_T_ERR_NOT_INITIALIZED, "the tool interface has not started"),
	CLASS(MPI_T_ERR_NOT_SUPPORTED, "not supported"),
	CLASS(MPI_T_ERR_OUT_OF_HANDLES, "no handle left"),
	CLASS(MPI_T_ERR_OUT_OF_SESSIONS, "no session left"),
	CLASS(MPI_T_ERR_PVAR_NO_ATOMIC, "the variable cannot be read and reset at once"),
	CLASS(MPI_T_ERR_PVAR_NO_STARTSTOP, "the variable cannot be started or stopped"),
	CLASS(MPI_T_ERR_PVAR_NO_WRITE, "the variable cannot be written"),
};

const char *kmpi_mpi_class_text(int class)
{
	for (size_t i = 0; i < sizeof(classes) / sizeof(classes[0]); i++) {
		if (classes[i].class == class)
			return classes[i].text;
	}
	return NULL;
}
