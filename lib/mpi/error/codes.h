/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the files that deal with errors share. */
#ifndef KMPI_MPI_CODES_H
#define KMPI_MPI_CODES_H

#include "lib/mpi/frame/frame.h"

/* "NAME: meaning", or NULL unless this is a predefined class. */
const char *kmpi_mpi_class_text(int class);
/* Records which call returned the code, if it has a message. `call` must stay valid. */
void kmpi_mpi_error_name_call(int code, const char *call);
/* False if there is no such code. */
bool kmpi_mpi_error_describe(int code, char text[MPI_MAX_ERROR_STRING]);

/* Of the codes that the user added. The class is negative for any other code. */
int kmpi_mpi_added_class(int code);
bool kmpi_mpi_added_describe(int code, char text[MPI_MAX_ERROR_STRING]);

#endif
