// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The calls that read and write, all of which are one access with different flags. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/io/transfer.h"

#include <errno.h>
#include <stdckdint.h>
#include <stdlib.h>

enum {
	READ = 0,
	WRITE = 1 << 0,
	ALL = 1 << 1,
	/* Without one of these, the individual pointer gives the position. */
	AT = 1 << 2,
	SHARED = 1 << 3,
	ORDERED = 1 << 4,
};

struct call {
	struct kmpi_mpi_file *file;
	unsigned int flags;
	MPI_Offset offset;
	const void *buffer;
	MPI_Count count;
	struct kmpi_mpi_type *type;
};

#define CALL(flags, offset) (&(struct call){ fh, flags, offset, buf, count, datatype })

static int check_mode(const struct call *call)
{
	const struct kmpi_mpi_file *file = call->file;

	if ((call->flags & WRITE) && (file->amode & MPI_MODE_RDONLY))
		return kmpi_mpi_error(MPI_ERR_READ_ONLY, "%s is open for reading only", file->path);
	if (!(call->flags & WRITE) && (file->amode & MPI_MODE_WRONLY))
		return kmpi_mpi_error(MPI_ERR_ACCESS, "%s is open for writing only", file->path);
	return call->flags & (SHARED | ORDERED) ? MPI_SUCCESS :
						  kmpi_mpi_file_require_seekable(file);
}

/* Checks the size that the call has in the file. */
static int measure(const struct call *call, const struct kmpi_mpi_type *stored, MPI_Count *bytes)
{
	const struct kmpi_mpi_view *view = &call->file->view;

	if (ckd_mul(bytes, call->count, stored->size))
		return kmpi_mpi_error(MPI_ERR_COUNT, "the data's size overflows 63 bits");
	if (*bytes % view->etype_size)
		return kmpi_mpi_error(MPI_ERR_TYPE,
				      "%lld bytes are not made of etypes of %lld bytes",
				      (long long)*bytes, (long long)view->etype_size);
	if (*bytes && !view->tile->size && (call->flags & WRITE))
		return kmpi_mpi_error(MPI_ERR_IO,
				      "the view's filetype is empty, but the data is not");
	return MPI_SUCCESS;
}

/* Finds the bytes that are to travel, which `conversion` holds unless they are native. */
static int find_memory(const struct call *call, struct kmpi_mpi_conversion *conversion,
		       struct kmpi_data *memory)
{
	const struct kmpi_mpi_datarep *datarep = call->file->view.datarep;
	MPI_Count bytes = 0;
	int error;

	if (datarep->is_native) {
		*memory = kmpi_mpi_data(call->buffer, call->count, call->type);
		return measure(call, call->type, &bytes);
	}
	*conversion = (struct kmpi_mpi_conversion){ datarep,	 (void *)call->buffer,
						    call->count, call->type,
						    NULL,	 NULL };
	error = kmpi_mpi_datarep_translate(datarep, call->type, &conversion->stored_type);
	error = error ?: measure(call, conversion->stored_type, &bytes);
	if (error || !bytes)
		return error;
	conversion->stored = malloc(bytes);
	if (!conversion->stored)
		return kmpi_mpi_errno(-ENOMEM);
	*memory = (struct kmpi_data){ .base = conversion->stored, .size = bytes };
	return call->flags & WRITE ? kmpi_mpi_datarep_convert(conversion, true, bytes) :
				     MPI_SUCCESS;
}

static int take_position(const struct call *call, MPI_Offset etypes, MPI_Offset *position)
{
	if (call->flags & ORDERED)
		return kmpi_mpi_shared_advance_ordered(call->file, etypes, position);
	if (call->flags & SHARED)
		return kmpi_mpi_shared_advance(call->file, etypes, position);
	if (call->flags & AT)
		*position = call->offset;
	else
		*position = __atomic_fetch_add(&call->file->position, etypes, __ATOMIC_RELAXED);
	return MPI_SUCCESS;
}

/* After an error the transfer is empty, and can still take part in a collective. */
static int prepare(const struct call *call, struct kmpi_mpi_conversion *conversion,
		   struct kmpi_mpi_transfer *transfer)
{
	const struct kmpi_mpi_view *view = &call->file->view;
	MPI_Offset position = 0;
	int error, failure;
	uint64_t bytes;

