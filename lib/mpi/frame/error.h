/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Error codes that carry a message, and the handlers that they are raised on. */
#ifndef KMPI_MPI_ERROR_H
#define KMPI_MPI_ERROR_H

#include "lib/mpi/frame/object.h"

/* Returns a code of this class whose string is the message. Any thread may call it, anywhere. */
__attribute__((cold, format(printf, 2, 3))) int kmpi_mpi_error(int class, const char *format, ...);
__attribute__((cold)) int kmpi_mpi_errno_code(int error);
int kmpi_mpi_error_class(int code);
/* The value of the attribute MPI_LASTUSEDCODE. */
extern int kmpi_mpi_last_used_code;

/* Turns a result of kmpi.h, zero or a negative errno, into an MPI code. */
static inline int kmpi_mpi_errno(int error)
{
	return error ? kmpi_mpi_errno_code(error) : MPI_SUCCESS;
}

/*
 * The frame serves every MPI_*_errhandler call. A chapter only gives each new communicator, window,
 * file or session its first handler, which the object holds until it is destroyed. With none, errors
 * are fatal, or for a file go to the handler of MPI_FILE_NULL.
 */
void kmpi_mpi_errhandler_attach(struct kmpi_mpi_object *object,
				struct kmpi_mpi_errhandler *handler);
/* An error unless the handler can serve objects of this kind. */
int kmpi_mpi_errhandler_check(const struct kmpi_mpi_errhandler *handler, enum kmpi_mpi_kind kind);
/* What a new file starts with: the handler of MPI_FILE_NULL. */
struct kmpi_mpi_errhandler *kmpi_mpi_file_errhandler(void);

/* For a call with no object: the next raise goes to `object`, and its handler hears of `cause`. */
void kmpi_mpi_blame(struct kmpi_mpi_object *object, int cause);
/* Prints the message and ends the job. */
[[noreturn]] void kmpi_mpi_abort(int status, const char *message);

/* For entry points. Calls the handler of `object`, which may be NULL, and returns the code. */
__attribute__((cold)) int kmpi_mpi_raise(struct kmpi_mpi_object *object, int code,
					 const char *call);

#endif
