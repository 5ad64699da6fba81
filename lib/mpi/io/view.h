/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Views, which map a stream of packed bytes to places in a file. Calls return MPI codes. */
#ifndef KMPI_MPI_VIEW_H
#define KMPI_MPI_VIEW_H

#include "lib/mpi/io/datarep.h"

struct kmpi_mpi_view {
	MPI_Offset displacement;
	struct kmpi_mpi_type *etype;
	struct kmpi_mpi_type *filetype;
	const struct kmpi_mpi_datarep *datarep;
	struct kmpi_mpi_type *tile; /* the filetype in the file's representation */
	MPI_Count etype_size; /* likewise */
	MPI_Count mean_run;
	bool has_overlaps; /* within one tile */
};

/* `size` bytes of a view's stream. The addresses of `map` are offsets in the file. */
struct kmpi_mpi_region {
	struct kmpi_data map;
	uint64_t start; /* in the stream */
	uint64_t size;
	bool is_ordered; /* each byte lies after the one before */
};

/* Only a file that is never written may have `overlaps`. Exit the view even after a failure. */
int kmpi_mpi_view_init(struct kmpi_mpi_view *view, MPI_Offset displacement,
		       struct kmpi_mpi_type *etype, struct kmpi_mpi_type *filetype,
		       const char *datarep, bool overlaps);
void kmpi_mpi_view_exit(struct kmpi_mpi_view *view);
/* The region of `size` bytes from `position`, in etypes. It uses the layout of `view->tile`. */
int kmpi_mpi_view_region(const struct kmpi_mpi_view *view, MPI_Offset position, uint64_t size,
			 struct kmpi_mpi_region *region);
/* The first position that lies wholly at or after the file's `offset`. */
MPI_Offset kmpi_mpi_view_position_after(const struct kmpi_mpi_view *view, uint64_t offset);

/* The length of the contiguous bytes from the region's byte `index`, and their place. */
static inline uint64_t kmpi_mpi_region_run(const struct kmpi_mpi_region *region, uint64_t index,
					   uintptr_t *offset)
{
	return kmpi_data_run(&region->map, region->start + index, offset);
}

static inline uint64_t kmpi_mpi_region_offset(const struct kmpi_mpi_region *region, uint64_t index)
{
	uintptr_t offset;

	kmpi_mpi_region_run(region, index, &offset);
	return offset;
}

/* How many bytes of an ordered region lie before the file's `offset`. */
uint64_t kmpi_mpi_region_below(const struct kmpi_mpi_region *region, uint64_t offset);

#endif