	*transfer = (struct kmpi_mpi_transfer){ call->file, call->flags & WRITE,
						.region.is_ordered = true };
	error = check_mode(call) ?: find_memory(call, conversion, &transfer->memory);
	bytes = error ? 0 : transfer->memory.size;
	failure = take_position(call, (MPI_Offset)bytes / view->etype_size, &position);
	return error ?: failure ?: kmpi_mpi_view_region(view, position, bytes, &transfer->region);
}

/* `bytes` counts what was moved as it is in memory. */
static int perform(const struct call *call, uint64_t *bytes)
{
	struct kmpi_mpi_conversion conversion = {};
	struct kmpi_mpi_transfer transfer;
	int error = prepare(call, &conversion, &transfer);
	int failure = call->flags & ALL ? kmpi_mpi_transfer_run_together(&transfer) :
					  kmpi_mpi_transfer_run(&transfer);

	error = error ?: failure;
	*bytes = transfer.done;
	if (conversion.stored) {
		*bytes = kmpi_mpi_datarep_native_bytes(&conversion, (MPI_Count)transfer.done);
		if (!error && !transfer.is_write)
			error = kmpi_mpi_datarep_convert(&conversion, false,
							 (MPI_Count)transfer.done);
		free(conversion.stored);
	}
	kmpi_mpi_object_put((struct kmpi_mpi_object *)conversion.stored_type);
	return error;
}

static int run(const struct call *call, MPI_Status *status)
{
	uint64_t bytes;
	int error = perform(call, &bytes);

	kmpi_mpi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, bytes);
	return error;
}

/* Never waits for another rank, so it serves the nonblocking collective calls too. */
static int start(const struct call *call, struct kmpi_request **request)
{
	struct kmpi_mpi_conversion unused;
	struct kmpi_mpi_transfer transfer;
	uint64_t bytes = 0;

	/* A conversion may call the user's functions, which belong on the user's thread. */
	if (!call->file->view.datarep->is_native)
		return perform(call, &bytes) ?:
					       kmpi_mpi_transfer_report(call->file, bytes, request);
	return prepare(call, &unused, &transfer) ?:
		       kmpi_mpi_transfer_start(&transfer, call->type, request);
}

static int begin(const struct call *call)
{
	struct kmpi_mpi_file *file = call->file;
	int error;

	if (file->has_split_call)
		return kmpi_mpi_error(MPI_ERR_IO, "a split collective on %s has yet to end",
				      file->path);
	error = perform(call, &file->split_bytes);
	file->has_split_call = !error;
	return error;
}

static int end(struct kmpi_mpi_file *file, MPI_Status *status)
{
	if (!file->has_split_call)
		return kmpi_mpi_error(MPI_ERR_IO, "no split collective on %s has begun",
				      file->path);
	file->has_split_call = false;
	kmpi_mpi_status_set(status, MPI_ANY_SOURCE, MPI_ANY_TAG, file->split_bytes);
	return MPI_SUCCESS;
}

int kmpi_call_file_read(struct kmpi_mpi_file *fh, void *buf, MPI_Count count,
			struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(READ, 0), status);
}

int kmpi_call_file_iread(struct kmpi_mpi_file *fh, void *buf, MPI_Count count,
			 struct kmpi_mpi_type *datatype, struct kmpi_request **request)
{
	return start(CALL(READ, 0), request);
}

int kmpi_call_file_read_at(struct kmpi_mpi_file *fh, MPI_Offset offset, void *buf, MPI_Count count,
			   struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(READ | AT, offset), status);
}

int kmpi_call_file_iread_at(struct kmpi_mpi_file *fh, MPI_Offset offset, void *buf, MPI_Count count,
			    struct kmpi_mpi_type *datatype, struct kmpi_request **request)
{
	return start(CALL(READ | AT, offset), request);
}

int kmpi_call_file_read_all(struct kmpi_mpi_file *fh, void *buf, MPI_Count count,
			    struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(READ | ALL, 0), status);
}

int kmpi_call_file_read_all_begin(struct kmpi_mpi_file *fh, void *buf, MPI_Count count,
				  struct kmpi_mpi_type *datatype)
{
	return begin(CALL(READ | ALL, 0));
}

