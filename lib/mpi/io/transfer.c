// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * One rank's reads and writes.
 *
 * Small pieces that lie close together are read as one stretch. They are never written as one,
 * because the bytes between them may be another writer's. Instead they are stored through a
 * mapping, where the file system is local. Functions here that return an int give an errno.
 */
#include "lib/mpi/frame/frame.h"

#include "lib/mpi/io/transfer.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define STAGE_BYTES (UINT64_C(1) << 20)
#define READ_STRETCH_BYTES (UINT64_C(256) << 10)
#define WRITE_STRETCH_BYTES (UINT64_C(2) << 20)
/* The spacing of pieces below which a stretch costs less than a system call for each. */
#define READ_SPACING_BYTES 4096
#define WRITE_SPACING_BYTES 2048
/* What making and ending a mapping costs, in system calls. */
#define MAPPING_COST 16

/* Each of these functions goes on from `transfer->done`, whose bytes are at `packed`. */

static int move_run(struct kmpi_mpi_transfer *transfer, char *packed, uint64_t offset,
		    uint64_t size)
{
	int descriptor = transfer->file->descriptor;

	while (size) {
		ssize_t moved = transfer->is_write ?
					pwrite(descriptor, packed, size, (off_t)offset) :
					pread(descriptor, packed, size, (off_t)offset);

		if (moved < 0 && errno == EINTR)
			continue;
		if (moved < 0)
			return errno;
		if (!moved)
			return transfer->is_write ? ENOSPC : EOF;
		transfer->done += moved;
		packed += moved;
		offset += moved;
		size -= moved;
	}
	return 0;
}

static int move_runs(struct kmpi_mpi_transfer *transfer, char *packed, uint64_t size)
{
	uint64_t first = transfer->done, end = first + size;
	int error = 0;

	while (transfer->done < end && !error) {
		uintptr_t offset;
		uint64_t run = kmpi_mpi_region_run(&transfer->region, transfer->done, &offset);

		error = move_run(transfer, packed + (transfer->done - first), offset,
				 MIN(run, end - transfer->done));
	}
	return error;
}

/* The region's map, moved so that the file's `offset` is at `memory`. */
static struct kmpi_data map_onto(const struct kmpi_mpi_region *region, void *memory,
				 uint64_t offset)
{
	struct kmpi_data map = region->map;

	map.base = (void *)((uintptr_t)map.base + (uintptr_t)memory - offset);
	return map;
}

static int read_stretch(struct kmpi_mpi_transfer *transfer, char *packed, uint64_t size,
			uint64_t offset, uint64_t span)
{
	struct kmpi_mpi_transfer whole = { .file = transfer->file };
	char *stretch = malloc(span);
	struct kmpi_data map = map_onto(&transfer->region, stretch, offset);
	int error;

	if (!stretch)
		return move_runs(transfer, packed, size);
	error = move_run(&whole, stretch, offset, span);
	if (error)
		size = kmpi_mpi_region_below(&transfer->region, offset + whole.done) -
		       transfer->done;
	kmpi_data_pack(&map, transfer->region.start + transfer->done, packed, size);
	transfer->done += size;
	free(stretch);
	return error;
}

/*
 * Writing the last byte first makes the file long enough. Populating reports a full disk as an
 * error, where a store would raise SIGBUS; plain writes then get as far as they can.
 */
static int write_stretch(struct kmpi_mpi_transfer *transfer, char *packed, uint64_t size,
			 uint64_t offset, uint64_t span)
{
	uint64_t page_offset = offset - offset % getpagesize();
	uint64_t length = offset + span - page_offset;
	int descriptor = transfer->file->descriptor;
	void *pages = MAP_FAILED;
	bool is_stored = false;

	if (pwrite(descriptor, packed + size - 1, 1, (off_t)(offset + span - 1)) == 1)
		pages = mmap(NULL, length, PROT_WRITE, MAP_SHARED, descriptor, (off_t)page_offset);
	if (pages != MAP_FAILED) {
		struct kmpi_data map = map_onto(&transfer->region, pages, page_offset);

		is_stored = !madvise(pages, length, MADV_POPULATE_WRITE);
		if (is_stored)
			kmpi_data_unpack(&map, transfer->region.start + transfer->done, packed,
					 size);
		munmap(pages, length);
	}
	if (!is_stored)
		return move_runs(transfer, packed, size);
	transfer->done += size;
	return 0;
}

