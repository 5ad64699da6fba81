// SPDX-License-Identifier: GPL-2.0 OR MIT
/* MPI_Pack and its family. Packed data is what a message carries, with no header. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/datatype/external.h"

#include <stdckdint.h>
#include <strings.h>

static int total_size(MPI_Count count, MPI_Count size, MPI_Count *total)
{
	if (ckd_mul(total, count, size))
		return kmpi_mpi_error(MPI_ERR_COUNT, "%lld elements of %lld bytes overflow 63 bits",
				      (long long)count, (long long)size);
	return MPI_SUCCESS;
}

/* Checks that `count` elements of `size` bytes fit in `packed` from `position` on. */
static int check_room(const void *packed, MPI_Count room, MPI_Count position, MPI_Count count,
		      MPI_Count size)
{
	MPI_Count bytes;
	int error = total_size(count, size, &bytes);

	if (error)
		return error;
	if (position < 0 || position > room)
		return kmpi_mpi_error(MPI_ERR_ARG, "position is %lld, in a buffer of %lld bytes",
				      (long long)position, (long long)room);
	if (bytes > room - position)
		return kmpi_mpi_error(
			MPI_ERR_TRUNCATE,
			"the data takes %lld bytes, but the packed buffer has %lld left",
			(long long)bytes, (long long)(room - position));
	if (bytes && !packed)
		return kmpi_mpi_error(MPI_ERR_BUFFER, "the packed buffer is null");
	return MPI_SUCCESS;
}

static int check_datarep(const char *datarep)
{
	if (strcasecmp(datarep, "external32") != 0)
		return kmpi_mpi_error(MPI_ERR_UNSUPPORTED_DATAREP,
				      "datarep is \"%s\", but must be \"external32\"", datarep);
	return MPI_SUCCESS;
}

int kmpi_call_pack(const void *inbuf, MPI_Count incount, struct kmpi_mpi_type *datatype,
		   void *outbuf, MPI_Count outsize, MPI_Count *position, struct kmpi_mpi_comm *comm)
{
	struct kmpi_data data = kmpi_mpi_data(inbuf, incount, datatype);
	int error = check_room(outbuf, outsize, *position, incount, datatype->size);

	if (error || !data.size)
		return error;
	kmpi_data_pack(&data, 0, (char *)outbuf + *position, data.size);
	*position += (MPI_Count)data.size;
	return MPI_SUCCESS;
}

int kmpi_call_unpack(const void *inbuf, MPI_Count insize, MPI_Count *position, void *outbuf,
		     MPI_Count outcount, struct kmpi_mpi_type *datatype, struct kmpi_mpi_comm *comm)
{
	struct kmpi_data data = kmpi_mpi_data(outbuf, outcount, datatype);
	int error = check_room(inbuf, insize, *position, outcount, datatype->size);

	if (error || !data.size)
		return error;
	kmpi_data_unpack(&data, 0, (const char *)inbuf + *position, data.size);
	*position += (MPI_Count)data.size;
	return MPI_SUCCESS;
}

int kmpi_call_pack_size(MPI_Count incount, struct kmpi_mpi_type *datatype,
			struct kmpi_mpi_comm *comm, MPI_Count *size)
{
	return total_size(incount, datatype->size, size);
}

int kmpi_call_pack_external(const char *datarep, const void *inbuf, MPI_Count incount,
			    struct kmpi_mpi_type *datatype, void *outbuf, MPI_Count outsize,
			    MPI_Count *position)
{
	int error =
		check_datarep(datarep) ?:
			check_room(outbuf, outsize, *position, incount, datatype->external_size);

	if (error || !incount || !datatype->size)
		return error;
	error = kmpi_mpi_external_pack(inbuf, incount, datatype, (char *)outbuf + *position);
	if (!error)
		*position += incount * datatype->external_size;
	return error;
}

int kmpi_call_unpack_external(const char *datarep, const void *inbuf, MPI_Count insize,
			      MPI_Count *position, void *outbuf, MPI_Count outcount,
			      struct kmpi_mpi_type *datatype)
{
	int error = check_datarep(datarep) ?:
			    check_room(inbuf, insize, *position, outcount, datatype->external_size);

	if (error || !outcount || !datatype->size)
		return error;
	error = kmpi_mpi_external_unpack(outbuf, outcount, datatype,
					 (const char *)inbuf + *position, insize - *position);
	if (!error)
		*position += outcount * datatype->external_size;
	return error;
}

int kmpi_call_pack_external_size(const char *datarep, MPI_Count incount,
				 struct kmpi_mpi_type *datatype, MPI_Count *size)
{
	return check_datarep(datarep) ?: total_size(incount, datatype->external_size, size);
}