int kmpi_call_file_read_at_all(struct kmpi_mpi_file *fh, MPI_Offset offset, void *buf,
			       MPI_Count count, struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(READ | AT | ALL, offset), status);
}

int kmpi_call_file_read_at_all_begin(struct kmpi_mpi_file *fh, MPI_Offset offset, void *buf,
				     MPI_Count count, struct kmpi_mpi_type *datatype)
{
	return begin(CALL(READ | AT | ALL, offset));
}

int kmpi_call_file_read_shared(struct kmpi_mpi_file *fh, void *buf, MPI_Count count,
			       struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(READ | SHARED, 0), status);
}

int kmpi_call_file_iread_shared(struct kmpi_mpi_file *fh, void *buf, MPI_Count count,
				struct kmpi_mpi_type *datatype, struct kmpi_request **request)
{
	return start(CALL(READ | SHARED, 0), request);
}

int kmpi_call_file_read_ordered(struct kmpi_mpi_file *fh, void *buf, MPI_Count count,
				struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(READ | ORDERED, 0), status);
}

int kmpi_call_file_read_ordered_begin(struct kmpi_mpi_file *fh, void *buf, MPI_Count count,
				      struct kmpi_mpi_type *datatype)
{
	return begin(CALL(READ | ORDERED, 0));
}

int kmpi_call_file_read_all_end(struct kmpi_mpi_file *fh, void *buf, MPI_Status *status)
{
	return end(fh, status);
}

int kmpi_call_file_write(struct kmpi_mpi_file *fh, const void *buf, MPI_Count count,
			 struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(WRITE, 0), status);
}

int kmpi_call_file_iwrite(struct kmpi_mpi_file *fh, const void *buf, MPI_Count count,
			  struct kmpi_mpi_type *datatype, struct kmpi_request **request)
{
	return start(CALL(WRITE, 0), request);
}

int kmpi_call_file_write_at(struct kmpi_mpi_file *fh, MPI_Offset offset, const void *buf,
			    MPI_Count count, struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(WRITE | AT, offset), status);
}

int kmpi_call_file_iwrite_at(struct kmpi_mpi_file *fh, MPI_Offset offset, const void *buf,
			     MPI_Count count, struct kmpi_mpi_type *datatype,
			     struct kmpi_request **request)
{
	return start(CALL(WRITE | AT, offset), request);
}

int kmpi_call_file_write_all(struct kmpi_mpi_file *fh, const void *buf, MPI_Count count,
			     struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(WRITE | ALL, 0), status);
}

int kmpi_call_file_write_all_begin(struct kmpi_mpi_file *fh, const void *buf, MPI_Count count,
				   struct kmpi_mpi_type *datatype)
{
	return begin(CALL(WRITE | ALL, 0));
}

int kmpi_call_file_write_at_all(struct kmpi_mpi_file *fh, MPI_Offset offset, const void *buf,
				MPI_Count count, struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(WRITE | AT | ALL, offset), status);
}

int kmpi_call_file_write_at_all_begin(struct kmpi_mpi_file *fh, MPI_Offset offset, const void *buf,
				      MPI_Count count, struct kmpi_mpi_type *datatype)
{
	return begin(CALL(WRITE | AT | ALL, offset));
}

int kmpi_call_file_write_shared(struct kmpi_mpi_file *fh, const void *buf, MPI_Count count,
				struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(WRITE | SHARED, 0), status);
}

int kmpi_call_file_iwrite_shared(struct kmpi_mpi_file *fh, const void *buf, MPI_Count count,
				 struct kmpi_mpi_type *datatype, struct kmpi_request **request)
{
	return start(CALL(WRITE | SHARED, 0), request);
}

int kmpi_call_file_write_ordered(struct kmpi_mpi_file *fh, const void *buf, MPI_Count count,
				 struct kmpi_mpi_type *datatype, MPI_Status *status)
{
	return run(CALL(WRITE | ORDERED, 0), status);
}

int kmpi_call_file_write_ordered_begin(struct kmpi_mpi_file *fh, const void *buf, MPI_Count count,
				       struct kmpi_mpi_type *datatype)
{
	return begin(CALL(WRITE | ORDERED, 0));
}

int kmpi_call_file_write_all_end(struct kmpi_mpi_file *fh, const void *buf, MPI_Status *status)
{
	return end(fh, status);
}
