// SPDX-License-Identifier: GPL-2.0 OR MIT
/* An open file's size, hints, view, position and consistency, and the errors of all its calls. */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/info/info.h"
#include "lib/mpi/io/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdckdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define MOST_AGGREGATORS_BY_DEFAULT 64
#define DEFAULT_WINDOW_BYTES (1 << 20)
#define SMALLEST_WINDOW_BYTES 4096
#define LARGEST_WINDOW_BYTES (1 << 30)

static const struct kmpi_mpi_hint known_hints[] = {
	{ "access_style", NULL, false }, { "cb_buffer_size", NULL, false },
	{ "cb_nodes", NULL, false },	 { "file_perm", NULL, false },
	KMPI_MPI_MEMORY_KINDS_HINT,	 { NULL, NULL, false },
};

static int class_of(int number)
{
	switch (number) {
	case ENOENT:
		return MPI_ERR_NO_SUCH_FILE;
	case EEXIST:
		return MPI_ERR_FILE_EXISTS;
	case EACCES:
	case EPERM:
		return MPI_ERR_ACCESS;
	case EROFS:
		return MPI_ERR_READ_ONLY;
	case ENOSPC:
		return MPI_ERR_NO_SPACE;
	case EDQUOT:
		return MPI_ERR_QUOTA;
	case EBUSY:
	case ETXTBSY:
		return MPI_ERR_FILE_IN_USE;
	case EISDIR:
	case ELOOP:
	case ENAMETOOLONG:
	case ENOTDIR:
		return MPI_ERR_BAD_FILE;
	case EFAULT:
		return MPI_ERR_BUFFER;
	case ENOMEM:
		return MPI_ERR_NO_MEM;
	default:
		return MPI_ERR_IO;
	}
}

int kmpi_mpi_file_error(const char *path, int number)
{
	char text[128];

	if (!number)
		return MPI_SUCCESS;
	/* The cause comes first, because a long path is cut. */
	return kmpi_mpi_error(class_of(number), "%s: %s", strerror_r(number, text, sizeof(text)),
			      path);
}

int kmpi_mpi_file_maximum(struct kmpi_mpi_file *file, int64_t *values, size_t count)
{
	return kmpi_mpi_errno(kmpi_coll_run(
		&file->comm->team,
		&KMPI_ALLREDUCE_OF(values, values, count * sizeof(*values), KMPI_MAX, KMPI_INT64)));
}

int kmpi_mpi_file_agree(struct kmpi_mpi_file *file, int error)
{
	int64_t worst = error ? (int64_t)kmpi_mpi_error_class(error) << 32 | file->comm->rank : 0;
	int failure = kmpi_mpi_file_maximum(file, &worst, 1);

	if (error || failure || !worst)
		return error ?: failure;
	return kmpi_mpi_error((int)(worst >> 32), "rank %d failed on %s", (int)worst, file->path);
}

int kmpi_mpi_file_require_seekable(const struct kmpi_mpi_file *file)
{
	if (file->amode & MPI_MODE_SEQUENTIAL)
		return kmpi_mpi_error(MPI_ERR_UNSUPPORTED_OPERATION,
				      "%s was opened with MPI_MODE_SEQUENTIAL", file->path);
	return MPI_SUCCESS;
}

int kmpi_call_file_get_amode(struct kmpi_mpi_file *fh, int *amode)
{
	*amode = fh->amode;
	return MPI_SUCCESS;
}

int kmpi_call_file_get_group(struct kmpi_mpi_file *fh, struct kmpi_mpi_group **group)
{
	*group = fh->comm->group;
	kmpi_mpi_object_lend(&(*group)->object);
	return MPI_SUCCESS;
}

/* A hint that is no positive number is ignored, as the standard allows. */
static long long number_hint(struct kmpi_mpi_file *file, const char *key, long long usual)
{
	char text[MPI_MAX_INFO_VAL + 1], *end;
	long long value;

	if (!kmpi_mpi_info_get(file->hints, key, text))
		return usual;
	value = strtoll(text, &end, 10);
	return value > 0 && !*end ? value : usual;
}

int kmpi_mpi_file_take_hints(struct kmpi_mpi_file *file, struct kmpi_mpi_info *info)
{
	int error = kmpi_mpi_hints_take(known_hints, info, &file->hints);
	long long count = number_hint(file, "cb_nodes", MOST_AGGREGATORS_BY_DEFAULT);
	long long bytes = number_hint(file, "cb_buffer_size", DEFAULT_WINDOW_BYTES);

	file->aggregator_count = (int)MIN(count, file->comm->size);
	file->window_bytes = MIN(MAX(bytes, SMALLEST_WINDOW_BYTES), LARGEST_WINDOW_BYTES);
	return error;
}

