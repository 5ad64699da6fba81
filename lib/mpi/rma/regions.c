// SPDX-License-Identifier: GPL-2.0 OR MIT
/* What this rank's part of a window exposes: all of it, or the regions attached to a dynamic one. */
#include "lib/mpi/frame/frame.h"

#include <errno.h>
#include <search.h>
#include <stdckdint.h>
#include <stdlib.h>
#include <sys/param.h>

#include "lib/mpi/rma/window.h"
#include "uapi/layout.h"

struct region {
	uintptr_t start;
	uintptr_t end;
	uint64_t twins; /* further attachments of an empty one */
};

/* Regions that overlap are equal. An empty one equals only another at the same address. */
static int compare_regions(const void *left, const void *right)
{
	const struct region *one = left, *other = right;
	bool is_empty = one->start == one->end;

	if (is_empty != (other->start == other->end))
		return is_empty ? -1 : 1;
	if (one->start == other->start)
		return 0;
	if (one->end <= other->start)
		return -1;
	return other->end <= one->start;
}

static struct region *find_region(const struct kmpi_mpi_win *win, uintptr_t start, size_t size)
{
	struct region *const *found =
		tfind(&(struct region){ start, start + size, 0 }, &win->regions, compare_regions);

	return found ? *found : NULL;
}

static bool covers(const struct kmpi_mpi_win *win, uintptr_t start, uint64_t size)
{
	uint64_t offset = start - win->own->base;

	if (win->flavor != MPI_WIN_FLAVOR_DYNAMIC)
		return offset <= win->own->size && size <= win->own->size - offset;
	if (size > UINTPTR_MAX - start)
		return false;
	for (uintptr_t end = start + size; start < end;) {
		const struct region *region = find_region(win, start, 1);

		if (!region)
			return false;
		start = region->end;
	}
	return true;
}

/* A span may pass over any number of regions that its data never touches. */
static bool covers_in_one(const struct kmpi_mpi_win *win, uintptr_t start, uint64_t size)
{
	const struct region *region;

	if (win->flavor != MPI_WIN_FLAVOR_DYNAMIC)
		return covers(win, start, size);
	region = find_region(win, start, 1);
	return region && size <= region->end - start;
}

/* Whether one region covers every byte from the lowest to the highest of the elements concerned. */
static bool covers_span(const struct kmpi_mpi_win *win, const struct kmpi_data *data,
			uint64_t position, uint64_t size)
{
	const struct kmpi_layout *layout = data->layout;
	const struct kmpi_shape *shape = kmpi_layout_root(layout);
	int64_t first, last, low, high, bytes;

	if (ckd_mul(&first, position / layout->size, layout->extent) ||
	    ckd_mul(&last, (position + size - 1) / layout->size, layout->extent) ||
	    ckd_add(&low, MIN(first, last), shape->low) ||
	    ckd_add(&high, MAX(first, last), shape->high) || ckd_sub(&bytes, high, low))
		return false;
	return covers_in_one(win, (uintptr_t)data->base + low, bytes);
}

bool kmpi_rma_exposes(const struct kmpi_mpi_win *win, const struct kmpi_data *data,
		      uint64_t position, uint64_t size)
{
	if (!data->layout)
		return covers(win, (uintptr_t)data->base + position, size);
	if (covers_span(win, data, position, size))
		return true;
	/* One type may join regions that lie apart. */
	for (uint64_t end = position + size; position < end;) {
		uintptr_t address;
		uint64_t run = kmpi_data_run(data, position, &address);

		run = MIN(run, end - position);
		if (!covers(win, address, run))
			return false;
		position += run;
	}
	return true;
}

static int require_dynamic(const struct kmpi_mpi_win *win)
{
	if (win->flavor != MPI_WIN_FLAVOR_DYNAMIC)
		return kmpi_mpi_error(MPI_ERR_RMA_FLAVOR, "win is not a dynamic window");
	return MPI_SUCCESS;
}

int kmpi_call_win_attach(struct kmpi_mpi_win *win, void *base, MPI_Aint size)
{
	struct region *region, *const *found;
	int error = require_dynamic(win);

	if (error)
		return error;
	if (size < 0 || (uintptr_t)size > UINTPTR_MAX - (uintptr_t)base)
		return kmpi_mpi_error(MPI_ERR_SIZE, "size is %ld", (long)size);
	region = malloc(sizeof(*region));
	if (!region)
		return kmpi_mpi_errno(-ENOMEM);
	*region = (struct region){ (uintptr_t)base, (uintptr_t)base + size, 0 };
	kmpi_enter(kmpi_mpi_context);
	found = tsearch(region, &win->regions, compare_regions);
	if (!found)
		error = kmpi_mpi_errno(-ENOMEM);
	else if (*found != region && !size)
		(*found)->twins++;
	else if (*found != region)
		error = kmpi_mpi_error(MPI_ERR_RMA_ATTACH,
				       "the memory overlaps an attached region");
	if (!found || *found != region)
		free(region);
	kmpi_leave(kmpi_mpi_context);
	return error; /* NOLINT(clang-analyzer-unix.Malloc): the tree has it */
}

int kmpi_call_win_detach(struct kmpi_mpi_win *win, const void *base)
{
	int error = require_dynamic(win);
	struct region *region;

	if (error)
		return error;
	kmpi_enter(kmpi_mpi_context);
	region = find_region(win, (uintptr_t)base, 0);
	if (!region)
		region = find_region(win, (uintptr_t)base, 1);
	if (region && region->twins) {
		region->twins--;
	} else if (region && region->start == (uintptr_t)base) {
		tdelete(region, &win->regions, compare_regions);
		free(region);
	} else {
		error = kmpi_mpi_error(MPI_ERR_BASE, "no attached region starts at base");
	}
	kmpi_leave(kmpi_mpi_context);
	return error;
}