/* Moves the next stretch of an ordered region, or its next run if that is long. */
static int move_stretch(struct kmpi_mpi_transfer *transfer, char *packed, uint64_t size)
{
	const struct kmpi_mpi_region *region = &transfer->region;
	uint64_t limit = transfer->is_write ? WRITE_STRETCH_BYTES : READ_STRETCH_BYTES;
	uint64_t run, span, pieces;
	uintptr_t offset;

	run = kmpi_mpi_region_run(region, transfer->done, &offset);
	if (run >= MIN(size, READ_SPACING_BYTES))
		return move_run(transfer, packed, offset, MIN(run, size));
	size = MIN(size, kmpi_mpi_region_below(region, offset + limit) - transfer->done);
	span = kmpi_mpi_region_offset(region, transfer->done + size - 1) + 1 - offset;
	/* The first run may be the end of a piece, so the next has a say in their length. */
	if (size > run)
		run = MAX(run,
			  kmpi_mpi_region_run(region, transfer->done + run, &(uintptr_t){ 0 }));
	pieces = size / run;
	if (!transfer->is_write && pieces > span / READ_SPACING_BYTES)
		return read_stretch(transfer, packed, size, offset, span);
	if (transfer->is_write && pieces > span / WRITE_SPACING_BYTES + MAPPING_COST)
		return write_stretch(transfer, packed, size, offset, span);
	return move_runs(transfer, packed, size);
}

static int move_packed(struct kmpi_mpi_transfer *transfer, char *packed, uint64_t size)
{
	uint64_t first = transfer->done, end = first + size;
	int error = 0;

	if (!transfer->region.is_ordered || (transfer->is_write && !transfer->file->is_local))
		return move_runs(transfer, packed, size);
	while (transfer->done < end && !error)
		error = move_stretch(transfer, packed + (transfer->done - first),
				     end - transfer->done);
	return error;
}

static int move_staged(struct kmpi_mpi_transfer *transfer)
{
	char *stage = malloc(MIN(transfer->region.size, STAGE_BYTES));
	int error = stage ? 0 : ENOMEM;

	while (transfer->done < transfer->region.size && !error) {
		uint64_t first = transfer->done;
		uint64_t size = MIN(transfer->region.size - first, STAGE_BYTES);

		if (transfer->is_write)
			kmpi_data_pack(&transfer->memory, first, stage, size);
		error = move_packed(transfer, stage, size);
		if (!transfer->is_write)
			kmpi_data_unpack(&transfer->memory, first, stage, transfer->done - first);
	}
	free(stage);
	return error;
}

static int move_all(struct kmpi_mpi_transfer *transfer)
{
	int error = transfer->memory.layout ?
			    move_staged(transfer) :
			    move_packed(transfer, transfer->memory.base, transfer->region.size);

	return error == EOF ? 0 : error;
}

static int set_range_lock(const struct kmpi_mpi_transfer *transfer, short type)
{
	const struct kmpi_mpi_region *region = &transfer->region;
	struct flock range = { .l_type = type, .l_whence = SEEK_SET };

	if (region->is_ordered) {
		range.l_start = (off_t)kmpi_mpi_region_offset(region, 0);
		range.l_len =
			(off_t)kmpi_mpi_region_offset(region, region->size - 1) + 1 - range.l_start;
	}
	return TEMP_FAILURE_RETRY(fcntl(transfer->file->descriptor, F_OFD_SETLKW, &range)) ? errno :
											     0;
}

static int move_under_range_lock(struct kmpi_mpi_transfer *transfer)
{
	int error = set_range_lock(transfer, transfer->is_write ? F_WRLCK : F_RDLCK);
	int unlock_error;

	if (error)
		return error;
	error = move_all(transfer);
	unlock_error = set_range_lock(transfer, F_UNLCK);
	return error ?: unlock_error;
}

/*
 * Other cluster file systems may lack range locks or keep them within a node, so atomic mode uses
 * the job's own lock there. NFS needs range locks for every write: without them, a client writes
 * back whole pages, other clients' bytes included.
 */
static int run_locked(struct kmpi_mpi_transfer *transfer)
{
	struct kmpi_mpi_file *file = transfer->file;
	int error, unlock_error;

	if (file->is_local || file->is_nfs)
		return kmpi_mpi_file_error(file->path, move_under_range_lock(transfer));
	error = kmpi_mpi_shared_lock(file);
	if (error)
		return error;
	error = kmpi_mpi_file_error(file->path, move_all(transfer));
	unlock_error = kmpi_mpi_shared_unlock(file);
	return error ?: unlock_error;
}

int kmpi_mpi_transfer_run(struct kmpi_mpi_transfer *transfer)
{
	struct kmpi_mpi_file *file = transfer->file;
	int error;

	if (!transfer->region.size)
		return MPI_SUCCESS;
	if (!file->is_atomic && !(file->is_nfs && !(file->amode & MPI_MODE_RDONLY)))
		return kmpi_mpi_file_error(file->path, move_all(transfer));
	pthread_mutex_lock(&file->lock);
	error = run_locked(transfer);
	pthread_mutex_unlock(&file->lock);
	return error;
}