int kmpi_call_file_set_info(struct kmpi_mpi_file *fh, struct kmpi_mpi_info *info)
{
	return kmpi_mpi_file_take_hints(fh, info);
}

int kmpi_call_file_get_info(struct kmpi_mpi_file *fh, struct kmpi_mpi_info **info_used)
{
	struct kmpi_mpi_info *report;
	int error = kmpi_mpi_hints_report(known_hints, fh->hints, &report);

	if (error)
		return error;
	error = kmpi_mpi_info_set_number(report, "cb_nodes", fh->aggregator_count) ?:
			kmpi_mpi_info_set_number(report, "cb_buffer_size",
						 (long long)fh->window_bytes);
	if (!error && strlen(fh->path) < MPI_MAX_INFO_VAL)
		error = kmpi_mpi_info_set(report, "filename", fh->path);
	if (error)
		kmpi_mpi_info_release(report);
	else
		*info_used = report;
	return error;
}

int kmpi_call_file_get_size(struct kmpi_mpi_file *fh, MPI_Offset *size)
{
	struct statx status;

	/* A network file system may remember a size that another node has changed. */
	if (statx(fh->descriptor, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_SIZE, &status))
		return kmpi_mpi_file_error(fh->path, errno);
	*size = (MPI_Offset)status.stx_size;
	return MPI_SUCCESS;
}

static int check_resize(struct kmpi_mpi_file *file, MPI_Offset size)
{
	int64_t sizes[] = { MAX(size, -1), -MAX(size, -1) };
	int error = kmpi_mpi_file_maximum(file, sizes, 2);

	if (error)
		return error;
	if (sizes[1] > 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "size is negative");
	if (sizes[0] != -sizes[1])
		return kmpi_mpi_error(MPI_ERR_NOT_SAME, "the ranks gave different sizes");
	if (file->amode & MPI_MODE_RDONLY)
		return kmpi_mpi_error(MPI_ERR_READ_ONLY, "%s is open for reading only", file->path);
	return kmpi_mpi_file_require_seekable(file);
}

/* `change` returns an errno. Rank 0 runs it after all earlier accesses and before later ones. */
static int resize(struct kmpi_mpi_file *file, MPI_Offset size, int (*change)(int, off_t))
{
	int error;

	kmpi_mpi_transfer_drain();
	error = check_resize(file, size);
	if (error)
		return error;
	if (file->comm->rank == 0)
		error = kmpi_mpi_file_error(file->path, change(file->descriptor, size));
	return kmpi_mpi_file_agree(file, error);
}

static int set_length(int descriptor, off_t size)
{
	return TEMP_FAILURE_RETRY(ftruncate(descriptor, size)) ? errno : 0;
}

static int reserve(int descriptor, off_t size)
{
	int error = size ? EINTR : 0;

	while (error == EINTR)
		error = posix_fallocate(descriptor, 0, size);
	return error;
}

int kmpi_call_file_set_size(struct kmpi_mpi_file *fh, MPI_Offset size)
{
	return resize(fh, size, set_length);
}

int kmpi_call_file_preallocate(struct kmpi_mpi_file *fh, MPI_Offset size)
{
	return resize(fh, size, reserve);
}

int kmpi_call_file_sync(struct kmpi_mpi_file *fh)
{
	kmpi_mpi_transfer_drain();
	/* EINVAL is a device with nothing to flush, such as /dev/null. */
	if (!(fh->amode & MPI_MODE_RDONLY) && fdatasync(fh->descriptor) && errno != EINVAL)
		return kmpi_mpi_file_error(fh->path, errno);
	/* Later reads must see what other nodes have written. */
	if (!fh->is_local)
		posix_fadvise(fh->descriptor, 0, 0, POSIX_FADV_DONTNEED);
	return kmpi_call_file_get_size(fh, &(MPI_Offset){ 0 });
}

int kmpi_call_file_set_atomicity(struct kmpi_mpi_file *fh, int flag)
{
	int64_t flags[] = { !!flag, !flag };
	int error;

	kmpi_mpi_transfer_drain();
	error = kmpi_mpi_file_maximum(fh, flags, 2);
	if (!error && flags[0] && flags[1])
		return kmpi_mpi_error(MPI_ERR_NOT_SAME, "the ranks gave different flags");
	if (!error)
		fh->is_atomic = flag;
	return error;
}

int kmpi_call_file_get_atomicity(struct kmpi_mpi_file *fh, int *flag)
{
	*flag = fh->is_atomic;
	return MPI_SUCCESS;
}

/* Turns MPI_DISPLACEMENT_CURRENT into the shared pointer's place, once all ranks have come. */
static int resolve_displacement(struct kmpi_mpi_file *file, MPI_Offset *displacement)
{
	MPI_Offset position = 0;
	int error;

	if (!(file->amode & MPI_MODE_SEQUENTIAL))
		return MPI_SUCCESS;
	error = kmpi_mpi_file_agree(file, MPI_SUCCESS);
	if (error || *displacement != MPI_DISPLACEMENT_CURRENT)
		return error;
	return kmpi_mpi_shared_advance(file, 0, &position) ?:
		       kmpi_call_file_get_byte_offset(file, position, displacement);
}

int kmpi_call_file_set_view(struct kmpi_mpi_file *fh, MPI_Offset disp, struct kmpi_mpi_type *etype,
			    struct kmpi_mpi_type *filetype, const char *datarep,
			    struct kmpi_mpi_info *info)
{
	struct kmpi_mpi_view view = {};
	int error = resolve_displacement(fh, &disp);

	error = error ?:
			kmpi_mpi_view_init(&view, disp, etype, filetype, datarep,
					   fh->amode & MPI_MODE_RDONLY);
	__atomic_store_n(&fh->words.pointers[!fh->pointer_index], 0, __ATOMIC_SEQ_CST);
	error = kmpi_mpi_file_agree(fh, error ?: kmpi_mpi_file_take_hints(fh, info));
	kmpi_mpi_view_exit(error ? &view : &fh->view);
	if (error)
		return error;
	fh->view = view;
	fh->position = 0;
	fh->pointer_index = !fh->pointer_index;
	return MPI_SUCCESS;
}

int kmpi_call_file_get_view(struct kmpi_mpi_file *fh, MPI_Offset *disp,
			    struct kmpi_mpi_type **etype, struct kmpi_mpi_type **filetype,
			    char *datarep)
{
	*disp = fh->view.displacement;
	*etype = fh->view.etype;
	*filetype = fh->view.filetype;
	kmpi_mpi_object_lend(&(*etype)->object);
	kmpi_mpi_object_lend(&(*filetype)->object);
	memccpy(datarep, fh->view.datarep->name, '\0', MPI_MAX_DATAREP_STRING);
	return MPI_SUCCESS;
}

int kmpi_call_file_get_type_extent(struct kmpi_mpi_file *fh, struct kmpi_mpi_type *datatype,
				   MPI_Count *extent)
{
	struct kmpi_mpi_type *stored;
	int error = kmpi_mpi_datarep_translate(fh->view.datarep, datatype, &stored);

	if (!error) {
		*extent = stored->extent;
		kmpi_mpi_object_put(&stored->object);
	}
	return error;
}

int kmpi_call_file_get_byte_offset(struct kmpi_mpi_file *fh, MPI_Offset offset, MPI_Offset *disp)
{
	struct kmpi_mpi_region region;
	int error = kmpi_mpi_view_region(&fh->view, offset, 1, &region);

	*disp = region.size ? (MPI_Offset)kmpi_mpi_region_offset(&region, 0) :
			      fh->view.displacement;
	return error;
}

int kmpi_mpi_file_seek_target(struct kmpi_mpi_file *file, MPI_Offset current, MPI_Offset offset,
			      int whence, MPI_Offset *target)
{
	MPI_Offset origin = whence == MPI_SEEK_CUR ? current : 0;

	if (whence == MPI_SEEK_END) {
		int error = kmpi_call_file_get_size(file, &origin);

		if (error)
			return error;
		origin = kmpi_mpi_view_position_after(&file->view, origin);
	} else if (whence != MPI_SEEK_SET && whence != MPI_SEEK_CUR) {
		return kmpi_mpi_error(MPI_ERR_ARG, "whence is %d, which is no MPI_SEEK_ constant",
				      whence);
	}
	if (ckd_add(&origin, origin, offset) || origin < 0)
		return kmpi_mpi_error(MPI_ERR_ARG, "offset %lld leads outside the view",
				      (long long)offset);
	*target = origin;
	return MPI_SUCCESS;
}

int kmpi_call_file_seek(struct kmpi_mpi_file *fh, MPI_Offset offset, int whence)
{
	return kmpi_mpi_file_require_seekable(fh) ?:
		       kmpi_mpi_file_seek_target(fh, fh->position, offset, whence, &fh->position);
}

int kmpi_call_file_get_position(struct kmpi_mpi_file *fh, MPI_Offset *offset)
{
	*offset = __atomic_load_n(&fh->position, __ATOMIC_RELAXED);
	return kmpi_mpi_file_require_seekable(fh);
}
